"""Make a coarse copy of a problem, by merging similar nodes into clusters."""

from typing import NamedTuple

import numpy as np

_CLUSTER_SIZE = 4


class Clusters(NamedTuple):
    """The cluster of each node, and one node that stands for each cluster."""

    of_node: np.ndarray
    centers: np.ndarray

    @property
    def are_single_nodes(self) -> bool:
        return len(self.centers) == len(self.of_node)


def cluster(coordinates: np.ndarray, nodes_across: int) -> Clusters:
    """Cluster one side as a k-d tree does. A side that is already much the smaller stays as it is."""
    count = len(coordinates)
    if count * _CLUSTER_SIZE < nodes_across:
        return Clusters(np.arange(count), np.arange(count))
    order = _k_d_order(coordinates)
    of_node = np.empty(count, np.intp)
    of_node[order] = np.arange(count) // _CLUSTER_SIZE

    members = _in_parts(order, _CLUSTER_SIZE)
    points = coordinates[members]
    off_center = np.abs(points - points.mean(axis=1, keepdims=True)).sum(axis=2)
    return Clusters(of_node, members[np.arange(len(members)), off_center.argmin(axis=1)])


def _k_d_order(coordinates: np.ndarray) -> np.ndarray:
    """Order points by halving every part along its widest coordinate, until each part is one cluster."""
    count = len(coordinates)
    by_dimension = np.ascontiguousarray(coordinates.T)
    order = np.arange(count)
    size = 1 << (count - 1).bit_length()
    while size > _CLUSTER_SIZE:
        parts = _in_parts(order, size)
        points = by_dimension.take(parts, axis=1)
        widest = (points.max(axis=2) - points.min(axis=2)).argmax(axis=0)
        along_widest = points[widest, np.arange(len(parts))]
        along_widest.ravel()[count:] = np.inf  # the padding stays at the end
        order = np.take_along_axis(parts, along_widest.argsort(axis=1), axis=1).ravel()[:count]
        size //= 2
    return order


def _in_parts(order: np.ndarray, size: int) -> np.ndarray:
    """Cut an order into rows of equal size. Its last point fills up the last row."""
    return np.append(order, np.full(-len(order) % size, order[-1])).reshape(-1, size)
