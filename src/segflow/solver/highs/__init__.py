"""The one place that talks to HiGHS, in a thread or in a worker process."""
