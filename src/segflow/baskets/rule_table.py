"""The table of association rules, with their measures of interest."""

import numpy as np
import pandas as pd

from segflow.baskets.levels import sort_key
from segflow.baskets.mining import FrequentItemsets
from segflow.baskets.rule_generation import RuleCounts, Rules
from segflow.baskets.tuples import as_tuples

_Z = 1.6448536269514722  # the standard normal quantile for a one-sided 95% bound
_LOW_32_BITS = 0xFFFFFFFF


def rule_table(frequent: FrequentItemsets, batches: list[Rules]) -> pd.DataFrame:
    """Return a row for each rule, from the highest lift down."""
    # The itemsets of all levels get one numbering. Those of size k start at first_id[k - 1].
    first_id = np.cumsum([0, *map(len, frequent.levels)])
    id_count = first_id[-1]
    counts_by_id = np.concatenate([level.counts for level in frequent.levels])
    antecedents = _joined([first_id[rules.antecedent_size - 1] + rules.antecedents for rules in batches])
    consequents = _joined([first_id[rules.consequent_size - 1] + rules.consequents for rules in batches])
    itemset_counts = _joined([frequent.of_size(rules.itemset_size).counts[rules.itemsets] for rules in batches])

    lift = RuleCounts(itemset_counts, counts_by_id[antecedents], counts_by_id[consequents]).lift(frequent.basket_count)
    order = _descending_order(lift, tie_break=antecedents * id_count + consequents)
    antecedents, consequents = antecedents[order], consequents[order]
    itemset_counts, lift = itemset_counts[order], lift[order]

    tuples_by_id = _tuples_by_id(frequent, first_id, antecedents, consequents)
    counts = RuleCounts(itemset_counts, counts_by_id[antecedents], counts_by_id[consequents])
    columns = {
        "antecedents": pd.Series(tuples_by_id[antecedents], dtype=object, copy=False),
        "consequents": pd.Series(tuples_by_id[consequents], dtype=object, copy=False),
        **measures(counts, lift, max(frequent.basket_count, 1)),
    }
    if frequent.spreads is not None:
        spreads = [(frequent.spreads[rules.itemset_size], rules.itemsets) for rules in batches]
        columns["customers"] = _joined([spread.customers[rows] for spread, rows in spreads])[order]
        most_from_one = _joined([spread.most_from_one[rows] for spread, rows in spreads])[order]
        columns["top_customer_share"] = most_from_one / itemset_counts
    table = pd.DataFrame(columns, copy=False)
    table.attrs = frequent.attrs()
    return table


def measures(counts: RuleCounts, lift: np.ndarray, basket_count: int) -> dict[str, np.ndarray]:
    """Return the columns that follow from the counts of the rules."""
    confidence = counts.itemset / counts.antecedent
    base_rate = counts.consequent / basket_count
    conviction = np.divide(1 - base_rate, 1 - confidence, out=np.full(len(lift), np.inf), where=confidence < 1)
    return {
        "count": counts.itemset,
        "support": counts.itemset / basket_count,
        "confidence": confidence,
        "lift": lift,
        "lift_low": _wilson_lower_bound(counts.itemset, counts.antecedent, confidence) / base_rate,
        "added_value": confidence - base_rate,
        "leverage": (counts.itemset * basket_count - counts.antecedent * counts.consequent) / basket_count**2,
        "conviction": conviction,
        "antecedent_support": counts.antecedent / basket_count,
        "consequent_support": base_rate,
    }


def _wilson_lower_bound(successes: np.ndarray, trials: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Return the lower end of the Wilson score interval for ``share``, which is ``successes / trials``."""
    margin = _Z * np.sqrt(successes * (1 - share) + _Z**2 / 4)
    return (successes + _Z**2 / 2 - margin) / (trials + _Z**2)


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenate arrays of whole numbers, of which there may be none."""
    return np.concatenate([np.zeros(0, np.int64), *arrays])


def _tuples_by_id(
    frequent: FrequentItemsets, first_id: np.ndarray, antecedents: np.ndarray, consequents: np.ndarray
) -> np.ndarray:
    """Make a tuple of labels for each itemset that is a side of some rule. Rules with the same side share it."""
    is_used = np.zeros(first_id[-1], bool)
    is_used[antecedents] = True
    is_used[consequents] = True
    tuples = np.empty(first_id[-1], object)
    tuples[is_used] = as_tuples(frequent, [np.flatnonzero(level) for level in np.split(is_used, first_id[1:-1])])
    return tuples


def _descending_order(lift: np.ndarray, tie_break: np.ndarray) -> np.ndarray:
    """Return the order of descending lift, with equal lifts ordered by ``tie_break``, whose values are distinct.

    This is ``np.lexsort((tie_break, -lift))``, but NumPy's unstable sorts are several times as fast.
    """
    by_tie_break = np.argsort(tie_break)
    by_lift = np.argsort(-lift)
    is_new_value = np.diff(lift[by_lift], prepend=np.inf) != 0
    lift_rank = np.empty(len(lift), np.int64)  # equal lifts get equal ranks
    lift_rank[by_lift] = np.cumsum(is_new_value)

    sorted_keys = np.sort(sort_key(lift_rank[by_tie_break], np.arange(len(lift))))
    return by_tie_break[sorted_keys & _LOW_32_BITS]
