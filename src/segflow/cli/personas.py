"""``segflow personas``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import segflow as sf
from segflow.cli import shared
from segflow.errors import InputError


def personas(
    file: Annotated[Path, Argument(help="A row for each customer, or invoice lines with --invoices.")],
    k: Annotated[str, Option("--k", "-k", help="A number, or auto, elbow or stability.")] = "auto",
    columns: Annotated[str | None, Option(help="Cluster on these columns. The others are still profiled.")] = None,
    kinds: shared.Kinds = None,
    weights: shared.Weights = None,
    seed: Annotated[int, Option(help="The seed.")] = 0,
    invoices: Annotated[bool, Option("--invoices", help="Sum up invoice lines for each customer first.")] = False,
    customer: shared.Role = None,
    date: shared.Role = None,
    quantity: shared.Role = None,
    price: shared.Role = None,
    amount: shared.Role = None,
    category: shared.Role = None,
    load: Annotated[Path | None, Option(metavar="FILE", help="Label the rows with saved personas.")] = None,
    update: Annotated[bool, Option("--update", help="With --load: fit again, keeping numbers and names.")] = False,
    decimal: shared.Decimal = None,
    dayfirst: shared.Dayfirst = None,
    separator: shared.Separator = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = "utf-8",
    as_json: shared.AsJson = False,
    report: shared.Report = None,
    out: Annotated[
        Path | None, Option("--out", "--labels", metavar="FILE", help="Write each row's persona as CSV.")
    ] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the personas as JSON.")] = None,
) -> None:
    """Find the personas in a file of customers."""
    if (update and load is None) or (load is not None and (k != "auto" or columns or kinds)):
        raise InputError("--update needs --load, and loaded personas keep their own --k, --columns and --kind.")
    shared.check_outputs([file, *([load] if load and load != save else [])], report, out, save)
    roles = {
        "customer": customer,
        "date": date,
        "quantity": quantity,
        "price": price,
        "amount": amount,
        "category": category,
    }
    given = shared.assignments("--kind", kinds)
    model = (
        sf.Personas.load(load)
        if load
        else sf.Personas(int(k) if k.isdecimal() else k, columns=shared.listed(columns), kinds=given, random_state=seed)
    )
    reading = {"decimal": decimal, "dayfirst": dayfirst, "separator": separator, "sheet": sheet, "encoding": encoding}
    if invoices or any(roles.values()):
        table = _from_invoices(file, roles, reading)
        model.set_params(kinds={**(model.kinds or {}), table.columns[0]: "skip"})
    else:
        table = shared.read(file, as_text=shared.verbatim(model.kinds or {}), **reading)
    model.set_params(progress=shared.on_terminal())
    if load is None:
        model.fit(table, sample_weight=weights)
    elif update:
        model.update(table, sample_weight=weights)
    model.set_params(progress=False)
    shared.finish(model, as_json, report)
    if out is not None:
        shared.write(out, _labelled(model, table))
    if save is not None:
        model.save(save)
        shared.wrote(save)


def _from_invoices(file: Path, roles: dict[str, Any], reading: dict[str, Any]) -> Any:
    """Read only the columns that have a role, and sum them up for each customer."""
    from segflow.tables.read import read_columns
    from segflow.tables.roles import role_column

    def choose(header: list[Any]) -> tuple[list[Any], list[Any]]:
        found = {role: role_column(header, role, name, needed=role == "customer") for role, name in roles.items()}
        return [name for name in dict.fromkeys(found.values()) if name is not None], [found["customer"]]

    with shared.waiting("Summing up the invoices"):
        return sf.customer_table(read_columns(file, choose, **reading), **roles).reset_index()


def _labelled(model: Any, table: Any) -> Any:
    """Yield the rows' identifiers, or else their numbers, with each one's persona."""
    from segflow.support.partitions import parts
    from segflow.tables.names import similar_column

    skipped = [name for name, why in model.skipped_.items() if why.startswith(("an identifier", "on request"))]
    keys = [column for name in skipped if (column := similar_column(table.columns, name)) is not None]
    done = 0
    for part in parts(table):
        labels = model.predict(part)
        rows = part[keys] if keys else part[[]].assign(row=range(done + 1, done + len(part) + 1))
        done += len(part)
        yield rows.assign(persona=labels, persona_name=model.profiles_["name"].to_numpy()[labels])
