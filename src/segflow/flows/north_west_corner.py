"""Match two lists of amounts in order: the north-west corner rule."""

import numpy as np

Matches = tuple[np.ndarray, np.ndarray, np.ndarray]


def north_west_corner(a: np.ndarray, b: np.ndarray) -> Matches:
    """Pour the amounts ``a`` into the amounts ``b``, first into first. The totals must agree.

    Returns the position in ``a``, the position in ``b`` and the amount of each match. Each half is counted from its
    own end, so that a tiny amount in either tail is not lost beside the total.
    """
    half = a.sum(dtype=np.longdouble) / 2
    i, j, amount = _first(a, b, half)
    back_i, back_j, back_amount = (part[::-1] for part in _first(a[::-1], b[::-1], half))
    i, j = np.concatenate([i, len(a) - 1 - back_i]), np.concatenate([j, len(b) - 1 - back_j])
    middle, amount = len(amount), np.concatenate([amount, back_amount])
    if 0 < middle < len(i) and (i[middle - 1], j[middle - 1]) == (i[middle], j[middle]):
        amount[middle - 1] += amount[middle]
        return np.delete(i, middle), np.delete(j, middle), np.delete(amount, middle)
    return i, j, amount


def _first(a: np.ndarray, b: np.ndarray, total: np.longdouble) -> Matches:
    """Match the first ``total`` of both lists."""
    a_ends, b_ends = np.cumsum(a, dtype=np.longdouble), np.cumsum(b, dtype=np.longdouble)
    a_ends, b_ends = a_ends[: np.searchsorted(a_ends, total)], b_ends[: np.searchsorted(b_ends, total)]
    ends = np.concatenate([a_ends, b_ends])
    order = np.argsort(ends, kind="stable")
    i = np.concatenate([[0], np.cumsum(order < len(a_ends))])
    amount = np.diff(np.concatenate([[0], ends[order], [total]])).astype(float)
    kept = np.flatnonzero(amount)
    return i[kept], kept - i[kept], amount[kept]


def share_out(node: np.ndarray, flow: np.ndarray, node_of: np.ndarray, amounts: np.ndarray) -> Matches:
    """Divide flows at merged nodes among the points that were merged.

    ``node_of`` and ``amounts`` describe the points. Returns for each piece its flow's position, its point, and its
    amount.
    """
    members = np.flatnonzero(amounts)
    members = members[np.argsort(node_of[members], kind="stable")]
    groups, size = node_of[members], int(node_of.max()) + 1
    count = np.bincount(groups, minlength=size)
    alone = np.flatnonzero(count[node] == 1)
    points = members[np.searchsorted(groups, node[alone])]
    shared = np.flatnonzero(count[node] > 1)
    if not len(shared):
        return alone, points, flow[alone]

    # Every node counts as 1 here, so that a light node is divided as precisely as a heavy one.
    shared = shared[np.argsort(node[shared], kind="stable")]
    moved = np.bincount(node[shared], flow[shared], size)
    members = members[moved[groups] > 0]
    held = np.bincount(node_of[members], amounts[members], size)
    i, j, part = north_west_corner(flow[shared] / moved[node[shared]], amounts[members] / held[node_of[members]])
    same = node[shared[i]] == node_of[members[j]]
    i, j, part = shared[i[same]], members[j[same]], part[same]
    return (
        np.concatenate([alone, i]),
        np.concatenate([points, j]),
        np.concatenate([flow[alone], part * moved[node[i]]]),
    )


def unmerge(
    plan: Matches, source_of: np.ndarray, supply: np.ndarray, target_of: np.ndarray, demand: np.ndarray
) -> Matches:
    """Turn a plan between merged nodes into one between the points that were merged."""
    source, target, flow = plan
    piece, source, flow = share_out(source, flow, source_of, supply)
    piece, target, flow = share_out(target[piece], flow, target_of, demand)
    return source[piece], target, flow
