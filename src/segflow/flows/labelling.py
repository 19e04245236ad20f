"""Check a plan against the amounts, and put the caller's labels back on it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow.errors import SolverError
from segflow.flows.costs import PointCosts
from segflow.flows.north_west_corner import Matches
from segflow.flows.problem import Problem, Routing, Solved
from segflow.flows.result import Transport
from segflow.models.inputs import Arcs
from segflow.solver.certificate import LOCAL, Certificate
from segflow.solver.stats import Tracker


def labelled(problem: Problem, routing: Routing, formulation: str, tracker: Tracker) -> Transport:
    """Turn a routing into a result."""
    n, m = problem.costs.shape
    source, target, flow = routing.plan
    excess = np.concatenate(
        [np.bincount(source, flow, n) - problem.supply, np.bincount(target, flow, m) - problem.demand]
    )
    if problem.mass is not None:
        excess = np.append(np.maximum(excess, 0), flow.sum() - problem.mass)
    off = float(np.abs(excess).max() / (problem.supply.sum() or 1.0))
    if off > LOCAL:
        raise SolverError("The plan does not add up to the amounts. Use a method that ends on a basis.")
    certificate = Certificate(routing.certificate.gap, max(routing.certificate.infeasibility, off))

    pairs, pair_of = np.unique(source.astype(np.int64) * m + target, return_inverse=True)
    source, target, flow = pairs // m, pairs % m, np.bincount(pair_of, flow).astype(float)
    sources = pd.RangeIndex(n) if problem.sources is None else problem.sources
    targets = pd.RangeIndex(m) if problem.targets is None else problem.targets
    ends = {
        "source": source if problem.sources is None else sources[source],
        "target": target if problem.targets is None else targets[target],
    }
    return Transport(
        routing.cost,
        pd.DataFrame({**ends, "flow": flow}),
        pd.Series(routing.supply_duals + 0.0, sources, name="supply_dual"),
        pd.Series(routing.demand_duals + 0.0, targets, name="demand_dual"),
        routing.mass_dual,
        certificate,
        tracker.stats(formulation),
        partial(_whole_model, problem, (source, target, flow)),
        routing.solved,
        partial(arc_costs, problem.arcs, sources, targets),
        (problem.costs.a, problem.costs.b) if isinstance(problem.costs, PointCosts) else None,
    )


def arc_costs(listing: Callable[[], Arcs], sources: pd.Index, targets: pd.Index) -> pd.Series:
    """Label the cost of every arc. The index's codes are the positions of its ends."""
    arcs = listing()
    return pd.Series(arcs.cost, pd.MultiIndex([sources, targets], [arcs.tail, arcs.head], names=["source", "target"]))


def _whole_model(problem: Problem, plan: Matches) -> pyo.ConcreteModel:
    arcs, (source, target, flow), width = problem.arcs(), plan, len(problem.demand)
    flows = np.bincount(np.searchsorted(arcs.tail * width + arcs.head, source * width + target), flow, len(arcs))
    return Solved(partial(problem.model, arcs), flows)()
