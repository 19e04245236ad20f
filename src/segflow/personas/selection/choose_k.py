"""Choose the number of personas: by the elbow, by stability, or automatically."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from segflow.errors import InputError, check_choice, check_count
from segflow.personas.selection.beyond_range import natural_k_beyond
from segflow.personas.selection.candidates import TINY_SHARE, Candidate, Candidates
from segflow.personas.selection.verdict import REPRODUCIBLE_RAND, is_reproducible, natural_k

RULES = ("auto", "elbow", "stability")

MAX_K = 100

DEFAULT_RANGE = (2, 14)

# An elbow is clear if it lies below the chord by more than this share of the curve's whole fall.
_CLEAR_ELBOW_DEPTH = 0.02

# Under the stability rule, a k nearly ties with the best if its centers drift at most this many times as much.
_NEAR_TIE_FACTOR = 2
_ROUNDING_ERROR = 1e-12

# Without natural clusters, the automatic rule prefers a number of personas that people can work with, near the elbow.
_PRACTICAL_KS = range(3, 9)
_MAX_STEPS_FROM_ELBOW = 2

# Another k is a close second if these changes, of the size that another seed makes, would choose it.
_CLOSE_RAND = 0.04
_CLOSE_ELBOW_DEPTH = 0.97
_CLOSE_GAIN = 0.99

# A margin above tiny, because the whole table will not be divided exactly as the sample is.
_SAFE_SHARE = 1.25 * TINY_SHARE


@dataclass(frozen=True)
class KOptions:
    """The rule that chooses k from ``least`` to ``most``. For a given k there is no rule, and both ends are that k."""

    rule: str | None
    least: int
    most: int
    may_grow: bool = False

    @classmethod
    def checked(cls, k: Any, k_range: Any) -> KOptions:
        """Check the estimator's ``k`` and ``k_range``."""
        if isinstance(k, str):
            check_choice("k, unless it is a number,", k, RULES)
        else:
            check_count("k", k, 2)
        least, most = DEFAULT_RANGE if k_range is None else _checked_range(k_range)
        options = (
            cls(k, least, most, may_grow=k == "auto" and k_range is None)
            if isinstance(k, str)
            else cls(None, int(k), int(k))
        )
        if options.most > MAX_K:
            raise InputError(f"k is past the limit of {MAX_K} personas. For more clusters, use scikit-learn's KMeans.")
        return options


@dataclass(frozen=True)
class Choice:
    """The chosen k, and anything that the user should know about the choice."""

    k: int
    notes: list[str] = field(default_factory=list)
    is_too_few: bool = False  # there are more distinct clusters than the range allows


class Elbow(NamedTuple):
    """Where the curve of inertia against k bends most, and whether it bends enough to matter."""

    k: int
    is_clear: bool
    close: tuple[int, ...] = ()  # the other ks at which it bends nearly as much


def choose_k(candidates: Candidates, options: KOptions, ks: Sequence[int]) -> Choice:
    """Pick one of ``ks`` by the rule. Without a rule, ``ks`` holds only the k that was given."""
    rule = options.rule
    if rule is None:
        return Choice(ks[0])
    if rule == "stability":
        return Choice(_most_stable_k(candidates, ks))
    if rule == "auto" and (choice := _natural_choice(candidates, options, ks)):
        return choice

    inertias = {1: candidates.one_cluster.inertia} | {k: candidates[k].clustering.inertia for k in ks}
    bend = elbow(inertias)
    notes = [] if bend.is_clear else ["No clear elbow: each further persona explains about as much as the last."]
    if rule == "elbow":
        return Choice(bend.k, notes + _close_call(bend.k, bend.close))
    chosen = _practical_k(candidates, ks, bend.k, is_reproducible)
    others = [
        _practical_k(candidates, ks, k, partial(_reaches, REPRODUCIBLE_RAND + change))
        for k, change in product((bend.k, *bend.close), (-_CLOSE_RAND, _CLOSE_RAND))
    ]
    return Choice(chosen, notes + _close_call(chosen, others))


def _natural_choice(candidates: Candidates, options: KOptions, ks: Sequence[int]) -> Choice | None:
    """Choose the number of distinct clusters. If that is past a range that was given, choose the range's top."""
    beyond = natural_k_beyond(candidates, ks)
    if beyond is not None:
        note = f"The top of k_range (--k-range), {ks[-1]}, was reached. Raise it to find {beyond} groups."
        return Choice(beyond) if options.may_grow else Choice(ks[-1], [note], is_too_few=True)
    natural = natural_k(candidates, ks)
    if natural is None:
        return None
    rivals = [k for k in ks if k != natural and candidates[k].icl_gain >= _CLOSE_GAIN * candidates[natural].icl_gain]
    return Choice(natural, _close_call(natural, [k for k in rivals if natural_k(candidates, [k])]))


def _reaches(adjusted_rand: float, candidate: Candidate) -> bool:
    return candidate.stability.adjusted_rand >= adjusted_rand


def elbow(inertias: dict[int, float]) -> Elbow:
    """Find the k above 1 whose inertia lies farthest below the chord between the two ends of the curve.

    Examples
    --------
    >>> elbow({1: 160, 2: 100, 3: 50, 4: 12, 5: 11, 6: 10, 7: 9})
    Elbow(k=4, is_clear=True, close=())
    """
    ks = np.array(list(inertias))
    curve = np.array(list(inertias.values()), float)
    chord = np.interp(ks, [ks[0], ks[-1]], [curve[0], curve[-1]])
    depths = chord - curve
    deepest = 1 + int(depths[1:].argmax())
    fall = curve[0] - curve[-1]
    is_close = (depths > 0) & (depths >= _CLOSE_ELBOW_DEPTH * depths[deepest]) & (ks != ks[deepest])
    return Elbow(int(ks[deepest]), bool(depths[deepest] > _CLEAR_ELBOW_DEPTH * fall), tuple(ks[is_close].tolist()))


def _most_stable_k(candidates: Candidates, ks: Sequence[int]) -> int:
    """Return the k whose centers drift least in resamples, or the largest k that nearly ties with it."""
    # Even centers that are truly stable drift in proportion to k, as each rests on fewer rows.
    drift = {k: (1 - candidates[k].stability.center_ratio) / k for k in ks}
    near_tie = _NEAR_TIE_FACTOR * min(drift.values()) + _ROUNDING_ERROR
    return max(k for k in ks if drift[k] <= near_tie)


def _practical_k(
    candidates: Candidates, ks: Sequence[int], elbow_k: int, is_stable: Callable[[Candidate], bool]
) -> int:
    """Return the reproducible, practical k nearest the elbow, or else the nearest k. Avoid tiny personas."""
    without_tiny = [k for k in ks if candidates[k].smallest_share >= _SAFE_SHARE]
    nearest_first = sorted(without_tiny or ks, key=lambda k: (abs(k - elbow_k), k))
    if without_tiny:
        for k in nearest_first:
            if _is_practical(k, elbow_k) and is_stable(candidates[k]):
                return k
    return nearest_first[0]


def _is_practical(k: int, elbow_k: int) -> bool:
    """Tell whether k is in the practical range, and near the elbow too if that is in the range."""
    if k not in _PRACTICAL_KS:
        return False
    return elbow_k not in _PRACTICAL_KS or abs(k - elbow_k) <= _MAX_STEPS_FROM_ELBOW


def _checked_range(k_range: Any) -> tuple[int, int]:
    ends = list(k_range) if isinstance(k_range, Iterable) else []
    is_pair_of_integers = len(ends) == 2 and all(isinstance(end, Integral) for end in ends)
    if not is_pair_of_integers or not 2 <= ends[0] <= ends[1]:
        raise InputError(f"k_range must be the least and the greatest k, such as (2, 14), not {k_range!r}.")
    return int(ends[0]), int(ends[1])


def _close_call(chosen: int, others: Iterable[int]) -> list[str]:
    """Return a note on the other ks that came close, or no note if none did."""
    rivals = " or ".join(map(str, sorted(set(others) - {chosen})))
    return [f"The choice of k is close: {rivals} would do about as well. Set k to keep one."] if rivals else []
