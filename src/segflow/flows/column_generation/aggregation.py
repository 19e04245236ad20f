"""Shrink a problem before column generation: leave out the nodes that hold nothing, and merge equal points."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.flows.column_generation.pricing import LagrangianCosts, Selection, best_arcs, c_transform
from segflow.flows.column_generation.solve import solve as solve_by_columns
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
    if problem.capacity is not None or problem.lower is not None or problem.side is not None:  # these tell points apart
        return solve_by_columns(problem, tracker)
    with tracker.stage("seed"):
        source_classes, target_classes = problem.costs.classes()
        sources, targets = _merge(source_classes, problem.supply), _merge(target_classes, problem.demand)
    if (len(sources.amounts), len(targets.amounts)) == problem.shape:
        return solve_by_columns(problem, tracker)

    kept = sources.representatives, targets.representatives
    smaller = replace(
        problem,
        supply=sources.amounts,
        demand=targets.amounts,
        costs=problem.costs.subset(*kept),
        sources=sources.labels(problem.sources),
        targets=targets.labels(problem.targets),
    )
    answer = solve_by_columns(smaller, tracker)
    with tracker.stage("plan"):
        plan = disaggregate(answer.plan, sources.node_of_point, problem.supply, targets.node_of_point, problem.demand)
        duals = _extend_duals(answer.duals, problem, sources, targets, tracker)
    return replace(answer, plan=plan, duals=duals, solved_model=replace(answer.solved_model, is_restricted=True))


def _merge(classes: np.ndarray, amounts: np.ndarray) -> _MergedSide:
    """Merge the points of each class. One node stays even if all are empty."""
    if amounts.all() and classes.max() == len(classes) - 1:  # nothing to merge
        return _MergedSide(np.arange(len(amounts)), np.arange(len(amounts)), amounts)
    kept = np.flatnonzero(amounts) if amounts.any() else np.arange(1)
    _, first, node_of_kept = np.unique(classes[kept], return_index=True, return_inverse=True)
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

    empty, kept = np.flatnonzero(problem.demand == 0), sources.representatives
    if len(empty):
        costs, prices = LagrangianCosts(problem.costs.subset(kept, empty)), u[kept] + duals.mass
        arcs = best_arcs(costs, np.zeros(len(empty)), Selection(0, 1), tracker, u=prices)
        highest = c_transform(arcs.head, arcs.tail, arcs.cost, prices, len(empty))
        v[empty] = np.minimum(highest, 0) if problem.demand_may_go_unmet else highest  # a "<=" row has no positive dual

    empty = np.flatnonzero(problem.supply == 0)
    if len(empty):
        costs, prices = LagrangianCosts(problem.costs.subset(empty, np.arange(len(v)))), v + duals.mass
        arcs = best_arcs(costs, prices, Selection(1, 0), tracker)
        highest = c_transform(arcs.tail, arcs.head, arcs.cost, prices, len(empty))
        u[empty] = np.minimum(highest, 0) if problem.supply_may_be_left else highest
    return replace(duals, supply=u, demand=v)
