"""``segflow coupons``: read the files, mine or load the rules, plan a campaign, and write what it finds."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from segflow.baskets.thresholds import DEFAULT_MAX_CUSTOMER_SHARE, DEFAULT_MIN_COUNT, MOST_AUTO_CUSTOMERS
from segflow.cli import shared
from segflow.cli.reading import reads_files
from segflow.coupons.mining import (
    DEFAULT_ANYWAY,
    DEFAULT_MAX_BASKET,
    DEFAULT_MAX_LENGTH,
    DEFAULT_MIN_CONFIDENCE,
    MiningSettings,
)
from segflow.errors import InputError
lazy from segflow.cli.coupon_files import CouponFiles, read_coupons
lazy from segflow.coupons import storage
lazy from segflow.coupons.assortment import Assortment
lazy from segflow.coupons.campaign import Campaign, Policy
lazy from segflow.coupons.rulebook import Rulebook
lazy from segflow.coupons.terms import Terms
lazy from segflow.effects.campaign import what_it_can_show
lazy from segflow.files.invoices import read_invoices


@reads_files
def coupons(
    reading: Any,
    file: Annotated[Path, Argument(help="Invoice lines, or one basket a line. With --load, the new receipts.")],
    basket: Annotated[str | None, Option(metavar="COLUMN", help="The column, or several with commas between.")] = None,
    item: shared.Role = None,
    date: shared.Role = None,
    quantity: shared.Role = None,
    customer: shared.Role = None,
    name: Annotated[
        str | None, Option(metavar="COLUMN", help="The items' names, in the products or the lines.")
    ] = None,
    layout: Annotated[str, Option(help="invoices, baskets, lists, onehot or auto.")] = "auto",
    products: Annotated[Path | None, Option(metavar="FILE", help="A catalog with each item's code and name.")] = None,
    level: Annotated[
        str | None, Option(metavar="COLUMN", help="Mine and offer these groups, such as categories.")
    ] = None,
    receipts: Annotated[Path | None, Option(metavar="FILE", help="Choose coupons for these receipts instead.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="ITEM", help="Ignore an item, by its code or name.")] = None,
    min_support: Annotated[float | None, Option(help="The least share of baskets behind a rule.")] = None,
    min_count: Annotated[
        int | None, Option(help=f"The least number of baskets behind a rule. [default: {DEFAULT_MIN_COUNT}]")
    ] = None,
    min_customers: Annotated[
        int | None,
        Option(
            help="The least number of customers behind a rule. 0 turns both checks on customers off. "
            f"[default: half the least number of baskets, and at most {MOST_AUTO_CUSTOMERS}]"
        ),
    ] = None,
    max_customer_share: Annotated[
        float, Option(help="The largest share of a rule's baskets that one customer may supply.")
    ] = DEFAULT_MAX_CUSTOMER_SHARE,
    min_confidence: Annotated[float, Option(help="The least confidence of a rule.")] = DEFAULT_MIN_CONFIDENCE,
    max_length: Annotated[int, Option(help="The most items in a rule.")] = DEFAULT_MAX_LENGTH,
    max_basket: Annotated[int, Option(help="Leave larger baskets out of the mining.")] = DEFAULT_MAX_BASKET,
    rank_by: Annotated[str | None, Option(help="lift, lift_low, confidence, added_value, ... [default: lift]")] = None,
    slots: Annotated[int, Option(help="The most coupons on one receipt.")] = 1,
    max_repeats: Annotated[int | None, Option(help="The most times that a customer gets the same coupon.")] = None,
    printed: Annotated[
        list[Path] | None, Option(metavar="FILE", help="An earlier --out, which counts toward --max-repeats.")
    ] = None,
    holdout: Annotated[float | None, Option(metavar="SHARE", help="Withhold coupons from these customers.")] = None,
    seed: Annotated[int, Option(help="Decides who is held out.")] = 0,
    offers: Annotated[
        Path | None, Option(metavar="FILE", help="Allocate by value: coupon, margin, discount, response.")
    ] = None,
    anyway: Annotated[
        float | None,
        Option(help=f"With --offers: the share who redeem on what they would buy anyway. [default: {DEFAULT_ANYWAY}]"),
    ] = None,
    budget: Annotated[float | None, Option(help="With --offers: the most that coupons are expected to cost.")] = None,
    max_prints: Annotated[int | None, Option(help="With --offers: the most prints of each coupon.")] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Keep the rules as JSON.")] = None,
    load: Annotated[Path | None, Option(metavar="FILE", help="Use saved rules, and mine nothing.")] = None,
    as_json: shared.AsJson = False,
    report: shared.Report = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write each receipt's coupons as CSV.")] = None,
) -> None:
    """Mine rules, test them on the later baskets, and choose each receipt's coupon."""
    if offers is None and (budget, max_prints, anyway) != (None, None, None):
        raise InputError(
            "--budget, --max-prints and --anyway need --offers, a table of coupon, margin, discount and response."
        )
    least_customers = _customer_threshold(min_customers)
    mining = MiningSettings(
        min_support, min_count, min_confidence, max_length, max_basket, least_customers, max_customer_share
    )
    if load is not None and (mining != MiningSettings() or any((level, receipts, save))):
        raise InputError(
            "--load takes FILE as the new receipts, and mines nothing. "
            "Leave out the thresholds, --level, --receipts and --save, or leave out --load."
        )
    inputs = [path for path in (file, receipts, offers, products, load, *(printed or ())) if path is not None]
    shared.check_outputs(inputs, report, save, table=out)

    book, assortment = (None, Assortment()) if load is None else storage.load(load)
    if level is not None and products is None:
        item, level = level, None  # the groups are a column of the lines
    assortment = replace(
        assortment, exclude=[*assortment.exclude, *(exclude or ())], item_column=item or assortment.item_column
    )
    columns = {"basket": shared.split_commas(basket), "date": date, "quantity": quantity, "customer": customer}
    files = CouponFiles(columns | {"name": None if products else name}, layout, reading)

    with shared.waiting("Reading the baskets"):
        product_table = None if products is None else files.products(products, name, level or assortment.catalog.level)
        lines, assortment = files.baskets(file, assortment, product_table, is_history=book is None)
        receipt_lines = lines if receipts is None else files.baskets(receipts, assortment)[0]
        offer_table = None if offers is None else files.offers(offers)
        printed_table = read_coupons(printed, ["customer", "coupon"]) if printed else None

    if book is None:
        terms = None if offer_table is None else Terms.checked(offer_table, anyway)
        with shared.waiting("Mining and testing rules"):
            book = Rulebook.mine(lines, mining, rank_by or "lift", terms)
    else:
        book = book.for_receipts(without=assortment.excluded_items())
    policy = Policy(
        rank_by=rank_by or book.rank_by,
        slots=slots,
        max_repeats=max_repeats,
        printed=printed_table,
        holdout=holdout,
        seed=seed,
        offers=offer_table,
        anyway=anyway,
        budget=budget,
        max_prints=max_prints,
    )
    with shared.waiting("Choosing coupons"):
        campaign = Campaign.plan(book, receipt_lines, policy)
    if holdout is not None and load is None:
        roles = {"customer": customer, "date": date, "quantity": quantity, "price": None, "amount": None}
        with suppress(InputError):  # lines without dates or prices get only the remark on the holdout's size
            campaign.notes.append(what_it_can_show(read_invoices(file, roles, reading), roles, campaign.coupons))

    if save is not None:
        storage.save(save, book, assortment)
        shared.wrote(save)
    if out is not None:
        without_tuples = campaign.coupons.drop(columns=["antecedents", "consequents"], errors="ignore")
        shared.write(out, [without_tuples])
    shared.report_and_print(campaign, as_json, report)


def _customer_threshold(min_customers: int | None) -> int | str | None:
    """Translate the option into the library's argument, in which None turns the checks off."""
    if min_customers is None:
        return "auto"
    return None if min_customers == 0 else min_customers
