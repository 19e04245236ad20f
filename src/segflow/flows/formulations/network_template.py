"""The min-cost-flow model on any network, as arrays, from the compiled Pyomo model of a path through three nodes.

That path has a node of each kind: one with a supply, one that passes the flow on, and one with a demand. The signs of
an arc's column and the bounds of each kind of row come from the model, and are not written here a second time.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from segflow import models
from segflow.flows.problem.network import Network
from segflow.solver.compile import compile_model, pyomo_lock
from segflow.solver.lp.linear_program import LinearProgram

_UNIT_SUPPLIES = [-1, 0, 1]  # a node's kind is the position of its sign here


class _Template(NamedTuple):
    at_ends: np.ndarray  # an arc's coefficients in the rows of its tail and of its head
    row_lower: np.ndarray  # for each kind of node, and an amount of 1
    row_upper: np.ndarray


def network_program(network: Network) -> LinearProgram:
    """Return what the Pyomo model compiles to, with one row for each node and one column for each arc."""
    template, arcs, supply = _compile(network.balance), network.arcs, network.net_supply
    rows, columns = np.concatenate([arcs.tail, arcs.head]), np.tile(np.arange(len(arcs)), 2)
    entries = np.repeat(template.at_ends, len(arcs))
    matrix = sparse.csc_array((entries, (rows, columns)), shape=(len(supply), len(arcs)))
    matrix.eliminate_zeros()  # of self-loops
    kind, amount = np.sign(supply).astype(np.intp) + 1, np.abs(supply)
    row_lower, row_upper = template.row_lower[kind] * amount, template.row_upper[kind] * amount
    return LinearProgram(arcs.cost, matrix, row_lower, row_upper, arcs.lower_bounds(), arcs.upper_bounds())


@cache
def _compile(balance: str) -> _Template:
    with pyomo_lock():
        model = models.min_cost_flow(_UNIT_SUPPLIES, tail=[2, 1], head=[1, 0], cost=[1, 1], balance=balance)
        compiled = compile_model(model)
    # A constraint with two different bounds compiles to two rows.
    program, node = compiled.program, np.array([constraint.index() for constraint in compiled.constraints])
    row_lower = np.array([program.row_lower[node == kind].max() for kind in model.NODES])
    row_upper = np.array([program.row_upper[node == kind].min() for kind in model.NODES])
    first_arc = [variable.index() for variable in compiled.variables].index((2, 1))
    column = program.matrix.toarray()[:, first_arc]
    return _Template(np.array([column[node == end][0] for end in (2, 1)]), row_lower, row_upper)
