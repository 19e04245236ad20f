"""Did it work? The effect of a treatment on an outcome, with its interval."""
