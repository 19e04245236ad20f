"""Shrink a problem before it is solved: leave out the nodes that hold nothing, and take equal points as one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from segflow.flows.column_generation.pricing import best_price, cheapest
from segflow.flows.costs import Costs
from segflow.flows.north_west_corner import unmerge
from segflow.flows.problem import Problem, Routing
from segflow.solver.stats import Tracker


def route_merged(route: Callable[[Problem, Tracker], Routing], problem: Problem, tracker: Tracker) -> Routing:
    """Solve the smaller problem with ``route``, and extend its plan and duals to all nodes."""
    costs = problem.costs
    with tracker.stage("seed"):
        source_of, sources, supply = _distinct(costs, problem.supply)
        target_of, targets, demand = _distinct(costs.transposed, problem.demand)
    if (len(sources), len(targets)) == costs.shape:
        return route(problem, tracker)

    capacity = None if problem.capacity is None else problem.capacity[np.ix_(sources, targets)]
    labels = _labels(problem.sources, sources), _labels(problem.targets, targets)
    found = route(Problem(supply, demand, costs.subset(sources, targets), capacity, problem.mass, *labels), tracker)
    with tracker.stage("plan"):
        plan = unmerge(found.plan, source_of, problem.supply, target_of, problem.demand)
        ceiling = np.inf if problem.mass is None else 0.0
        u, v = found.supply_duals[source_of], found.demand_duals[target_of]
        idle = np.flatnonzero(problem.demand == 0)
        v[idle] = np.minimum(_highest(costs.transposed, idle, sources, u + found.mass_dual, tracker), ceiling)
        idle = np.flatnonzero(problem.supply == 0)
        u[idle] = np.minimum(_highest(costs, idle, np.arange(len(v)), v + found.mass_dual, tracker), ceiling)
    return replace(found, plan=plan, supply_duals=u, demand_duals=v)


def _distinct(costs: Costs, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the node of each source, the source that stands for each node, and each node's amount."""
    held = np.flatnonzero(amounts) if amounts.any() else np.arange(1)
    node_of = np.zeros(len(amounts), np.intp)
    _, first, node_of[held] = np.unique(costs.twins()[held], return_index=True, return_inverse=True)
    sums = np.zeros(len(first), np.longdouble)
    np.add.at(sums, node_of, amounts.astype(np.longdouble))
    return node_of, held[first], sums.astype(float)


def _labels(labels: pd.Index | None, kept: np.ndarray) -> pd.Index:
    return pd.Index(kept) if labels is None else labels[kept]


def _highest(
    costs: Costs, sources: np.ndarray, targets: np.ndarray, prices: np.ndarray, tracker: Tracker
) -> np.ndarray:
    """Return the highest duals that the arcs to ``targets`` allow the ``sources``."""
    if not len(sources):
        return np.zeros(0)
    return best_price(
        cheapest(costs.subset(sources, targets), prices[targets], 1, tracker), prices[targets], len(sources)
    )
