"""The parts of a search for pockets: their conditions, the search itself, and the queries that select them."""
