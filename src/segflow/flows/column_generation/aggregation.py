"""Shrink a problem before column generation: leave out the nodes that hold nothing, and merge equal points."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.flows.column_generation import loop
from segflow.flows.column_generation.pricing import c_transform, cheapest_arcs
from segflow.flows.costs import Costs
from segflow.flows.disaggregation import disaggregate
from segflow.flows.problem import Answer, Duals, Problem
from segflow.solver.stats import Tracker


class _MergedSide(NamedTuple):
    """The sources, or the targets, after merging."""

    node_of_point: np.ndarray
    representatives: np.ndarray  # one point of each node
    amounts: np.ndarray

    def labels(self, point_labels: pd.Index | None) -> pd.Index:
        return pd.Index(self.representatives) if point_labels is None else point_labels[self.representatives]


def solve(problem: Problem, tracker: Tracker) -> Answer:
    """Solve the smaller problem by column generation, and extend its plan and its duals to all nodes."""
    if problem.capacity is not None or problem.lower is not None:  # bounds are for single pairs
        return loop.solve(problem, tracker)
    with tracker.stage("seed"):
        sources = _merge(problem.costs, problem.supply)
        targets = _merge(problem.costs.transposed, problem.demand)
    if (len(sources.amounts), len(targets.amounts)) == problem.shape:
        return loop.solve(problem, tracker)

    kept = sources.representatives, targets.representatives
    smaller = replace(
        problem,
        supply=sources.amounts,
        demand=targets.amounts,
        costs=problem.costs.subset(*kept),
        sources=sources.labels(problem.sources),
        targets=targets.labels(problem.targets),
    )
    answer = loop.solve(smaller, tracker)
    with tracker.stage("plan"):
        plan = disaggregate(answer.plan, sources.node_of_point, problem.supply, targets.node_of_point, problem.demand)
        duals = _extend_duals(answer.duals, problem, sources, targets, tracker)
    return replace(answer, plan=plan, duals=duals, solved_model=replace(answer.solved_model, is_restricted=True))


def _merge(costs: Costs, amounts: np.ndarray) -> _MergedSide:
    """Merge the sources of ``costs``. One node stays even if all are empty."""
    kept = np.flatnonzero(amounts) if amounts.any() else np.arange(1)
    _, first, node_of_kept = np.unique(costs.source_classes()[kept], return_index=True, return_inverse=True)
    node_of_point = np.zeros(len(amounts), np.intp)
    node_of_point[kept] = node_of_kept
    node_amounts = np.zeros(len(first), np.longdouble)
    np.add.at(node_amounts, node_of_point, amounts.astype(np.longdouble))
    return _MergedSide(node_of_point, kept[first], node_amounts.astype(float))


def _extend_duals(
    duals: Duals, problem: Problem, sources: _MergedSide, targets: _MergedSide, tracker: Tracker
) -> Duals:
    """Give each point its node's dual, and each empty point the highest dual that its arcs allow."""
    u, v = duals.supply[sources.node_of_point], duals.demand[targets.node_of_point]

    empty = np.flatnonzero(problem.demand == 0)
    highest = _highest_duals(problem.costs.transposed, empty, sources.representatives, u + duals.mass, tracker)
    v[empty] = np.minimum(highest, 0) if problem.demand_may_go_unmet else highest  # a "<=" row has no positive dual

    empty = np.flatnonzero(problem.supply == 0)
    highest = _highest_duals(problem.costs, empty, np.arange(len(v)), v + duals.mass, tracker)
    u[empty] = np.minimum(highest, 0) if problem.supply_may_be_left else highest
    return replace(duals, supply=u, demand=v)


def _highest_duals(
    costs: Costs, sources: np.ndarray, targets: np.ndarray, target_duals: np.ndarray, tracker: Tracker
) -> np.ndarray:
    if not len(sources):
        return np.zeros(0)
    cheapest = cheapest_arcs(costs.subset(sources, targets), target_duals[targets], 1, tracker)
    return c_transform(cheapest, target_duals[targets], len(sources))
