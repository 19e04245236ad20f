"""Explain an infeasible flow problem: say which nodes are left short when as much as possible is delivered."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from segflow import models
from segflow.errors import SolverError
from segflow.flows.problem.definition import Problem
from segflow.flows.problem.network import Network
from segflow.models.arcs import Arcs, concatenate
from segflow.models.inputs import total
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.conflict import find_conflict
from segflow.solver.diagnosis import conflict_error, conflict_names
from segflow.solver.lp.certificate import ROUNDING
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.stats import Tracker

_NAMED_NODES = 8
_MOST_CONFLICT_ARCS = 100_000  # in a model that is built only to find a conflict


@contextmanager
def explained(explain: Callable[[], SolverError]) -> Iterator[None]:
    """Replace a bare "infeasible" with its explanation."""
    try:
        yield
    except SolverError as error:
        if error.status == "infeasible":
            raise explain() from None
        raise


def explain_transport(problem: Problem, arcs: Arcs, tracker: Tracker, balances: Sequence[str] = ()) -> SolverError:
    """Describe why the amounts cannot be moved, whatever the side constraints.

    The arcs deliver as much as all arcs would. ``balances`` stands for the conflict if the whole model is too large.
    """
    conflict = list(balances)
    if not problem.costs.has_more_arcs(_MOST_CONFLICT_ARCS):
        conflict = _conflict(partial(replace(problem, side=None).model, problem.arcs(), mutable=False), tracker)
    if problem.lower is not None:
        return _lower_bounds_error(conflict)
    sources, targets = problem.names()
    net_supply = np.concatenate([problem.supply, -problem.demand])
    network = replace(arcs, head=arcs.head + len(sources))
    return _shortfall_error(net_supply, network, sources + targets, problem.total_flow, conflict, tracker)


def explain_network(network: Network, tracker: Tracker) -> SolverError:
    """Describe why a min-cost-flow problem is infeasible."""
    conflict = _conflict(partial(network.model, mutable=False), tracker)
    if network.arcs.lower_bounds().any():
        return _lower_bounds_error(conflict)
    net_supply = network.net_supply
    required = min(total(net_supply[net_supply > 0]), -total(net_supply[net_supply < 0]))
    return _shortfall_error(net_supply, network.arcs, network.names(), required, conflict, tracker)


def _conflict(build: Callable[[], Any], tracker: Tracker) -> list[str]:
    try:
        _, compiled = build_and_compile(build, tracker)
        conflict = find_conflict(compiled.program, tracker)
    except SolverError as error:  # the compiler has found the conflict itself, or a limit was reached
        return error.conflict
    return [] if conflict is None else conflict_names(conflict, compiled)


def _lower_bounds_error(conflict: list[str]) -> SolverError:
    """With lower bounds there may be no flow at all, so there is no shortfall to tell of."""
    if conflict:
        return conflict_error(conflict)
    return SolverError("The problem is infeasible. Relax the lower bounds, or add arcs or capacity.", "infeasible")


def _shortfall_error(
    net_supply: np.ndarray,
    arcs: Arcs,
    names: Sequence[Hashable],
    required: float,
    conflict: list[str],
    tracker: Tracker,
) -> SolverError:
    left = _left_at_maximum_flow(net_supply, arcs, tracker)
    unmet, stuck = np.where(net_supply < 0, left, 0), np.where(net_supply > 0, left, 0)
    delivered = -total(net_supply[net_supply < 0]) - total(unmet)
    return SolverError(
        f"The problem is infeasible: the arcs deliver at most {delivered:.10g} of {required:.10g}. "
        f"Even then, demand cannot be served at {_largest(unmet, names)}, and supply is stuck at "
        f"{_largest(stuck, names)}. Add arcs or capacity, or move less.",
        "infeasible",
        conflict=conflict,
    )


def _left_at_maximum_flow(net_supply: np.ndarray, arcs: Arcs, tracker: Tracker) -> np.ndarray:
    """Return what is left of each node's supply or demand when the arcs deliver all that they can.

    An artificial node takes any supply at no cost and meets any demand at a cost of 1, while the real arcs are free.
    """
    hub, nodes = len(net_supply), np.flatnonzero(net_supply)
    is_demand, amounts = net_supply[nodes] < 0, np.abs(net_supply[nodes])
    artificial = Arcs(np.where(is_demand, hub, nodes), np.where(is_demand, nodes, hub), is_demand * 1.0, amounts)
    network = concatenate(artificial, replace(arcs, cost=np.zeros(len(arcs))))
    balances = np.append(net_supply, -total(net_supply))
    build = partial(
        models.min_cost_flow, balances, network.tail, network.head, network.cost, network.capacity, mutable=False
    )
    model, compiled = build_and_compile(build, tracker)
    optimum = RefiningSolver(compiled.program, tracker).solve()
    through_hub = values_for(optimum.x, compiled.variables, model.flow.values())[: len(nodes)]
    left = np.zeros(len(net_supply))
    left[nodes] = np.where(through_hub > ROUNDING * amounts, through_hub, 0)
    return left


def _largest(amounts: np.ndarray, names: Sequence[Hashable]) -> str:
    nodes = np.argsort(-amounts, kind="stable")[: np.count_nonzero(amounts)]
    named = ", ".join(f"{names[node]!r} ({amounts[node]:.6g})" for node in nodes[:_NAMED_NODES])
    return named if len(nodes) <= _NAMED_NODES else f"{named} and {len(nodes) - _NAMED_NODES} more"
