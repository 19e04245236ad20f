"""Phase 1: minimize the violation of the constraints, to find arcs that hold a feasible plan or prove that none do."""

from dataclasses import replace

import numpy as np

from segflow.errors import SolverError, listing
from segflow.flows.column_generation.loop import rounds
from segflow.flows.column_generation.master import Master, MasterOptimum
from segflow.flows.formulations.template import Template
from segflow.flows.infeasibility import explain_transport
from segflow.flows.problem.definition import Problem
from segflow.flows.problem.side_constraints import largest_entries
from segflow.models.arcs import Arcs
from segflow.solver.options import METHODS
from segflow.solver.stats import Tracker

# With more side constraints, the deletion filter takes too many solves, and the simplex method stalls without costs.
_FEW_CONSTRAINTS = 30


def feasible_arcs(problem: Problem, arcs: Arcs, tracker: Tracker) -> Arcs:
    """Extend a list of arcs until it holds a feasible plan. If there is none, raise an error that names the cause."""
    template = Template(problem)
    # The amounts and the bounds on arcs come first, so that side constraints are never blamed for those.
    plain = replace(problem, side=None)
    arcs, proof = _least_violation(plain, arcs, np.ones(len(Template(plain).row_lower)), tracker, to_the_end=True)
    if proof is not None:
        raise explain_transport(problem, arcs, tracker, _balances_in(proof, problem))
    if problem.side is None:
        return arcs

    weights = 1 / coefficient_sizes(problem, arcs)

    def proof_for(counted: np.ndarray) -> MasterOptimum | None:
        nonlocal arcs
        arcs, found = _least_violation(
            problem, arcs, template.by_row(np.inf, np.inf, np.inf, weights * counted), tracker
        )
        return found

    proof = proof_for(np.ones(len(weights), bool))
    if proof is None:
        return arcs
    # The deletion filter: a constraint stays in the conflict only if the others can hold without it.
    in_conflict = np.asarray(proof.duals.side) != 0
    for position in np.flatnonzero(in_conflict) if in_conflict.sum() <= _FEW_CONSTRAINTS else ():
        others = in_conflict & (np.arange(len(weights)) != position)
        if in_conflict[position] and others.any() and (proof := proof_for(others)) is not None:
            in_conflict = others & (proof.duals.side != 0)
    raise _side_conflict([problem.side.names[position] for position in np.flatnonzero(in_conflict)])


def coefficient_sizes(problem: Problem, arcs: Arcs) -> np.ndarray:
    """Return the size of each side constraint's coefficients, by which their violations become comparable."""
    if problem.side is None:
        return np.zeros(0)
    return largest_entries(problem.side.on_arcs(arcs.tail, arcs.head))


def _least_violation(
    problem: Problem, arcs: Arcs, penalties: np.ndarray, tracker: Tracker, *, to_the_end: bool = False
) -> tuple[Arcs, MasterOptimum | None]:
    """Return the extended list, and the solution whose duals prove that some violation must remain, if any must.

    A row whose penalty is zero does not count. Unless ``to_the_end`` is set, the search stops at the first proof.
    """
    master = Master(problem, arcs, tracker, penalties=penalties, uses_costs=False)
    if tracker.options.method == "auto" and len(problem.side or ()) > _FEW_CONSTRAINTS:
        master.solver.highs.set_options(METHODS["ipm"])
    for outcome in rounds(master):
        solution = outcome.solution
        if solution.is_feasible:
            return master.arcs, None
        if not to_the_end and outcome.possible_saving < solution.optimum.objective / 2:
            break
    return master.arcs, solution


def _balances_in(proof: MasterOptimum, problem: Problem) -> list[str]:
    """Name the constraints that a proof of infeasibility combines."""
    sources, targets = problem.names()
    names = [f"supply_balance[{sources[node]}]" for node in np.flatnonzero(proof.duals.supply)]
    names += [f"demand_balance[{targets[node]}]" for node in np.flatnonzero(proof.duals.demand)]
    return [*names, "total_flow"] if proof.duals.mass else names


def _side_conflict(names: list[str]) -> SolverError:
    if len(names) == 1:
        cause = f"no plan for these amounts keeps the side constraint {names[0]!r}. Relax or remove it."
    else:
        cause = f"the side constraints {listing(names, 20)} cannot hold together. Relax or remove one of them."
    return SolverError(f"The problem is infeasible: {cause}", "infeasible", conflict=names)
