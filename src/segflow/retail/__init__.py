"""Invoice lines: the ``roles`` of their columns, ``purchases``, ``products``, and the ``customer_table``."""
