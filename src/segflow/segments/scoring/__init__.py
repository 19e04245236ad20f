"""Turn the counts of two sides into shares of common bins, and score how far apart they lie."""
