"""Slow, exact answers that share no code with segflow."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np


def exact_emd_1d(a_values, b_values, a_weights, b_weights):
    """The area between the two distribution functions, in fractions."""
    net = Counter()
    for values, weights, sign in ((a_values, a_weights, 1), (b_values, b_weights, -1)):
        weights = [Fraction(float(weight)) for weight in weights]
        total = sum(weights)
        for value, weight in zip(values, weights, strict=True):
            net[float(value)] += sign * weight / total
    area = carried = Fraction(0)
    for left, right in pairwise(sorted(net)):
        carried += net[left]
        area += abs(carried) * (Fraction(right) - Fraction(left))
    return float(area)


def exact_transport(supply, demand, cost, capacity=None, mass=None):
    """Successive shortest paths in fractions. Returns None if the mass cannot be moved."""
    supply, demand = ([Fraction(float(x)) for x in side] for side in (supply, demand))
    if mass is None:
        demand, left = [x * sum(supply) / (sum(demand) or 1) for x in demand], sum(supply)
    else:
        left = Fraction(float(mass))
    arcs = [["in", ("s", i), x, 0] for i, x in enumerate(supply)] + [
        [("t", j), "out", x, 0] for j, x in enumerate(demand)
    ]
    for (i, j), price in np.ndenumerate(np.asarray(cost, float)):
        if price < np.inf:
            room = left if capacity is None else Fraction(float(capacity[i][j]))
            arcs.append([("s", i), ("t", j), room, Fraction(price)])
    arcs = [way for tail, head, room, price in arcs for way in ([tail, head, room, price], [head, tail, 0, -price])]
    total = Fraction(0)
    while left:
        distance, reached_by, changed = {"in": 0}, {}, True
        while changed:
            changed = False
            for k, (tail, head, room, price) in enumerate(arcs):
                if room and tail in distance and (head not in distance or distance[tail] + price < distance[head]):
                    distance[head], reached_by[head], changed = distance[tail] + price, k, True
        if "out" not in distance:
            return None
        path = [reached_by["out"]]
        while arcs[path[-1]][0] != "in":
            path.append(reached_by[arcs[path[-1]][0]])
        step = min(left, *(arcs[k][2] for k in path))
        for k in path:
            arcs[k][2] -= step
            arcs[k ^ 1][2] += step
        left, total = left - step, total + step * distance["out"]
    return float(total)


def assert_optimal(result, supply, demand, cost):
    """Check a result's plan and duals against all arcs, by the definition of optimality."""
    supply, demand, cost = np.asarray(supply, float), np.asarray(demand, float), np.asarray(cost, float)
    plan = np.zeros(cost.shape)
    plan[result.plan["source"], result.plan["target"]] = result.plan["flow"]
    u, v = result.supply_duals.to_numpy(), result.demand_duals.to_numpy()
    scale = np.abs(cost[np.isfinite(cost)]).max() or 1
    tolerance = 1e-9 * scale * supply.sum()
    assert (result.plan["flow"] > 0).all()
    np.testing.assert_allclose(plan.sum(axis=1), supply, atol=1e-12 * supply.sum())
    np.testing.assert_allclose(plan.sum(axis=0), demand, atol=1e-12 * supply.sum())
    assert abs(plan[plan > 0] @ cost[plan > 0] - result.cost) <= tolerance
    assert abs(u @ supply + v @ demand - result.cost) <= tolerance
    assert (cost - u[:, None] - v).min() >= -1e-9 * scale
    assert result.certificate.gap <= 1e-9
    assert result.certificate.infeasibility <= 1e-9
