"""Read files into typed tables, and decide what kind of data each column holds.

``read`` takes a text file or a workbook through these steps. A ``parquet`` file has its types already.

1. ``splitting`` or ``workbook`` turns the file into rows of cells, and is its ``source``.
2. ``header`` finds the names of the columns.
3. ``raw_table`` collects the columns that were asked for, as text.
4. ``non_data_rows`` leaves out empty rows, repeated headers, remarks and ``totals``.
5. ``conversion`` gives each column its type, with ``parsing`` for ``numbers`` and ``dates`` in local styles.

``kinds`` classifies a column of any DataFrame, whether or not it came from a file. ``roles`` and ``customer_table``
work on invoice lines.
"""
