"""Make the flows of a match whole numbers, and keep the balance.

The optimum splits at most about as many customers as there are side constraints. Each of them goes to one partner,
and single customers then move to other partners until every feature is within the tolerance again. Where no
move helps, one is left unmatched.
"""

import numpy as np

from segflow.matching.model import MatchModel
from segflow.models.arcs import Arcs

_ROUNDING_ERROR = 1e-6
_MAX_MOVES = 200
_MOVES_TRIED = 20_000  # the cheapest


def whole_flows(model: MatchModel, arcs: Arcs, flows: np.ndarray) -> np.ndarray:
    """Return whole flows on the same arcs. A customer for whom no listed partner is free stays unmatched."""
    whole = np.floor(flows + _ROUNDING_ERROR)
    unplaced = np.round(np.bincount(arcs.tail, flows - whole, len(model.supply)))
    free = model.capacity - np.bincount(arcs.head, whole, len(model.capacity))
    of_split_sources = np.flatnonzero(unplaced[arcs.tail] > 0)
    for arc in of_split_sources[np.lexsort((arcs.cost[of_split_sources], (whole - flows)[of_split_sources]))]:
        if unplaced[arcs.tail[arc]] > 0 and free[arcs.head[arc]] >= 1:
            whole[arc] += 1
            unplaced[arcs.tail[arc]] -= 1
            free[arcs.head[arc]] -= 1

    differences = model.target_features[arcs.head] - model.source_features[arcs.tail]
    for _ in range(_MAX_MOVES):
        if not _excess(whole @ differences, model.tolerance * whole.sum()):
            break
        if not (_move_one(model, arcs, differences, whole, free) or _drop_one(model, arcs, differences, whole, free)):
            break
    return whole


def _move_one(model: MatchModel, arcs: Arcs, differences: np.ndarray, flows: np.ndarray, free: np.ndarray) -> bool:
    """Give one customer the free partner that lowers the imbalance most for its cost. Tell whether one does."""
    totals, bound = flows @ differences, model.tolerance * flows.sum()
    excess = _excess(totals, bound)
    arc_in_use = np.full(len(model.supply), -1)
    arc_in_use[arcs.tail[flows > 0]] = np.flatnonzero(flows)
    new = np.flatnonzero((free[arcs.head] >= 1) & (arc_in_use[arcs.tail] >= 0))
    new = new[np.argsort(arcs.cost[new] - arcs.cost[arc_in_use[arcs.tail[new]]], kind="stable")[:_MOVES_TRIED]]
    old = arc_in_use[arcs.tail[new]]
    gains = excess - _excess(totals + differences[new] - differences[old], bound)
    if gains.max(initial=0) <= _ROUNDING_ERROR * excess:
        return False
    move = int((gains >= gains.max() / 2).argmax())  # the cheapest of those that help much
    flows[[old[move], new[move]]] += -1, 1
    free[arcs.head[[old[move], new[move]]]] += 1, -1
    return True


def _drop_one(model: MatchModel, arcs: Arcs, differences: np.ndarray, flows: np.ndarray, free: np.ndarray) -> bool:
    """Leave out the pair that adds most to the imbalance, if that lowers it and many pairs remain."""
    used = np.flatnonzero(flows)
    if model.tolerance * flows.sum() < 1:  # the tolerance is finer than one customer
        return False
    totals = flows @ differences
    remaining = _excess(totals - differences[used], model.tolerance * (flows.sum() - 1))
    if remaining.min() > _excess(totals, model.tolerance * flows.sum()) * (1 - _ROUNDING_ERROR):
        return False
    arc = used[remaining.argmin()]
    flows[arc] -= 1
    free[arcs.head[arc]] += 1
    return True


def _excess(totals: np.ndarray, bound: float) -> np.ndarray:
    return np.maximum(np.abs(totals) - bound, 0).sum(axis=-1)
