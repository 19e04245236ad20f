"""Compare customer segments, find personas and choose coupons, on an open optimal-transport model.

Names load on first use, so that ``import segflow`` is instant and each job imports only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from segflow import models as models
    from segflow.errors import InputError as InputError

_HOMES = {
    "baskets.itemsets": ["frequent_itemsets"],
    "baskets.reading": ["read_baskets"],
    "baskets.rules": ["association_rules"],
    "coupons.allocation": ["allocate_coupons"],
    "coupons.backtest": ["backtest_coupons"],
    "coupons.choice": ["choose_coupons"],
    "coupons.offers": ["coupon_candidates"],
    "coupons.result": ["Allocation"],
    "errors": ["InputError", "SegflowError", "SolverError"],
    "flows.closed_form": ["emd_1d"],
    "flows.distance": ["emd"],
    "flows.lab": ["compare_solvers"],
    "flows.matrix": ["emd_matrix"],
    "flows.network": ["min_cost_flow"],
    "flows.result": ["Transport"],
    "flows.shipping": ["transport"],
    "personas.estimator": ["Personas"],
    "reports.page": ["write_report"],
    "reports.plotting": ["plot"],
    "segments.comparison": ["compare", "compare_groups"],
    "segments.result": ["Comparison", "GroupComparison"],
    "solver.options": ["SolverOptions"],
    "solver.solution": ["Solution", "solve"],
    "tables.invoices": ["customer_table"],
    "tables.reader": ["read_table"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_MODULES = ["datasets", "models"]

__all__ = sorted([*_HOME_OF, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"segflow.{name}")
    if name in _HOME_OF:
        return getattr(import_module(f"segflow.{_HOME_OF[name]}"), name)
    raise AttributeError(f"module 'segflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
