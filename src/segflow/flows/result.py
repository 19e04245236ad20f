"""The answer to a transport problem, in the caller's labels."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from scipy import sparse

from segflow.errors import InputError, SolverError
from segflow.flows.north_west_corner import Plan
from segflow.flows.problem.costs import PointCosts
from segflow.flows.problem.definition import Answer, Duals, Earlier, ModelRecipe, Problem
from segflow.flows.problem.side_constraints import SideConstraints
from segflow.models.arcs import Arcs
from segflow.solver.compile import compile_model
from segflow.solver.lp.certificate import Certificate
from segflow.solver.lp.ranging import ranges_at
from segflow.solver.options import SolverOptions
from segflow.solver.solution import Ranging, labelled_ranges
from segflow.solver.stats import Stats, Tracker


@dataclass(frozen=True, eq=False, repr=False)
class Transport:
    """A certified optimal plan, in the caller's units and labels.

    Attributes
    ----------
    cost
        The least total cost. For :func:`emd`, the Earth Mover's Distance to the power ``p``.
    bound
        No plan costs less. It equals ``cost``, unless ``gap`` or a limit ended the solve early.
    plan
        A row for each arc that carries something: ``source``, ``target``, ``flow``.
    supply_duals, demand_duals, mass_dual
        The price of each node, and of the total if ``mass`` was given. An arc's reduced cost is its cost minus all
        three, and minus each side constraint's dual times the arc's coefficient in it.
    certificate
        The relative ``gap`` and ``infeasibility``, checked against all arcs.
    stats
        The formulation and method that ran, and the work that it took.
    points
        The points of both sides, if the costs are distances between points.
    """

    cost: float
    bound: float
    plan: pd.DataFrame
    supply_duals: pd.Series
    demand_duals: pd.Series
    mass_dual: float
    certificate: Certificate
    stats: Stats
    _build_model: Callable[[], pyo.ConcreteModel] = field()
    _build_solved_model: Callable[[], pyo.ConcreteModel] = field()
    _arc_costs: Callable[[], pd.Series] = field()
    _flows: Plan = field()
    points: tuple[np.ndarray, np.ndarray] | None = None
    p: float = 1.0
    _side_duals: dict[str, float] = field(default_factory=dict)
    _problem: Problem | None = None

    @property
    def distance(self) -> float:
        """The ``p``-th root of the cost. For :func:`emd` with a metric, this is the Wasserstein distance."""
        return self.cost if self.p == 1 else self.cost ** (1 / self.p)

    @cached_property
    def side_duals(self) -> pd.Series:
        """By name of side constraint: the change in cost for one unit more of the bound that binds, or zero."""
        return pd.Series(self._side_duals, dtype=float, name="side_dual") + 0.0

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The plan as a sparse array, with rows in the order of ``supply_duals`` and columns of ``demand_duals``."""
        shape = len(self.supply_duals), len(self.demand_duals)
        return sparse.csr_array((self._flows.flow, (self._flows.source, self._flows.target)), shape=shape)

    @cached_property
    def model(self) -> pyo.ConcreteModel:
        """The whole problem in Pyomo, with the plan in ``flow[i, j]``. Change it, and pass it to :func:`solve`."""
        return self._build_model()

    @cached_property
    def solved_model(self) -> pyo.ConcreteModel:
        """The model that the formulation gave HiGHS, with its optimal flows. To make changes, use ``model``."""
        return self._build_solved_model()

    @cached_property
    def reduced_costs(self) -> pd.Series:
        """By source and target: what one unit forced onto each arc adds to the cost."""
        cost = self._arc_costs()
        sources, targets = cost.index.codes[:2]
        duals = self.supply_duals.to_numpy()[sources] + self.demand_duals.to_numpy()[targets] + self.mass_dual
        return (cost - duals).rename("reduced_cost")

    def ranging(self, options: SolverOptions | None = None) -> Ranging:
        """Return the ranges of the costs that keep this plan optimal, and of the amounts in which these duals hold."""
        tracker = Tracker(options)
        model = self._build_model()  # not self.model, which the caller may have changed
        compiled = compile_model(model)
        x = np.array([variable.value for variable in compiled.variables], float)
        duals = np.array([self._dual_of(constraint, model) for constraint in compiled.constraints], float)
        program = compiled.program
        # A constraint with two bounds is two rows, and its dual belongs to the one that its sign fits.
        fits = np.where(duals > 0, np.isfinite(program.row_lower), np.isfinite(program.row_upper))
        return labelled_ranges(compiled, ranges_at(program, x, np.where(fits, duals, 0), tracker))

    def _dual_of(self, constraint: Any, model: pyo.ConcreteModel) -> float:
        family = constraint.parent_component()
        if family is model.component("total_flow"):
            return self.mass_dual
        if family is model.component("side"):
            return self._side_duals[constraint.index()]
        duals = self.demand_duals if family is model.component("demand_balance") else self.supply_duals
        return float(duals.iat[family.index_set().ord(constraint.index()) - 1])

    def __float__(self) -> float:
        return self.cost

    def __repr__(self) -> str:
        return f"Transport(cost={self.cost:.10g}, arcs used={len(self.plan):,}, formulation={self.stats.formulation!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the models, whose rules cannot be pickled. They are built again on use."""
        return {item.name: getattr(self, item.name) for item in fields(self)}


def starting_from(start: Any, problem: Problem) -> Problem:
    """Attach an earlier result to a problem, with its nodes matched by label and its side constraints by name."""
    if start is None:
        return problem
    if not isinstance(start, Transport) or start._problem is None or start._problem.shape != problem.shape:
        n, m = problem.shape
        raise InputError(f"start must be a result of sf.emd or sf.transport with {n:,} sources and {m:,} targets.")
    positions = []
    for own, labels in ((start.supply_duals, problem.sources), (start.demand_duals, problem.targets)):
        found = np.arange(len(own)) if labels is None else labels.get_indexer(own.index)
        positions.append(found if (found >= 0).all() else np.arange(len(own)))
    sources, targets = positions
    u, v = start.supply_duals.to_numpy()[np.argsort(sources)], start.demand_duals.to_numpy()[np.argsort(targets)]
    if problem.supply_may_be_left:
        u = np.minimum(u, 0)
    if problem.demand_may_go_unmet:
        v = np.minimum(v, 0)
    side = np.array([start._side_duals.get(name, 0.0) for name in (problem.side.names if problem.side else ())])
    duals = Duals(u, v, 0.0 if problem.mass is None else start.mass_dual, side)
    plan = Plan(sources[start._flows.source], targets[start._flows.target], start._flows.flow)
    return replace(problem, earlier=Earlier(plan, duals))


def finished(problem: Problem, answer: Answer, formulation: str, tracker: Tracker, p: float = 1.0) -> Transport:
    """Return the result. If a limit ended the solve, raise its error with the result as the best so far."""
    if not tracker.rounds:
        tracker.record_round(tracker.columns, answer.cost, answer.cost)
    result = _labelled(problem, answer, tracker.stats(formulation), p)
    if answer.limit is None:
        return result
    raise SolverError(
        f"{answer.limit} The best plan so far costs {result.cost:.10g}, and none can beat {result.bound:.10g}. It is "
        "this error's .best.",
        answer.limit.status,
        best=result,
    )


def _labelled(problem: Problem, answer: Answer, stats: Stats, p: float) -> Transport:
    """Put the caller's labels on an answer. Adding 0.0 turns a negative zero into zero."""
    n, m = problem.shape
    sources = pd.RangeIndex(n) if problem.sources is None else problem.sources
    targets = pd.RangeIndex(m) if problem.targets is None else problem.targets
    plan = {
        "source": answer.plan.source if problem.sources is None else sources[answer.plan.source],
        "target": answer.plan.target if problem.targets is None else targets[answer.plan.target],
        "flow": answer.plan.flow,
    }
    return Transport(
        cost=answer.cost,
        bound=answer.cost if answer.bound is None else answer.bound,
        plan=pd.DataFrame(plan),
        supply_duals=pd.Series(answer.duals.supply + 0.0, sources, name="supply_dual"),
        demand_duals=pd.Series(answer.duals.demand + 0.0, targets, name="demand_dual"),
        mass_dual=answer.duals.mass,
        certificate=answer.certificate,
        stats=stats,
        _build_model=partial(_whole_model, problem, answer.plan),
        _build_solved_model=answer.solved_model,
        _arc_costs=partial(arc_costs, partial(_priced_arcs, problem, answer.duals.side), sources, targets),
        _flows=answer.plan,
        _side_duals=_by_name(problem.side, answer.duals.side),
        _problem=problem,
        p=p,
        points=(problem.costs.a, problem.costs.b) if isinstance(problem.costs, PointCosts) else None,
    )


def arc_costs(list_arcs: Callable[[], Arcs], sources: pd.Index, targets: pd.Index) -> pd.Series:
    """Label the cost of every arc. The index's codes are the positions of its ends."""
    arcs = list_arcs()
    return pd.Series(arcs.cost, pd.MultiIndex([sources, targets], [arcs.tail, arcs.head], names=["source", "target"]))


def _by_name(side: SideConstraints | None, duals: np.ndarray | None) -> dict[str, float]:
    if side is None or duals is None:
        return {}
    return dict(zip(side.names, duals.tolist(), strict=True))


def _priced_arcs(problem: Problem, duals: np.ndarray | None) -> Arcs:
    """List all arcs, with what the side constraints pay for each taken off its cost."""
    arcs = problem.arcs()
    if problem.side is None or duals is None:
        return arcs
    return replace(arcs, cost=arcs.cost - duals @ problem.side.on_arcs(arcs.tail, arcs.head))


def _whole_model(problem: Problem, plan: Plan) -> pyo.ConcreteModel:
    arcs, targets = problem.arcs(), len(problem.demand)
    arc_of_flow = np.searchsorted(arcs.tail * targets + arcs.head, plan.source * targets + plan.target)
    return ModelRecipe(partial(problem.model, arcs), np.bincount(arc_of_flow, plan.flow, len(arcs)))()
