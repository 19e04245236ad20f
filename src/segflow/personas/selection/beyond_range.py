"""Look for distinct clusters past the top of the range, with quick fits that need no bootstrap."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from segflow.personas.kmeans import ROUGH_TOLERANCE, kmeans_plus_plus
from segflow.personas.selection.candidates import Candidates
from segflow.personas.selection.mixture import icl
from segflow.personas.selection.verdict import natural_k

MAX_AUTOMATIC_K = 40

_GROWTH = 1.2  # from one k that is probed to the next
_PROBES_WITHOUT_GAIN = 2
_STARTS = 2
_MIN_ROWS_IN_CLUSTER = 10


def natural_k_beyond(candidates: Candidates, ks: Sequence[int]) -> int | None:
    """Return a number of distinct clusters above ``ks`` that fits better than any of them, or None."""
    sample = candidates.sample
    most = min(MAX_AUTOMATIC_K, len(sample.points), len(sample.rows) // _MIN_ROWS_IN_CLUSTER)

    @cache
    def gain(k: int) -> float:
        if k in ks:
            return candidates[k].icl_gain
        random = np.random.default_rng([candidates.seed, k, 2])
        centers = kmeans_plus_plus(sample.points, k, starts=_STARTS, random=random, tol=ROUGH_TOLERANCE)
        return (icl(sample.rows, centers) - candidates.one_cluster_icl) / len(sample.rows)

    probed = [ks[-1]]
    while probed[-1] < most and max(probed, key=gain) in probed[-_PROBES_WITHOUT_GAIN:]:
        probed.append(min(math.ceil(_GROWTH * probed[-1]), most))
    best = max(probed, key=gain)
    least_gain = max([0, *map(gain, ks[:-1])])
    if gain(best) <= least_gain or best >= most:  # evidence that grows without end is that of no number of clusters
        return None

    position = probed.index(best)
    best = max(range(probed[max(position - 1, 0)], probed[position + 1] + 1), key=gain)
    if best in ks:
        return None
    found = natural_k(candidates, range(best - 1, min(best + 1, most) + 1))
    return None if found in ks else found
