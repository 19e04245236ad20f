"""Personas: k-means on mixed customer data, with a k that can be defended.

``estimator`` holds the public class, and ``fitting`` runs the steps of a fit in this order:

1. ``customers`` reads the table, and ``encoding`` turns its columns into coordinates.
2. ``sample`` draws some rows, on which ``candidates`` runs ``kmeans`` for each k and scores the result by
   ``stability``, ``mixture``, ``silhouette`` and ``valleys``.
3. ``choose_k`` picks a k, and ``verdict`` says whether its clusters are really there.
   ``beyond_range`` looks for more of them, and ``scaling`` may offer a second try.
4. ``assignment`` gives every row its persona, and ``counting`` counts the columns by persona.
5. ``profiles``, ``naming`` and ``traits`` describe the personas. ``result`` holds them, and ``storage`` saves them.

``later_tables`` and ``sql`` serve the scoring of other customers.
"""
