"""The results of comparing two segments, and of comparing all the groups of a table."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError, listing
from segflow.flows.north_west_corner import north_west_corner
from segflow.flows.result import Transport
from segflow.matching.result import Match
from segflow.segments.counting.counts import joint_name
from segflow.segments.counting.tally import ROWS, WEIGHT
from segflow.segments.inference.outcomes import LARGE_CHANGE
from segflow.segments.scoring.emd_score import bin_transport
from segflow.segments.scoring.labels import NOT_DIFFERENT, SHORT_LABELS, SOMEWHAT_DIFFERENT_FROM
from segflow.segments.scoring.profile import BASELINE, SEGMENT
from segflow.segments.scoring.scores import Scored, ScoredProfile
from segflow.segments.settings import Method
from segflow.segments.wording.sentences import Summary
from segflow.support.display import Shown, View, records, remarks
from segflow.support.level import LEVEL

THE_REST = "the rest"
"""The name of a baseline that is made of all the other groups."""

# How many attributes are printed.
_MAX_DIFFERING_SHOWN = 10
_SHOWN_IF_NONE_DIFFERS = 3
_MAX_SHOWN_FOR_GROUP = 3

_MAX_BANDS, _FEWEST_IN_BAND = 10, 20
_ROUNDING_FLOW = 1e-14  # what is left over when two sums of shares should have met is no move


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """How a segment differs from a baseline.

    Attributes
    ----------
    label
        ``"not different"``, ``"somewhat different"`` or ``"very different"``.
    inconclusive
        True when the label is ``"not different"`` but the segments are too small to show a real difference.
    total
        The sum of the scores.
    attributes
        A row for each attribute, highest score first: ``kind``, ``distance``, ``worst_case``, ``score`` with its 95%
        interval ``score_low`` to ``score_high``, ``emd`` in the attribute's own units, ``p_value``, ``p_holm``
        (adjusted for the number of attributes), ``label`` and ``summary``. For numbers and flags, ``mean_a`` and
        ``mean_b`` are the two sides' means, and ``change`` is their ratio less 1, with its 95% interval ``change_low``
        to ``change_high``. ``explained_by`` names a higher-ranked attribute that accounts for the difference.
    skipped
        The reason for each column that was not compared.
    notes
        What was left out, merged or read as another type on the way.
    names, sizes, effective_sizes
        Of the segment and of the baseline. Uneven weights make the effective size less than the number of rows.
    membership
        Who is in the segment, as in "churned = yes", if the two sides make up one table.
    match
        With ``control``, the :class:`Match` on whose weights the sides were compared.
    """

    label: str
    inconclusive: bool
    total: float
    attributes: pd.DataFrame
    skipped: dict[Hashable, str]
    notes: list[str]
    names: tuple[str, str]
    sizes: tuple[int, int]
    effective_sizes: tuple[float, float]
    _scored: Scored
    _method: Method
    _summaries: dict[Hashable, Summary]
    membership: str | None = None
    match: Match | None = None

    @property
    def verdict(self) -> str:
        """The label, and whether it is inconclusive or leaves a small change unsaid."""
        if self.label == NOT_DIFFERENT and len(small := self.small_changes()):
            names = ", ".join(map(str, small.index[:_MAX_SHOWN_FOR_GROUP]))
            return f"{self.label}, but for a small, real change in {names}"
        if self.inconclusive:
            return f"{self.label} (inconclusive: too few rows to show a real difference)"
        return self.label

    @property
    def headline(self) -> str:
        """The leading finding as one sentence."""
        if len(differences := self.real_differences()):
            return self.in_brief(differences.index[0])
        return "There are too few rows to tell." if self.inconclusive else "No difference is beyond chance."

    def in_brief(self, attribute: Hashable) -> str:
        """Return one sentence of an attribute's summary: that on the segment's rate, or else the first."""
        summary = self._summaries[attribute]
        return f"{summary.rate or summary.lead}."

    def small_changes(self) -> pd.DataFrame:
        """Return the rows of ``attributes`` that are beyond noise, but too small to count as different."""
        return self.attributes[(self.attributes["label"] == NOT_DIFFERENT) & (self.attributes["p_holm"] <= LEVEL)]

    def real_differences(self) -> pd.DataFrame:
        """Return the findings, and then the small changes."""
        return pd.concat([self.findings(), self.small_changes()])

    def rates(self, attribute: Hashable) -> pd.DataFrame:
        """Return the ``rows`` of both sides in each band or level, and the ``rate`` that are the segment's."""
        profile = self._find(attribute).profile
        if profile.is_line:
            starts = _band_starts(profile.rows)
            names = [profile.bins.name(first, stop - 1) for first, stop in pairwise([*starts, len(profile.bins)])]
            counts = np.add.reduceat(profile.counts, starts, axis=-1)
        else:
            names, shares = profile.shown()
            counts = profile.counts.sum(axis=-1, keepdims=True) * shares
        rates = counts[WEIGHT, SEGMENT] / np.maximum(counts[WEIGHT].sum(axis=0), np.finfo(float).tiny)
        rows = counts[ROWS].sum(axis=0).round().astype(int)
        return pd.DataFrame({"rows": rows, "rate": rates}, pd.Index(names, name="band"))

    def profile(self, attribute: Hashable) -> pd.DataFrame:
        """Return the share of the ``segment`` and of the ``baseline`` in each named bin."""
        names, shares = self._find(attribute).profile.shown()
        return pd.DataFrame(shares.T, index=pd.Index(names, name="bin"), columns=["segment", "baseline"])

    def moves(self, attribute: Hashable) -> pd.DataFrame:
        """Return the shares that must move to turn the baseline into the segment: ``source``, ``target``, ``flow``.

        Mass that both have in a bin stays there. The rest is matched in order, so the plan is the same on every run.
        """
        profile = self._find(attribute).profile
        if profile.kind == "ordered":
            names = profile.bins.levels
        else:
            names, _ = profile.shown()
        bin_names = np.array(names, object)
        source, target, flow = self.moves_by_position(attribute)
        return pd.DataFrame({"source": bin_names[source], "target": bin_names[target], "flow": flow})

    def moves_by_position(self, attribute: Hashable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return :meth:`moves` as arrays, with each bin as its position in :meth:`profile`."""
        profile, score = self._find(attribute)
        if score.plan is None:
            _, (segment, baseline) = profile.shown()
            supply = np.maximum(baseline - segment, 0)
            demand = np.maximum(segment - baseline, 0)
            source, target, flow = north_west_corner(supply, demand)
        else:
            source, target, flow = score.plan.to_numpy().T
        is_move = (flow > _ROUNDING_FLOW) & (source != target)
        return source[is_move].astype(int), target[is_move].astype(int), flow[is_move]

    def transport(self, attribute: Hashable) -> Transport:
        """Return the transportation problem behind an attribute's distance, with its plan, its duals and its model.

        Each bin is a supply node with the baseline's share, and a demand node with the segment's. An arc costs the
        distance between its bins.
        """
        profile = self._find(attribute).profile
        if profile.has_no_order:
            raise InputError(
                f"{attribute!r} has no order, so its distance is chi-squared. Use .moves, or give an order in kinds."
            )
        return bin_transport(profile, self._method)

    def findings(self) -> pd.DataFrame:
        """Return the rows of ``attributes`` that differ, without those that another attribute explains."""
        attributes = self.attributes
        return attributes[(attributes["label"] != NOT_DIFFERENT) & attributes["explained_by"].isna()]

    def explanations(self) -> list[str]:
        """Say which attributes differ only through another."""
        explained: dict[tuple[Hashable, bool], list[str]] = {}
        for name, by in self.attributes["explained_by"].dropna().items():
            explained.setdefault((by, self.is_missing_with(name, by)), []).append(str(name))
        return [
            f"Being missing accounts for the difference in {by}, {', '.join(names)}: the same customers lack them all."
            if is_missing
            else f"{by} accounts for the difference in {', '.join(names)}."
            for (by, is_missing), names in explained.items()
        ]

    def is_missing_with(self, attribute: Hashable, other: Hashable) -> bool:
        """Tell whether an attribute differs most in being missing, in as many rows of each side as another is."""
        own, others = (self._find(name).profile for name in (attribute, other))
        if own.missing_level is None or others.missing_level is None:
            return False
        excess = np.abs(own.shares[SEGMENT] - own.shares[BASELINE])
        are_alike = (own.counts[ROWS, :, own.missing_level] == others.counts[ROWS, :, others.missing_level]).all()
        return bool(are_alike and np.isclose(excess[own.missing_level], excess.max()))

    def grid(self, attribute: Hashable) -> dict[str, list[str]]:
        """Return the names of the bins along each axis: two for a joint attribute, and none for a categorical one."""
        profile = self._find(attribute).profile
        return {bins.attribute: bins.names() for bins in profile.axes}

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, ready for JSON."""
        return {
            "label": self.label,
            "inconclusive": self.inconclusive,
            "total": self.total,
            "segment": self._side_to_dict(SEGMENT),
            "baseline": self._side_to_dict(BASELINE),
            "attributes": records(self.attributes.reset_index()),
            "skipped": {str(name): reason for name, reason in self.skipped.items()},
            "notes": self.notes,
            "match": self.match and self.match.to_dict(),
        }

    def remarks(self) -> list[str]:
        """Say what was held equal, what was skipped, and what was noted."""
        return (self.match.remarks() if self.match else []) + remarks(self.skipped, self.notes)

    def view(self) -> View:
        """Describe the result for printing: the attributes that differ, or the highest few if none does."""
        differing = self.findings()
        shown = differing.head(_MAX_DIFFERING_SHOWN)
        if shown.empty:
            small = self.small_changes()
            shown = pd.concat([small, self.attributes.drop(index=small.index)]).head(_SHOWN_IF_NONE_DIFFERS)
        rows = [(name, f"{row.score:.2f}", SHORT_LABELS[row.label], row.summary) for name, row in shown.iterrows()]

        footer = self.explanations()
        hidden = len(self.attributes) - len(shown) - self.attributes["explained_by"].count()
        if hidden:
            hidden_differing = max(len(differing) - _MAX_DIFFERING_SHOWN, 0)
            footer.append(f"{hidden} more in .attributes, of which {hidden_differing or 'none'} differ.")

        sides = f"{self._side_to_text(SEGMENT)} against {self._side_to_text(BASELINE)}"
        headline = f"{sides}: {self.verdict}"
        if differing["score"].sum() >= SOMEWHAT_DIFFERENT_FROM:  # or else the total is mostly noise
            headline += f", total score {self.total:.2f}"
        return View(headline, ("attribute", "score", "different", "summary"), rows, footer + self.remarks())

    def _side_to_dict(self, side: int) -> dict[str, Any]:
        return {"name": self.names[side], "rows": self.sizes[side], "effective_rows": self.effective_sizes[side]}

    def _side_to_text(self, side: int) -> str:
        return f"{self.names[side]} ({self.sizes[side]:,} rows)"

    def _find(self, attribute: Hashable) -> ScoredProfile:
        """Look up an attribute by its name. A joint attribute may also be given as its pair of columns."""
        if isinstance(attribute, tuple) and attribute not in self._scored:
            attribute = joint_name(attribute)
        if attribute not in self._scored:
            raise InputError(
                f"{attribute!r} was not compared. The attributes are {listing(self.attributes.index, 30)}."
            )
        return self._scored[attribute]


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison(Shown, Mapping[Hashable, Comparison]):
    """A :class:`Comparison` for each group, against the rest or against one ``baseline`` group.

    Attributes
    ----------
    by
        The name of the grouping.
    baseline
        The group that the others are compared with, or None if each is compared with the rest.
    """

    by: Hashable
    baseline: Hashable | None
    _comparisons: dict[Hashable, Comparison]
    _compute_matrix: Callable[[], pd.DataFrame]

    def __getitem__(self, group: Hashable) -> Comparison:
        if group not in self._comparisons:
            raise KeyError(f"{group!r} is not one of the compared groups: {listing(self._comparisons, 30)}.")
        return self._comparisons[group]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._comparisons)

    def __len__(self) -> int:
        return len(self._comparisons)

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """The total score of each row's group against each column's group as the baseline. Computed on first use."""
        return self._compute_matrix()

    @property
    def is_matched(self) -> bool:
        """Whether some columns are held equal. ``matrix`` then takes a match for each pair of groups."""
        return any(result.match for result in self.values())

    @property
    def scores(self) -> pd.DataFrame:
        """The score of each attribute (a row) for each group (a column)."""
        return pd.DataFrame({group: result.attributes["score"] for group, result in self.items()})

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, ready for JSON."""
        return {
            "by": str(self.by),
            "baseline": None if self.baseline is None else str(self.baseline),
            "groups": {str(group): result.to_dict() for group, result in self.items()},
            "matrix": None
            if self.is_matched
            else dict(zip(map(str, self.matrix.index), records(self.matrix), strict=True)),
        }

    def view(self) -> View:
        """Describe the result for printing, with a row for each group."""
        rows = [
            (group, f"{result.sizes[SEGMENT]:,}", result.label, f"{result.total:.2f}", _leading_differences(result))
            for group, result in self.items()
        ]
        groups_of: dict[str, list[Hashable]] = {}
        for group, result in self.items():
            for remark in result.remarks():
                groups_of.setdefault(remark, []).append(group)
        distinct_remarks = [
            remark if len(groups) == len(self) else f"For {', '.join(map(str, groups))}: {remark}"
            for remark, groups in groups_of.items()
        ]
        baseline = THE_REST if self.baseline is None else self.baseline
        header = ("group", "rows", "label", "total", "differs most in")
        return View(f"Each {self.by} against {baseline}", header, rows, distinct_remarks)


def _band_starts(rows: np.ndarray) -> list[int]:
    """Merge neighboring bins into a few bands, none of which has only a few rows."""
    least, starts = max(rows.sum() / (_MAX_BANDS + 1) if len(rows) > _MAX_BANDS else 0, _FEWEST_IN_BAND), [0]
    for start in range(1, len(rows)):
        if rows[starts[-1] : start].sum() >= least and rows[start:].sum() >= _FEWEST_IN_BAND:
            starts.append(start)
    return starts


def _leading_differences(result: Comparison) -> str:
    if result.inconclusive:
        return "inconclusive: too few rows"
    leading = result.findings().head(_MAX_SHOWN_FOR_GROUP)
    return ", ".join(f"{name} ({_size_of_difference(row)})" for name, row in leading.iterrows())


def _size_of_difference(row: pd.Series) -> str:
    """Give the score, or the relative change of an outcome that hardly moves the score."""
    is_rare_outcome = row.score < SOMEWHAT_DIFFERENT_FROM and abs(row.change) >= LARGE_CHANGE
    return f"{row.change:+.0%}" if is_rare_outcome else f"{row.score:.2f}"
