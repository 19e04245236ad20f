"""Find the customers of a baseline who are like those of a segment."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from segflow.columns.kinds import Column, Values, check_kinds, classify_covariate
from segflow.columns.names import check_table, find_column, is_key, names_in
from segflow.columns.stacking import stack_columns
from segflow.columns.text import Levels, Text
from segflow.errors import InputError, check_count
from segflow.flows.disaggregation import disaggregate
from segflow.flows.formulations.choice import MAX_PAIRS
from segflow.flows.north_west_corner import Plan
from segflow.flows.problem.definition import plan_of
from segflow.matching.controls import Nodes, mean, merge_rows
from segflow.matching.costs import Calipers, MatchCosts
from segflow.matching.overlap import check_apart
from segflow.matching.result import Match
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support import partitions
lazy from segflow.matching import model, rounding  # they import Numba

DEFAULT_TOLERANCE = 0.02
MAX_SOURCES = 100_000
SAMPLED_ROWS = (10_000, partitions.SAMPLE)
"""The most rows of the segment and of the baseline in a sample."""

# A partner is comparable within this many standard deviations on each control, as a root mean square. In a sparse
# baseline, it may also be somewhat farther than most of its own rows are from their nearest neighbors.
_CALIPER = 0.5
_NEIGHBOR_QUANTILE, _NEIGHBOR_FACTOR, _NEIGHBORS_SAMPLED = 0.95, 1.5, 100

_SLIVER = 1e-9  # of a customer: what rounding leaves when flows are divided among rows


@dataclass(frozen=True)
class MatchRequest:
    """The arguments of :func:`match` besides the tables."""

    on: Any
    exact: Any = None
    tolerance: float = DEFAULT_TOLERANCE
    reuse: int | None = None
    kinds: Any = None
    options: SolverOptions | None = None
    ratio: int = 1
    caliper: Any = None

    def __post_init__(self) -> None:
        if isinstance(self.tolerance, bool) or not (isinstance(self.tolerance, Real) and 0 <= self.tolerance < np.inf):
            raise InputError(f"tolerance must be a number of standard deviations, from 0 up, not {self.tolerance!r}.")
        if self.reuse is not None:
            check_count("reuse", self.reuse)
        check_count("ratio", self.ratio)
        if self.ratio > 1 and self.reuse != 1:
            raise InputError(
                "With a ratio above 1, each row of b is used once, so that partners differ. Leave out reuse."
            )


def match(
    a: pd.DataFrame,
    b: pd.DataFrame,
    on: Hashable | Iterable[Hashable],
    *,
    exact: Hashable | Iterable[Hashable] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    reuse: int | None = None,
    kinds: Mapping[Any, Any] | None = None,
    options: SolverOptions | None = None,
    ratio: int = 1,
    caliper: Mapping[Hashable, Any] | None = None,
) -> Match:
    """Give each row of ``a`` a partner in ``b`` that is like it, so that both sides have the same means and shares.

    Parameters
    ----------
    a, b
        The segment, and the baseline from which partners are taken. Of a large Dask DataFrame, a seeded sample is used.
    on
        The columns to hold equal: numbers, dates or categories, which may have missing values.
    exact
        Columns in which partners must agree.
    tolerance
        By how many standard deviations each mean and each share may still differ.
    reuse
        The most times that a row of ``b`` is used, in whole customers. Use 1 to pick a control group. By default there
        is no limit, and a match is spread evenly over identical rows.
    kinds
        What a column is, as in :func:`compare`.
    ratio
        The number of partners for each row. Above 1, each row of ``b`` is used at most once.
    caliper
        For some of the columns ``on``, the most by which partners may differ, as in ``{"age": 5}``. That of a date is
        in days, or a ``Timedelta``.

    Examples
    --------
    >>> mailed = pd.DataFrame({"age": [30, 50]})
    >>> others = pd.DataFrame({"age": [20, 29, 40, 51, 70]})
    >>> match(mailed, others, "age", reuse=1).weights.tolist()
    [0.0, 1.0, 0.0, 1.0, 0.0]
    """
    if reuse is None and ratio != 1:
        reuse = 1  # so that the partners of a row differ
    request = MatchRequest(on, exact, tolerance, reuse, kinds, options, ratio, caliper)
    notes: list[str] = []
    a, b = (
        sampled(name, table, rows, notes) if partitions.is_dask(table) else check_table(name, table)
        for name, table, rows in zip("ab", (a, b), SAMPLED_ROWS, strict=True)
    )
    return match_rows(a, b, request, None, notes)


def sampled(name: str, table: Any, rows: int, notes: list[str]) -> pd.DataFrame:
    """Return a table in memory, or a seeded sample if it has more rows. Append a note on that to ``notes``."""
    total = len(table)
    table = check_table(name, partitions.sample(name, table, keep_index=True) if partitions.is_dask(table) else table)
    if len(table) > rows:
        table = table.take(np.sort(np.random.default_rng(0).choice(len(table), rows, replace=False)))
    if len(table) < total:
        side = "segment" if name == "a" else "baseline"
        notes.append(f"A seeded sample of {len(table):,} of the {side}'s {total:,} rows was matched.")
    return table


def match_rows(
    a: pd.DataFrame, b: pd.DataFrame, request: MatchRequest, weights: np.ndarray | None, notes: list[str]
) -> Match:
    """Match rows that may have ``weights``, for both tables end to end."""
    tracker = Tracker(request.options)
    check_apart(a, b)
    on, exact = (_columns(a, b, role, given) for role, given in (("on", request.on), ("exact", request.exact)))
    on = [name for name in on if name not in exact]
    if not on and not exact:
        raise InputError("on must name at least one column to hold equal.")
    kinds = check_kinds(request.kinds, [*a, *(name for name in b if name not in a)])
    controls = [_control(a, b, name, kinds.get(name)) for name in on]
    strata = [_stratum_codes(a, b, name) for name in exact]
    amounts = np.repeat([float(request.ratio), 1], [len(a), len(b)]) if weights is None else weights
    nodes = merge_rows(controls, strata, len(a), amounts)
    _check_size(nodes)

    sources, targets = slice(nodes.sources), slice(nodes.sources, None)
    points, features, supply = nodes.coordinates, nodes.standardized_features(), nodes.amounts[sources]
    reach = _caliper(nodes, len(a), len(on)) ** 2
    costs = MatchCosts.of(
        points[sources],
        points[targets],
        nodes.strata[sources],
        nodes.strata[targets],
        reach,
        _calipers(request.caliper, controls, nodes),
    )
    capacity = (
        nodes.amounts[targets] * request.reuse if request.reuse else np.full(len(points[targets]), 2 * supply.sum())
    )
    names = [feature.name for feature in nodes.features]
    one_customer = np.ones(len(supply)) if weights is None else supply  # a weighted node is not divided
    smallest_part = None if request.reuse else one_customer
    problem = model.MatchModel(
        costs, supply, capacity, features[sources], features[targets], names, request.tolerance, smallest_part
    )
    transport, arcs, flows = problem.solve(tracker)
    if request.reuse:
        flows = rounding.whole_flows(problem, arcs, flows)
    if flows.sum() <= _SLIVER * supply.sum():
        raise InputError(
            "No row of the segment has a comparable partner. Hold fewer columns equal, or raise tolerance."
        )

    pairs = _pairs_of_rows(plan_of(arcs, flows), nodes, len(a), amounts, is_whole=bool(request.reuse))
    pairs = pairs._replace(flow=pairs.flow / request.ratio)
    a_weights, b_weights = np.bincount(pairs.source, pairs.flow, len(a)), np.bincount(pairs.target, pairs.flow, len(b))
    balance = _balance(nodes, np.bincount(nodes.of_row, np.concatenate([a_weights, b_weights])))
    notes = [*notes, *(note for column, _ in controls for note in column.notes), *_unbalanced(balance, request)]
    if request.ratio > 1 and (short := np.count_nonzero((a_weights > 0) & (a_weights < 1 - _SLIVER))):
        notes.append(f"Rows with fewer than {request.ratio} partners ({short:,}) weigh less, in proportion.")
    distances = np.sqrt(costs.pairs(nodes.of_row[pairs.source], nodes.of_row[len(a) + pairs.target] - nodes.sources))
    return Match(
        weights=pd.Series(b_weights, b.index, name="weight"),
        pairs=pd.DataFrame(
            {
                "a": a.index[pairs.source].to_flat_index(),
                "b": b.index[pairs.target].to_flat_index(),
                "weight": pairs.flow,
                "distance": distances,
            }
        ),
        balance=balance,
        unmatched=a.index[a_weights == 0],
        transport=transport,
        on=on,
        exact=exact,
        tolerance=request.tolerance,
        sizes=(len(a), len(b)),
        notes=notes,
        _tables=(a.copy(deep=False), b.copy(deep=False)),
        _positions=pairs,
    )


def _columns(a: pd.DataFrame, b: pd.DataFrame, role: str, given: Any) -> list[Hashable]:
    names = names_in(given)
    for name in names:
        find_column(b, name, f"{role}, in b")
    return list(dict.fromkeys(find_column(a, name, role) for name in names))


def _control(a: pd.DataFrame, b: pd.DataFrame, name: Hashable, kind: Any) -> tuple[Column, Values]:
    cells = stack_columns(name, a[name], b[find_column(b, name)])
    column, values = classify_covariate(name, cells, kind)
    if column.reason is not None:
        raise InputError(
            f"{name!r} cannot be held equal ({column.reason.value}). Leave it out, or give its kind in kinds."
        )
    return column, values


def _stratum_codes(a: pd.DataFrame, b: pd.DataFrame, name: Hashable) -> np.ndarray:
    """Number the values on which partners must agree. Codes keep their case, as they do elsewhere."""
    _, levels = _control(a, b, name, "categorical")
    assert isinstance(levels, Levels)
    if not is_key(name):
        return levels.codes
    text = Text.of(stack_columns(name, a[name], b[find_column(b, name)]))
    return np.where(levels.codes < 0, -1, text.by_row(pd.factorize(text.values.to_pandas(), sort=True)[0], -1))


def _calipers(given: Any, controls: list[tuple[Column, Values]], nodes: Nodes) -> Calipers:
    """Check the caller's calipers, and look up each node's values."""
    if not isinstance(given, Mapping | None):
        raise InputError('caliper must map columns to distances, as in caliper={"age": 5}.')
    values_of = {column.name: values for column, values in controls}
    first_rows, columns, widths = np.unique(nodes.of_row, return_index=True)[1], [], []
    for name, width in (given or {}).items():
        values = values_of[find_column(values_of, name, "caliper, which takes columns of on")]
        width = width / timedelta(days=1) if isinstance(width, timedelta) else width
        if isinstance(values, Levels):
            raise InputError(f"{name!r} is a category, so it has no caliper. Give it as exact.")
        if not (isinstance(width, Real) and 0 <= float(width) < np.inf):
            raise InputError(f"The caliper of {name!r} must be a number from 0 up, not {width!r}.")
        columns.append(values[first_rows])
        widths.append(float(width))
    values = np.reshape(columns, (len(widths), len(first_rows)))
    return Calipers.of(values[:, : nodes.sources], values[:, nodes.sources :], np.array(widths))


def _check_size(nodes: Nodes) -> None:
    targets = len(nodes.amounts) - nodes.sources
    if nodes.sources > MAX_SOURCES or nodes.sources * targets > MAX_PAIRS:
        raise InputError(
            f"{nodes.sources:,} distinct rows against {targets:,} are past the limit of {MAX_SOURCES:,} in the "
            "segment and "
            f"{MAX_PAIRS:,} pairs. Take a sample, or round the controls so that more rows are identical."
        )


def _caliper(nodes: Nodes, segment_rows: int, controls: int) -> float:
    """Return the greatest distance between partners."""
    baseline = np.sort(nodes.of_row[segment_rows:])
    caliper = _CALIPER * np.sqrt(max(controls, 1))
    if len(baseline) < 2:
        return caliper
    drawn = np.random.default_rng(0).choice(baseline, min(_NEIGHBORS_SAMPLED, len(baseline)), replace=False)
    others, is_repeated = nodes.coordinates[nodes.sources :], np.bincount(baseline) > 1
    nearest = [
        0 if is_repeated[node] else np.partition(cdist(nodes.coordinates[[node]], others)[0], 1)[1] for node in drawn
    ]
    return max(caliper, _NEIGHBOR_FACTOR * float(np.quantile(nearest, _NEIGHBOR_QUANTILE)))


def _pairs_of_rows(plan: Plan, nodes: Nodes, segment_rows: int, amounts: np.ndarray, *, is_whole: bool) -> Plan:
    """Divide the flows between nodes among their rows. If only some rows are needed, a seed picks them."""
    a_nodes, b_nodes = nodes.of_row[:segment_rows], nodes.of_row[segment_rows:] - nodes.sources
    a_amounts, b_amounts = amounts[:segment_rows], amounts[segment_rows:]
    sent = np.bincount(plan.source, plan.flow, nodes.sources)
    if not np.allclose(sent[sent > _SLIVER], nodes.amounts[: nodes.sources][sent > _SLIVER]):
        a_amounts = _dealt(np.round(sent), a_nodes)
    if is_whole:
        b_amounts = _dealt(np.bincount(plan.target, plan.flow, b_nodes.max() + 1), b_nodes)
    source, target, flow = disaggregate(
        Plan(*(part[sent[plan.source] > _SLIVER] for part in plan)), a_nodes, a_amounts, b_nodes, b_amounts
    )
    flow = np.round(flow) if is_whole else flow
    kept = np.flatnonzero(flow > _SLIVER * a_amounts[source])
    kept = kept[np.lexsort((target[kept], source[kept]))]
    return Plan(source[kept], target[kept], flow[kept])


def _dealt(totals: np.ndarray, node_of_row: np.ndarray) -> np.ndarray:
    """Deal each node's whole total to its rows in turn, in a seeded order."""
    shuffled = np.random.default_rng(0).permutation(len(node_of_row))
    turn = np.empty(len(node_of_row))
    turn[shuffled] = pd.Series(shuffled).groupby(node_of_row[shuffled]).cumcount()
    each, extra = np.divmod(totals, np.bincount(node_of_row))
    return each[node_of_row] + (turn < extra[node_of_row])


def _balance(nodes: Nodes, matched: np.ndarray) -> pd.DataFrame:
    sides = slice(nodes.sources), slice(nodes.sources, None)
    means = [
        [mean(feature.values[side], amounts[side]) for amounts in (nodes.amounts, matched) for side in sides]
        for feature in nodes.features
    ]
    index = pd.Index([feature.name for feature in nodes.features], name="control", dtype=object)
    table = pd.DataFrame(means, index, ["a_before", "b_before", "a_after", "b_after"], dtype=float)
    table.insert(
        0, "kind", ["share" if feature.level else "date" if feature.is_date else "mean" for feature in nodes.features]
    )
    deviations = np.where(nodes.deviations > 0, nodes.deviations, np.inf)
    table["before"] = (table["a_before"] - table["b_before"]) / deviations
    table["after"] = (table["a_after"] - table["b_after"]) / deviations
    return table


def _unbalanced(balance: pd.DataFrame, request: MatchRequest) -> list[str]:
    """Return a note if whole customers could not be chosen so that every feature is within the tolerance."""
    beyond = balance["after"].abs()[lambda differences: differences > request.tolerance + 1e-6]
    if beyond.empty:
        return []
    return [
        f"{beyond.idxmax()} still differs by {beyond.max():.3f} standard deviations, which is more than the tolerance."
    ]
