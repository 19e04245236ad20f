"""Compare customer segments, find personas and choose coupons, on an open optimal-transport model.

Names load on first use, so that ``import segflow`` is instant and each job imports only what it needs.
"""

import threading
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from segflow import datasets as datasets
    from segflow import models as models
    from segflow.baskets.itemsets import frequent_itemsets as frequent_itemsets
    from segflow.baskets.rules import association_rules as association_rules
    from segflow.coupons.allocation.allocate import allocate_coupons as allocate_coupons
    from segflow.coupons.allocation.result import Allocation as Allocation
    from segflow.coupons.backtest import backtest_coupons as backtest_coupons
    from segflow.coupons.choose import choose_coupons as choose_coupons
    from segflow.coupons.offers import coupon_candidates as coupon_candidates
    from segflow.errors import InputError as InputError
    from segflow.errors import SegflowError as SegflowError
    from segflow.errors import SolverError as SolverError
    from segflow.files.read import read_table as read_table
    from segflow.files.read_baskets import read_baskets as read_baskets
    from segflow.flows.closed_form import emd_1d as emd_1d
    from segflow.flows.compare_solvers import compare_solvers as compare_solvers
    from segflow.flows.distances import Distances as Distances
    from segflow.flows.emd import emd as emd
    from segflow.flows.emd_matrix import emd_matrix as emd_matrix
    from segflow.flows.frontier import frontier as frontier
    from segflow.flows.min_cost_flow import min_cost_flow as min_cost_flow
    from segflow.flows.problem.side_constraints import SideConstraint as SideConstraint
    from segflow.flows.result import Transport as Transport
    from segflow.flows.transport import transport as transport
    from segflow.matching.match import match as match
    from segflow.matching.result import Match as Match
    from segflow.personas.estimator import Personas as Personas
    from segflow.reports.page import write_report as write_report
    from segflow.reports.plotting import plot as plot
    from segflow.retail.customer_table import customer_table as customer_table
    from segflow.retail.products import with_products as with_products
    from segflow.segments.compare import compare as compare
    from segflow.segments.compare import compare_groups as compare_groups
    from segflow.segments.pockets import pockets as pockets
    from segflow.segments.result import Comparison as Comparison
    from segflow.segments.result import GroupComparison as GroupComparison
    from segflow.solver.options import SolverOptions as SolverOptions
    from segflow.solver.solution import Solution as Solution
    from segflow.solver.solve import solve as solve
    from segflow.solver.sweep import sweep as sweep

_HOMES = {
    "baskets.itemsets": ["frequent_itemsets"],
    "baskets.rules": ["association_rules"],
    "coupons.allocation.allocate": ["allocate_coupons"],
    "coupons.backtest": ["backtest_coupons"],
    "coupons.choose": ["choose_coupons"],
    "coupons.offers": ["coupon_candidates"],
    "coupons.allocation.result": ["Allocation"],
    "errors": ["InputError", "SegflowError", "SolverError"],
    "flows.closed_form": ["emd_1d"],
    "flows.distances": ["Distances"],
    "flows.emd": ["emd"],
    "flows.compare_solvers": ["compare_solvers"],
    "flows.emd_matrix": ["emd_matrix"],
    "flows.frontier": ["frontier"],
    "flows.min_cost_flow": ["min_cost_flow"],
    "flows.result": ["Transport"],
    "flows.problem.side_constraints": ["SideConstraint"],
    "flows.transport": ["transport"],
    "personas.estimator": ["Personas"],
    "reports.page": ["write_report"],
    "reports.plotting": ["plot"],
    "segments.compare": ["compare", "compare_groups"],
    "matching.match": ["match"],
    "matching.result": ["Match"],
    "segments.pockets": ["pockets"],
    "segments.result": ["Comparison", "GroupComparison"],
    "solver.options": ["SolverOptions"],
    "solver.solution": ["Solution"],
    "solver.solve": ["solve"],
    "solver.sweep": ["sweep"],
    "retail.customer_table": ["customer_table"],
    "retail.products": ["with_products"],
    "files.read": ["read_table"],
    "files.read_baskets": ["read_baskets"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_MODULES = ["datasets", "models"]

# Pyomo imports parts of SciPy from inside other imports, and two threads that do so at once can break each other's.
_IMPORTING = threading.RLock()

__all__ = sorted([*_HOME_OF, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"segflow.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'segflow' has no attribute {name!r}")
    with _IMPORTING:
        return getattr(import_module(f"segflow.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
