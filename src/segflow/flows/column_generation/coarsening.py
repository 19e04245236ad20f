"""Make a coarse copy of a problem, by merging similar nodes into clusters."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from segflow.flows.costs import Costs
from segflow.models.arcs import Arcs

_CLUSTER_SIZE = 4


class Clusters(NamedTuple):
    """The cluster of each node, and the node that is most central in each cluster."""

    of_node: np.ndarray
    centers: np.ndarray


def cluster_sources(costs: Costs) -> Clusters:
    """Cluster the sources as a k-d tree does. A side that is already much the smaller stays as it is."""
    count, targets = costs.shape
    if count * _CLUSTER_SIZE < targets:
        return Clusters(np.arange(count), np.arange(count))
    coordinates = costs.source_coordinates()
    order = _k_d_order(coordinates)
    of_node = np.empty(count, np.intp)
    of_node[order] = np.arange(count) // _CLUSTER_SIZE
    means = np.add.reduceat(coordinates[order], np.arange(0, count, _CLUSTER_SIZE)) / np.bincount(of_node)[:, None]
    off_center = np.abs(coordinates - means[of_node]).sum(axis=1)
    return Clusters(of_node, np.lexsort((off_center, of_node))[::_CLUSTER_SIZE])


def arcs_between_members(costs: Costs, coarse_arcs: Arcs, sources: Clusters, targets: Clusters) -> Arcs:
    """Return the arcs between the members of the clusters that a coarse arc joins."""
    shape = len(sources.centers), len(targets.centers)
    joined = sparse.csr_array((np.ones(len(coarse_arcs)), (coarse_arcs.tail, coarse_arcs.head)), shape=shape)
    tail, head = (_membership(sources) @ joined @ _membership(targets).T).nonzero()
    arcs = Arcs(tail, head, costs.pairs(tail, head))
    return arcs[arcs.cost < np.inf]


def _k_d_order(coordinates: np.ndarray) -> np.ndarray:
    """Order points by halving every part along its widest coordinate, until each part is one cluster."""
    positions = np.arange(len(coordinates))
    cluster_count = math.ceil(len(coordinates) / _CLUSTER_SIZE)
    order = positions
    cuts = np.array([0, cluster_count])  # the boundaries of the parts, counted in clusters
    while len(cuts) <= cluster_count:
        starts, ordered = cuts[:-1] * _CLUSTER_SIZE, coordinates[order]
        part = np.searchsorted(starts, positions, side="right") - 1
        widths = np.maximum.reduceat(ordered, starts) - np.minimum.reduceat(ordered, starts)
        along_widest = ordered[positions, widths.argmax(axis=1)[part]]
        order = order[np.lexsort((along_widest, part))]
        cuts = np.union1d(cuts, (cuts[:-1] + cuts[1:]) // 2)
    return order


def _membership(clusters: Clusters) -> sparse.csr_array:
    nodes = np.arange(len(clusters.of_node))
    return sparse.csr_array((np.ones(len(nodes)), (nodes, clusters.of_node)))
