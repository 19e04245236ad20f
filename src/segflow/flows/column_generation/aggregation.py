"""Shrink a problem before column generation: leave out the nodes that hold nothing, and merge equal points."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.flows.column_generation.pricing import LagrangianCosts, Selection, best_arcs
from segflow.flows.column_generation.solve import solve as solve_by_columns
from segflow.flows.disaggregation import disaggregate
from segflow.flows.empty_nodes import with_marginal_duals
from segflow.flows.north_west_corner import Plan
from segflow.flows.problem.definition import Answer, Duals, Earlier, Problem
from segflow.models.arcs import Arcs
from segflow.solver.lp.exact_arithmetic import group_totals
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
    answer = _solve_merged(problem, tracker)
    with tracker.stage("plan"):
        return replace(answer, duals=with_marginal_duals(problem, answer.duals, partial(_best_arcs, problem, tracker)))


def _solve_merged(problem: Problem, tracker: Tracker) -> Answer:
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
        earlier=problem.earlier and _merged_optimum(problem.earlier, sources, targets),
    )
    answer = solve_by_columns(smaller, tracker)
    with tracker.stage("plan"):
        plan = disaggregate(answer.plan, sources.node_of_point, problem.supply, targets.node_of_point, problem.demand)
        u, v = answer.duals.supply[sources.node_of_point], answer.duals.demand[targets.node_of_point]
        duals = replace(answer.duals, supply=u, demand=v)
    return replace(answer, plan=plan, duals=duals, solved_model=replace(answer.solved_model, is_restricted=True))


def _merge(classes: np.ndarray, amounts: np.ndarray) -> _MergedSide:
    """Merge the points of each class. One node stays even if all are empty."""
    if amounts.all() and classes.max() == len(classes) - 1:  # nothing to merge
        return _MergedSide(np.arange(len(amounts)), np.arange(len(amounts)), amounts)
    kept = np.flatnonzero(amounts) if amounts.any() else np.arange(1)
    _, first, node_of_kept = np.unique(classes[kept], return_index=True, return_inverse=True)
    node_of_point = np.zeros(len(amounts), np.intp)
    node_of_point[kept] = node_of_kept
    return _MergedSide(node_of_point, kept[first], group_totals(node_of_point, amounts, len(first)))


def _merged_optimum(earlier: Earlier, sources: _MergedSide, targets: _MergedSide) -> Earlier:
    plan, duals = earlier.plan, earlier.duals
    plan = Plan(sources.node_of_point[plan.source], targets.node_of_point[plan.target], plan.flow)
    duals = replace(duals, supply=duals.supply[sources.representatives], demand=duals.demand[targets.representatives])
    return Earlier(plan.by_arc(len(targets.amounts)), duals)


def _best_arcs(problem: Problem, tracker: Tracker, sources: np.ndarray, targets: np.ndarray, duals: Duals) -> Arcs:
    rows, columns = np.flatnonzero(sources), np.flatnonzero(targets)
    if not len(rows):
        return Arcs(rows, rows, np.zeros(0))
    costs = LagrangianCosts(problem.costs, problem.side, duals.side).part(rows, columns)
    if problem.supply[rows].any():  # the targets are the empty ones
        arcs = best_arcs(costs, np.zeros(len(columns)), Selection(0, 1), tracker, u=duals.supply[rows])
    else:
        arcs = best_arcs(costs, duals.demand[columns], Selection(1, 0), tracker)
    return Arcs(rows[arcs.tail], columns[arcs.head], arcs.cost)
