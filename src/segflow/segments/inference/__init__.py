"""Measure the sampling noise in a score, a mean or a rate."""
