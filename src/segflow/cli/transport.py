"""``segflow transport``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import segflow as sf
from segflow.cli import shared


def transport(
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
    decimal: shared.Decimal = None,
    separator: shared.Separator = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = "utf-8",
    header_row: shared.HeaderRow = None,
    names: Annotated[
        str | None, Option(help="The columns of arcs without a header. Supplies are then node,supply.")
    ] = None,
    as_json: shared.AsJson = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the flows as CSV.")] = None,
    write_model: Annotated[Path | None, Option(metavar="FILE", help="Write the model as .lp or .mps.")] = None,
) -> None:
    """Solve a transportation or min-cost-flow problem."""
    shared.check_outputs([arcs] if supplies is None else [arcs, supplies], write_model, table=out)
    from segflow.flows.network import Network
    from segflow.flows.summary import Summary
    from segflow.models import export
    from segflow.tables.options import ReadOptions

    options = sf.SolverOptions(method=method, time_limit=time_limit)
    if write_model is not None:
        export.check_model_path(write_model)
    with shared.waiting("Reading the network"):
        reading = ReadOptions(decimal, None, separator, sheet, encoding, **shared.header_options(header_row, names))
        arc_table, supply, notes = _read(arcs, supplies, reading)

    if write_model is not None:  # before the solve, so that a model without an optimum can be examined too
        with shared.waiting("Writing the model"):
            export.write_model(write_model, Network.of(arc_table, supply, balance).model(mutable=False))
        shared.wrote(write_model)
    with shared.waiting("Solving"):
        result = sf.min_cost_flow(arc_table, supply, balance=balance, options=options)
    if out is not None:
        shared.write(out, [result.plan])
    shared.report_and_print(Summary(result, notes), as_json, report=None)


def _read(arcs: Path, supplies: Path | None, reading: Any) -> tuple[Any, Any, list[Any]]:
    """Return the table of arcs, the supply of each node, and the reader's notes."""
    from segflow.tables.dimacs import read_dimacs
    from segflow.tables.network_tables import read_network

    if supplies is None:
        return *read_dimacs(arcs, reading.encoding), []
    tables = read_network(arcs, supplies, reading)
    return tables.arcs, tables.supply, tables.notes
