"""Test coupons on baskets that came after the ones that were mined."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.encoding import Baskets, as_baskets, labels, long_columns
from segflow.baskets.reading import basket_days
from segflow.coupons.choose import qualifying, ranked_rules
from segflow.coupons.matching import Matcher
from segflow.coupons.mining import Mining
from segflow.errors import InputError, check_count
from segflow.support.notes import left_out, worded
from segflow.support.partitions import is_dask
from segflow.tables.roles import role_column

RANKINGS = ("lift", "lift_low", "confidence", "added_value")


class TooFew(InputError):
    """There are not enough baskets to split."""


def backtest_coupons(
    lines: Any,
    *,
    rank_by: str | Sequence[str] = RANKINGS,
    test_share: float = 0.2,
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float = Mining.min_confidence,
    max_length: int | None = Mining.max_length,
    max_basket: int | None = Mining.max_basket,
    basket: Hashable = "basket",
    item: Hashable = "item",
    date: Hashable | None = None,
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
    min_support, min_count, min_confidence, max_length
        As in :func:`association_rules`.
    max_basket
        Leave larger baskets out of the mining: a few wholesale orders would make most of the rules.

    Examples
    --------
    >>> import segflow as sf
    >>> table = backtest_coupons(sf.datasets.invoice_lines(300), rank_by="added_value")
    >>> bool(table.hit_rate["added_value"] > table.hit_rate["most popular"])
    True
    """
    if is_dask(lines):
        raise InputError("backtest_coupons needs the lines in memory. Pass a recent period, with .compute().")
    if not (isinstance(test_share, Real) and 0 < test_share < 1):
        raise InputError(f"test_share must be above 0 and below 1, not {test_share!r}.")
    check_count("seed", seed, 0)
    found = as_baskets(lines, basket, item, "lines")
    order, notes = _in_time(lines, found, basket, item, date)
    cut = round(len(order) * (1 - test_share))
    earlier, later = found.take(order[:cut]), order[cut:][found.sizes[order[cut:]] > 1]
    if not cut or not len(later):
        raise TooFew(f"{len(found):,} baskets are too few for a back-test, which needs later ones with two items.")
    mined = Mining(min_support, min_count, min_confidence, max_length, max_basket).rules(earlier)
    rules, (shown, hidden) = qualifying(mined), _hide(found.take(later), seed)

    rankings = {name: ranked_rules(rules, name) for name in ([rank_by] if isinstance(rank_by, str) else rank_by)}
    popular = found.items[np.argsort(-earlier.counts, kind="stable")[: shown.sizes.max() + 1]]
    rankings["most popular"] = pd.DataFrame({"antecedents": [()] * len(popular), "coupon": popular})
    rows = {name: _measures(ranked, shown, hidden) for name, ranked in rankings.items()}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("rank_by")
    notes = mined.attrs["notes"] + notes + left_out(len(order) - cut - len(later), "later baskets with one item")
    table.attrs = {
        "mined": cut,
        "tested": len(later),
        "rules": len(rules),
        "min_count": mined.attrs["min_count"],
        "min_confidence": min_confidence,
        "notes": worded(notes),
    }
    return table


def _in_time(
    lines: Any, found: Baskets, basket: Hashable, item: Hashable, date: Hashable | None
) -> tuple[np.ndarray, list[str]]:
    columns = long_columns(lines, basket, item) if isinstance(lines, pd.DataFrame) else None
    date = None if columns is None else role_column(lines, "date", date)
    if columns is None or date is None:
        return np.arange(len(found)), ["There are no dates, so the last baskets count as the later ones."]
    days = basket_days(lines, columns[0], date, found.names)
    undated = int(np.isnan(days).sum())
    return np.argsort(days, kind="stable")[: len(days) - undated], left_out(undated, "baskets without a date")


def _hide(receipts: Baskets, seed: int) -> tuple[Baskets, np.ndarray]:
    items = receipts.items[np.argsort([str(item) for item in receipts.items], kind="stable")]
    matrix = receipts.on(items).tocsr()  # in an order that does not depend on that of the lines
    at = matrix.indptr[:-1] + np.random.default_rng(seed).integers(np.diff(matrix.indptr))
    hidden = matrix.indices[at]
    matrix.data[at] = False
    matrix.eliminate_zeros()
    return replace(receipts, matrix=matrix.tocsc(), items=items), hidden


def _measures(ranked: pd.DataFrame, shown: Baskets, hidden: np.ndarray) -> dict[str, Any]:
    best = Matcher(ranked["antecedents"].tolist(), ranked["coupon"].tolist()).best(shown, 1)[:, 0]
    given = labels(shown.items).get_indexer(labels(ranked["coupon"].to_numpy()[best[best >= 0]]))
    prints, wanted = (np.bincount(items, minlength=len(shown.items)) for items in (given, hidden))
    return {
        "coverage": len(given) / len(shown),
        "hit_rate": np.count_nonzero(given == hidden[best >= 0]) / len(shown),
        "base_rate": prints @ wanted / len(shown) ** 2,
        "top_share": prints.max() / max(len(given), 1),
        "top_coupon": shown.items[prints.argmax()] if len(given) else None,
    }
