"""Lower epsilon as fast as the plan can follow."""

import math
from enum import Enum, auto

from segflow.flows.column_generation.warm_start.plan import EntropicPlan
from segflow.solver.lp.scaling import median_size
from segflow.solver.stats import Tracker

ROUGH, FINE = 0.3, 0.03
"""The plan's error at which epsilon may fall, and that at which its duals are good enough to choose arcs by."""

_MOST_STEPS = 8  # at one epsilon
_MOST_HALVINGS = 7.0  # of epsilon, at once

# As shares of the costs: the least epsilon, and that under which a plan that no longer thins out has tied costs.
_RESOLUTION, _TIED = 1e-12, 1e-7
_LEAST_THINNING = 0.97  # of the spread, for each halving


class Stop(Enum):
    """Why epsilon fell no further."""

    SHARP = auto()
    COLD = auto()
    STALLED = auto()


class Annealer:
    """Remembers how far epsilon could fall at once, from one list of arcs to the next."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._halvings = 1.0
        self._has_thinned = True

    def cool(self, plan: EntropicPlan, spread: float, most_halvings: float = math.inf) -> Stop:
        """Lower epsilon until the plan is sharp, which is when it has at most this spread."""
        least_epsilon = median_size(plan.epsilon) * 0.5**most_halvings
        expected = None
        while self.converge(plan, ROUGH):
            now = plan.spread()
            if now <= spread:
                return Stop.SHARP
            if expected is not None:
                self._has_thinned = now < expected
            resolution = _RESOLUTION if self._has_thinned else _TIED
            to_go = math.log2(median_size(plan.epsilon) / max(least_epsilon, resolution * plan.magnitude()))
            if to_go < 0.5:
                return Stop.COLD
            halvings = min(self._halvings, to_go)
            expected = now * _LEAST_THINNING**halvings
            plan.scale_epsilon(0.5**halvings)
            self._step(plan)
            # The error of this first step grows about as the square of the halvings.
            growth = 2.0 if 4 * plan.error < ROUGH else max(math.sqrt(ROUGH / plan.error), 0.5)
            self._halvings = min(max(halvings * growth, 1), _MOST_HALVINGS)
        return Stop.STALLED

    def converge(self, plan: EntropicPlan, error: float) -> bool:
        """Step at the present epsilon until the plan has at most this error, and tell whether that was reached."""
        for _ in range(_MOST_STEPS):
            if plan.error <= error:
                break
            self._step(plan)
        return plan.error <= error

    def _step(self, plan: EntropicPlan) -> None:
        self._tracker.check_deadline()
        plan.step()
