"""``segflow effect``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import segflow as sf
from segflow.cli import shared
from segflow.cli.reading import reads_files
from segflow.errors import InputError
lazy from segflow.cli.coupon_files import read_coupons
lazy from segflow.effects.campaign import BEFORE, OUTCOME, TREATMENT, campaign_table
lazy from segflow.files.invoices import read_invoices


@reads_files
def effect(
    reading: Any,
    file: Annotated[Path, Argument(help="A table with a treatment and an outcome, or invoice lines with --coupons.")],
    treatment: Annotated[str | None, Option(metavar="COLUMN", help="Says who was treated.")] = None,
    outcome: Annotated[str | None, Option(metavar="COLUMN", help="Numbers, or yes and no.")] = None,
    treated: Annotated[str | None, Option(metavar="LEVEL", help="The level that got the treatment.")] = None,
    untreated: Annotated[str | None, Option(metavar="LEVEL", help="The level to compare with, among several.")] = None,
    adjust: Annotated[str | None, Option(help="Columns from before the treatment, separated by commas.")] = None,
    control: Annotated[str | None, Option(help="Columns to match on, where no lot was drawn.")] = None,
    by: Annotated[str | None, Option(help="Columns to split the effect by. With --coupons: spend_before.")] = None,
    coupons: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The --out of segflow coupons --holdout, once for each file.")
    ] = None,
    start: Annotated[str | None, Option(metavar="2024-07-01", help="With --coupons: the campaign's first day.")] = None,
    customer: shared.Role = None,
    date: shared.Role = None,
    quantity: shared.Role = None,
    price: shared.Role = None,
    amount: shared.Role = None,
    as_json: shared.AsJson = False,
    report: shared.Report = None,
) -> None:
    """Measure what a treatment or a coupon did."""
    money = {"date": date, "quantity": quantity, "price": price, "amount": amount}
    is_table = treatment and outcome and not any([coupons, start, *money.values()])
    is_campaign = coupons and start and not any([treatment, outcome, treated, untreated, adjust, control])
    if not (is_table or is_campaign):
        raise InputError(
            "Give a table with --treatment and --outcome, or invoice lines with --coupons and --start, "
            "and no option of the other form."
        )
    shared.check_outputs([file, *(coupons or ())], report)

    if coupons:
        roles = {"customer": customer, **money}
        with shared.waiting("Summing up the invoices"):
            lines = read_invoices(file, roles, reading)
            table = campaign_table(lines, roles, read_coupons(coupons, ["customer", "holdout"]), start)
        result = sf.effect(table, TREATMENT, OUTCOME, adjust=BEFORE, by=shared.split_commas(by))
    else:
        table = shared.read(file, reading, as_text=[treatment])
        with shared.waiting("Measuring"):
            result = sf.effect(
                table,
                treatment,
                outcome,
                treated=treated,
                untreated=untreated,
                adjust=shared.split_commas(adjust),
                control=shared.split_commas(control),
                customer=customer,
                by=shared.split_commas(by),
            )
    shared.report_and_print(result, as_json, report)
