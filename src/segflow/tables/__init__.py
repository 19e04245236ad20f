"""Read files into typed tables, and decide what kind of data each column holds.

``read`` takes a file through these steps:

1. ``splitting`` decodes it and splits it into rows of cells.
2. ``raw_table`` arranges the cells in columns of text, below the row that ``header`` finds.
3. ``non_data_rows`` leaves out totals, remarks and the like.
4. ``parsing`` converts the columns that hold ``numbers`` or ``dates``.

``kinds`` classifies a column of any DataFrame, whether or not it came from a file. ``roles`` and ``customer_table``
work on invoice lines.
"""
