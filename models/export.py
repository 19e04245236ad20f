"""Export a small instance of each formulation as an LP file: ``python models/export.py``."""

import math
from pathlib import Path

import segflow as sf

EXAMPLES = {
    "transportation": lambda: sf.models.transportation([4, 6], [5, 5], [[1, 3], [2, 2]]),
    "side_constraints": lambda: sf.models.transportation(
        [4, 6], [5, 5], [[1, 3], [2, 2]], side=[("floor", [[0, 1], [0, 0]], 1, math.inf)]
    ),
    "min_cost_flow": lambda: sf.models.min_cost_flow([3, 0, -3], [0, 0, 1], [2, 1, 2], [5, 1, 1], [9, 2, 9]),
    "line": lambda: sf.models.line([0.25, 0, -0.25], [0, 10, 30]),
    "grid": lambda: sf.models.grid([[0.5, 0], [0, -0.5]], [[0, 1], [0, 2]]),
    "coupon_allocation": lambda: sf.models.coupon_allocation(
        [0, 0, 1], [0, 1, 1], [5, 4, 3], [2, 1, 1], max_prints=[1, 1], budget=3
    ),
}


def export(folder):
    for name, build in EXAMPLES.items():
        build().write(str(folder / f"{name}.lp"), io_options={"symbolic_solver_labels": True})


if __name__ == "__main__":
    export(Path(__file__).parent)
