"""Run HiGHS's branch and bound once, on a scaled copy of a mixed-integer program."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segflow.errors import SolverError
from segflow.solver.highs.wrapper import HighsWrapper
from segflow.solver.lp import scaling
from segflow.solver.lp.certificate import ROUNDING
from segflow.solver.lp.linear_program import LinearProgram
from segflow.solver.stats import Tracker

# HiGHS uses one absolute tolerance both for integrality and for pruning nodes by their objective. It must be well above
# the rounding error of the objective, or a node that holds the optimum is pruned. And it must be a negligible share of
# the objective. An objective of this size leaves room on both sides.
_FEASIBILITY_TOLERANCE = 1e-7
_OBJECTIVE_SIZE = 2.0**10
_SMALLEST_TYPICAL_COST = 2.0**-2  # in a long sum, the single costs must stay visible too
_TYPICAL_VALUE = 2.0**4  # of a continuous variable

_HAIR = 2e-8  # presolve takes a bound that is about this near to a whole number for whole
_DENOMINATORS = np.arange(1, 13)  # of the fractions that people write as rounded decimals

_TUNING: dict[str, Any] = {
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": _FEASIBILITY_TOLERANCE,
    "infinite_cost": np.inf,
}


@dataclass(frozen=True)
class Search:
    """HiGHS's best point and its lower bound, both unchecked, and the limit that stopped it if one did."""

    x: np.ndarray | None = None
    bound: float = -math.inf
    limit: SolverError | None = None


def branch_and_bound(
    program: LinearProgram,
    integer: np.ndarray,
    sizes: np.ndarray,
    tracker: Tracker,
    *,
    offset: float = 0.0,
    nodes: int | None = None,
    on_improvement: Callable[[Search], None] | None = None,
) -> Search:
    """Search until the gap is closed, or a limit is reached.

    ``sizes`` is a point that shows how large the variables are, and which costs matter. ``offset`` is the objective's
    constant, on which a relative gap depends. It is not part of the bound that is returned.
    """
    column_scale, scaled = _scaled(program, integer, sizes)
    cost_scale = _cost_scale(program.cost, scaled.cost, sizes)
    raw_options = tracker.options.highs
    # A large constant would cost the bound its last digits, so HiGHS is told of it only where it matters.
    scaled_offset = offset * cost_scale if raw_options.get("mip_rel_gap") else 0.0

    tuning = _TUNING if nodes is None else {**_TUNING, "mip_max_nodes": nodes}
    if _bounds_an_integer_by_a_hair(program, integer):
        tuning = {**tuning, "presolve": "off"}
    with tracker.stage("handoff"):
        highs = HighsWrapper(replace(scaled, cost=scaled.cost * cost_scale), tracker, tuning, integer)
        highs.native.changeObjectiveOffset(scaled_offset)
    highs.set_options({"solver": "choose"})  # any other choice would drop the integrality
    if "mip_abs_gap" in raw_options:
        highs.set_options({"mip_abs_gap": float(raw_options["mip_abs_gap"]) * cost_scale})

    def unscaled(x: Any, bound: float, limit: SolverError | None = None) -> Search:
        point = None if x is None else np.array(x) * column_scale
        return Search(point, (bound - scaled_offset) / cost_scale, limit)

    if on_improvement is not None:
        highs.native.cbMipImprovingSolution += lambda event: on_improvement(
            unscaled(event.data_out.mip_solution, event.data_out.mip_dual_bound)
        )
    try:
        x, _ = highs.run()
    except SolverError as error:
        if not error.is_limit:
            raise
        incumbent, info = highs.native.getSolution(), highs.native.getInfo()
        bound = info.mip_dual_bound if info.valid else -math.inf
        return unscaled(incumbent.col_value if incumbent.value_valid else None, bound, error)
    return unscaled(x, highs.native.getInfo().mip_dual_bound)


def _bounds_an_integer_by_a_hair(program: LinearProgram, integer: np.ndarray) -> bool:
    """Tell whether a small multiple of an integer's coefficient is nearly, but not exactly, whole or its row's bound.

    Presolve may then give the variable a bound that is a hair from whole, and return a point that is far from optimal.
    """
    entries = np.flatnonzero(integer[program.entry_columns] & (program.matrix.data != 0))
    coefficients = program.matrix.data[entries]
    bounds = np.array([program.row_lower, program.row_upper])[:, program.entry_rows[entries]]
    multiples = np.outer(np.unique(coefficients), _DENOMINATORS).ravel()
    values = np.concatenate([(bounds / coefficients)[np.isfinite(bounds)], multiples])
    off_whole = np.abs(values - np.round(values))
    return bool(((off_whole > ROUNDING * np.abs(values)) & (off_whole < _HAIR)).any())


def _scaled(program: LinearProgram, integer: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, LinearProgram]:
    """Scale the rows and the continuous variables. Integers keep their unit."""
    continuous_unit = 1 / scaling.scale_factor(scaling.median_size(sizes[~integer]), _TYPICAL_VALUE)
    column_scale = np.where(integer, 1.0, continuous_unit)
    entry_sizes = np.abs(program.matrix.data) * column_scale[program.entry_columns]
    row_scale = scaling.geometric_scale(program.entry_rows, entry_sizes, program.row_count)
    return column_scale, program.scaled(row_scale, column_scale)


def _cost_scale(cost: np.ndarray, scaled_cost: np.ndarray, sizes: np.ndarray) -> float:
    typical_cost = scaling.median_size(scaled_cost[sizes != 0]) or scaling.median_size(scaled_cost)
    objective = max(float(np.abs(cost) @ np.abs(sizes)), typical_cost)
    for_objective = scaling.scale_factor(objective, _OBJECTIVE_SIZE)
    return max(for_objective, scaling.scale_factor(typical_cost, _SMALLEST_TYPICAL_COST))
