"""A synthetic table of customers with four planted personas, with and without the column that names them."""

import segflow as sf

TRUTH = sf.datasets.customers(1200, with_persona=True)
TABLE = TRUTH.drop(columns="persona")
