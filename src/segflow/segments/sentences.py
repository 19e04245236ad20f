"""Say in one sentence how a segment differs on an attribute."""

import numpy as np

from segflow.segments.bins import Bins
from segflow.segments.profile import OTHER, Profile
from segflow.segments.scores import Score
from segflow.support.display import percent


def summary(profile: Profile, score: Score) -> str:
    """Describe the difference that gave the score."""
    if not profile.rulers:
        return _categories(profile)
    if score.by is not profile:
        a, b = score.by.shares[:, 0]
        return f"{percent(a)} of the segment is at {score.by.levels[0]}, against {percent(b)} of the baseline."
    return _grid(profile) if profile.kind == "joint" else _line(profile)


def _categories(profile: Profile) -> str:
    names, (a, b) = profile.shown()
    if profile.levels == ["missing", "present"]:
        a, b = profile.shares[:, 0]
        return f"Missing for {percent(a)} of the segment, against {percent(b)} of the baseline."
    excess = a - b
    if np.abs(excess).max() < 1e-9:
        return "The difference lies in levels that are too rare to name."

    def leading(sign: int) -> str:
        order = [
            k for k in np.argsort(-sign * excess, kind="stable")[:2] if sign * excess[k] > (sign * excess).max() / 3
        ]
        named = ["rare levels" if names[k] == OTHER else names[k] for k in order]
        return " and ".join(
            f"{name} ({percent(a[k])} against {percent(b[k])})" for name, k in zip(named, order, strict=True)
        )

    return f"Over-represented: {leading(1)}; under-represented: {leading(-1)}."


def _line(profile: Profile) -> str:
    """Find the stretch of bins with the largest excess or shortfall: that much mass moved in or out of it."""
    ruler, excess = profile.rulers[0], profile.shares[0] - profile.shares[1]
    running = np.concatenate([[0], np.cumsum(excess)])
    cut = int(np.abs(running).argmax())
    start, stop = sorted((int(running.argmin()), int(running.argmax())))
    within = running[stop] - running[start]
    if abs(within) > 1.3 * abs(running[cut]):
        middle = _stretch(ruler, excess, start, stop)
        where = (
            f"{middle} rather than on either side"
            if within > 0
            else f"on either side of {middle.removeprefix('in ')} rather than within"
        )
        return f"{percent(abs(within))} of the segment is {where}."
    lower, upper = _stretch(ruler, excess, 0, cut), _stretch(ruler, excess, cut, len(excess))
    here, there = (lower, upper) if running[cut] > 0 else (upper, lower)
    a, b = profile.shares[:, :cut].sum(axis=1) if running[cut] > 0 else profile.shares[:, cut:].sum(axis=1)
    figures = f"{percent(a)} against {percent(b)}"
    if ruler.kind != "ordered" and np.isfinite(ruler.means).all():
        figures += f"; average {ruler.spell(ruler.means[0])} against {ruler.spell(ruler.means[1])}"
    return f"{percent(abs(running[cut]))} of the segment is {here} rather than {there} ({figures})."


def _stretch(ruler: Bins, excess: np.ndarray, start: int, stop: int) -> str:
    moved = start + np.flatnonzero(np.abs(excess[start:stop]) > 1e-12)
    first, last = int(moved[0]), int(moved[-1])
    name = ruler.name(first, last)
    if ruler.kind != "ordered" and ruler.low[first] == ruler.high[last]:
        return f"{'on' if ruler.kind == 'date' else 'at'} {name}"
    return (
        name
        if name.startswith(("under ", "over ", "before ")) or name.endswith((" or more", " or later"))
        else f"in {name}"
    )


def _grid(profile: Profile) -> str:
    """Name the corner of the grid in which the segment is most over-represented."""
    x, y = profile.rulers
    best = (-np.inf, "", 0.0, 0.0)
    for across in (1, -1):
        for down in (1, -1):
            a, b = profile.shares.reshape(2, len(x.low), -1)[:, ::across, ::down].cumsum(axis=1).cumsum(axis=2)
            i, j = map(int, np.unravel_index((a - b).argmax(), a.shape))
            spans = [
                (0, k) if way > 0 else (len(ruler.low) - 1 - k, len(ruler.low) - 1)
                for ruler, way, k in ((x, across, i), (y, down, j))
            ]
            corner = f"{x.label} {x.name(*spans[0])} together with {y.label} {y.name(*spans[1])}"
            best = max(best, (a[i, j] - b[i, j], corner, a[i, j], b[i, j]))
    return f"{percent(best[2])} of the segment has {best[1]}, against {percent(best[3])} of the baseline."
