"""The problem that the warm start solves: balanced, in shares of the total flow, and without lower bounds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from segflow.flows.column_generation.pricing import LagrangianCosts, c_transform
from segflow.flows.column_generation.warm_start.coarsening import Clusters
from segflow.flows.column_generation.warm_start.incidence import Incidence
from segflow.flows.problem.arc_values import ArcValues
from segflow.flows.problem.costs import Costs
from segflow.flows.problem.definition import Duals, Problem
from segflow.flows.problem.side_constraints import SideConstraints
from segflow.models.arcs import Arcs

_SMALLEST_SHARE = 1e-6  # of the mean amount: a node with less is given this much
_SAMPLED_PAIRS = 1_001
_FEWEST_CENTERS = 12  # that stand for the nodes of a side constraint


@dataclass(frozen=True)
class _Capacities:
    """The capacities of arcs between clusters: that between their centers, once for each pair of their nodes."""

    of_pairs: ArcValues
    unit: float
    sources: np.ndarray
    targets: np.ndarray
    source_sizes: np.ndarray
    target_sizes: np.ndarray

    def on_arcs(self, tail: np.ndarray, head: np.ndarray) -> np.ndarray:
        pairs = self.source_sizes[tail] * self.target_sizes[head]
        return self.of_pairs[self.sources[tail], self.targets[head]] * pairs / self.unit

    def coarsened(self, sources: Clusters, targets: Clusters) -> _Capacities:
        return replace(
            self,
            sources=self.sources[sources.centers],
            targets=self.targets[targets.centers],
            source_sizes=np.bincount(sources.of_node, self.source_sizes),
            target_sizes=np.bincount(targets.of_node, self.target_sizes),
        )


@dataclass(frozen=True)
class EntropicProblem:
    """If supply may be left, a dummy target takes it at no cost. If demand may go unmet, a dummy source meets it.

    A dummy comes last in ``a`` or ``b``, and has no place in the costs. The duals are held as one vector of
    *potentials*: the duals of the sources, the negated duals of the targets, and those of the side constraints.
    """

    costs: Costs
    a: np.ndarray
    b: np.ndarray
    side: SideConstraints | None
    capacities: _Capacities | None

    @classmethod
    def of(cls, problem: Problem) -> EntropicProblem:
        """Scale the amounts and the bounds to a total flow of 1."""
        unit, (n, m) = problem.total_flow, problem.shape
        a, b = problem.supply / unit, problem.demand / unit
        unmet = [b.sum() - 1] if problem.demand_may_go_unmet else []
        left = [a.sum() - 1] if problem.supply_may_be_left else []
        a, b = np.maximum(np.append(a, unmet), _SMALLEST_SHARE / n), np.maximum(np.append(b, left), _SMALLEST_SHARE / m)

        side = capacities = None
        if problem.side is not None:
            side = replace(problem.side, at_least=problem.side.at_least / unit, at_most=problem.side.at_most / unit)
        if problem.capacity is not None:
            capacities = _Capacities(problem.capacity, unit, np.arange(n), np.arange(m), np.ones(n), np.ones(m))
        return cls(problem.costs, a, b * (a.sum() / b.sum()), side, capacities)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of sources and of targets, without the dummies."""
        return self.costs.shape

    @cached_property
    def amounts(self) -> np.ndarray:
        """The amount of each node, sources first."""
        return np.concatenate([self.a, self.b])

    @cached_property
    def net_supply(self) -> np.ndarray:
        """What each node sends less what it receives."""
        return np.concatenate([self.a, -self.b])

    def coarsened(self, sources: Clusters, targets: Clusters) -> EntropicProblem:
        """Put the amounts of each cluster at its center."""
        (n, m), (of_source, of_target) = self.shape, self.coarse_nodes(sources, targets)
        return EntropicProblem(
            self.costs.subset(sources.centers, targets.centers),
            np.bincount(of_source, self.a),
            np.bincount(of_target, self.b),
            self.side and _coarse_side(self.side, sources, targets, self.a[:n], self.b[:m]),
            self.capacities and self.capacities.coarsened(sources, targets),
        )

    def coarse_nodes(self, sources: Clusters, targets: Clusters) -> tuple[np.ndarray, np.ndarray]:
        """Return the coarse node of each source and of each target. A dummy is a cluster of its own."""
        of_source = np.append(sources.of_node, len(sources.centers))[: len(self.a)]
        of_target = np.append(targets.of_node, len(targets.centers))[: len(self.b)]
        return of_source, of_target

    def is_real(self, tail: np.ndarray, head: np.ndarray) -> np.ndarray:
        """Tell which arcs touch no dummy."""
        return (tail < self.shape[0]) & (head < self.shape[1])

    def dummy_arcs(self) -> Arcs:
        """List the arcs of the dummies."""
        n, m = self.shape
        senders, receivers = np.arange(n if len(self.b) > m else 0), np.arange(m if len(self.a) > n else 0)
        tail = np.concatenate([senders, np.full(len(receivers), n)])
        head = np.concatenate([np.full(len(senders), m), receivers])
        return Arcs(tail, head, np.zeros(len(tail)))

    def with_capacities(self, arcs: Arcs) -> Arcs:
        """Look up the capacities of some real arcs, and leave out those that can carry nothing."""
        if self.capacities is None:
            return arcs
        capacity = self.capacities.on_arcs(arcs.tail, arcs.head)
        return replace(arcs, capacity=capacity)[capacity > 0]

    def full_arcs(self) -> float:
        """Return how many arcs of the median capacity it takes to carry the whole flow."""
        if self.capacities is None:
            return 0.0
        random = np.random.default_rng(0)
        sampled = self.capacities.on_arcs(*(random.integers(nodes, size=_SAMPLED_PAIRS) for nodes in self.shape))
        return float(1 / np.median(sampled[sampled > 0])) if sampled.any() else 0.0

    def incidence(self, arcs: Arcs) -> Incidence:
        """Return the constraint matrix of some arcs. Its rows are those of the potentials."""
        tail, head = arcs.tail.astype(np.uint32), (len(self.a) + arcs.head).astype(np.uint32)
        if self.side is None:
            return Incidence(tail, head, np.zeros(len(arcs) + 1, np.uint32), np.zeros(0, np.uint32), np.zeros(0))
        is_real = self.is_real(arcs.tail, arcs.head)
        side = self.side.on_arcs(arcs.tail[is_real], arcs.head[is_real]).tocsc()
        starts = side.indptr[np.concatenate([[0], np.cumsum(is_real)])]
        rows = len(self.amounts) + side.indices
        return Incidence(tail, head, starts.astype(np.uint32), rows.astype(np.uint32), side.data)

    def tightened(self, potentials: np.ndarray, arcs: Arcs) -> np.ndarray:
        """Move the duals of the sources and then of the targets, until each has a tight arc and no violated one."""
        reduced = arcs.cost - self.incidence(arcs).prices(potentials)
        u = c_transform(arcs.tail, arcs.head, reduced, np.zeros(len(self.b)), len(self.a))
        v = c_transform(arcs.head, arcs.tail, reduced, u, len(self.b))
        return potentials + np.concatenate([u, -v, np.zeros(len(potentials) - len(self.amounts))])

    def lagrangian_costs(self, potentials: np.ndarray) -> LagrangianCosts:
        """Return the costs under the duals of the side constraints."""
        return LagrangianCosts(self.costs, self.side, potentials[len(self.amounts) :])

    def node_duals(self, potentials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the duals of the real sources and of the real targets."""
        n, m = self.shape
        return potentials[:n], -potentials[len(self.a) :][:m]

    def duals(self, potentials: np.ndarray) -> Duals:
        """Return the duals of the problem without dummies, in which a node that keeps some slack has the dual zero."""
        (n, m), (u, v) = self.shape, self.node_duals(potentials)
        of_dummy_source, of_dummy_target = potentials[n : len(self.a)], potentials[len(self.a) + m : len(self.amounts)]
        dummies = np.concatenate([of_dummy_target, of_dummy_source])
        source_zero, target_zero = dummies[[0, -1]] if len(dummies) else (0.0, 0.0)
        return Duals(u - source_zero, v + target_zero, source_zero - target_zero, potentials[len(self.amounts) :])


def _coarse_side(
    side: SideConstraints, sources: Clusters, targets: Clusters, a: np.ndarray, b: np.ndarray
) -> SideConstraints:
    """Keep the coefficients of the centers, which are a sample of the nodes.

    The bounds grow or shrink with the sample's share of the amounts. A constraint with too few centers loses them.
    """
    coarse, growth, is_held = side.subset(sources.centers, targets.centers), 1.0, True
    for of_nodes, of_centers, clusters, amounts in (
        (side.source_factors, coarse.source_factors, sources, a),
        (side.target_factors, coarse.target_factors, targets, b),
    ):
        is_held &= of_centers.member_counts() >= np.clip(of_nodes.member_counts(), 1, _FEWEST_CENTERS)
        coarse_total = of_centers.totals(np.bincount(clusters.of_node, amounts))
        growth *= np.divide(coarse_total, of_nodes.totals(amounts), out=np.ones(len(side)), where=coarse_total > 0)
    at_least = np.where(is_held, growth * side.at_least, -np.inf)
    return replace(coarse, at_least=at_least, at_most=np.where(is_held, growth * side.at_most, np.inf))
