"""Explain an infeasible flow problem: say which nodes are left short when as much as possible is delivered."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from segflow import models
from segflow.errors import SolverError
from segflow.flows.problem import Problem
from segflow.models.arcs import Arcs, concatenate
from segflow.models.inputs import total
from segflow.solver.certificate import ROUNDING
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker

_NAMED_NODES = 8


@contextmanager
def explained(explain: Callable[[], SolverError]) -> Iterator[None]:
    """Replace a bare "infeasible" with its explanation."""
    try:
        yield
    except SolverError as error:
        if error.status == "infeasible":
            raise explain() from None
        raise


def explain_transport(problem: Problem, arcs: Arcs, tracker: Tracker) -> SolverError:
    """Describe the shortfall of a transportation problem on the given arcs."""
    sources, targets = problem.names()
    net_supply = np.concatenate([problem.supply, -problem.demand])
    network = replace(arcs, head=arcs.head + len(sources))
    return explain_network(net_supply, network, sources + targets, problem.mass, tracker)


def explain_network(
    net_supply: np.ndarray, arcs: Arcs, names: Sequence[Hashable], mass: float | None, tracker: Tracker
) -> SolverError:
    """Describe the shortfall of a min-cost-flow problem."""
    left = _left_at_maximum_flow(net_supply, arcs, tracker)
    unmet, stuck = np.where(net_supply < 0, left, 0), np.where(net_supply > 0, left, 0)
    total_demand = -total(net_supply[net_supply < 0])
    required = total_demand if mass is None else mass
    return SolverError(
        f"The problem is infeasible: the arcs deliver at most {total_demand - total(unmet):.10g} of {required:.10g}. "
        f"Even then, demand cannot be served at {_largest(unmet, names)}, and supply is stuck at "
        f"{_largest(stuck, names)}. Add arcs or capacity, or move less.",
        "infeasible",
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
