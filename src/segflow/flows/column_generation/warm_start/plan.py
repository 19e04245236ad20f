"""An entropic plan on a list of arcs, and the step that takes it toward the amounts.

An arc's *usage* is its flow as a share of the most that it could carry. At the solution it is ``exp(exponent)``, or the
logistic function of the exponent under a capacity, where the exponent is ``-reduced_cost / epsilon``. The smaller
epsilon is, the nearer that plan is to the optimum. Each node has an epsilon of its own, because costs lie much further
apart among outliers than inside a cluster, and an arc has the larger of its two ends'.
"""

import numpy as np

from segflow.flows.column_generation.warm_start.entropic import EntropicProblem
from segflow.flows.column_generation.warm_start.newton import ENTERING, dot, follow, linearize, solve_roughly
from segflow.flows.column_generation.warm_start.sinkhorn import scale_to_amounts
from segflow.flows.column_generation.warm_start.spanning_tree import spanning_tree
from segflow.models.arcs import Arcs
from segflow.solver.lp.scaling import median_size

_USED = 0.02  # the usage from which an arc counts as used
_GROUND = 1e-9  # how firmly a row is held to its potential, beside its arcs, so that Newton's system is regular
_SIDE_RADIUS = 8.0  # in epsilons: the most by which a side constraint's dual moves its typical arc's cost in one step


class EntropicPlan:
    """Flows on a list of arcs, with the potentials of the nodes and of the side constraints.

    Each arc starts at the exponent that the potentials give it, or at ``highest`` if that is lower.

    Attributes
    ----------
    error
        The flow that is misplaced, as a share of the flow whose place is still in doubt.
    """

    def __init__(
        self,
        problem: EntropicProblem,
        arcs: Arcs,
        potentials: np.ndarray,
        epsilon: np.ndarray,
        highest: np.ndarray | float = -1.0,
    ) -> None:
        self.problem, self.arcs, self.potentials, self.epsilon = problem, arcs, potentials, epsilon
        self._nodes, self._incidence = len(problem.amounts), problem.incidence(arcs)
        self._ends = self._incidence.tail, self._incidence.head
        smaller_amount = np.minimum(problem.a.take(arcs.tail), problem.b.take(arcs.head))
        self._most_flow = np.minimum(smaller_amount, arcs.upper_bounds())
        self._is_capped = self._most_flow < smaller_amount
        self._largest_coefficients = np.zeros(len(potentials))
        np.maximum.at(self._largest_coefficients, self._incidence.rows, np.abs(self._incidence.coefficients))
        sizes = np.abs(arcs.cost)
        self._smallest_cost = float(sizes.min(initial=sizes.max(initial=0) or 1, where=sizes > 0))

        self._arc_epsilon = np.maximum(*(epsilon.take(end) for end in self._ends))
        self._stiffness = self._most_flow / self._arc_epsilon  # the slope of a full arc's flow in its price
        self._node_stiffness = np.add(*(np.bincount(end, self._stiffness, self._nodes) for end in self._ends))
        self._reduced_costs = arcs.cost - self._incidence.prices(potentials)
        self.exponent, self.usage = np.minimum(self._wanted_exponent(), highest), np.empty(len(arcs))
        self._follow(self.exponent.copy())

    def spread(self) -> float:
        """Count the partly used arcs, for each node of the shorter side. It is about 1 or less at a vertex.

        One arc for each node of the longer side, and one for each binding side constraint, are not counted.
        """
        is_full = self._is_capped & (self.usage > 1 - _USED)
        partly_used = int(np.count_nonzero((self.usage > _USED) & ~is_full))
        shorter, longer = sorted(self.problem.shape)
        binding = int(np.count_nonzero(self.potentials[self._nodes :]))
        return max(partly_used - longer - binding, 0) / shorter

    def magnitude(self) -> float:
        """Return the size of the numbers from which the reduced costs of the used arcs are computed."""
        mean_cost = dot(np.abs(self.arcs.cost), self.flows)
        return max(mean_cost, median_size(self.potentials[: self._nodes]), self._smallest_cost)

    def scale_epsilon(self, factor: float) -> None:
        """Multiply every epsilon. The flows follow in the next step."""
        self.epsilon, self._arc_epsilon = self.epsilon * factor, self._arc_epsilon * factor
        self._stiffness, self._node_stiffness = self._stiffness / factor, self._node_stiffness / factor

    def step(self) -> None:
        """Take one sweep of Sinkhorn's iteration, and one Newton step."""
        for end in self._ends:
            scale_to_amounts(end, self.problem.amounts, self._most_flow, self._is_capped, self.usage, self.exponent)

        wanted, in_tree, error = self._wanted_exponent(), self._stiffest_tree(), min(self.error, 1.0) + _GROUND
        predicted, slopes = np.empty((2, len(self.arcs)))
        linearize(wanted, self.exponent, self.usage, self._is_capped, in_tree, error, predicted, slopes)
        shortfall = self._goals - self._incidence.activity(predicted * self._most_flow, len(self.potentials))
        self._move(self._newton_step(slopes * self._stiffness, in_tree, shortfall))
        self._follow(self._wanted_exponent())

    def _wanted_exponent(self) -> np.ndarray:
        return -self._reduced_costs / self._arc_epsilon

    def _stiffest_tree(self) -> np.ndarray:
        """Join the nodes by the arcs that a step would run into first."""
        softness = (np.abs(self.exponent) - ENTERING) / self._stiffness
        leading_bits = (softness.view(np.uint64) >> 48).astype(np.uint16)  # which NumPy sorts in linear time
        return spanning_tree(np.argsort(leading_bits, kind="stable"), *self._ends, self._nodes)

    def _newton_step(self, slopes: np.ndarray, in_tree: np.ndarray, shortfall: np.ndarray) -> np.ndarray:
        incidence, nodes, weights = self._incidence, self._nodes, self._weights
        ground, side_curvature = _GROUND * np.where(self._node_stiffness > 0, self._node_stiffness, 1), np.zeros(0)
        if self.problem.side is not None:
            squares = incidence._replace(coefficients=incidence.coefficients**2)
            side_curvature = squares.activity(slopes, len(shortfall))[nodes:]
            side_ground = _GROUND * side_curvature + self._side_damping(shortfall[nodes:])
            side_ground[side_ground == 0] = 1
            ground, side_curvature = np.append(ground, side_ground), side_curvature + side_ground
        weights = weights * np.append(self._node_stiffness > 0, self._largest_coefficients[nodes:] > 0)
        return solve_roughly(incidence, slopes, in_tree, ground, side_curvature, shortfall, weights)

    def _side_damping(self, shortfall: np.ndarray) -> np.ndarray:
        """Return the curvature under which each side constraint's dual would move by its radius, and no further."""
        incidence, rows = self._incidence, len(self.potentials)
        sizes = incidence._replace(coefficients=np.abs(incidence.coefficients))
        presence = incidence._replace(coefficients=np.ones(len(incidence.coefficients)))
        arc_counts = np.maximum(presence.activity(np.ones(len(self.arcs)), rows), 1)
        epsilons_per_dual = sizes.activity(1 / self._arc_epsilon, rows) / arc_counts
        return np.abs(shortfall) * epsilons_per_dual[self._nodes :] / _SIDE_RADIUS

    def _move(self, step: np.ndarray) -> None:
        self.potentials = self.potentials + step
        of_nodes, of_side = self.potentials[: self._nodes], self.potentials[self._nodes :]
        of_nodes -= of_nodes.mean()  # a common part would only cost digits
        if (side := self.problem.side) is not None:
            # A dual is positive only at a lower bound, and negative only at an upper one.
            bounds = self._goals[self._nodes :]
            of_side[np.where(of_side > 0, bounds != side.at_least, bounds != side.at_most)] = 0
        self._reduced_costs = self.arcs.cost - self._incidence.prices(self.potentials)

    def _follow(self, wanted: np.ndarray) -> None:
        """Update the flows, and measure them against the amounts and the side constraints."""
        lag = follow(wanted, self._most_flow, self._is_capped, self.exponent, self.usage)
        self.flows = self._most_flow * self.usage
        activity = self._incidence.activity(self.flows, len(self.potentials))
        self._goals, self._weights = self._goals_and_weights(activity)
        misplaced = dot(np.abs(self._goals - activity), self._weights) / 2 + lag
        in_doubt = 2 * (dot(self.flows, np.abs(1 - self.usage)) + 1 / self._nodes)
        self.error = misplaced / min(in_doubt, 1)

    def _goals_and_weights(self, activity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the value that each row should have, and the flow that one unit of it stands for.

        A side constraint counts only while it has a dual or is violated.
        """
        nodes, side = self._nodes, self.problem.side
        if side is None:
            return self.problem.net_supply, np.ones(nodes)
        duals, values, sizes = self.potentials[nodes:], activity[nodes:], self._largest_coefficients[nodes:]
        nearest = np.clip(values, side.at_least, side.at_most)
        bounds = np.where(duals > 0, side.at_least, np.where(duals < 0, side.at_most, nearest))
        weights = ((duals != 0) | (nearest != values)) / np.where(sizes > 0, sizes, 1)
        return np.concatenate([self.problem.net_supply, bounds]), np.concatenate([np.ones(nodes), weights])
