"""A call of each public function, for a size given in customers of the synthetic retailer.

A new interpreter imports this file to time a first call. So it imports nothing heavy, and it makes each input with as
little of segflow as it can. ``checks.py`` has the check for each call.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import segflow as sf

SMALL, LARGE = 300, 100_000
SEED = 7
QUOTAS = [0.1, 0.15, 0.2]


class Call:
    """The arguments for a public function, which is not imported until it is called."""

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.arguments = ARGUMENTS[name](size)
        self.keywords = {"allocate_coupons": {"budget": size / 50}, "frontier": {"at_least": QUOTAS}}.get(name, {})

    def __call__(self, **solving: Any) -> Any:
        if self.name == "Personas":
            return sf.Personas().fit(*self.arguments)
        return getattr(sf, self.name)(*self.arguments, **self.keywords, **solving)


def customers(size):
    return sf.datasets.customers(size, seed=SEED)


def planted_personas(size, seed=SEED):
    return sf.datasets.customers(size, seed=seed, with_persona=True)["persona"]


def lines(size):
    """A customer has about 47 invoice lines, so a quarter as many customers make these."""
    return sf.datasets.invoice_lines(size // 4, seed=SEED)


def assignment(side):
    """The supply, demand and cost of a transportation problem in which every node has one unit."""
    return np.ones(side), np.ones(side), _random().lognormal(size=(side, side))


def _random():
    return np.random.default_rng(SEED)


def _side(size):
    """The number of sources, and of targets, of a problem with about nine arcs for each customer."""
    return 3 * int(size**0.5)


def _clouds(size):
    return _random().standard_t(4, (2, 3 * _side(size), 3))


def _with_quota(size):
    x, y = _clouds(size)[:, : _side(size)]
    quota = sf.SideConstraint("eastward", sources=x[:, 0] < 0, targets=y[:, 0] > 0, at_least=0)
    return sf.emd(x, y, constraints=[quota])


def _ring(size):
    """One unit must go half way round a ring, in which each node has four arcs."""
    nodes = size // 5
    source = np.repeat(np.arange(nodes), 4)
    target = (source + np.tile([1, -1, 7, 31], nodes)) % nodes
    arcs = pd.DataFrame({"source": source, "target": target, "cost": _random().random(len(source))})
    return arcs, {0: 1, nodes // 2: -1}


def _model_parameter_and_values(size):
    model = sf.models.transportation(*assignment(_side(size) // 3))
    return model, model.cost[0, 0], np.linspace(-1, 1, 10)


def _halves(size):
    table = customers(size)
    return table[: size // 2], table[size // 2 :]


def _rules_and_lines(size):
    table = lines(size)
    return sf.association_rules(table, 0.01, max_length=3), table


def _rules_lines_and_offers(size):
    rules, table = _rules_and_lines(size)
    return rules, table, offers(table)


def products(lines):
    """A catalog that spells the items in capitals. Its shelves group them by their first letter."""
    items = pd.Series(lines["item"].unique())
    return pd.DataFrame({"sku": items.str.upper(), "name": items.str.title(), "shelf": items.str[0]})


def offers(lines):
    return pd.DataFrame({"coupon": lines["item"].unique(), "margin": 2.0, "discount": 0.5, "response": 0.1})


def _saved(table):
    table.to_csv("input.csv", index=False)
    return "input.csv"


ARGUMENTS: dict[str, Callable[[int], Any]] = {
    "Personas": lambda size: [customers(size)],
    "allocate_coupons": lambda size: [sf.coupon_candidates(*_rules_lines_and_offers(size))],
    "association_rules": lambda size: [lines(size), 0.01],
    "backtest_coupons": lambda size: [lines(size)],
    "choose_coupons": _rules_and_lines,
    "compare": _halves,
    "compare_groups": lambda size: [customers(size), "region"],
    "compare_solvers": lambda size: [sf.emd, *_clouds(size)[:, : _side(size) // 6]],
    "coupon_candidates": _rules_lines_and_offers,
    "customer_table": lambda size: [lines(size)],
    "effect": lambda size: [customers(size), "churned", "visits"],
    "emd": _clouds,
    "emd_1d": lambda size: _random().gamma(2, size=(2, size)),
    "emd_matrix": lambda size: [_random().random((_side(size) // 6, 12)), np.arange(12)],
    "frequent_itemsets": lambda size: [lines(size), 0.002],
    "frontier": lambda size: [_with_quota(size), "eastward"],
    "match": lambda size: [customers(size)[: size // 10], customers(size)[size // 10 :], ["age", "visits", "channel"]],
    "min_cost_flow": _ring,
    "plot": lambda size: [sf.compare(*_halves(size))],
    "pockets": lambda size: [customers(size), "churned", "yes"],
    "read_baskets": lambda size: [_saved(lines(size))],
    "read_table": lambda size: [_saved(customers(size))],
    "solve": lambda size: [sf.models.transportation(*assignment(_side(size) // 3))],
    "sweep": _model_parameter_and_values,
    "transport": lambda size: assignment(_side(size)),
    "with_products": lambda size: [lines(size), products(lines(size))],
    "write_report": lambda size: ["report.html", sf.compare(*_halves(size))],
}
