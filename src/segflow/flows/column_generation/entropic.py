"""A transportation problem in shares, and its entropic plan on a list of arcs at ever smaller epsilons."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from segflow.flows.column_generation.coarsening import Clusters
from segflow.flows.column_generation.multipliers import newton_step
from segflow.flows.column_generation.pricing import LagrangianCosts, c_transform
from segflow.flows.column_generation.sinkhorn import Marginals, sinkhorn
from segflow.flows.costs import Costs
from segflow.flows.problem import Problem
from segflow.flows.side_constraints import SideConstraints
from segflow.models.arcs import Arcs
from segflow.solver.scaling import median_size
from segflow.solver.stats import Tracker

LOPSIDED = 8
"""Nodes of the long side for each of the short side, from which a problem counts as lopsided."""

_SMALLEST_SHARE = 1e-6  # of the mean amount: Sinkhorn's iteration would underflow on less
_SMALLEST_SPACING = 1e-9  # of a typical cost
_REAL_USAGE, _NEARLY_FULL = 0.02, 0.9
_SWEEPS_BETWEEN_CAPACITIES = 8
_SAMPLED_PAIRS = 1_001
_NEWTON_STEPS = 8  # at each epsilon, at the most
_SMALL_STEP = 0.5  # of the trust region: after such a step, the multipliers are good enough for this epsilon


@dataclass(frozen=True)
class EntropicDuals:
    """The duals of the targets, the multipliers of the side constraints and the mass, and the duals of the sources.

    The last follow from the others unless arcs have capacities.
    """

    v: np.ndarray
    multipliers: np.ndarray
    u: np.ndarray | None = None


@dataclass(frozen=True)
class EntropicPlan:
    """Flows on a list of arcs. ``priced`` holds the arcs' costs under the multipliers and the capacities' duals."""

    arcs: Arcs
    flows: np.ndarray
    priced: np.ndarray
    duals: EntropicDuals
    epsilon: float


@dataclass(frozen=True)
class EntropicProblem:
    """What the warm start takes into account. It leaves out lower bounds, and takes capacities at their median."""

    costs: Costs
    marginals: Marginals
    side: SideConstraints | None
    at_least: np.ndarray  # of each side constraint, and then of the total flow if there is a mass
    at_most: np.ndarray
    capacity: float

    @classmethod
    def of(cls, problem: Problem) -> "EntropicProblem":
        """Scale the amounts and the bounds to a total flow of 1."""
        unit = problem.total_flow
        a, b = (np.maximum(side / unit, _SMALLEST_SHARE / len(side)) for side in (problem.supply, problem.demand))
        highest_u = 0.0 if problem.supply_may_be_left else np.inf
        highest_v = 0.0 if problem.demand_may_go_unmet else np.inf
        side, mass = problem.side, np.ones(0 if problem.mass is None else 1)
        at_least = mass if side is None else np.append(side.at_least / unit, mass)
        at_most = mass if side is None else np.append(side.at_most / unit, mass)
        return cls(
            problem.costs,
            Marginals(a, b, highest_u, highest_v),
            side,
            at_least,
            at_most,
            _typical_capacity(problem) / unit,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.marginals.a), len(self.marginals.b)

    @property
    def is_lopsided(self) -> bool:
        return max(self.shape) >= LOPSIDED * min(self.shape)

    @property
    def _side_count(self) -> int:
        return 0 if self.side is None else len(self.side)

    def subset(self, rows: np.ndarray, columns: np.ndarray) -> "EntropicProblem":
        """Keep some sources and targets."""
        side = None if self.side is None else self.side.subset(rows, columns)
        marginals = replace(self.marginals, a=self.marginals.a[rows], b=self.marginals.b[columns])
        return replace(self, costs=self.costs.subset(rows, columns), marginals=marginals, side=side)

    def coarsened(self, sources: Clusters, targets: Clusters) -> "EntropicProblem":
        """Put the amounts of each cluster at its center."""
        a, b = np.bincount(sources.of_node, self.marginals.a), np.bincount(targets.of_node, self.marginals.b)
        coarse = self.subset(sources.centers, targets.centers)
        merged_arcs = math.prod(self.shape) / math.prod(coarse.shape)
        return replace(coarse, marginals=replace(self.marginals, a=a, b=b), capacity=self.capacity * merged_arcs)

    def split(self, multipliers: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the multipliers of the side constraints, and that of the mass or else zero."""
        return multipliers[: self._side_count], float(multipliers[self._side_count :].sum())

    def lagrangian_costs(self, multipliers: np.ndarray) -> LagrangianCosts:
        """Return the costs under the side constraints' multipliers."""
        return LagrangianCosts(self.costs, self.side, self.split(multipliers)[0])

    def coefficients(self, arcs: Arcs) -> np.ndarray:
        """Return the coefficients of some arcs, with a row for each multiplier."""
        coefficients = np.ones((len(self.at_least), len(arcs)))
        if self.side is not None:
            coefficients[: len(self.side)] = self.side.on_arcs(arcs.tail, arcs.head)
        return coefficients

    def priced(self, arcs: Arcs, multipliers: np.ndarray) -> np.ndarray:
        """Return the costs of some arcs under all multipliers."""
        return self.lagrangian_costs(multipliers).of_arcs(arcs) - self.split(multipliers)[1]

    def source_duals(self, arcs: Arcs, priced: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return the highest duals that the arcs allow the sources."""
        return np.minimum(c_transform(arcs.tail, arcs.head, priced, v, self.shape[0]), self.marginals.highest_u)

    def target_duals(self, arcs: Arcs, priced: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Return the highest duals that the arcs allow the targets."""
        return np.minimum(c_transform(arcs.head, arcs.tail, priced, u, self.shape[1]), self.marginals.highest_v)

    def usage(self, plan: EntropicPlan) -> np.ndarray:
        """Return each arc's flow as a share of the most that it could carry."""
        amounts = np.minimum(self.marginals.a[plan.arcs.tail], self.marginals.b[plan.arcs.head])
        return plan.flows / np.minimum(amounts, self.capacity)

    def spread(self, plan: EntropicPlan) -> float:
        """Return the number of arcs for each node that are neither empty nor full. It is under 1 at a vertex."""
        is_partly_used = (self.usage(plan) > _REAL_USAGE) & (plan.flows < _NEARLY_FULL * self.capacity)
        return int(np.count_nonzero(is_partly_used)) / sum(self.shape)

    def spacing(self, arcs: Arcs, priced: np.ndarray, v: np.ndarray) -> float:
        """Return by how much a typical listed arc is worse than the best of its node. It is never zero."""
        n, m = self.shape
        net = priced - v[arcs.head]
        if m > n and self.marginals.highest_v == np.inf:  # the many targets choose among the few sources
            net = priced - self.source_duals(arcs, priced, v)[arcs.tail]
            above_best = net - c_transform(arcs.head, arcs.tail, net, np.zeros(n), m)[arcs.head]
        else:
            above_best = net - c_transform(arcs.tail, arcs.head, net, np.zeros(m), n)[arcs.tail]
        return max(median_size(above_best), _SMALLEST_SPACING * median_size(priced)) or 1.0

    def anneal(
        self, arcs: Arcs, duals: EntropicDuals, epsilons: Iterable[float], sweeps: int, tracker: Tracker
    ) -> EntropicPlan:
        """Solve at each epsilon in turn, starting from the duals of the last."""
        coefficients = self.coefficients(arcs)
        bounds = self.at_least, self.at_most
        for epsilon in epsilons:
            tracker.check_deadline()
            plan = self._balanced(arcs, coefficients, duals, epsilon, sweeps)
            for _ in range(_NEWTON_STEPS if coefficients.size else 0):
                duals = plan.duals
                step = newton_step(arcs, plan.flows, coefficients, bounds, duals.multipliers, self.marginals, epsilon)
                if not step.size:
                    break
                v = np.minimum(duals.v + step.v, self.marginals.highest_v)
                duals = EntropicDuals(v, duals.multipliers + step.multipliers, duals.u + step.u)
                plan = self._balanced(arcs, coefficients, duals, epsilon, sweeps // 2)
                if step.size < _SMALL_STEP:
                    break
            duals = plan.duals
        return plan

    def _balanced(
        self, arcs: Arcs, coefficients: np.ndarray, duals: EntropicDuals, epsilon: float, sweeps: int
    ) -> EntropicPlan:
        """Run Sinkhorn's iteration. Under a capacity, now and then raise the cost of each arc that would exceed it."""
        cost = arcs.cost - duals.multipliers @ coefficients if coefficients.size else arcs.cost
        has_capacity = self.capacity < np.inf
        turns = math.ceil(sweeps / _SWEEPS_BETWEEN_CAPACITIES) if has_capacity else 1
        u, v, priced = duals.u, duals.v, cost
        for _ in range(turns):
            if has_capacity and u is not None:
                priced = np.maximum(cost, u[arcs.tail] + v[arcs.head] - epsilon * math.log(self.capacity))
            u, v, flows = sinkhorn(arcs, priced, self.marginals, v, epsilon, sweeps // turns)
        return EntropicPlan(arcs, flows, priced, EntropicDuals(v, duals.multipliers, u), epsilon)


def _typical_capacity(problem: Problem) -> float:
    """Return the median of the positive capacities on a sample of pairs."""
    if problem.capacity is None:
        return np.inf
    random, (n, m) = np.random.default_rng(0), problem.shape
    sampled = problem.capacity[random.integers(n, size=_SAMPLED_PAIRS), random.integers(m, size=_SAMPLED_PAIRS)]
    return float(np.median(sampled[sampled > 0])) if sampled.any() else np.inf
