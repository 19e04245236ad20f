"""An approximate Cholesky factor of a graph's Laplacian, which preconditions conjugate gradients.

Eliminating a node joins its neighbors in a clique. Here a sampled tree with the same expected weights takes the
clique's place (Kyng and Sachdeva), so the graph never gains an edge. On a tree the factor is exact, and a transport
plan is nearly a tree.
"""

from typing import NamedTuple

import numpy as np

from segflow.support.jit import kernel

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_END = -1
_DENSITY = 3.0  # sampled edges for each node


class Cholesky(NamedTuple):
    """The nodes in the order of their elimination, each with its pivot and the share of it that each neighbor has."""

    order: np.ndarray
    pivots: np.ndarray
    starts: np.ndarray
    neighbors: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(
        cls,
        edges: np.ndarray,
        tail: np.ndarray,
        head: np.ndarray,
        weights: np.ndarray,
        in_tree: np.ndarray,
        diagonal: np.ndarray,
    ) -> Cholesky:
        """Factor the Laplacian of some weighted edges, plus a positive diagonal.

        The work follows the nodes and not the edges: beside a spanning tree, only a sample of the light edges is used.
        """
        sampled, (heaviest, others) = np.empty(len(edges)), np.zeros((2, len(diagonal)))
        _sparsify(edges, tail, head, weights, in_tree, heaviest, others, sampled)
        kept = np.flatnonzero(sampled)
        edges = edges.take(kept)
        return cls(*_factor(tail.take(edges), head.take(edges), sampled.take(kept), diagonal.copy()))


@kernel
def _sparsify(
    edges: np.ndarray,
    tail: np.ndarray,
    head: np.ndarray,
    weights: np.ndarray,
    in_tree: np.ndarray,
    heaviest: np.ndarray,
    others: np.ndarray,
    sampled: np.ndarray,
) -> None:
    """Round each light edge's weight up to a threshold or down to zero, so that it stays the same on average.

    The threshold goes by a node's edges other than its heaviest, lest a pair of nodes be cut off from the rest.
    """
    for edge in edges:
        for node in (tail[edge], head[edge]):
            others[node] += min(weights[edge], heaviest[node])
            heaviest[node] = max(weights[edge], heaviest[node])
    for position, edge in enumerate(edges):
        threshold = 0.0 if in_tree[edge] else min(others[tail[edge]], others[head[edge]]) / _DENSITY
        sampled[position] = max(weights[edge], threshold) * (weights[edge] > _draw(position) * threshold)


@kernel
def _draw(number: int) -> float:
    """The multiples of the golden ratio fill the unit interval evenly, and stand in for random numbers."""
    multiple = number * _GOLDEN_RATIO
    return multiple - np.floor(multiple)


@kernel
def _factor(tail: np.ndarray, head: np.ndarray, weights: np.ndarray, diagonal: np.ndarray) -> tuple[np.ndarray, ...]:
    """Eliminate in sweeps, each of which takes the nodes of at most the mean degree.

    Edge ``e`` has the halves ``2 * e`` and ``2 * e + 1``. Each is in the linked list of one end and leads to the other.
    """
    nodes = len(diagonal)
    first, degree = np.full(nodes, _END, np.int32), np.zeros(nodes, np.int32)
    following, leads_to = np.empty(2 * len(tail), np.int32), np.empty(2 * len(tail), np.int32)
    for edge in range(len(tail)):
        _attach(2 * edge, tail[edge], first, following, leads_to, degree)
        _attach(2 * edge + 1, head[edge], first, following, leads_to, degree)

    order, pivots, starts = np.empty(nodes, np.uint32), np.empty(nodes), np.zeros(nodes + 1, np.uint32)
    neighbors, shares = np.empty(4 * len(tail), np.uint32), np.empty(4 * len(tail))
    half_to, halves = np.full(nodes, _END, np.int32), np.empty(nodes, np.int32)
    remaining, done = np.arange(nodes), 0
    while len(remaining):
        total_degree = 0
        for node in remaining:
            total_degree += degree[node]
        if starts[done] + total_degree > len(shares):  # a sweep stores at most that many entries
            neighbors, shares = np.concatenate((neighbors, neighbors)), np.concatenate((shares, shares))
        most_degree, postponed = total_degree // len(remaining), 0
        for node in remaining:
            if degree[node] > most_degree:
                remaining[postponed] = node
                postponed += 1
                continue
            count = _merge_edges(first[node], following, leads_to, weights, degree, half_to, halves)
            heavier = 0.0
            for rank in range(count):
                heavier += weights[halves[rank] // 2]
            pivot = heavier + diagonal[node]
            order[done], pivots[done], starts[done + 1] = node, pivot, starts[done] + count

            # From the lightest on, each edge is turned from this node to a heavier neighbor, drawn by weight.
            for rank in range(count):
                half, entry = halves[rank], starts[done] + rank
                neighbor, share = leads_to[half], weights[half // 2] / pivot
                neighbors[entry], shares[entry] = neighbor, share
                diagonal[neighbor] += share * diagonal[node]
                heavier -= weights[half // 2]
                if rank == count - 1:
                    weights[half // 2] = 0
                    degree[neighbor] -= 1
                    continue
                drawn, left = count - 1, heavier * _draw(entry)
                while drawn > rank + 1 and left > weights[halves[drawn] // 2]:
                    left -= weights[halves[drawn] // 2]
                    drawn -= 1
                weights[half // 2] = share * heavier
                _attach(half, leads_to[halves[drawn]], first, following, leads_to, degree)
            done += 1
        remaining = remaining[:postponed]
    return order, pivots, starts, neighbors, shares


@kernel
def _attach(
    half: int, node: int, first: np.ndarray, following: np.ndarray, leads_to: np.ndarray, degree: np.ndarray
) -> None:
    following[half], first[node] = first[node], half
    leads_to[half ^ 1] = node
    degree[node] += 1


@kernel
def _merge_edges(
    half: int,
    following: np.ndarray,
    leads_to: np.ndarray,
    weights: np.ndarray,
    degree: np.ndarray,
    half_to: np.ndarray,
    halves: np.ndarray,
) -> int:
    """Merge the parallel edges of one list. Write the others into ``halves``, lightest first, and count them."""
    count = 0
    while half != _END:
        neighbor = leads_to[half]
        if weights[half // 2] > 0 and half_to[neighbor] == _END:
            half_to[neighbor] = halves[count] = half
            count += 1
        elif weights[half // 2] > 0:
            weights[half_to[neighbor] // 2] += weights[half // 2]
            weights[half // 2] = 0
            degree[neighbor] -= 1
        half = following[half]
    for unsorted in range(count):
        half, place = halves[unsorted], unsorted
        half_to[leads_to[half]] = _END
        while place > 0 and weights[halves[place - 1] // 2] > weights[half // 2]:
            halves[place] = halves[place - 1]
            place -= 1
        halves[place] = half
    return count


@kernel
def substitute(factor: Cholesky, values: np.ndarray) -> None:
    """Multiply the leading values by the inverse of the factored matrix, in place."""
    order, pivots, starts, neighbors, shares = factor
    for step in range(len(order)):
        own = values[order[step]]
        for entry in range(starts[step], starts[step + 1]):
            values[neighbors[entry]] += shares[entry] * own
    for step in range(len(order) - 1, -1, -1):
        own = values[order[step]] / pivots[step]
        for entry in range(starts[step], starts[step + 1]):
            own += shares[entry] * values[neighbors[entry]]
        values[order[step]] = own
