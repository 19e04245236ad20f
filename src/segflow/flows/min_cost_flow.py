"""Min-cost flow, from a table of arcs."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from segflow import models
from segflow.errors import InputError, listing
from segflow.flows.infeasibility import explain_network, explained
from segflow.flows.problem import ModelRecipe
from segflow.flows.result import Transport, arc_costs
from segflow.models import inputs
from segflow.models.arcs import Arcs
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.options import LONG_PATH_TUNING, SolverOptions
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
    arcs = _existing_arcs(arcs)
    tracker.check_deadline(arcs_to_build=len(arcs))
    labels, net_supply, network = _numbered(arcs, _supply_by_node(supply))
    names = inputs.node_names("supply", labels, len(labels))

    build = partial(
        models.min_cost_flow, net_supply, network.tail, network.head, network.cost, network.capacity, nodes=names
    )
    with explained(partial(explain_network, net_supply, network, names, None, tracker)):
        model, compiled = build_and_compile(partial(build, mutable=False), tracker)
        optimum = RefiningSolver(compiled.program, tracker, LONG_PATH_TUNING).solve()

    flows = values_for(optimum.x, compiled.variables, model.flow.values())
    potential = values_for(optimum.duals, compiled.constraints, model.balance.values())
    recipe = ModelRecipe(build, flows)
    return Transport(
        cost=optimum.objective,
        plan=arcs[["source", "target"]].assign(flow=flows)[flows > 0],
        supply_duals=pd.Series(potential + 0.0, labels, name="supply_dual"),
        demand_duals=pd.Series(0.0 - potential, labels, name="demand_dual"),
        mass_dual=0.0,
        certificate=optimum.certificate,
        stats=tracker.stats("min_cost_flow"),
        _build_model=recipe,
        _build_solved_model=recipe,
        _arc_costs=partial(arc_costs, partial(Arcs, network.tail, network.head, network.cost), labels, labels),
    )


def _supply_by_node(supply: Any) -> pd.Series:
    try:
        by_node = pd.Series(supply, dtype=object)
    except (TypeError, ValueError):
        raise InputError("supply must map each node to its amount, negative for a demand.") from None
    by_node = by_node.set_axis(by_node.index.to_flat_index())
    if not by_node.index.is_unique or by_node.index.hasnans:
        raise InputError("supply must name each node once, and none may be missing.")
    return by_node


def _numbered(arcs: pd.DataFrame, supply: pd.Series) -> tuple[pd.Index, np.ndarray, Arcs]:
    """Number the nodes. Return their labels, their net supply, and the arcs between their numbers."""
    mentions = [np.asarray(nodes, object) for nodes in (arcs["source"], arcs["target"], supply.index)]
    node_of_mention, nodes = pd.factorize(np.concatenate(mentions))
    tail, head, node_of_amount = np.split(node_of_mention, [len(arcs), 2 * len(arcs)])
    net_supply = inputs.net_amounts(np.bincount(node_of_amount, amounts("supply", supply, signed=True), len(nodes)))
    # The result builds its model later, so it must not share the caller's arrays.
    capacity = inputs.limits("capacity", arcs["capacity"], (len(arcs),)).copy() if "capacity" in arcs else None
    cost = numbers("cost", arcs["cost"]).copy()
    return pd.Index(nodes.tolist(), tupleize_cols=False), net_supply, Arcs(tail, head, cost, capacity)


def _existing_arcs(arcs: Any) -> pd.DataFrame:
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
