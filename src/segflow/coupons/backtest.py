"""Test coupons on baskets that came after the ones that were mined."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.baskets.encoding import as_baskets, as_baskets_with_customers
from segflow.baskets.thresholds import DEFAULT_MAX_CUSTOMER_SHARE
from segflow.coupons.choose import qualifying_rules, ranked_rules
from segflow.coupons.matching import NO_RULE, RuleMatcher
from segflow.coupons.mining import DEFAULT_MAX_BASKET, DEFAULT_MAX_LENGTH, DEFAULT_MIN_CONFIDENCE, MiningSettings
from segflow.coupons.terms import Terms
from segflow.coupons.views import MOST_POPULAR
from segflow.errors import InputError, check_count
from segflow.retail.purchases import Baskets, basket_days, labels, long_columns
from segflow.retail.roles import Roles
from segflow.support.notes import left_out, notes_on
from segflow.support.partitions import check_in_memory

RANKINGS = ("lift", "lift_low", "confidence", "added_value")
DEFAULT_TEST_SHARE = 0.2


class TooFewBaskets(InputError):
    """There are not enough baskets to split into earlier and later ones."""


class Split(NamedTuple):
    """The baskets to mine, those to test on, and notes on how they were chosen."""

    earlier: Baskets
    later: Baskets
    notes: list[str]


def backtest_coupons(
    lines: Any,
    *,
    rank_by: str | Sequence[str] = RANKINGS,
    test_share: float = DEFAULT_TEST_SHARE,
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    max_length: int | None = DEFAULT_MAX_LENGTH,
    max_basket: int | None = DEFAULT_MAX_BASKET,
    min_customers: int | str | None = "auto",
    max_customer_share: float = DEFAULT_MAX_CUSTOMER_SHARE,
    basket: Hashable = None,
    item: Hashable = None,
    date: Hashable | None = None,
    customer: Hashable = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Mine the earlier baskets, hide one item of each later one, and see whether its coupon is that item.

    There is a row for each ranking, and one for always offering the most popular item that is not on the receipt:

    ============  ==========================================================================
    ``coverage``  the share of tested receipts that get a coupon
    ``hit_rate``  the share whose coupon is the hidden item
    ``base_rate`` the hit rate if the same coupons were dealt to the receipts at random
    ``top_share`` the share of all coupons that the commonest one, ``top_coupon``, takes
    ============  ==========================================================================

    A hit shows that the rule finds what customers buy anyway. It is not a redemption or an uplift.

    Parameters
    ----------
    lines
        Baskets in any form. They are ordered by ``date`` if there is one, and else taken in the order given.
    test_share
        The share of baskets, the latest, to test on. Those with one item have nothing to show once it is hidden.
    min_support, min_count, min_confidence, max_length, min_customers, max_customer_share, customer
        As in :func:`association_rules`. Here a rule needs many customers by default, and None turns that off.
    max_basket
        Leave larger baskets out of the mining: a few wholesale orders would make most of the rules.

    Examples
    --------
    >>> import segflow as sf
    >>> table = backtest_coupons(sf.datasets.invoice_lines(300), rank_by="added_value")
    >>> bool(table.hit_rate["added_value"] > table.hit_rate["most popular"])
    True
    """
    check_in_memory(lines, "backtest_coupons needs the lines in memory. Pass a recent period, with .compute().")
    if not (isinstance(test_share, Real) and 0 < test_share < 1):
        raise InputError(f"test_share must be above 0 and below 1, not {test_share!r}.")
    check_count("seed", seed, 0)
    split = split_by_time(lines, test_share, basket, item, date, customer, with_customers=min_customers is not None)
    mining = MiningSettings(
        min_support, min_count, min_confidence, max_length, max_basket, min_customers, max_customer_share
    )
    return evaluate(split, mining, [rank_by] if isinstance(rank_by, str) else rank_by, seed)


def split_by_time(
    lines: Any,
    test_share: float = DEFAULT_TEST_SHARE,
    basket: Hashable = None,
    item: Hashable = None,
    date: Hashable | None = None,
    customer: Hashable = None,
    *,
    with_customers: bool,
) -> Split:
    """Hold out the latest baskets. Those with one item cannot be tested, and are left out."""
    if with_customers:
        baskets = as_baskets_with_customers(lines, basket, item, customer, "lines")
    else:
        baskets = as_baskets(lines, basket, item, "lines")
    order, notes = _time_order(lines, baskets, basket, item, date)
    earlier_count = round(len(order) * (1 - test_share))
    earlier, later = order[:earlier_count], order[earlier_count:]
    testable = later[baskets.sizes[later] > 1]
    if not len(earlier) or not len(testable):
        raise TooFewBaskets(
            f"{len(baskets):,} baskets are too few for a back-test, which needs later ones with two items."
        )
    notes += left_out(len(later) - len(testable), "later baskets with one item")
    return Split(baskets.take(earlier), baskets.take(testable), notes)


def evaluate(
    split: Split, mining: MiningSettings, rank_by: Sequence[str], seed: int = 0, terms: Terms | None = None
) -> pd.DataFrame:
    """Mine the earlier baskets and test each ranking on the later ones, as :func:`backtest_coupons` describes.

    With ``terms``, only the profitable offers are given, and they can also be ranked by ``"value"``.
    """
    mined = mining.rules(split.earlier)
    rules = qualifying_rules(mined)
    if terms is not None:
        rules = terms.valued(rules)
    receipts, hidden = _hide_one_item(split.later, seed)

    rankings = {name: ranked_rules(rules, name) for name in rank_by}
    rankings[MOST_POPULAR] = _most_popular(split.earlier, receipts, None if terms is None else rules["coupon"])
    rows = {name: _measures(ranked, receipts, hidden) for name, ranked in rankings.items()}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("rank_by")
    table.attrs = {
        "mined": len(split.earlier),
        "tested": len(split.later),
        "rules": len(rules),
        "min_count": mined.attrs["min_count"],
        "min_confidence": mining.min_confidence,
        "notes": notes_on(mined) + split.notes,
    }
    return table


def _time_order(
    lines: Any, baskets: Baskets, basket: Hashable, item: Hashable, date: Hashable | None
) -> tuple[np.ndarray, list[str]]:
    """Return the positions of the baskets from the earliest on, without those that lack a date."""
    columns = long_columns(lines, basket, item) if isinstance(lines, pd.DataFrame) else None
    date_column = None if columns is None else Roles(lines, {"date": date}).optional("date")
    if columns is None or date_column is None:
        return np.arange(len(baskets)), ["There are no dates, so the last baskets count as the later ones."]
    days = basket_days(lines, columns.basket, date_column, baskets.names)
    undated_count = int(np.isnan(days).sum())
    order = np.argsort(days, kind="stable")  # NaN sorts last
    return order[: len(days) - undated_count], left_out(undated_count, "baskets without a date")


def _hide_one_item(baskets: Baskets, seed: int) -> tuple[Baskets, np.ndarray]:
    """Remove a random item from each basket. Return what is left, and the column of each hidden item in it."""
    # The items are sorted by name, so that the draw does not depend on the order of the lines.
    items = baskets.items[np.argsort([str(item) for item in baskets.items], kind="stable")]
    matrix = baskets.matrix_for(items).tocsr()
    sizes = np.diff(matrix.indptr)
    entries = matrix.indptr[:-1] + np.random.default_rng(seed).integers(sizes)
    hidden = matrix.indices[entries]
    matrix.data[entries] = False
    matrix.eliminate_zeros()
    return replace(baskets, matrix=matrix.tocsc(), items=items), hidden


def _most_popular(earlier: Baskets, receipts: Baskets, offered: pd.Series | None) -> pd.DataFrame:
    """Return the baseline as ranked rules with empty antecedents, enough that no receipt holds all their coupons."""
    by_popularity = earlier.items[np.argsort(-earlier.item_counts, kind="stable")]
    if offered is not None:
        by_popularity = by_popularity[by_popularity.isin(offered)]
    coupons = by_popularity[: receipts.sizes.max() + 1]
    return pd.DataFrame({"antecedents": [()] * len(coupons), "coupon": coupons})


def _measures(ranked: pd.DataFrame, receipts: Baskets, hidden: np.ndarray) -> dict[str, Any]:
    """Give each receipt its best coupon, and compare that with the hidden item."""
    best = RuleMatcher(ranked).best_rules(receipts, slots=1)[:, 0]
    is_covered = best != NO_RULE
    coupon_labels = labels(ranked["coupon"].to_numpy()[best[is_covered]])
    coupons = labels(receipts.items).get_indexer(coupon_labels)

    times_given = np.bincount(coupons, minlength=len(receipts.items))
    times_hidden = np.bincount(hidden, minlength=len(receipts.items))
    return {
        "coverage": len(coupons) / len(receipts),
        "hit_rate": np.count_nonzero(coupons == hidden[is_covered]) / len(receipts),
        "base_rate": times_given @ times_hidden / len(receipts) ** 2,
        "top_share": times_given.max() / max(len(coupons), 1),
        "top_coupon": receipts.items[times_given.argmax()] if len(coupons) else None,
    }
