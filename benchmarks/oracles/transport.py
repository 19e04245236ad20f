"""A proof of optimality for transport problems of any size."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

TOLERANCE = 1e-9
_ARCS_IN_A_BLOCK = 2_000_000  # 16 MB of costs


def assert_optimal(result, supply, demand, cost_of_rows):
    """Check a plan by LP duality: it is feasible, its duals are feasible on every arc, and both have the same value.

    ``cost_of_rows`` maps a slice of the sources to their rows of the cost matrix, which is never held whole.
    """
    source, target, flow = (result.plan[name].to_numpy() for name in ("source", "target", "flow"))
    assert flow.min() >= 0
    np.testing.assert_allclose(np.bincount(source, flow, len(supply)), supply, rtol=TOLERANCE)
    np.testing.assert_allclose(np.bincount(target, flow, len(demand)), demand, rtol=TOLERANCE)

    supply_duals, demand_duals = result.supply_duals.to_numpy(), result.demand_duals.to_numpy()
    assert supply_duals @ supply + demand_duals @ demand == pytest.approx(result.cost, rel=TOLERANCE)

    plan_cost = 0.0
    block_size = max(_ARCS_IN_A_BLOCK // len(demand), 1)
    for start in range(0, len(supply), block_size):
        rows = slice(start, start + block_size)
        cost = cost_of_rows(rows)
        least_reduced_costs = (cost - demand_duals).min(axis=1) - supply_duals[rows]
        assert least_reduced_costs.min() >= -TOLERANCE * cost.max()
        in_block = (rows.start <= source) & (source < rows.stop)
        plan_cost += flow[in_block] @ cost[source[in_block] - start, target[in_block]]
    assert plan_cost == pytest.approx(result.cost, rel=TOLERANCE)


def assert_optimal_emd(result, x, y, a, b, metric):
    """Check the plan between the points ``x`` and ``y``, whose weights ``a`` and ``b`` each add up to 1."""
    assert_optimal(result, a, b, lambda rows: cdist(x[rows], y, metric))
