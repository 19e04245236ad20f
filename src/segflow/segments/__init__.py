"""Compare segments of customers, attribute by attribute.

A comparison starts in ``compare``, and goes through ``counting``, ``scoring`` and ``inference``. ``ranking`` then
labels the attributes, describes them with ``wording``, and makes the ``result``.

With controls, ``like_for_like`` matches the two sides before they are counted. ``pockets`` stands apart.
"""
