"""Group similar nodes into clusters, from which a coarse copy of a problem is made."""

from typing import NamedTuple

import numpy as np

from segflow.support.jit import kernel

_LARGEST_CLUSTER = 6


class Clusters(NamedTuple):
    """The cluster of each node, and one node that stands for each cluster."""

    of_node: np.ndarray
    centers: np.ndarray


def cluster(coordinates: np.ndarray, nodes_across: int) -> Clusters:
    """Cluster one side by the leaves of a k-d tree. A side that is already much the smaller stays as it is."""
    count = len(coordinates)
    clusters = Clusters(np.arange(count), np.arange(count))
    if count * _LARGEST_CLUSTER < nodes_across:
        return clusters
    leaves = _k_d_leaves(np.ascontiguousarray(coordinates), np.arange(count), *clusters)
    return Clusters(clusters.of_node, clusters.centers[:leaves])


@kernel
def _k_d_leaves(points: np.ndarray, order: np.ndarray, leaf_of: np.ndarray, centers: np.ndarray) -> int:
    """Cut each box at the middle of its widest side, until few points are left in it. Return the number of leaves.

    A cut at the median would join an outlier, or a point of another cluster, to points that are far from it.
    """
    leaves = 0
    boxes = [(0, len(order))]
    while boxes:
        start, stop = boxes.pop()
        members = order[start:stop]
        axis, middle = _widest_side(points, members)
        if len(members) > _LARGEST_CLUSTER:
            cut = start + _partition(points[:, axis], members, middle)
            boxes.append((cut, stop))
            boxes.append((start, cut))
            continue
        center = members[0]
        for point in members:
            leaf_of[point] = leaves
            if abs(points[point, axis] - middle) < abs(points[center, axis] - middle):
                center = point
        centers[leaves] = center
        leaves += 1
    return leaves


@kernel
def _widest_side(points: np.ndarray, members: np.ndarray) -> tuple[int, float]:
    widest, width, middle = 0, -1.0, 0.0
    for axis in range(points.shape[1]):
        low, high = np.inf, -np.inf
        for point in members:
            low, high = min(low, points[point, axis]), max(high, points[point, axis])
        if high - low > width:
            widest, width, middle = axis, high - low, (low + high) / 2
    return widest, middle


@kernel
def _partition(values: np.ndarray, members: np.ndarray, middle: float) -> int:
    """Move the members below the middle to the front, and return their number. Equal points are cut in half."""
    below = 0
    for position, point in enumerate(members):
        if values[point] < middle:
            members[position], members[below] = members[below], point
            below += 1
    return below if 0 < below < len(members) else len(members) // 2
