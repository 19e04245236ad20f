"""Say what a clustering is worth: natural, reproducible or constructive, in Dolnicar and Leisch's terms."""

from collections.abc import Sequence

from segflow.personas.selection.candidates import TINY_SHARE, Candidate, Candidates

HEADLINES = {
    "natural": "natural groups",
    "reproducible": "no distinct groups: a stable split",
    "constructive": "no distinct groups: a convenient split",
}
"""Each verdict in plain words."""

EXPLANATIONS = {
    "natural": "They are really there: the customers fall into distinct clusters, which survive resampling.",
    "reproducible": "The customers blend into one another, with no distinct clusters, but resamples are cut in "
    "the same places.",
    "constructive": "The customers blend into one another, with no distinct clusters, and resamples are cut in "
    "different places. Other splits would serve as well.",
}
TOP_OF_RANGE_EXPLANATION = "The customers fall into more groups than that, so some of these personas join several."

# The least adjusted Rand index for each verdict. Reproducible clusters need more, as they have no other evidence.
_NATURAL_RAND = 0.8
REPRODUCIBLE_RAND = 0.85

# A k with at least this share of the best gain in ICL is nearly as good as the best.
_NEARLY_BEST_GAIN = 0.9

# A persona whose Jaccard index is lower dissolves in resamples (Hennig's threshold).
_UNSTABLE_JACCARD = 0.6


def verdict_on(candidates: Candidates, k: int, ks: Sequence[int], is_too_few: bool) -> str:
    """Judge ``k``, one of the ``ks`` that were tried. If it was the only one, its neighbors serve as its rivals."""
    rivals = ks
    if len(ks) == 1:
        lowest = max(k - 1, 2)
        highest = min(k + 1, len(candidates.sample.points))
        rivals = range(lowest, highest + 1)
    if not is_too_few and _has_distinct_clusters(candidates[k]) and natural_k(candidates, rivals) == k:
        return "natural"
    if is_reproducible(candidates[k]):
        return "reproducible"
    return "constructive"


def natural_k(candidates: Candidates, ks: Sequence[int]) -> int | None:
    """Return the number of distinct clusters, or None if the data has none.

    It is the k with the best ICL. One that is nearly as good takes its place if it is both more stable and better
    separated, because a mixture gains a little by splitting any cluster that is not Gaussian.
    """
    ranked = sorted((candidates[k] for k in ks), key=lambda candidate: -candidate.icl_gain)
    least_gain = _NEARLY_BEST_GAIN * ranked[0].icl_gain
    chosen = None
    for candidate in ranked:
        if candidate.icl_gain < least_gain:
            break
        is_contender = chosen is None or _dominates(candidate, chosen)
        if is_contender and _has_distinct_clusters(candidate):
            chosen = candidate
    return None if chosen is None else chosen.k


def is_reproducible(candidate: Candidate) -> bool:
    """Tell whether resamples are divided in the same places as the sample."""
    return candidate.stability.adjusted_rand >= REPRODUCIBLE_RAND


def persona_flags(share: float, jaccard: float) -> list[str]:
    """Return the reasons not to rely on one persona, given its share of the customers and its Jaccard index."""
    flags = []
    if share < TINY_SHARE:
        flags.append("tiny")
    if jaccard < _UNSTABLE_JACCARD:
        flags.append("unstable")
    return flags


def _has_distinct_clusters(candidate: Candidate) -> bool:
    """Tell whether the clusters survive the bootstrap, fit better than a single one, and stand well apart."""
    if candidate.icl_gain <= 0 or candidate.cuts_a_cloud:
        return False
    if candidate.stability.adjusted_rand < _NATURAL_RAND:
        return False
    return candidate.stability.jaccard.min() >= _UNSTABLE_JACCARD and candidate.is_well_separated


def _dominates(candidate: Candidate, other: Candidate) -> bool:
    """Tell whether a candidate is both more stable and better separated than another."""
    is_more_stable = candidate.stability.adjusted_rand > other.stability.adjusted_rand
    return is_more_stable and candidate.silhouette > other.silhouette
