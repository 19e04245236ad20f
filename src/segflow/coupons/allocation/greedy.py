"""The primal heuristic of an allocation: turn any proposal into a feasible plan, greedily."""

from collections.abc import Iterator

import numpy as np

from segflow.coupons.allocation.lagrangian import Relaxation
from segflow.coupons.allocation.problem import ROUNDING_TOLERANCE, AllocationProblem

# A group and a position are packed into one 64-bit sort key, with the position in the low bits.
_POSITION_BITS = 32
_POSITION_MASK = (1 << _POSITION_BITS) - 1


def repair_and_fill(problem: AllocationProblem, proposal: np.ndarray, relaxation: Relaxation) -> np.ndarray:
    """Return a feasible plan that keeps as much of ``proposal`` as the limits allow, and then uses what is left.

    The proposed candidates are tried in order of falling penalty, and the others in order of falling reduced cost.
    """
    proposed = _highest_first(np.flatnonzero(proposal), relaxation.penalty)
    plan = _add_greedily(problem, problem.empty_plan(), proposed)

    slack = problem.slack(plan)
    has_room = (slack.slots[problem.receipt] >= 1) & (slack.prints[problem.coupon] >= 1)
    others = _highest_first(np.flatnonzero(has_room & ~plan), relaxation.reduced_cost)
    return _add_greedily(problem, plan, others)


def plain_greedy_plans(problem: AllocationProblem) -> Iterator[np.ndarray]:
    """Yield the plans that take the candidates by value, and by value for money, without any prices."""
    value_for_money = np.divide(
        problem.value, problem.cost, out=np.full(problem.n_candidates, np.inf), where=problem.cost > 0
    )
    for score in (problem.value, value_for_money):
        yield _add_greedily(problem, problem.empty_plan(), _highest_first(np.arange(problem.n_candidates), score))


def _highest_first(candidates: np.ndarray, score: np.ndarray) -> np.ndarray:
    return candidates[np.argsort(-score[candidates], kind="stable")]


def _add_greedily(problem: AllocationProblem, plan: np.ndarray, queue: np.ndarray) -> np.ndarray:
    """Add the candidates in ``queue`` to a feasible plan, earliest first, until no other one fits.

    To avoid a Python loop over candidates, each pass adds a whole batch that is sure to fit together. The batch always
    holds the head of the queue, so the loop ends.
    """
    plan = plan.copy()
    while True:
        slack = problem.slack(plan)
        budget_left = slack.budget + ROUNDING_TOLERANCE * problem.limits.budget
        fits_alone = (
            (slack.slots[problem.receipt[queue]] >= 1)
            & (slack.prints[problem.coupon[queue]] >= 1)
            & (problem.cost[queue] <= budget_left)
        )
        queue = queue[fits_alone & ~plan[queue]]
        if not len(queue):
            return plan

        batch = _first_of_each_group(queue, problem.receipt, slack.slots)
        batch = _first_of_each_group(batch, problem.coupon, slack.prints)
        within_budget = np.cumsum(problem.cost[batch]) <= budget_left
        plan[batch[within_budget]] = True


def _first_of_each_group(queue: np.ndarray, group_of: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Keep the first ``room[g]`` candidates of each group ``g`` in the queue. A group is a receipt or a coupon."""
    groups = group_of[queue]
    return queue[_rank_within_group(groups) < room[groups]]


def _rank_within_group(groups: np.ndarray) -> np.ndarray:
    """Number the members of each group 0, 1, 2, ... in their order of appearance."""
    positions = np.arange(len(groups))
    # This is a stable argsort of the groups, done as a plain sort of packed keys because that is faster.
    order = np.sort((groups.astype(np.int64) << _POSITION_BITS) | positions) & _POSITION_MASK
    starts_group = np.diff(groups[order], prepend=-1) > 0
    group_start = np.maximum.accumulate(np.where(starts_group, positions, 0))
    rank = np.empty(len(groups), np.int64)
    rank[order] = positions - group_start
    return rank
