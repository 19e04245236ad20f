"""Match a segment to the baseline's rows that are like it, by optimal transport.

1. ``controls`` merges identical rows into nodes, and gives each node its coordinates and the features to balance.
2. ``model`` solves the transportation problem with side constraints, on the arcs that ``pricing`` finds.
3. ``rounding`` makes the flows whole, where a customer may be used only so often.
4. ``match`` divides the flows among the rows again, and makes the ``result``.
"""
