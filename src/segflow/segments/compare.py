"""Compare two segments, or all the groups of one table."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.segments.counting.counts import Counts
from segflow.segments.counting.dask_tables import count_grouped_dask_table, count_two_dask_tables
from segflow.segments.counting.grouped_table import count_grouped_table
from segflow.segments.counting.grouping import Groups
from segflow.segments.counting.split_table import SplitTable
from segflow.segments.counting.tally import ROWS
from segflow.segments.counting.two_tables import count_two_tables
from segflow.segments.like_for_like import count_matched
from segflow.segments.ranking import build_comparison
from segflow.segments.result import THE_REST, Comparison, GroupComparison
from segflow.segments.scoring.profile import Sides
from segflow.segments.scoring.scores import score_pairs, total_score
from segflow.segments.settings import DEFAULT_BINS, Method, Request
from segflow.segments.wording.sentences import Wording
from segflow.solver.options import SolverOptions
from segflow.support.partitions import is_dask

_DEFAULT_NAMES = ("Segment", "baseline")
_PAIRS_AT_A_TIME = 200  # bounds the profiles held in memory, since 100 groups make 9,900 pairs


def compare(
    a: pd.DataFrame,
    b: pd.DataFrame,
    *,
    columns: Iterable[Hashable] | None = None,
    kinds: Mapping[Any, Any] | None = None,
    bins: int | Mapping[Any, Any] = DEFAULT_BINS,
    weights: Any = None,
    joint: Iterable[Sequence[Hashable]] | None = None,
    scale: str = "percentile",
    worst_case: str = "farthest",
    chi_squared: str = "root",
    formulation: str = "auto",
    control: Iterable[Hashable] | None = None,
    counts: Hashable | None = None,
    options: SolverOptions | None = None,
    names: tuple[str, str] = _DEFAULT_NAMES,
) -> Comparison:
    """Say whether the segment ``a`` differs from the baseline ``b``, by how much, and in which attributes.

    Parameters
    ----------
    a, b
        Tables with a row for each customer.
    columns
        The columns to compare. By default, all that both tables have.
    kinds
        What a column is, in place of our guess: ``"numeric"``, ``"date"``, ``"categorical"``, ``"skip"``, or a list of
        its levels in order.
    bins
        The most quantile bins for a number or a date. Or a mapping from column to its own number, or to its edges.
    weights
        The column of survey or revenue weights, or a pair of arrays.
    joint
        Pairs of columns to compare together too, such as ``[("age", "income")]``.
    scale
        Where the bins stand: at their ``"percentile"``, or at their average ``"value"``.
    worst_case
        The bin that holds the whole segment in the worst case: the ``"farthest"`` from the baseline, or the baseline's
        ``"smallest_bin"``.
    chi_squared
        Whether the distance between categories is the ``"root"`` of chi-squared, or ``"plain"`` chi-squared.
    formulation
        The linear program that gives the Earth Mover's Distance, as in :func:`segflow.emd`.
    control
        Columns to hold equal. The segment is then compared with the baseline's rows that are like it, which
        :func:`match` finds.
    counts
        The column that says how many customers each row stands for.
    options
        The solver's options.
    names
        What to call the two sides. The sentences read best with plurals, as in ``("churners", "the rest")``.

    Notes
    -----
    ``scale="value"``, ``worst_case="smallest_bin"``, ``chi_squared="plain"`` and ``formulation="transportation"`` give
    the method in its literal form. The manual's page on comparison explains why the defaults depart from it.

    Examples
    --------
    >>> a = pd.DataFrame({"plan": ["basic"] * 700 + ["plus"] * 300})
    >>> b = pd.DataFrame({"plan": ["basic"] * 500 + ["plus"] * 500})
    >>> result = compare(a, b)
    >>> result.label, round(result.total, 3)
    ('very different', 0.354)
    """
    method = Method(scale, worst_case, chi_squared, formulation, options)
    request = Request(columns, kinds, bins, weights, joint, counts, control)
    names = (str(names[0]), str(names[1]))
    wording = Wording("the segment", "the baseline") if names == _DEFAULT_NAMES else Wording(*names)
    return _compare_tables(a, b, request, method, names, wording)


def _compare_tables(
    a: Any,
    b: Any,
    request: Request,
    method: Method,
    names: tuple[str, str],
    wording: Wording,
    untested: Collection[Hashable] = (),
) -> Comparison:
    match = None
    if request.has_control:
        counts, match = count_matched(a, b, request, method)
        segment = f"the matched {wording.segment.removeprefix('the ')}" if len(match.unmatched) else wording.segment
        wording = Wording(segment, f"their matches among {wording.baseline}")
    else:
        count = count_two_dask_tables if is_dask(a) or is_dask(b) else count_two_tables
        counts = count(a, b, request)
    _check_every_group_has_rows(counts, ["a", "b"])
    sides = ([0], [1])
    (scored,) = score_pairs(counts, [sides], method)
    return replace(build_comparison(counts, sides, scored, method, names, wording, untested), match=match)


def compare_groups(
    table: pd.DataFrame,
    by: Any,
    *,
    baseline: Hashable | None = None,
    columns: Iterable[Hashable] | None = None,
    kinds: Mapping[Any, Any] | None = None,
    bins: int | Mapping[Any, Any] = DEFAULT_BINS,
    weights: Any = None,
    joint: Iterable[Sequence[Hashable]] | None = None,
    scale: str = "percentile",
    worst_case: str = "farthest",
    chi_squared: str = "root",
    formulation: str = "auto",
    control: Iterable[Hashable] | None = None,
    counts: Hashable | None = None,
    options: SolverOptions | None = None,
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
    method = Method(scale, worst_case, chi_squared, formulation, options)
    request = Request(columns, kinds, bins, weights, joint, counts, control)
    return compare_each_group(table, by, baseline, request, method)


def compare_each_group(
    table: Any,
    by: Any,
    baseline: Hashable | None,
    request: Request,
    method: Method,
    untested: Collection[Hashable] = (),
) -> GroupComparison:
    """Do the work of :func:`compare_groups`, without testing the ``untested`` columns against noise."""
    if request.has_control:
        split = SplitTable(table, by, request)
        groups = split.groups
    else:
        count = count_grouped_dask_table if is_dask(table) else count_grouped_table
        counts, groups = count(table, by, request)
        _check_every_group_has_rows(counts, groups.labels)
    labels = groups.labels
    if baseline is None:
        pairs = against_the_rest(len(labels))
    else:
        position = groups.find(baseline, "baseline")
        baseline = labels[position]  # as the table spells it
        pairs = _against_one(len(labels), position)

    if request.has_control:
        compare_pair = partial(_compare_matched_groups, split, method, untested)
        results = list(map(compare_pair, pairs))
        matrix = partial(_matrix_of_matched_totals, compare_pair, labels)
    else:
        results = [
            build_comparison(counts, sides, scored, method, _names(groups, sides), _wording(groups, sides), untested)
            for sides, scored in zip(pairs, score_pairs(counts, pairs, method), strict=True)
        ]
        matrix = partial(_matrix_of_totals, replace(counts, sample=None), labels, method)
    comparisons = {labels[group]: result for ([group], _), result in zip(pairs, results, strict=True)}
    return GroupComparison(groups.by, baseline, comparisons, matrix)


def _compare_matched_groups(
    split: SplitTable, method: Method, untested: Collection[Hashable], sides: Sides
) -> Comparison:
    a, b = map(split.rows_of, sides)
    return _compare_tables(
        a, b, split.request, method, _names(split.groups, sides), _wording(split.groups, sides), untested
    )


def against_the_rest(groups: int) -> list[Sides]:
    """Pair each group with all the others."""
    return [([group], [other for other in range(groups) if other != group]) for group in range(groups)]


def _against_one(groups: int, baseline: int) -> list[Sides]:
    """Pair each other group with the baseline group."""
    return [([group], [baseline]) for group in range(groups) if group != baseline]


def _names(groups: Groups, sides: Sides) -> tuple[str, str]:
    segment, baseline = (THE_REST if len(side) > 1 else f"{groups.by} = {groups.labels[side[0]]}" for side in sides)
    return segment, baseline


def _wording(groups: Groups, sides: Sides) -> Wording:
    segment, baseline = _names(groups, sides)
    if sum(map(len, sides)) == len(groups.labels):
        return Wording(f"customers with {segment}", THE_REST, membership=segment)
    return Wording(f"customers with {segment}", f"those with {baseline}")


def _matrix_of_totals(counts: Counts, labels: list[Hashable], method: Method) -> pd.DataFrame:
    """Return the total score of each group against each other group as the baseline."""
    totals = np.zeros((len(labels), len(labels)))
    pairs = [([segment], [baseline]) for segment, baseline in permutations(range(len(labels)), 2)]
    for start in range(0, len(pairs), _PAIRS_AT_A_TIME):
        batch = pairs[start : start + _PAIRS_AT_A_TIME]
        for ([segment], [baseline]), scored in zip(batch, score_pairs(counts, batch, method), strict=True):
            totals[segment, baseline] = total_score(scored)
    return _as_matrix(totals, labels)


def _matrix_of_matched_totals(compare_pair: Callable[[Sides], Comparison], labels: list[Hashable]) -> pd.DataFrame:
    totals = np.zeros((len(labels), len(labels)))
    for segment, baseline in permutations(range(len(labels)), 2):
        totals[segment, baseline] = compare_pair(([segment], [baseline])).total
    return _as_matrix(totals, labels)


def _as_matrix(totals: np.ndarray, labels: list[Hashable]) -> pd.DataFrame:
    return pd.DataFrame(totals, index=pd.Index(labels, name="segment"), columns=pd.Index(labels, name="baseline"))


def _check_every_group_has_rows(counts: Counts, labels: Sequence[Hashable]) -> None:
    for label, rows in zip(labels, counts.sizes[ROWS].ravel(), strict=True):
        if not rows:
            raise InputError(f"{label!r} has no rows with a positive weight. Check weights, or leave it out.")
