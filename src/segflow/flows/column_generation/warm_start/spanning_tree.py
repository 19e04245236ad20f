"""Kruskal's algorithm."""

import numpy as np

from segflow.support.jit import kernel


def spanning_tree(edges: np.ndarray, first_ends: np.ndarray, second_ends: np.ndarray, nodes: int) -> np.ndarray:
    """Take some edges in the given order, and return a mask of those that close no cycle."""
    in_tree = np.zeros(len(first_ends), bool)
    ends = first_ends.astype(np.uint32, copy=False), second_ends.astype(np.uint32, copy=False)
    _kruskal(edges, *ends, np.arange(nodes, dtype=np.uint32), in_tree)
    return in_tree


@kernel
def _kruskal(
    edges: np.ndarray, first_ends: np.ndarray, second_ends: np.ndarray, parent: np.ndarray, in_tree: np.ndarray
) -> None:
    components = len(parent)
    for edge in edges:
        first, second = _representative(parent, first_ends[edge]), _representative(parent, second_ends[edge])
        if first != second:
            parent[min(first, second)] = max(first, second)
            in_tree[edge] = True
            components -= 1
            if components == 1:
                return


@kernel
def _representative(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
