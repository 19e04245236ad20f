"""Earth Mover's Distance, transportation and min-cost flow: choose a formulation, solve it, label the answer."""
