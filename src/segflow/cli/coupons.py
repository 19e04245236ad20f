"""``segflow coupons``: read the files, plan a campaign, and write what it finds."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import segflow as sf
from segflow.baskets.thresholds import DEFAULT_MIN_COUNT
from segflow.cli import shared
from segflow.coupons.mining import DEFAULT_MAX_BASKET, DEFAULT_MAX_LENGTH, DEFAULT_MIN_CONFIDENCE, MiningSettings
from segflow.errors import InputError


def coupons(
    file: Annotated[Path, Argument(help="Invoice lines, or one basket a line.")],
    basket: Annotated[str | None, Option(metavar="COLUMN", help="The column, or several with commas between.")] = None,
    item: shared.Role = None,
    date: shared.Role = None,
    quantity: shared.Role = None,
    layout: Annotated[str, Option(help="invoices, baskets, lists, onehot or auto.")] = "auto",
    receipts: Annotated[Path | None, Option(metavar="FILE", help="Choose coupons for these receipts instead.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="ITEM", help="Ignore an item, such as postage.")] = None,
    min_support: Annotated[float | None, Option(help="The least share of baskets behind a rule.")] = None,
    min_count: Annotated[
        int | None, Option(help=f"The least number of baskets behind a rule. [default: {DEFAULT_MIN_COUNT}]")
    ] = None,
    min_confidence: Annotated[float, Option(help="The least confidence of a rule.")] = DEFAULT_MIN_CONFIDENCE,
    max_length: Annotated[int, Option(help="The most items in a rule.")] = DEFAULT_MAX_LENGTH,
    max_basket: Annotated[int, Option(help="Leave larger baskets out of the mining.")] = DEFAULT_MAX_BASKET,
    rank_by: Annotated[str, Option(help="lift, lift_low, confidence, added_value, ...")] = "lift",
    slots: Annotated[int, Option(help="The most coupons on one receipt.")] = 1,
    offers: Annotated[
        Path | None, Option(metavar="FILE", help="Allocate by value: coupon, margin, discount, response.")
    ] = None,
    budget: Annotated[float | None, Option(help="With --offers: the most that the coupons may cost.")] = None,
    max_prints: Annotated[int | None, Option(help="With --offers: the most prints of each coupon.")] = None,
    decimal: shared.Decimal = None,
    dayfirst: shared.Dayfirst = None,
    separator: shared.Separator = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = "utf-8",
    header_row: shared.HeaderRow = None,
    names: shared.Names = None,
    as_json: shared.AsJson = False,
    report: shared.Report = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write each receipt's coupons as CSV.")] = None,
) -> None:
    """Mine rules, test them on the later baskets, and choose each receipt's coupon."""
    if offers is None and (budget is not None or max_prints is not None):
        raise InputError("--budget and --max-prints need --offers, a table of coupon, margin, discount and response.")
    inputs = [path for path in (file, receipts, offers) if path is not None]
    shared.check_outputs(inputs, report, table=out)
    from segflow.coupons.campaign import Campaign

    styles: dict[str, Any] = {"decimal": decimal, "dayfirst": dayfirst, "encoding": encoding}
    basket_options: dict[str, Any] = {
        "basket": shared.split_commas(basket),
        "item": item,
        "date": date,
        "quantity": quantity,
        "layout": layout,
        "separator": separator,
        "sheet": sheet,
        **styles,
        **shared.header_options(header_row, names),
    }
    with shared.waiting("Reading the baskets"):
        lines = sf.read_baskets(file, **basket_options)
        receipt_lines = lines if receipts is None else sf.read_baskets(receipts, **basket_options)
        offer_table = None if offers is None else _read_offers(offers, lines, styles)
    if exclude:
        lines = lines[~lines["item"].astype(str).isin(exclude)]

    mining = MiningSettings(min_support, min_count, min_confidence, max_length, max_basket)
    with shared.waiting("Mining and testing rules"):
        campaign = Campaign.plan(lines, receipt_lines, mining, rank_by, slots, offer_table, budget, max_prints)

    if out is not None:
        without_tuples = campaign.coupons.drop(columns=["antecedents", "consequents"], errors="ignore")
        shared.write(out, [without_tuples])
    shared.report_and_print(campaign, as_json, report)


def _read_offers(file: Path, lines: Any, styles: dict[str, Any]) -> Any:
    """Read the offers. If the items in ``lines`` are text, so are the coupons, and a code such as 007 still matches."""
    items_are_text = lines["item"].dtype.kind == "O"
    return sf.read_table(file, as_text=["coupon"] if items_are_text else [], **styles)
