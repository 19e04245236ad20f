"""Turn bytes into a typed table. Only the commands and the ``read_*`` functions import this package.

``read`` takes a text file or a workbook through these steps. A ``parquet`` file has its types already.

1. ``delimited`` or ``workbook`` turns the file into cells of text, and is its ``source``.
2. ``header`` finds the names of the columns.
3. ``non_data_rows`` leaves out empty rows, repeated headers, remarks and ``totals``.
4. ``conversion`` gives each column its type.

``read_baskets``, ``network_tables`` and ``dimacs`` read the other layouts.
"""
