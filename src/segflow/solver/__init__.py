"""The one place that talks to HiGHS.

A model's way through the package is ``solve``, ``compile``, ``refinement`` (with ``scaling`` and ``subproblem``),
``highs``, and then ``certificate``.
"""
