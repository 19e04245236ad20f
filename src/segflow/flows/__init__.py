"""Earth Mover's Distance, transportation and min-cost flow.

Each public function has a file of its name. It checks its input into a ``problem``, which ``formulations`` or
``column_generation`` solves, and gives back a labelled ``result``.
"""
