"""The warm start: arcs that nearly hold an optimal plan, with a guess at their flows and at the duals."""

from dataclasses import dataclass, replace

import numpy as np

from segflow.flows.column_generation.warm_start.annealing import FINE, ROUGH, Annealer, Stop
from segflow.flows.column_generation.warm_start.entropic import EntropicProblem
from segflow.flows.column_generation.warm_start.listing import relisted
from segflow.flows.column_generation.warm_start.multiscale import first_plan
from segflow.flows.column_generation.warm_start.plan import EntropicPlan
from segflow.flows.column_generation.warm_start.restart import restart
from segflow.flows.column_generation.warm_start.ties import vertex_among_ties
from segflow.flows.formulations.sorted_plan import sorted_plan
from segflow.flows.problem.costs import PointCosts
from segflow.flows.problem.definition import Duals, Problem
from segflow.models.arcs import Arcs
from segflow.solver.stats import Tracker

# From this spread, and a few arcs more, the simplex method is faster than further annealing.
_SPREAD, _SPARE_ARCS = 1.3, 30

_THINNING = 1.8  # a list goes stale while the spread falls by this factor
_FEW_MISSED = 0.1  # arcs for each node: a list that missed no more is good to the end
_MOST_LISTS, _MOST_STALLS = 12, 3  # after which HiGHS takes over, as it must if the problem is infeasible
_REHEATING = 4.0  # of epsilon, after a stall
_SLACK_USAGE = 0.1  # a node whose arc to a dummy is used more keeps some slack


@dataclass(frozen=True)
class WarmStart:
    """Arcs that nearly hold an optimal plan, a guess at their flows, and a guess at the duals.

    Where costs are tied, ``guide`` holds other costs for the arcs, under which the flows are nearly the only optimum.
    """

    arcs: Arcs
    flows: np.ndarray
    duals: Duals | None = None
    guide: np.ndarray | None = None
    is_vertex: bool = False  # the flows are those of a basis

    def __getitem__(self, which: np.ndarray) -> WarmStart:
        guide = None if self.guide is None else self.guide[which]
        return replace(self, arcs=self.arcs[which], flows=self.flows[which], guide=guide)

    @classmethod
    def cold(cls) -> WarmStart:
        """Guess nothing."""
        no_nodes = np.zeros(0, np.intp)
        return cls(Arcs(no_nodes, no_nodes, np.zeros(0)), np.zeros(0))


def warm_start(problem: Problem, tracker: Tracker) -> WarmStart:
    """Approximate the optimum."""
    if not problem.total_flow or not tracker.options.warm_start:
        return WarmStart.cold()
    if _sorting_is_optimal(problem):
        return _sorted_start(problem)
    if problem.earlier is not None and (near := restart(problem, problem.earlier, tracker)) is not None:
        return WarmStart(near.arcs, near.flows, problem.earlier.duals, is_vertex=True)

    entropic, spread = EntropicProblem.of(problem), _SPREAD + _SPARE_ARCS / min(problem.shape)
    plan, stop = _sharpened(first_plan(entropic, tracker), spread, tracker)
    duals = None if stop is Stop.STALLED else _duals(plan, problem)
    is_listed, flows, guide = entropic.is_real(plan.arcs.tail, plan.arcs.head), plan.flows, None
    if stop is Stop.COLD:
        vertex = vertex_among_ties(plan, spread, tracker)
        is_listed &= vertex.is_listed
        flows, guide = vertex.flows, vertex.guide[is_listed]
    return WarmStart(replace(plan.arcs[is_listed], capacity=None), flows[is_listed] * problem.total_flow, duals, guide)


def _sharpened(plan: EntropicPlan, spread: float, tracker: Tracker) -> tuple[EntropicPlan, Stop]:
    """Cool the plan and list its arcs again in turn, until it has the given spread on a list that missed little."""
    annealer, missed, stalls, sharp = Annealer(tracker), np.inf, 0, None
    for _ in range(_MOST_LISTS):
        annealer.converge(plan, ROUGH)
        stop = annealer.cool(plan, spread if missed < _FEW_MISSED else max(plan.spread() / _THINNING, spread))
        is_final = stop is Stop.COLD or (stop is Stop.SHARP and plan.spread() <= spread)
        if stop is not Stop.STALLED:
            annealer.converge(plan, FINE)
        elif sharp is not None:  # the simplex method repairs a few missed arcs faster than a fresh descent does
            return sharp, Stop.SHARP
        elif (stalls := stalls + 1) <= _MOST_STALLS:
            plan.scale_epsilon(_REHEATING)
        else:
            break
        sharp = plan if is_final and stop is Stop.SHARP else sharp
        plan, missed = relisted(plan, tracker)
        if is_final and missed < _FEW_MISSED:
            break
        plan.step()
    return plan, stop


def _duals(plan: EntropicPlan, problem: Problem) -> Duals:
    """Return duals under which each node has a tight arc, or has slack and the dual zero."""
    entropic, (n, m) = plan.problem, problem.shape
    # A full arc has a negative reduced cost, which tightening would take for an error.
    potentials = entropic.tightened(plan.potentials, plan.arcs) if problem.capacity is None else plan.potentials
    duals = entropic.duals(potentials)
    used = plan.arcs[plan.usage > _SLACK_USAGE]
    if problem.supply_may_be_left:
        duals.supply[duals.supply > 0] = duals.supply[used.tail[used.head == m]] = 0
    if problem.demand_may_go_unmet:
        duals.demand[duals.demand > 0] = duals.demand[used.head[used.tail == n]] = 0
    return duals


def _sorting_is_optimal(problem: Problem) -> bool:
    """On a line, a convex cost is least when the amounts are matched in order."""
    power = problem.costs.power_on_a_line() if isinstance(problem.costs, PointCosts) else None
    return power is not None and power >= 1 and problem.is_plain


def _sorted_start(problem: Problem) -> WarmStart:
    plan = sorted_plan(problem.costs, problem.supply[None], problem.demand[None])
    arcs = Arcs(plan.tail[0], plan.head[0], plan.cost[0])
    # Every arc of the staircase belongs in the basis, even one that carries nothing.
    as_if_full = np.minimum(problem.supply[arcs.tail], problem.demand[arcs.head])
    return WarmStart(arcs, as_if_full, Duals(plan.u[0], plan.v[0]))
