"""Count two tables as two groups, on the columns that they share."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.names import check_table, similar_column
from segflow.columns.skip_reasons import SkipReason
from segflow.columns.stacking import stack_columns
from segflow.errors import InputError, listing
from segflow.segments.counting.counts import Counts, count_columns, select_columns
from segflow.segments.counting.grouping import GroupedRows, people_of, weights_of
from segflow.segments.settings import Request
from segflow.support.notes import notes_on


def count_two_tables(a: Any, b: Any, request: Request, used: Iterable[Hashable] = ()) -> Counts:
    """Count the segment ``a`` as group 0, and the baseline ``b`` as group 1, on all but the ``used`` columns."""
    a = check_table("a", a)
    b = check_table("b", b)
    name_in_b = match_columns(a, b)
    unmatched = {name: SkipReason.ONLY_IN_SEGMENT for name in a if name not in name_in_b}
    unmatched |= {name: SkipReason.ONLY_IN_BASELINE for name in b if name not in name_in_b.values()}

    weight_column, weights = stack_per_row(a, b, "weights", request.weights, weights_of)
    count_column, people = stack_per_row(a, b, "counts", request.counts, people_of)
    group = np.repeat(np.arange(2, dtype=np.int16), [len(a), len(b)])
    rows = GroupedRows(group, 2, weights, people)

    def get_column(name: Hashable) -> pd.Series:
        if name in unmatched:
            raise InputError(f"Column {name!r} is {unmatched[name].value}, so it cannot be compared.")
        return stack_columns(name, a[name], b[name_in_b[name]])

    available = list(dict.fromkeys([*a, *unmatched]))
    selected = select_columns(available, request.columns, used=[weight_column, count_column, *used])
    shared = [name for name in selected if name not in unmatched]
    counts = count_columns(
        get_column, available, shared, rows, request, [name for name in name_in_b if name not in used]
    )
    counts.skipped |= {name: unmatched[name] for name in selected if name in unmatched}
    counts.notes = [*notes_on(a), *notes_on(b), *counts.notes]
    return counts


def match_columns(a: pd.DataFrame, b: pd.DataFrame) -> dict[Hashable, Hashable]:
    """Map each shared column's name in ``a`` to its name in ``b``, which may differ in case or spacing."""
    only_in_b = [name for name in b if name not in a]
    name_in_b = {}
    for name in a:
        match = name if name in b else similar_column(only_in_b, name)
        if match is not None:
            name_in_b[name] = match
    if not name_in_b:
        raise InputError(f"a and b have no column in common: a has {listing(a)}, and b has {listing(b)}.")
    return name_in_b


def stack_per_row(
    a: pd.DataFrame, b: pd.DataFrame, name: str, given: Any, read: Callable[[Any, pd.DataFrame], Any]
) -> tuple[Hashable | None, np.ndarray | None]:
    """Return the column of ``a`` that holds weights or counts, if one does, and those of both tables end to end."""
    if not pd.api.types.is_list_like(given):
        given_for_a = given_for_b = given
    elif len(given) == 2:
        given_for_a, given_for_b = given
    else:
        raise InputError(f"{name} must name a column of both tables, or be a pair of arrays, one for each.")

    column, a_weights = read(given_for_a, a)
    _, b_weights = read(given_for_b, b)
    if a_weights is None and b_weights is None:
        return column, None
    if a_weights is None:
        a_weights = np.ones(len(a))
    if b_weights is None:
        b_weights = np.ones(len(b))
    return column, np.concatenate([a_weights, b_weights])
