"""Choose the number of personas, and judge whether they are really there."""
