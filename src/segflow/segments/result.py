"""The answers to "how do these segments differ?"."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError, listing
from segflow.flows.north_west_corner import north_west_corner
from segflow.segments.profile import Profile
from segflow.segments.scores import Score
from segflow.support.display import Shown, View, records, remarks

_SHOWN = 10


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
        (adjusted for the number of attributes), ``label`` and ``summary``.
    skipped
        The reason for each column that was not compared.
    notes
        What was left out, merged or read as another type on the way.
    names, sizes, effective_sizes
        Of the segment and of the baseline. Uneven weights make the effective size less than the number of rows.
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
    _scored: dict[Hashable, tuple[Profile, Score]] = field()

    @property
    def verdict(self) -> str:
        """The label, and whether it is inconclusive."""
        return (
            f"{self.label} (inconclusive: too few rows to show a real difference)" if self.inconclusive else self.label
        )

    def profile(self, attribute: Hashable) -> pd.DataFrame:
        """Return the share of the ``segment`` and of the ``baseline`` in each named bin."""
        names, shares = self._find(attribute)[0].shown()
        return pd.DataFrame(shares.T, pd.Index(names, name="bin"), ["segment", "baseline"])

    def moves(self, attribute: Hashable) -> pd.DataFrame:
        """Return the shares that must move to turn the baseline into the segment: ``source``, ``target``, ``flow``.

        Mass that both have in a bin stays there. The rest is matched in order, so the plan is the same on every run.
        """
        profile = self._find(attribute)[0]
        names = profile.rulers[0].steps if profile.kind == "ordered" else profile.shown()[0]
        source, target, flow = self.moves_by_position(attribute)
        return pd.DataFrame(
            {"source": np.array(names, object)[source], "target": np.array(names, object)[target], "flow": flow}
        )

    def moves_by_position(self, attribute: Hashable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return :meth:`moves` as arrays, with each bin as its position in :meth:`profile`."""
        profile, score = self._find(attribute)
        if score.plan is None:
            a, b = profile.shown()[1]
            source, target, flow = north_west_corner(np.maximum(b - a, 0), np.maximum(a - b, 0))
        else:
            source, target, flow = score.plan.T
        # What rounding leaves over when two sums of shares should have met is no move.
        real = (flow > 1e-14) & (source != target)
        return source[real].astype(int), target[real].astype(int), flow[real]

    def grid(self, attribute: Hashable) -> dict[str, list[str]]:
        """Return the names of the bins along each axis of a joint attribute."""
        return {ruler.label: ruler.names() for ruler in self._find(attribute)[0].rulers}

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, ready for JSON."""
        return {
            "label": self.label,
            "inconclusive": self.inconclusive,
            "total": self.total,
            **{
                role: {"name": self.names[k], "rows": self.sizes[k], "effective_rows": self.effective_sizes[k]}
                for k, role in enumerate(("segment", "baseline"))
            },
            "attributes": records(self.attributes.reset_index()),
            "skipped": {str(name): reason for name, reason in self.skipped.items()},
            "notes": self.notes,
        }

    def remarks(self) -> list[str]:
        """Say what was skipped, and what was noted."""
        return remarks(self.skipped, self.notes)

    def view(self) -> View:
        table = self.attributes
        differs = table["label"] != "not different"
        shown = table[differs].head(_SHOWN) if differs.any() else table.head(3)
        rows = [
            (name, f"{row.score:.2f}", row.label.removesuffix(" different"), row.summary)
            for name, row in shown.iterrows()
        ]
        hidden = len(table) - len(shown)
        rest = [f"{hidden} more in .attributes, of which {max(differs.sum() - _SHOWN, 0) or 'none'} differ."] * (
            hidden > 0
        )
        sides = [f"{name} ({size:,} rows)" for name, size in zip(self.names, self.sizes, strict=True)]
        headline = f"{sides[0]} against {sides[1]}: {self.verdict}, total score {self.total:.2f}"
        return View(headline, ("attribute", "score", "different", "summary"), rows, rest + self.remarks())

    def _find(self, attribute: Hashable) -> tuple[Profile, Score]:
        if isinstance(attribute, tuple) and attribute not in self._scored:
            attribute = " x ".join(map(str, attribute))
        if attribute not in self._scored:
            raise InputError(
                f"{attribute!r} was not compared. The attributes are {listing(self.attributes.index, 30)}."
            )
        return self._scored[attribute]


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison(Shown, Mapping[Hashable, Comparison]):
    """A :class:`Comparison` for each group, against the rest or against one ``baseline`` group."""

    by: Hashable
    baseline: Hashable | None
    _comparisons: dict[Hashable, Comparison] = field()
    _matrix: Callable[[], pd.DataFrame] = field()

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
        return self._matrix()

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
            "matrix": dict(zip(map(str, self.matrix.index), records(self.matrix), strict=True)),
        }

    def view(self) -> View:
        rows = []
        for group, result in self.items():
            leading = result.attributes.query("label != 'not different'")["score"].head(3)
            most = ", ".join(f"{name} ({score:.2f})" for name, score in leading.items())
            rows.append(
                (
                    group,
                    f"{result.sizes[0]:,}",
                    result.label,
                    f"{result.total:.2f}",
                    most or "inconclusive: too few rows" * result.inconclusive,
                )
            )
        said = list(dict.fromkeys(remark for result in self.values() for remark in result.remarks()))
        headline = f"Each {self.by} against {'the rest' if self.baseline is None else self.baseline}"
        return View(headline, ("group", "rows", "label", "total", "differs most in"), rows, said)
