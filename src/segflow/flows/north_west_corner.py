"""The north-west corner rule: match two lists of amounts in order."""

from typing import NamedTuple

import numpy as np

from segflow.solver.lp.exact_arithmetic import running_totals


class Plan(NamedTuple):
    """Flows between the positions of sources and of targets."""

    source: np.ndarray
    target: np.ndarray
    flow: np.ndarray

    def by_arc(self, targets: int) -> Plan:
        """Return one flow for each arc, sorted by source and then by target."""
        arcs, arc_of_flow = np.unique(self.source.astype(np.int64) * targets + self.target, return_inverse=True)
        return Plan(arcs // targets, arcs % targets, np.bincount(arc_of_flow, self.flow).astype(float))


def breaks(amounts: np.ndarray) -> np.ndarray:
    """Return the share of the total that lies before each amount but the first, along the last axis."""
    running = running_totals(amounts)
    totals = running[..., -1:]
    return running[..., :-1] / np.where(totals > 0, totals, 1)


def staircase(a_breaks: np.ndarray, b_breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the column of each cell that the rule visits, empty cells included.

    The breaks, along the last axis, are the running totals at which the rule leaves a row or a column for the next.
    """
    order = np.argsort(np.concatenate([a_breaks, b_breaks], axis=-1), axis=-1, kind="stable")
    rows = np.zeros((*order.shape[:-1], order.shape[-1] + 1), np.intp)
    np.cumsum(order < a_breaks.shape[-1], axis=-1, out=rows[..., 1:])
    return rows, np.arange(rows.shape[-1]) - rows


def north_west_corner(a: np.ndarray, b: np.ndarray) -> Plan:
    """Move the amounts ``a`` to the amounts ``b``, first to first. The totals must agree.

    Each half is counted from its own end, so that a tiny amount in either tail is not lost beside the total.
    """
    half = running_totals(a)[-1] / 2
    front = _match_up_to(a, b, half)
    back = _match_up_to(a[::-1], b[::-1], half)
    source = np.concatenate([front.source, len(a) - 1 - back.source[::-1]])
    target = np.concatenate([front.target, len(b) - 1 - back.target[::-1]])
    flow = np.concatenate([front.flow, back.flow[::-1]])

    seam = len(front.flow)
    halves_share_a_cell = 0 < seam < len(flow) and (source[seam - 1], target[seam - 1]) == (source[seam], target[seam])
    if not halves_share_a_cell:
        return Plan(source, target, flow)
    flow[seam - 1] += flow[seam]
    return Plan(np.delete(source, seam), np.delete(target, seam), np.delete(flow, seam))


def _match_up_to(a: np.ndarray, b: np.ndarray, total: float) -> Plan:
    """Apply the rule to the first ``total`` of both lists."""
    a_breaks, b_breaks = _running_totals_below(a, total), _running_totals_below(b, total)
    rows, columns = staircase(a_breaks, b_breaks)
    # A cell ends where its row or its column does, whichever comes first.
    cell_ends = np.minimum(np.append(a_breaks, total)[rows], np.append(b_breaks, total)[columns])
    flow = np.diff(cell_ends, prepend=0)
    used = np.flatnonzero(flow)
    return Plan(rows[used], columns[used], flow[used])


def _running_totals_below(amounts: np.ndarray, total: float) -> np.ndarray:
    running = running_totals(amounts)
    return running[: np.searchsorted(running, total)]
