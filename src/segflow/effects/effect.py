"""Measure what a treatment did to an outcome."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.names import check_table, find_column, names_in
from segflow.effects.columns import covariates, read_arms, read_outcome, segments
from segflow.effects.regression import Units, check_sizes, p_value_that_they_differ
from segflow.effects.result import Effect
from segflow.errors import InputError
from segflow.retail.customers import clusters_of, find_customer_column
from segflow.support.notes import left_out, notes_on
from segflow.support.partitions import check_in_memory
lazy from segflow.matching.match import match
lazy from segflow.matching.result import Match

type Columns = Hashable | Iterable[Hashable] | None

_BY_COLUMNS = ["column", "segment", "treated", "untreated", "difference", "low", "high", "p_value"]


def effect(
    table: pd.DataFrame,
    treatment: Hashable,
    outcome: Hashable,
    *,
    treated: Hashable | None = None,
    untreated: Hashable | None = None,
    adjust: Columns = None,
    control: Columns = None,
    customer: Hashable | None = None,
    by: Columns = None,
) -> Effect:
    """Estimate by how much a treatment changed an outcome among the rows that got it, with a 95% interval.

    Parameters
    ----------
    table, treatment, outcome
        A table, its column that says who was treated, and a column of numbers, or of yes and no.
    treated, untreated
        The two levels of ``treatment``. Neither is needed for 1 and 0, true and false, or yes and no. Both are needed
        if there are further levels, whose rows are left out.
    adjust
        Columns from before the treatment. Those that predict the outcome narrow the interval.
    control
        Columns to match on, where no lot was drawn. The groups may still differ in others.
    customer
        The column that says which rows are one person. By default it is found by its name.
    by
        Columns by each of which the effect is split. A number with many values is cut at its quartiles.

    Examples
    --------
    >>> table = pd.DataFrame({"mailed": [True, False] * 50, "spend": np.arange(100) % 5 + [3, 0] * 50})
    >>> effect(table, "mailed", "spend").headline
    'mailed = True raised spend by 3 a row, or 150%.'
    """
    check_in_memory(table, "An effect needs the table in memory. Compute the columns that it uses first.")
    table = check_table("table", table)
    in_index = [name for name in table.index.names if isinstance(name, str) and name not in table]
    table = table.assign(**{name: table.index.get_level_values(name) for name in in_index})  # it may name the customer
    treatment, outcome = find_column(table, treatment, "treatment"), find_column(table, outcome, "outcome")
    adjust, control, by = (
        _columns(table, role, given, taken=[treatment, outcome])
        for role, given in (("adjust", adjust), ("control", control), ("by", by))
    )
    if treatment == outcome:
        raise InputError("treatment and outcome must be different columns.")
    if customer is None:
        customer = find_customer_column([name for name in table if name not in (treatment, outcome)], table.get)
    else:
        customer = find_column(table, customer, "customer")

    notes = notes_on(table)
    arms, values = read_arms(table[treatment], treated, untreated), read_outcome(table[outcome], notes)
    is_in_group, is_known = arms.of_row >= 0, np.isfinite(values)
    notes += left_out(int(np.count_nonzero(~is_in_group)), f"rows in neither group of {treatment}")
    notes += _note_on_missing(arms.of_row[~is_known], outcome)
    is_used = is_in_group & is_known
    used = slice(None) if is_used.all() else is_used  # a slice copies nothing
    further_columns = [name for name in dict.fromkeys([*adjust, *control, *by, customer]) if name is not None]
    rows = table[further_columns][used]

    is_treated = arms.of_row[used] == 1
    check_sizes(np.count_nonzero(is_treated), np.count_nonzero(~is_treated))
    clusters = None if customer is None else _clusters(rows[customer], is_treated, notes)
    encoded = [
        covariate
        for name in dict.fromkeys(adjust + control)
        for covariate in covariates(rows[name], notes, with_square=name in control)
    ]
    units = Units(values[used], is_treated, encoded, None, clusters)
    segment_of_row = {name: segments(rows[name], notes) for name in by}

    matched, unmatched_share = None, 0.0
    if control:
        matched, weights = _matched(rows[control], is_treated, segment_of_row)
        sizes = np.abs(units.outcome[is_treated])
        unmatched_share = float(sizes[weights[is_treated] == 0].sum() / (sizes.sum() or 1))
        units = replace(units, weights=weights).where(weights > 0)
        segment_of_row = {name: segment[weights > 0] for name, segment in segment_of_row.items()}

    estimate, treated_rows = units.estimate(), int(np.count_nonzero(units.is_treated))
    (low, high), (relative, relative_low, relative_high) = estimate.interval, estimate.relative
    by_segment = [_split(units, *item) for item in segment_of_row.items()]
    return Effect(
        difference=estimate.difference,
        low=low,
        high=high,
        relative=relative,
        relative_low=relative_low,
        relative_high=relative_high,
        p_value=estimate.p_value,
        detectable=estimate.detectable,
        without_treatment=estimate.without,
        outcome=outcome,
        is_rate=bool(((units.outcome == 0) | (units.outcome == 1)).all()),
        names=(f"{treatment} = {arms.names[0]}", f"{treatment} = {arms.names[1]}"),
        sizes=(treated_rows, len(units.outcome) - treated_rows),
        by=pd.concat(by_segment, ignore_index=True) if by else None,
        match=matched,
        unmatched_share=unmatched_share,
        notes=list(dict.fromkeys(notes)),
    )


def _columns(table: pd.DataFrame, role: str, given: Any, taken: list[Hashable]) -> list[Hashable]:
    names = list(dict.fromkeys(find_column(table, name, role) for name in names_in(given)))
    if set(names) & set(taken):
        raise InputError(f"{role} takes columns from before the treatment. Leave out the treatment and the outcome.")
    return names


def _note_on_missing(arm_of_row: np.ndarray, outcome: Hashable) -> list[str]:
    treated, untreated = (np.count_nonzero(arm_of_row == arm) for arm in (1, 0))
    if not treated + untreated:
        return []
    return [
        f"Left out: rows with no {outcome} ({treated:,} treated and {untreated:,} untreated). "
        "If a blank means none, fill it with 0."
    ]


def _clusters(cells: pd.Series, is_treated: np.ndarray, notes: list[str]) -> np.ndarray | None:
    """Number the customers if some have several rows. Each must be in one group."""
    clusters = clusters_of(cells)
    if clusters is None:
        return None
    treated_rows, all_rows = np.bincount(clusters, is_treated), np.bincount(clusters)
    if in_both := np.count_nonzero((treated_rows > 0) & (treated_rows < all_rows)):
        raise InputError(
            f"{cells.name!r} has customers in both groups ({in_both:,}). Put each in the group that was drawn. "
            "If lots were drawn for each row, drop that column."
        )
    notes.append(f"Rows with the same {cells.name} count as one customer ({np.count_nonzero(all_rows):,} customers).")
    return clusters


def _matched(
    controls: pd.DataFrame, is_treated: np.ndarray, segment_of_row: dict[Hashable, pd.Categorical]
) -> tuple[Match, np.ndarray]:
    """Match within each segment. Return the weight of every row too, which is 0 for one that is not used."""
    exact = {f"the segment of {name}": segment for name, segment in segment_of_row.items()}
    table = controls.assign(**exact)
    result = match(table[is_treated], table[~is_treated], list(controls), exact=list(exact))
    weights = np.zeros(len(table))
    weights[is_treated], weights[~is_treated] = result.is_matched, result.weights
    return result, weights


def _split(units: Units, column: Hashable, segment_of_row: pd.Categorical) -> pd.DataFrame:
    """Estimate the effect in each segment of one column. A segment that is too small gets NaN."""
    rows, estimates = [], []
    for code in np.unique(segment_of_row.codes):
        part = units.where(segment_of_row.codes == code)
        figures = [np.nan] * 4
        with suppress(InputError):
            estimate = part.estimate()
            estimates.append(estimate)
            figures = [estimate.difference, *estimate.interval, estimate.p_value]
        sizes = np.count_nonzero(part.is_treated), np.count_nonzero(~part.is_treated)
        rows.append((column, segment_of_row.categories[code], *sizes, *figures))
    return pd.DataFrame(rows, columns=_BY_COLUMNS).assign(p_differ=p_value_that_they_differ(estimates))
