"""Min-cost flow, from a table of arcs."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from segflow import models
from segflow.errors import InputError, listing
from segflow.flows.infeasibility import explaining, shortfall
from segflow.flows.labelling import arc_costs
from segflow.flows.problem import Solved
from segflow.flows.result import Transport
from segflow.models import inputs
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.options import STEEPEST_EDGE, SolverOptions
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker
from segflow.support.checks import amounts, numbers


def min_cost_flow(
    arcs: pd.DataFrame, supply: Mapping[Any, float] | pd.Series, *, options: SolverOptions | None = None
) -> Transport:
    """Route the supply through a network at the least cost.

    Parameters
    ----------
    arcs
        Columns ``source``, ``target``, ``cost``, and optionally ``capacity`` (``inf`` for no limit). Arcs may be
        parallel.
    supply
        The amount at each node, negative for a demand. Nodes that are left out pass the flow on.

    Returns
    -------
    Transport
        ``plan`` holds the arcs that carry flow, under their index in ``arcs``. ``supply_duals`` holds the potential of
        every node, and ``demand_duals`` its negative.

    Examples
    --------
    >>> arcs = pd.DataFrame({"source": ["a", "a", "b"], "target": ["c", "b", "c"], "cost": [5, 1, 1],
    ...                      "capacity": [9, 2, 9]})
    >>> min_cost_flow(arcs, {"a": 3, "c": -3}).cost
    9.0
    """
    tracker = Tracker(options)
    arcs = _existing(arcs)
    tracker.seconds_left(len(arcs))
    try:
        given = pd.Series(supply, dtype=object)
    except (TypeError, ValueError):
        raise InputError("supply must map each node to its amount, negative for a demand.") from None
    named = given.index.to_flat_index()
    if not named.is_unique or named.hasnans:
        raise InputError("supply must name each node once, and none may be missing.")
    codes, nodes = pd.factorize(
        np.concatenate([np.asarray(part, object) for part in (arcs["source"], arcs["target"], named)])
    )
    tail, head, holders = np.split(codes, [len(arcs), 2 * len(arcs)])
    net = inputs.net_amounts(np.bincount(holders, amounts("supply", given, signed=True), len(nodes)))
    capacity = (
        numbers("capacity", arcs["capacity"], allow_inf=True, signed=False).copy() if "capacity" in arcs else None
    )
    network = inputs.Arcs(tail, head, numbers("cost", arcs["cost"]).copy(), capacity)
    labels = pd.Index(nodes.tolist(), tupleize_cols=False)
    names = inputs.node_names("supply", labels, len(labels))

    build = partial(models.min_cost_flow, net, tail, head, network.cost, capacity, nodes=names)
    with explaining(partial(shortfall, net, network, names, None, tracker)):
        model, compiled = build_and_compile(build, tracker)
        answer = RefiningSolver(compiled.program, tracker, STEEPEST_EDGE).solve()
    flows = values_for(answer.x, compiled.variables, model.flow.values())
    potential = values_for(answer.duals, compiled.constraints, model.balance.values())
    solved = Solved(build, flows)
    return Transport(
        answer.objective,
        arcs[["source", "target"]].assign(flow=flows)[flows > 0],
        pd.Series(potential + 0.0, labels, name="supply_dual"),
        pd.Series(0.0 - potential, labels, name="demand_dual"),
        0.0,
        answer.certificate,
        tracker.stats("min_cost_flow"),
        solved,
        solved,
        partial(arc_costs, partial(inputs.Arcs, tail, head, network.cost), labels, labels),
    )


def _existing(arcs: Any) -> pd.DataFrame:
    """Check the table, and leave out the arcs whose cost is ``inf``."""
    needed = ["source", "target", "cost"]
    if not isinstance(arcs, pd.DataFrame):
        raise InputError(f"arcs must be a DataFrame with the columns {listing(needed)}, not a {type(arcs).__name__}.")
    misspelt = [name for name in arcs if name != "capacity" and str(name).strip().lower() == "capacity"]
    if misspelt or not arcs.columns.is_unique or not set(needed) <= set(arcs):
        raise InputError(
            f"arcs needs the columns {listing(needed)} and optionally 'capacity', each once, but has {listing(arcs)}."
        )
    inputs.check_size(len(arcs), "Merge nodes, or drop the arcs that cannot be used.")
    if arcs[["source", "target"]].isna().any(axis=None):
        raise InputError("arcs has a missing source or target. Drop or complete those rows.")
    return arcs[numbers("cost", arcs["cost"], allow_inf=True) < np.inf]
