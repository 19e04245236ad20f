"""The ``"columns"`` formulation: a short list of arcs, priced against all arcs until none improves."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from segflow.flows.column_generation.pricing import best_price, cheapest, cheapest_both_ways, union
from segflow.flows.column_generation.warm_start import Seed, seed
from segflow.flows.infeasibility import transport_shortfall
from segflow.flows.problem import Problem, Routing, Solved
from segflow.models.inputs import Arcs, check_size
from segflow.solver.certificate import EPSILON, GOAL, ROUNDING, Certificate, exact_dot
from segflow.solver.compile import build_and_compile
from segflow.solver.options import METHODS, NETWORK_TUNING
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker

_START = 6  # arcs for each node in a first list that has no guess to go by
_ADDED = 4  # most arcs that a node adds in a round


def route(problem: Problem, tracker: Tracker) -> Routing:
    """Generate columns until the duals are feasible on every arc."""
    costs, (n, m) = problem.costs, problem.costs.shape
    with tracker.stage("seed"):
        start = _start(problem, tracker)
        stand_ins, listed = _backbone(problem, start.arcs)
        arcs = _joined(stand_ins, listed)
        nudged = start.nudged(arcs)
        hint = None if start.v is None else np.concatenate([best_price(nudged, start.v, n), start.v])
    _, compiled = build_and_compile(partial(problem.model, arcs), tracker)
    session = RefiningSolver(compiled.program, tracker, NETWORK_TUNING, hint)
    if start.noise:
        session.break_ties(nudged.cost - arcs.cost)
    moved = float(problem.supply.sum()) if problem.mass is None else problem.mass

    while True:
        answer = session.solve()
        u, v, mass_dual = answer.duals[:n], answer.duals[n : n + m], float(answer.duals[n + m :].sum())
        size = exact_dot(np.abs(arcs.cost), answer.x)
        with tracker.stage("price"):
            tracker.pricing_rounds += 1
            # The duals are rounded up, so that an arc whose reduced cost is lost in their rounding is listed too.
            high_u = u + mass_dual + 4 * EPSILON * (np.abs(u) + abs(mass_dual))
            high_v = v + 4 * EPSILON * np.abs(v)
            found = cheapest(costs, high_v, _ADDED, tracker, skip=listed)
            reduced = found.cost - high_u[found.tail] - high_v[found.head]
            sizes = np.abs(np.concatenate([listed.cost, found.cost]))
            least = float(sizes.min(initial=sizes.max(initial=0), where=sizes > 0))
            improving = _limited(problem, found[reduced < -GOAL * size / (moved or 1.0) - ROUNDING * least])
        if not len(improving):
            break
        check_size(len(arcs) + len(improving), "Merge nodes, or bring the costs closer together in size.")
        session.add_columns(improving.cost, _entries(problem, improving), improving.limits())
        # The plan stays feasible, so the primal method can go on from it.
        session.engine.set_options(METHODS["dual" if tracker.options.method == "dual" else "primal"])
        listed, arcs = _joined(listed, improving), _joined(arcs, improving)

    lighter_end = np.minimum(problem.supply[stand_ins.tail], problem.demand[stand_ins.head])
    if (answer.x[: len(stand_ins)] > ROUNDING * lighter_end).any():
        raise transport_shortfall(problem, listed, tracker)
    flows = answer.x[len(stand_ins) :]
    used = np.flatnonzero(flows)
    worst = max(-float((found.cost - u[found.tail] - mass_dual - v[found.head]).min(initial=0)), 0.0)
    dearest = float(np.abs(listed.cost).max(initial=0)) or 1.0
    certificate = Certificate(
        answer.certificate.gap + (worst * moved / size if size else 0.0),
        max(answer.certificate.infeasibility, worst / dearest),
    )
    plan = listed.tail[used], listed.head[used], flows[used]
    return Routing(
        exact_dot(listed.cost, flows),
        plan,
        u,
        v,
        mass_dual,
        certificate,
        Solved(partial(problem.model, listed), flows),
    )


def _start(problem: Problem, tracker: Tracker) -> Seed:
    n, m = problem.costs.shape
    if problem.mass is None and problem.supply.any():
        return seed(problem.costs, problem.supply, problem.demand, tracker)
    return Seed(cheapest_both_ways(problem.costs, np.zeros(n), np.zeros(m), _START, tracker))


def _backbone(problem: Problem, listed: Arcs) -> tuple[Arcs, Arcs]:
    """Make the list feasible with the arcs of the north-west corner plan. Return the stand-ins, and the real arcs.

    Where such an arc is missing or has a capacity, a stand-in without one costs more than any detour over real arcs.
    It then carries flow in the end only if the problem is infeasible.
    """
    n, m = problem.costs.shape
    ends = [np.cumsum(side, dtype=np.longdouble) for side in (problem.supply, problem.demand)]
    down = np.argsort(np.concatenate([side[:-1] / (side[-1] or 1) for side in ends]), kind="stable") < n - 1
    tail = np.concatenate([[0], np.cumsum(down)])
    head = np.arange(n + m - 1) - tail
    # A node too light to show in those sums also gets an arc to the heaviest node across.
    sources, targets = (np.flatnonzero(side < 1e-12 * side.sum()) for side in (problem.supply, problem.demand))
    tail = np.concatenate([tail, sources, np.full(len(targets), problem.supply.argmax())])
    head = np.concatenate([head, np.full(len(sources), problem.demand.argmax()), targets])
    stairs = Arcs(tail, head, problem.costs.pairs(tail, head))
    listed = _limited(problem, union(listed, stairs[stairs.cost < np.inf]))
    doubtful = stairs[(stairs.cost == np.inf) | (problem.capacity is not None)]
    if len(doubtful):
        matrix = problem.costs.dense()
        dearest = max(-float(matrix.min(initial=0)), float(matrix.max(initial=0, where=matrix < np.inf))) or 1.0
        doubtful = Arcs(doubtful.tail, doubtful.head, np.full(len(doubtful), 4.0 * min(n, m) * dearest))
    return doubtful, listed


def _limited(problem: Problem, arcs: Arcs) -> Arcs:
    return arcs if problem.capacity is None else replace(arcs, capacity=problem.capacity[arcs.tail, arcs.head])


def _joined(first: Arcs, second: Arcs) -> Arcs:
    tail, head = np.concatenate([first.tail, second.tail]), np.concatenate([first.head, second.head])
    unlimited = first.capacity is None and second.capacity is None
    capacity = None if unlimited else np.concatenate([first.limits(), second.limits()])
    return Arcs(tail, head, np.concatenate([first.cost, second.cost]), capacity)


def _entries(problem: Problem, arcs: Arcs) -> sparse.csc_array:
    """Return the arcs' columns: a 1 in the rows of the source, the target and the total, if there is one."""
    n, m = problem.costs.shape
    rows = [arcs.tail, n + arcs.head] + ([] if problem.mass is None else [np.full(len(arcs), n + m)])
    indices = np.column_stack(rows).ravel()
    starts = np.arange(len(arcs) + 1) * len(rows)
    return sparse.csc_array((np.ones(len(indices)), indices, starts), shape=(n + m + len(rows) - 2, len(arcs)))
