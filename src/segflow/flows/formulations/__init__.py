"""The formulations that give HiGHS a whole model at once."""
