"""``segflow transport``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import segflow as sf
from segflow.cli import shared
from segflow.cli.reading import reads_files
lazy from segflow.files.dimacs import read_dimacs
lazy from segflow.files.network_tables import read_network
lazy from segflow.flows.problem.network import Network
lazy from segflow.flows.summary import Summary
lazy from segflow.models import export


@reads_files
def transport(
    reading: Any,
    arcs: Annotated[
        Path, Argument(help="A table with source, target, cost and optionally capacity and lower; or a DIMACS file.")
    ],
    supplies: Annotated[
        Path | None, Argument(help="A table with node and supply, negative for a demand. Not for a DIMACS file.")
    ] = None,
    balance: Annotated[
        str, Option(help="exact; surplus, if supply may be left; or shortage, if demand may go unmet.")
    ] = "exact",
    method: Annotated[str, Option(help="auto, dual, primal, ipm or pdlp.")] = "auto",
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Stop after this long.")] = None,
    source: shared.Role = None,
    target: shared.Role = None,
    cost: shared.Role = None,
    capacity: shared.Role = None,
    lower: shared.Role = None,
    node: shared.Role = None,
    supply: shared.Role = None,
    demand: shared.Role = None,
    ignore: Annotated[str | None, Option(help="Columns to pass over, separated by commas.")] = None,
    as_json: shared.AsJson = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the flows as CSV.")] = None,
    write_model: Annotated[Path | None, Option(metavar="FILE", help="Write the model as .lp or .mps.")] = None,
) -> None:
    """Solve a transportation or min-cost-flow problem."""
    shared.check_outputs([arcs] if supplies is None else [arcs, supplies], write_model, table=out)

    options = sf.SolverOptions(method=method, time_limit=time_limit)
    if write_model is not None:
        export.check_model_path(write_model)
    with shared.waiting("Reading the network"):
        if supplies is None:
            (arc_table, amounts), notes = read_dimacs(arcs, reading.encoding), list[str]()
        else:
            given: dict[str, Any] = {"source": source, "target": target, "cost": cost, "capacity": capacity}
            given |= {"lower": lower, "node": node, "supply": supply, "demand": demand}
            given["ignore"] = shared.split_commas(ignore) or []
            arc_table, amounts, notes = read_network(arcs, supplies, given, reading)

    if write_model is not None:  # before the solve, so that a model without an optimum can be examined too
        with shared.waiting("Writing the model"):
            export.write_model(write_model, Network.of(arc_table, amounts, balance).model(mutable=False))
        shared.wrote(write_model)
    with shared.waiting("Solving"):
        result = sf.min_cost_flow(arc_table, amounts, balance=balance, options=options)
    if out is not None:
        shared.write(out, [result.plan])
    shared.report_and_print(Summary(result, notes), as_json, report=None)
