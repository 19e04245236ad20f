"""Compare segments of customers, attribute by attribute.

A comparison starts in ``compare`` and takes these steps:

1. Count each column by group: ``two_tables``, ``grouped_table`` or ``dask_tables``, then ``counts`` and ``tally``.
2. Turn the counts of two sides into shares of common bins: ``profiling`` and ``binning``, which make a ``profile``.
3. Score each profile: ``scores``, with ``emd_score`` for numbers and ``chi_squared`` for categories.
4. Measure the sampling noise: ``significance``, ``rare_events`` and ``bootstrap``.
5. Label, describe and rank the attributes: ``ranking``, with ``labels``, ``changes``, ``sentences`` and
   ``explanation``, which makes the ``result``.

With controls, ``like_for_like`` takes the place of the first step, and uses ``matching``. ``pockets`` stands apart.
"""
