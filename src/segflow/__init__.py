"""Compare customer segments, find personas and choose coupons, on an open optimal-transport model.

Names load on first use, so that ``import segflow`` is instant and each job imports only what it needs.
"""

lazy from segflow.baskets.itemsets import frequent_itemsets
lazy from segflow.baskets.rules import association_rules
lazy from segflow.coupons.allocation.allocate import allocate_coupons
lazy from segflow.coupons.allocation.result import Allocation
lazy from segflow.coupons.backtest import backtest_coupons
lazy from segflow.coupons.choose import choose_coupons
lazy from segflow.coupons.offers import coupon_candidates
lazy from segflow.effects.effect import effect
lazy from segflow.effects.result import Effect
lazy from segflow.errors import InputError, SegflowError, SolverError
lazy from segflow.files.read import read_table
lazy from segflow.files.read_baskets import read_baskets
lazy from segflow.flows.closed_form import emd_1d
lazy from segflow.flows.compare_solvers import compare_solvers
lazy from segflow.flows.distances import Distances
lazy from segflow.flows.emd import emd
lazy from segflow.flows.emd_matrix import emd_matrix
lazy from segflow.flows.frontier import frontier
lazy from segflow.flows.min_cost_flow import min_cost_flow
lazy from segflow.flows.problem.side_constraints import SideConstraint
lazy from segflow.flows.result import Transport
lazy from segflow.flows.transport import transport
lazy from segflow.matching.match import match
lazy from segflow.matching.result import Match
lazy from segflow.personas.estimator import Personas
lazy from segflow.personas.migration import Migration
lazy from segflow.reports.page import write_report
lazy from segflow.reports.plotting import plot
lazy from segflow.retail.customer_table import customer_table
lazy from segflow.retail.products import with_products
lazy from segflow.segments.compare import compare, compare_groups
lazy from segflow.segments.pockets import pockets
lazy from segflow.segments.result import Comparison, GroupComparison
lazy from segflow.solver.options import SolverOptions
lazy from segflow.solver.solution import Solution
lazy from segflow.solver.solve import solve
lazy from segflow.solver.sweep import sweep

lazy from . import datasets, models

__version__ = "0.3.0"

__all__ = [
    "Allocation",
    "Comparison",
    "Distances",
    "Effect",
    "GroupComparison",
    "InputError",
    "Match",
    "Migration",
    "Personas",
    "SegflowError",
    "SideConstraint",
    "Solution",
    "SolverError",
    "SolverOptions",
    "Transport",
    "allocate_coupons",
    "association_rules",
    "backtest_coupons",
    "choose_coupons",
    "compare",
    "compare_groups",
    "compare_solvers",
    "coupon_candidates",
    "customer_table",
    "datasets",
    "effect",
    "emd",
    "emd_1d",
    "emd_matrix",
    "frequent_itemsets",
    "frontier",
    "match",
    "min_cost_flow",
    "models",
    "plot",
    "pockets",
    "read_baskets",
    "read_table",
    "solve",
    "sweep",
    "transport",
    "with_products",
    "write_report",
]
