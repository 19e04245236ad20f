"""Turn a plan between merged nodes into a plan between the points that were merged."""

from typing import NamedTuple

import numpy as np

from segflow.flows.north_west_corner import Plan, north_west_corner


class _Pieces(NamedTuple):
    """Parts of flows: the position of the flow that each comes from, the point that it belongs to, and its amount."""

    of_flow: np.ndarray
    point: np.ndarray
    amount: np.ndarray


def disaggregate(
    plan: Plan, source_node: np.ndarray, supply: np.ndarray, target_node: np.ndarray, demand: np.ndarray
) -> Plan:
    """Divide each flow among the points at its two ends, given each point's node and amount."""
    by_source = _divide(plan.source, plan.flow, source_node, supply)
    by_target = _divide(plan.target[by_source.of_flow], by_source.amount, target_node, demand)
    return Plan(by_source.point[by_target.of_flow], by_target.point, by_target.amount)


def _divide(flow_node: np.ndarray, flow: np.ndarray, point_node: np.ndarray, amounts: np.ndarray) -> _Pieces:
    """Divide the flows at each node among the node's points, by the north-west corner rule."""
    node_count = int(point_node.max()) + 1
    points = np.flatnonzero(amounts)
    points = points[np.argsort(point_node[points], kind="stable")]
    points_at_node = np.bincount(point_node[points], minlength=node_count)

    whole = np.flatnonzero(points_at_node[flow_node] == 1)
    whole_pieces = _Pieces(whole, points[np.searchsorted(point_node[points], flow_node[whole])], flow[whole])
    shared = np.flatnonzero(points_at_node[flow_node] > 1)
    if not len(shared):
        return whole_pieces

    # Every node counts as 1 here, so that a light node is divided as precisely as a heavy one.
    shared = shared[np.argsort(flow_node[shared], kind="stable")]
    node_flow = np.bincount(flow_node[shared], flow[shared], node_count)
    points = points[node_flow[point_node[points]] > 0]
    node_amount = np.bincount(point_node[points], amounts[points], node_count)
    matched = north_west_corner(
        flow[shared] / node_flow[flow_node[shared]], amounts[points] / node_amount[point_node[points]]
    )
    of_flow, point = shared[matched.source], points[matched.target]
    within_node = flow_node[of_flow] == point_node[point]  # rounding leaves slivers between one node and the next
    amount = matched.flow * node_flow[flow_node[of_flow]]
    return _Pieces(
        np.concatenate([whole_pieces.of_flow, of_flow[within_node]]),
        np.concatenate([whole_pieces.point, point[within_node]]),
        np.concatenate([whole_pieces.amount, amount[within_node]]),
    )
