"""Prepare a comparison with controls: match the two sides, and weight the baseline by the match."""

from dataclasses import replace
from typing import Any

import numpy as np

from segflow.columns.names import check_table
from segflow.errors import InputError
from segflow.matching.match import SAMPLED_ROWS, MatchRequest, match_rows, sampled
from segflow.matching.result import Match
from segflow.segments.counting.counts import Counts
from segflow.segments.counting.grouping import people_of, weights_of
from segflow.segments.counting.two_tables import count_two_tables, stack_per_row
from segflow.segments.settings import Method, Request
from segflow.support.partitions import check_column_name, is_dask

_MAX_ROWS_IN_MEMORY = (30_000, 300_000)  # of the segment and the baseline; a larger side is sampled


def count_matched(a: Any, b: Any, request: Request, method: Method) -> tuple[Counts, Match]:
    """Count the segment's matched rows as group 0 and their partners as group 1, without the controls."""
    for name in ("weights", "counts"):
        check_column_name(name, getattr(request, name), a, b)
    a, b = (table if is_dask(table) else check_table(name, table) for name, table in (("a", a), ("b", b)))
    a, b, request = _with_columns_for_arrays(a, b, request)
    notes: list[str] = []
    a, b = (
        sampled(name, table, of_dask if is_dask(table) else in_memory, notes)
        for name, table, of_dask, in_memory in zip("ab", (a, b), SAMPLED_ROWS, _MAX_ROWS_IN_MEMORY, strict=True)
    )
    weight_column, weights = stack_per_row(a, b, "weights", request.weights, weights_of)
    count_column, people = stack_per_row(a, b, "counts", request.counts, people_of)
    amounts = weights if people is None else people if weights is None else weights * people
    if amounts is not None:
        is_used = amounts > 0
        a, b, amounts = a[is_used[: len(a)]], b[is_used[len(a) :]], amounts[is_used]
        weights, people = (None if values is None else values[is_used] for values in (weights, people))
        if a.empty or b.empty:
            raise InputError("A side has no rows with a positive weight. Check weights and counts.")

    matching = MatchRequest(request.control, kinds=request.kinds, options=method.options)
    match = match_rows(a, b, matching, amounts, notes)
    a_weights = match.is_matched * (1 if weights is None else weights[: len(a)])
    b_weights = match.weights.to_numpy() / (1 if people is None else people[len(a) :])
    weighted = replace(request, weights=(a_weights, b_weights))
    return count_two_tables(a, b, weighted, used=[*match.on, *request.grouping, weight_column, count_column]), match


def _with_columns_for_arrays(a: Any, b: Any, request: Request) -> tuple[Any, Any, Request]:
    """Put weights and counts that were given as arrays into columns, so that they follow their rows."""
    for name, read in (("weights", weights_of), ("counts", people_of)):
        given = getattr(request, name)
        if isinstance(given, tuple | list | np.ndarray):
            _, values = stack_per_row(a, b, name, given, read)
            column = None if values is None else f"({name})"
            if values is not None:
                a, b = a.assign(**{f"({name})": values[: len(a)]}), b.assign(**{f"({name})": values[len(a) :]})
            request = replace(request, **{name: column})
    return a, b, request
