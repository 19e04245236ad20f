"""Compare two segments, or all the groups of one table."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.segments.counts import Counts
from segflow.segments.labels import judge
from segflow.segments.profile import Sides
from segflow.segments.result import Comparison, GroupComparison
from segflow.segments.scores import score_pairs, total
from segflow.segments.settings import Method, Request
from segflow.segments.sources import census_of_groups, census_of_two


def compare(
    a: pd.DataFrame,
    b: pd.DataFrame,
    *,
    columns: Iterable[Hashable] | None = None,
    kinds: Mapping[Any, Any] | None = None,
    bins: int | Mapping[Any, Any] = 20,
    weights: Any = None,
    joint: Iterable[Sequence[Hashable]] | None = None,
    scale: str = "percentile",
    worst_case: str = "farthest",
    chi_squared: str = "root",
    formulation: str = "auto",
    names: tuple[str, str] = ("Segment", "baseline"),
) -> Comparison:
    """Say whether the segment ``a`` differs from the baseline ``b``, by how much, and in which attributes.

    Parameters
    ----------
    a, b
        Tables with a row for each customer.
    columns
        Compare only these.
    kinds
        What a column is, in place of our guess: ``"numeric"``, ``"date"``, ``"categorical"``, ``"skip"``, or a list of
        its levels in order.
    bins
        The most quantile bins for a number or a date. Or a mapping from column to its own number, or to its edges.
    weights
        The column of survey or revenue weights, or a pair of arrays.
    joint
        Pairs of columns to compare together too, such as ``[("age", "income")]``.
    scale, worst_case, chi_squared, formulation
        ``"value"``, ``"smallest_bin"``, ``"plain"`` and ``"transportation"`` give the method in its literal form. The
        manual's page on comparison explains the defaults.
    names
        What to call the two sides.

    Examples
    --------
    >>> a = pd.DataFrame({"plan": ["basic"] * 700 + ["plus"] * 300})
    >>> b = pd.DataFrame({"plan": ["basic"] * 500 + ["plus"] * 500})
    >>> result = compare(a, b)
    >>> result.label, round(result.total, 3)
    ('very different', 0.354)
    """
    method, sides = Method(scale, worst_case, chi_squared, formulation), ([0], [1])
    census = census_of_two(a, b, Request(columns, kinds, bins, weights, joint))
    _check_weighed(census, ["a", "b"])
    return judge(census, sides, score_pairs(census, [sides], method)[0], method, (str(names[0]), str(names[1])))


def compare_groups(
    table: pd.DataFrame,
    by: Any,
    *,
    baseline: Hashable | None = None,
    columns: Iterable[Hashable] | None = None,
    kinds: Mapping[Any, Any] | None = None,
    bins: int | Mapping[Any, Any] = 20,
    weights: Any = None,
    joint: Iterable[Sequence[Hashable]] | None = None,
    scale: str = "percentile",
    worst_case: str = "farthest",
    chi_squared: str = "root",
    formulation: str = "auto",
) -> GroupComparison:
    """Compare each group of a table against the rest, or against one ``baseline`` group.

    ``by`` names the grouping column, which is left out of the comparison, or holds a label for each row. The other
    options are those of :func:`compare`. ``result[group]`` is a :class:`Comparison`, and ``result.matrix`` holds the
    total score of every pair of groups.

    Examples
    --------
    >>> table = pd.DataFrame({"tier": ["gold", "silver", "bronze"] * 100, "visits": [9, 2, 1] * 100})
    >>> compare_groups(table, "tier")["gold"].label
    'very different'
    """
    method = Method(scale, worst_case, chi_squared, formulation)
    return by_group(table, by, baseline, Request(columns, kinds, bins, weights, joint), method)


def by_group(
    table: Any,
    by: Any,
    baseline: Hashable | None,
    request: Request,
    method: Method,
    untested: Collection[Hashable] = (),
) -> GroupComparison:
    """Do the work of :func:`compare_groups`, without testing the ``untested`` columns against noise."""
    census, name, groups = census_of_groups(table, by, request)
    labels, base = groups.labels, None if baseline is None else groups.find(baseline)
    _check_weighed(census, labels)
    pairs = against_the_rest(len(labels)) if base is None else [([k], [base]) for k in range(len(labels)) if k != base]
    comparisons = {}
    for sides, scored in zip(pairs, score_pairs(census, pairs, method), strict=True):
        first, second = (f"{name} = {labels[side[0]]}" if len(side) == 1 else "the rest" for side in sides)
        comparisons[labels[sides[0][0]]] = judge(census, sides, scored, method, (first, second), untested)
    return GroupComparison(
        name, None if base is None else labels[base], comparisons, partial(_matrix, census, labels, method)
    )


def against_the_rest(groups: int) -> list[Sides]:
    """Pair each group with all the others."""
    return [([k], [other for other in range(groups) if other != k]) for k in range(groups)]


def _matrix(census: Counts, labels: list[Hashable], method: Method) -> pd.DataFrame:
    totals, pairs = np.zeros((len(labels), len(labels))), list(permutations(range(len(labels)), 2))
    for start in range(0, len(pairs), 200):
        some = pairs[start : start + 200]
        for pair, scored in zip(some, score_pairs(census, [([i], [j]) for i, j in some], method), strict=True):
            totals[pair] = total(scored)
    return pd.DataFrame(totals, pd.Index(labels, name="segment"), pd.Index(labels, name="baseline"))


def _check_weighed(census: Counts, labels: Sequence[Hashable]) -> None:
    for label, rows in zip(labels, census.sizes[0, :, 0], strict=True):
        if not rows:
            raise InputError(f"{label!r} has no rows with a positive weight. Check weights, or leave it out.")
