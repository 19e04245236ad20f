"""Say which nodes an infeasible problem cannot serve."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from segflow import models
from segflow.errors import SolverError
from segflow.flows.problem import Problem
from segflow.models.inputs import Arcs, total
from segflow.solver.certificate import ROUNDING
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker


def shortfall(
    net: np.ndarray, arcs: Arcs, names: Sequence[Hashable], mass: float | None, tracker: Tracker
) -> SolverError:
    """Deliver as much as the arcs allow, and describe what is left.

    A hub takes any supply for nothing and meets any demand at a cost of 1, while the real arcs are free.
    """
    hub, ends = len(net), np.flatnonzero(net)
    wants = net[ends] < 0
    build = partial(
        models.min_cost_flow,
        np.append(net, -total(net)),
        np.concatenate([np.where(wants, hub, ends), arcs.tail]),
        np.concatenate([np.where(wants, ends, hub), arcs.head]),
        np.concatenate([wants, np.zeros(len(arcs))]),
        np.concatenate([np.abs(net[ends]), arcs.limits()]),
    )
    model, compiled = build_and_compile(build, tracker)
    answer = RefiningSolver(compiled.program, tracker).solve()
    left = values_for(answer.x, compiled.variables, model.flow.values())[: len(ends)]
    left[left <= ROUNDING * np.abs(net[ends])] = 0

    def worst(side: np.ndarray) -> str:
        order = [k for k in np.argsort(-left, kind="stable") if side[k] and left[k]]
        named = ", ".join(f"{names[ends[k]]!r} ({left[k]:.6g})" for k in order[:8])
        return named + (f" and {len(order) - 8} more" if len(order) > 8 else "")

    wanted = -total(net[net < 0])
    return SolverError(
        f"The problem is infeasible: the arcs deliver at most {wanted - answer.objective:.10g} of "
        f"{wanted if mass is None else mass:.10g}. Even then, demand cannot be served at {worst(wants)}, and supply "
        f"is stuck at {worst(~wants)}. Add arcs or capacity, or move less.",
        "infeasible",
    )


def transport_shortfall(problem: Problem, arcs: Arcs, tracker: Tracker) -> SolverError:
    """Describe the shortfall of a transportation problem on the given arcs."""
    sources, targets = problem.names()
    network = Arcs(arcs.tail, arcs.head + len(sources), arcs.cost, arcs.capacity)
    return shortfall(
        np.concatenate([problem.supply, -problem.demand]), network, sources + targets, problem.mass, tracker
    )


@contextmanager
def explaining(explain: "partial[SolverError]") -> Iterator[None]:
    """Replace a bare "infeasible" with its explanation."""
    try:
        yield
    except SolverError as error:
        raise (explain() if error.status == "infeasible" else error) from None
