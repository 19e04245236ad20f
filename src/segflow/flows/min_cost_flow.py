"""Min-cost flow, from a table of arcs."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from segflow.flows.formulations.network_template import network_program
from segflow.flows.infeasibility import explain_network, explained
from segflow.flows.problem.definition import ModelRecipe, plan_of
from segflow.flows.problem.network import Network, with_columns_named
from segflow.flows.result import Transport, arc_costs
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.options import LONG_PATH_TUNING, SolverOptions
from segflow.solver.stats import Tracker


def min_cost_flow(
    arcs: pd.DataFrame,
    supply: Mapping[Any, float] | pd.Series,
    *,
    balance: str = "exact",
    options: SolverOptions | None = None,
    source: Hashable = None,
    target: Hashable = None,
    cost: Hashable = None,
    capacity: Hashable = None,
    lower: Hashable = None,
) -> Transport:
    """Route the supply through a network at the least cost.

    Parameters
    ----------
    arcs
        The columns ``source``, ``target`` and ``cost``. Optional columns bound the flow: ``capacity`` or ``upper``,
        with ``inf`` for no limit, and ``lower``. Arcs may be parallel.
    supply
        The amount at each node, negative for a demand. Nodes that are left out pass the flow on.
    balance
        ``"exact"`` if the amounts sum to zero. With ``"surplus"``, every demand is met and supply may be left. With
        ``"shortage"``, all supply is sent and demand may go unmet.
    source, target, cost, capacity, lower
        The columns, or levels of the index, where they have other names.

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
    names = {"source": source, "target": target, "cost": cost, "capacity": capacity, "lower": lower}
    network = Network.of(with_columns_named(arcs, names), supply, balance)
    with tracker.stage("build"):
        program = network_program(network)
    with explained(partial(explain_network, network, tracker)):
        optimum = RefiningSolver(program, tracker, LONG_PATH_TUNING).solve()

    tracker.record_round(len(network.arcs), optimum.objective, optimum.objective)
    flows, potential = optimum.x, optimum.duals
    recipe = ModelRecipe(network.model, flows)
    labels = network.labels
    return Transport(
        cost=optimum.objective,
        bound=optimum.objective,
        plan=network.table.assign(flow=flows)[flows > 0],
        supply_duals=pd.Series(potential + 0.0, labels, name="supply_dual"),
        demand_duals=pd.Series(0.0 - potential, labels, name="demand_dual"),
        mass_dual=0.0,
        certificate=optimum.certificate,
        stats=tracker.stats("min_cost_flow"),
        _build_model=recipe,
        _build_solved_model=recipe,
        _arc_costs=partial(arc_costs, partial(replace, network.arcs), labels, labels),
        _flows=plan_of(network.arcs, flows),
    )
