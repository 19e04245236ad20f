"""The first entropic plan of a problem, from that of a coarse copy, which starts from a coarser one in turn."""

import math

import numpy as np

from segflow.flows.column_generation.pricing import Selection, best_arcs, c_transform
from segflow.flows.column_generation.warm_start.annealing import FINE, Annealer
from segflow.flows.column_generation.warm_start.coarsening import Clusters, cluster
from segflow.flows.column_generation.warm_start.entropic import EntropicProblem
from segflow.flows.column_generation.warm_start.listing import FORGOTTEN, first_list, relisted
from segflow.flows.column_generation.warm_start.plan import EntropicPlan
from segflow.flows.column_generation.warm_start.side_duals import guess_side_duals
from segflow.flows.disaggregation import disaggregate
from segflow.flows.north_west_corner import Plan
from segflow.models.arcs import Arcs, concatenate
from segflow.solver.lp.scaling import median_size
from segflow.solver.stats import Tracker

_COARSEST_ARCS = 3_000  # a problem with no more needs no coarser copy
_SPARSE_ARCS = 24  # for each node
_GAP_SHARE = 0.2  # a node's first epsilon, as a share of its part of the duality gap
_WIDEST_RANGE = 1e4  # of the first epsilons on all arcs, where a huge cost may stand for a missing arc

# The finer level starts about one cluster away from its optimum, so more work on the coarser one would be lost.
_COARSE_SPREAD = 3.0
_COARSEST_HALVINGS, _COARSE_HALVINGS = 8, 3


def first_plan(problem: EntropicProblem, tracker: Tracker) -> EntropicPlan:
    """Return a plan whose epsilons are about as large as the errors of its duals."""
    if _is_coarsest(problem):
        return _on_all_arcs(problem)
    (n, m), (source_points, target_points) = problem.shape, problem.costs.coordinates()
    sources, targets = cluster(source_points, m), cluster(target_points, n)
    coarse = _coarse_plan(problem.coarsened(sources, targets), tracker)

    of_source, of_target = problem.coarse_nodes(sources, targets)
    of_node = np.concatenate([of_source, len(coarse.problem.a) + of_target])
    potentials = np.concatenate([coarse.potentials[of_node], coarse.potentials[len(coarse.problem.amounts) :]])
    _interpolate(problem, potentials, sources, targets, tracker)
    side, coarse_side = problem.side, coarse.problem.side
    if side and coarse_side and (is_new := side.has_bounds() & ~coarse_side.has_bounds()).any():
        guess_side_duals(problem, potentials, is_new, median_size(coarse.epsilon), tracker)
    arcs, flows = _refined_flows(problem, coarse, of_source, of_target)
    epsilon = _first_epsilon(problem, arcs, flows, potentials, coarse, of_node)
    return first_list(problem, arcs, potentials, epsilon, tracker)


def _is_coarsest(problem: EntropicProblem) -> bool:
    # Where most arcs are missing, a coarser copy would have too few for a feasible plan, and its duals would mislead.
    few_if_sparse = min(_SPARSE_ARCS * sum(problem.shape), math.prod(problem.shape) // 2)
    return not problem.costs.has_more_arcs(max(_COARSEST_ARCS, few_if_sparse))


def _on_all_arcs(problem: EntropicProblem) -> EntropicPlan:
    """Measure the duality gap on a plan that uses all arcs alike."""
    nodes = len(problem.amounts)
    arcs = concatenate(problem.with_capacities(problem.costs.arcs()), problem.dummy_arcs())
    potentials = problem.tightened(np.zeros(nodes + len(problem.side or ())), arcs)
    incidence = problem.incidence(arcs)
    reduced, ends = arcs.cost - incidence.prices(potentials), np.concatenate([incidence.tail, incidence.head])
    gap = np.bincount(ends, np.tile(reduced, 2), nodes) / np.maximum(np.bincount(ends, minlength=nodes), 1)
    typical = median_size(reduced) or median_size(arcs.cost) or 1.0
    return EntropicPlan(problem, arcs, potentials, _GAP_SHARE * np.clip(gap, typical, _WIDEST_RANGE * typical))


def _coarse_plan(problem: EntropicProblem, tracker: Tracker) -> EntropicPlan:
    plan, annealer, has_all_arcs = first_plan(problem, tracker), Annealer(tracker), _is_coarsest(problem)
    annealer.cool(plan, _COARSE_SPREAD, _COARSEST_HALVINGS if has_all_arcs else _COARSE_HALVINGS)
    annealer.converge(plan, FINE)
    if not has_all_arcs:
        plan, _ = relisted(plan, tracker)
        annealer.converge(plan, FINE)
    return plan


def _interpolate(
    problem: EntropicProblem, potentials: np.ndarray, sources: Clusters, targets: Clusters, tracker: Tracker
) -> None:
    """Give each target, and then each source, the highest dual that the centers and the dummy across allow."""
    (n, m), costs = problem.shape, problem.lagrangian_costs(potentials)
    of_sources, of_targets = np.split(potentials[: len(problem.amounts)], [len(problem.a)])
    if len(targets.centers) < m:
        part, u = costs.part(sources.centers, np.arange(m)), of_sources[sources.centers]
        arcs = best_arcs(part, np.zeros(m), Selection(0, 1), tracker, u=u)
        v = c_transform(arcs.head, arcs.tail, part.of_arcs(arcs), u, m)
        of_targets[:m] = np.maximum(-v, of_sources[n:].max(initial=-np.inf))
    if len(sources.centers) < n:
        part, v = costs.part(np.arange(n), targets.centers), -of_targets[targets.centers]
        arcs = best_arcs(part, v, Selection(1, 0), tracker)
        u = c_transform(arcs.tail, arcs.head, part.of_arcs(arcs), v, n)
        of_sources[:n] = np.minimum(u, of_targets[m:].min(initial=np.inf))


def _refined_flows(
    problem: EntropicProblem, coarse: EntropicPlan, of_source: np.ndarray, of_target: np.ndarray
) -> tuple[Arcs, np.ndarray]:
    """Divide the coarse flows among the nodes. With their arcs, the first list holds a plan that meets the amounts."""
    is_used = coarse.exponent > FORGOTTEN
    used = Plan(coarse.arcs.tail[is_used], coarse.arcs.head[is_used], coarse.flows[is_used])
    refined = disaggregate(used, of_source, problem.a, of_target, problem.b)
    is_real = problem.is_real(refined.source, refined.target)
    tail, head, flows = Plan(*(part[is_real] for part in refined)).by_arc(problem.shape[1])
    arcs = Arcs(tail, head, problem.costs.pairs(tail, head))
    exists = arcs.cost < np.inf
    return arcs[exists], flows[exists]


def _first_epsilon(
    problem: EntropicProblem,
    arcs: Arcs,
    flows: np.ndarray,
    potentials: np.ndarray,
    coarse: EntropicPlan,
    of_node: np.ndarray,
) -> np.ndarray:
    """Measure the duality gap between the refined flows and the interpolated duals, for each cluster."""
    incidence, amounts = problem.incidence(arcs), coarse.problem.amounts
    excess = flows * np.abs(arcs.cost - incidence.prices(potentials))
    gap = sum(np.bincount(of_node[end], excess, len(amounts)) for end in (incidence.tail, incidence.head)) / amounts
    # Where costs have no geometry, the gap is all the flows' fault: the duals are off by no more than they vary.
    variation = 2 * min(duals.std() for duals in coarse.problem.node_duals(coarse.potentials))
    if variation < gap.mean():
        gap *= variation / gap.mean()
    epsilon = np.maximum(_GAP_SHARE * gap, coarse.epsilon / 2)[of_node]

    for of_side, real in zip(np.split(epsilon, [len(problem.a)]), problem.shape, strict=True):
        of_side[real:] = median_size(of_side[:real])  # a dummy's arcs are all over
    return epsilon
