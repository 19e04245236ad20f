"""``segflow personas``."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import segflow as sf
from segflow.cli import shared
from segflow.cli.reading import reads_files
from segflow.errors import InputError
lazy from segflow.columns.names import similar_column
lazy from segflow.columns.skip_reasons import SkipReason
lazy from segflow.files.invoices import read_invoices
lazy from segflow.files.read import column_names
lazy from segflow.retail.recipe import RECENCY
lazy from segflow.support.partitions import parts


@reads_files
def personas(
    reading: Any,
    file: Annotated[Path, Argument(help="A row for each customer, or invoice lines with --invoices.")],
    k: Annotated[str, Option("--k", "-k", help="A number, or auto, elbow or stability.")] = "auto",
    k_range: Annotated[str | None, Option(metavar="LEAST,MOST", help="The numbers of personas to try.")] = None,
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
    rename: Annotated[
        list[str] | None, Option(metavar="NUMBER=NAME", help="Give a persona a name of your own.")
    ] = None,
    as_json: shared.AsJson = False,
    report: shared.Report = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write each row's persona as CSV.")] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the personas as JSON.")] = None,
) -> None:
    """Find the personas in a file of customers."""
    sets_fit_options = k != "auto" or k_range or columns or kinds
    if (update and load is None) or (load is not None and sets_fit_options):
        raise InputError(
            "--update needs --load, and loaded personas keep their own --k, --k-range, --columns and --kind."
        )
    inputs = [file]
    if load is not None and load != save:  # saving over the loaded personas is allowed
        inputs.append(load)
    shared.check_outputs(inputs, report, save, table=out)

    new_names = _parse_names(rename or [])
    if load is None:
        given_kinds = shared.assignments("--kind", kinds)
        k_or_rule = int(k) if k.isdecimal() else k
        model = sf.Personas(
            k_or_rule,
            k_range=_parse_range(k_range),
            columns=shared.split_commas(columns),
            kinds=given_kinds,
            random_state=seed,
        )
    else:
        model = sf.Personas.load(load)

    roles = {
        "customer": customer,
        "date": date,
        "quantity": quantity,
        "price": price,
        "amount": amount,
        "category": category,
    }
    model_kinds = model.kinds or {}
    recipe = None if load is None else model.result_.recipe
    if invoices or any(roles.values()) or (recipe and not _holds_customers(file, reading)):
        with shared.waiting("Summing up the invoices"):
            lines = read_invoices(file, roles, reading, recipe)
            latest = sf.customer_table(lines, **roles) if recipe is None else model.customer_table(lines, **roles)
        table = latest.reset_index()
        model.set_params(kinds={**model_kinds, latest.index.name: "skip"})
    else:
        lines = None
        table = shared.read(file, reading, as_text=shared.text_columns(model_kinds))

    model.set_params(progress=shared.on_terminal())
    if load is None:
        model.fit(table, sample_weight=weights)
    elif update:
        model.update(table, sample_weight=weights)
    model.set_params(progress=False)  # a saved file must not depend on whether someone was watching
    model.rename(new_names)
    result = model if load is None or update else model.describe(table, sample_weight=weights)

    if out is not None:
        shared.write(out, _labelled_rows(model, result.skipped_ if result is model else result.skipped, table))
    if save is not None:
        model.save(save)
        shared.wrote(save)
    migration = None if recipe is None or lines is None else _migration(model, lines, roles, latest)
    if migration is None:
        shared.report_and_print(result, as_json, report)
        return
    if report is not None:
        shared.write_report(report, result, migration)
    shared.report_and_print(shared.Extended(result, str(migration), {"migration": migration.to_dict()}), as_json, None)


def _parse_range(text: str | None) -> Any:
    if text is None:
        return None
    ends = re.fullmatch(r"\s*(\d+)\s*[-,: ]\s*(\d+)\s*", text)
    if ends is None:
        raise InputError(f"--k-range takes the least and the greatest k, as in 2,20, not {text!r}.")
    return int(ends[1]), int(ends[2])


def _parse_names(assignments: list[str]) -> dict[int, str]:
    pairs = [assignment.partition("=") for assignment in assignments]
    if not all(number.strip().isdecimal() and sign for number, sign, _ in pairs):
        raise InputError("--rename takes a persona's number and its name, as in 0=Regulars.")
    return {int(number): name.strip() for number, _, name in pairs}


def _holds_customers(file: Path, reading: Any) -> bool:
    """Tell whether a file holds a table that has been summed up already, and not invoice lines."""
    return RECENCY in column_names(file, reading)


def _migration(model: Any, lines: Any, roles: dict[str, Any], latest: Any) -> Any:
    """Compare the latest span with the one before it. Return None if the lines do not cover that too."""
    span = timedelta(days=model.result_.recipe.days)
    try:
        earlier = model.customer_table(lines, as_of=datetime.fromisoformat(latest.attrs["as_of"]) - span, **roles)
        migration = model.migration(earlier, latest)
    except InputError:
        return None
    ends = " and ".join(table.attrs["as_of"] for table in (earlier, latest))
    days = " and ".join(f"{table.attrs['recipe']['days']:,}" for table in (earlier, latest))
    return replace(migration, notes=[f"The two periods have {days} days, and end on {ends}."])


def _labelled_rows(model: Any, skipped: dict[Hashable, str], table: Any) -> Iterator[Any]:
    """Yield a table for each partition: the rows' identifiers, or else their numbers, with each row's persona."""
    identifiers = _identifier_columns(model.skipped_ | skipped, table)
    names = model.profiles_["name"].to_numpy()
    first_row = 1
    for part in parts(table):
        rows = part[identifiers]
        if not identifiers:
            rows = rows.assign(row=range(first_row, first_row + len(part)))
        first_row += len(part)
        labels = model.predict(part)
        yield rows.assign(persona=labels, persona_name=names[labels])


def _identifier_columns(skipped: dict[Hashable, str], table: Any) -> list[Hashable]:
    """Return the table's columns that the fit skipped as identifiers or on request."""

    # Results and saved files hold the value of each reason.
    reasons = {reason.value for reason in SkipReason if reason.is_identifier or reason is SkipReason.ON_REQUEST}
    found = [similar_column(table.columns, name) for name, reason in skipped.items() if reason in reasons]
    return [column for column in dict.fromkeys(found) if column is not None]
