"""Association rules: grow each itemset's consequent while the confidence holds."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.apriori import Level
from segflow.baskets.encoding import one_or_many
from segflow.baskets.mining import Frequent, Threshold, frequent
from segflow.errors import InputError, check_count

MAX_RULES = 5_000_000

_MOST_EXAMINED = 10 * MAX_RULES  # confident rules, of which other filters may keep few
_BATCH = 50_000
_Z = 1.6448536269514722  # one-sided 95%


@dataclass(frozen=True)
class _Rules:
    """Rules of one shape. The three arrays are rows in the levels of those sizes."""

    size: int
    moved: int  # items in the consequent
    whole: np.ndarray
    antecedent: np.ndarray
    consequent: np.ndarray

    def __getitem__(self, which: Any) -> "_Rules":
        return _Rules(self.size, self.moved, self.whole[which], self.antecedent[which], self.consequent[which])

    def counts(self, levels: list[Level]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        antecedents = levels[self.size - self.moved - 1].counts[self.antecedent]
        return levels[self.size - 1].counts[self.whole], antecedents, levels[self.moved - 1].counts[self.consequent]


def association_rules(
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    min_confidence: float = 0,
    min_lift: float = 0,
    max_length: int | None = None,
    max_basket: int | None = None,
    max_consequents: int | None = None,
    consequents: Iterable[Hashable] | None = None,
    drop_redundant: bool = False,
    basket: Hashable = "basket",
    item: Hashable = "item",
) -> pd.DataFrame:
    """Find rules "baskets with the ``antecedents`` also hold the ``consequents``", highest lift first.

    The table has ``count``, ``support``, ``confidence``, ``lift``, ``lift_low`` (a 95% lower bound), ``added_value``
    (confidence minus the base rate), ``leverage``, ``conviction``, and the support of each side.

    Parameters
    ----------
    baskets, min_support, min_count, max_length, max_basket, basket, item
        As in :func:`frequent_itemsets`. ``max_length`` counts both sides.
    min_confidence, min_lift
        Inclusive thresholds.
    max_consequents
        The most items in a consequent.
    consequents
        Mine only for consequents made of these items, which can be far faster.
    drop_redundant
        Leave out a rule if one with fewer of its antecedents has at least its confidence.

    Examples
    --------
    >>> rules = association_rules([["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]], 0.5, min_confidence=0.9)
    >>> rules[["antecedents", "consequents", "count", "confidence", "lift"]]
      antecedents consequents  count  confidence      lift
    0     (milk,)      (tea,)      2         1.0  1.333333
    """
    for name, value, most in (("min_confidence", min_confidence, 1), ("min_lift", min_lift, np.inf)):
        if not (isinstance(value, Real) and 0 <= value <= most):
            raise InputError(f"{name} must be a number from 0 to {most}, not {value!r}.")
    if max_consequents is not None:
        check_count("max_consequents", max_consequents)
    wanted = None if consequents is None else one_or_many(consequents)
    found = frequent(baskets, basket, item, Threshold(min_support, min_count, max_length, max_basket), wanted)
    levels, allowed = (
        found.levels,
        np.ones(len(found.items), bool) if wanted is None else found.items.isin(wanted),
    )

    kept, count, examined = [], 0, 0
    for size, level in enumerate(levels[1:], 2):
        rows = np.arange(len(level))
        for rules in _grow(
            levels, _Rules(size, 0, rows, rows, np.zeros_like(rows)), allowed, min_confidence, max_consequents
        ):
            whole, antecedent, consequent = rules.counts(levels)
            rules = rules[whole * found.baskets / (antecedent * consequent) >= min_lift]
            kept.append(rules[~_redundant(levels, rules)] if drop_redundant else rules)
            count, examined = count + len(kept[-1].whole), examined + len(whole)
            if count > MAX_RULES or examined > _MOST_EXAMINED:
                raise InputError(
                    f"These thresholds give more than the limit of {MAX_RULES:,} rules, or {_MOST_EXAMINED:,} to "
                    "filter. "
                    "Raise min_support or min_confidence, or set max_length, max_consequents or consequents."
                )
    return _table(found, kept)


def _grow(
    levels: list[Level], rules: _Rules, allowed: np.ndarray, min_confidence: float, most: int | None
) -> Iterator[_Rules]:
    """Move one more item to the consequent. That can only lower the confidence, so only confident rules grow on."""
    size, moved = rules.size, rules.moved
    if moved in (size - 1, most):
        return
    source, target = levels[size - moved - 1], levels[moved]
    for start in range(0, len(rules.whole), _BATCH):
        some = rules[start : start + _BATCH]
        items, rest = source.items[some.antecedent], source.subsets[some.antecedent]
        confident = levels[size - 1].counts[some.whole, None] / levels[size - moved - 2].counts[rest] >= min_confidence
        # Items join a consequent in order, so that each rule is made once.
        in_order = items > levels[moved - 1].last[some.consequent, None] if moved else True
        row, place = np.nonzero(confident & in_order & allowed[items])
        consequent = target.find(some.consequent[row], items[row, place]) if moved else items[row, place]
        grown = _Rules(size, moved + 1, some.whole[row], rest[row, place], consequent)
        yield grown
        yield from _grow(levels, grown, allowed, min_confidence, most)


def _redundant(levels: list[Level], rules: _Rules) -> np.ndarray:
    """Drop antecedent items in every way, until a more general rule turns out to be as confident."""
    whole_count, antecedent_count, _ = rules.counts(levels)
    redundant = np.zeros(len(whole_count), bool)

    def generalize(rule: np.ndarray, whole: np.ndarray, antecedent: np.ndarray, dropped: int, first: int) -> None:
        upper, lower = rules.size - dropped - 1, rules.size - rules.moved - dropped - 1
        for place in range(first, lower + 1) if lower else ():
            open_ = ~redundant[rule]
            rule, whole, antecedent = rule[open_], whole[open_], antecedent[open_]
            if not len(rule):
                return
            in_whole = (levels[upper].items[whole] < levels[lower].items[antecedent, place, None]).sum(axis=1)
            smaller, simpler = levels[upper].subsets[whole, in_whole], levels[lower].subsets[antecedent, place]
            as_good = (
                levels[upper - 1].counts[smaller] * antecedent_count[rule]
                >= whole_count[rule] * levels[lower - 1].counts[simpler]
            )
            redundant[rule[as_good]] = True
            generalize(rule, smaller, simpler, dropped + 1, place)

    generalize(np.arange(len(redundant)), rules.whole, rules.antecedent, 0, 0)
    return redundant


def _table(found: Frequent, kept: list[_Rules]) -> pd.DataFrame:
    levels, n, none = found.levels, found.baskets, np.zeros(0, np.int64)
    starts = np.cumsum([0, *map(len, levels)])
    counts = np.concatenate([level.counts for level in levels])
    whole = np.concatenate([none, *(levels[rules.size - 1].counts[rules.whole] for rules in kept)])
    left = np.concatenate([none, *(starts[rules.size - rules.moved - 1] + rules.antecedent for rules in kept)])
    right = np.concatenate([none, *(starts[rules.moved - 1] + rules.consequent for rules in kept)])
    lift = whole * n / (counts[left] * counts[right])
    order = _descending(lift, left * starts[-1] + right)
    whole, left, right, lift = whole[order], left[order], right[order], lift[order]

    used, tuples = np.zeros(starts[-1], bool), np.empty(starts[-1], object)
    used[left] = used[right] = True
    for size, start in enumerate(starts[:-1], 1):
        rows = np.flatnonzero(used[start : starts[size]])
        tuples[start + rows] = found.tuples(size, rows)
    antecedent, consequent = counts[left], counts[right]
    confidence, base = whole / antecedent, consequent / max(n, 1)
    wilson = (whole + _Z**2 / 2 - _Z * np.sqrt(whole * (1 - confidence) + _Z**2 / 4)) / (antecedent + _Z**2)
    columns = {
        "antecedents": pd.Series(tuples[left], dtype=object, copy=False),
        "consequents": pd.Series(tuples[right], dtype=object, copy=False),
        "count": whole,
        "support": whole / max(n, 1),
        "confidence": confidence,
        "lift": lift,
        "lift_low": wilson / base,
        "added_value": confidence - base,
        "leverage": (whole * n - antecedent * consequent) / max(n, 1) ** 2,
        "conviction": np.divide(1 - base, 1 - confidence, out=np.full(len(whole), np.inf), where=confidence < 1),
        "antecedent_support": antecedent / max(n, 1),
        "consequent_support": base,
    }
    table = pd.DataFrame(columns, copy=False)
    table.attrs = found.about()
    return table


def _descending(lift: np.ndarray, tie_break: np.ndarray) -> np.ndarray:
    """Order by lift, and equal lifts by a distinct key. Two plain sorts are several times as fast as a stable one."""
    by_key, by_lift = np.argsort(tie_break), np.argsort(-lift)
    rank = np.empty(len(lift), np.int64)
    rank[by_lift] = np.cumsum(np.diff(lift[by_lift], prepend=np.inf) != 0)
    return by_key[np.sort(rank[by_key] << 32 | np.arange(len(lift))) & 0xFFFFFFFF]
