"""Count each column by group, in tallies that add up over partitions."""
