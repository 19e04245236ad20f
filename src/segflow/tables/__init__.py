"""Read files, and decide what each column is."""
