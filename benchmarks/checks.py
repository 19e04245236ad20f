"""For each call in ``calls.py``, a function of the same name that takes its answer and then its arguments."""

import math
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance
from sklearn.metrics import adjusted_rand_score

from benchmarks import calls
from benchmarks.oracles import baskets
from benchmarks.oracles.segments import assert_comparison
from benchmarks.oracles.transport import assert_optimal, assert_optimal_emd

COMPARED = {"numbers": ["age", "visits", "basket_value"], "categories": ["channel", "churned"]}
SAMPLED_RECEIPTS = 200
DEFAULT_ANYWAY = 0.1


def emd(result, x, y):
    weights = np.full(len(x), 1 / len(x))
    assert_optimal_emd(result, x, y, weights, weights, "euclidean")


def emd_1d(distance, x, y):
    assert distance == pytest.approx(wasserstein_distance(x, y), rel=1e-9)


def emd_matrix(matrix, histograms, positions):
    """On a line, the EMD is the area between the distribution functions."""
    cumulative = np.cumsum(histograms / histograms.sum(axis=1, keepdims=True), axis=1)
    areas = cumulative[:, :-1] * np.diff(positions)
    np.testing.assert_allclose(matrix, cdist(areas, areas, "cityblock"), rtol=1e-9)


def transport(result, supply, demand, cost):
    assert_optimal(result, supply, demand, lambda rows: cost[rows])


def min_cost_flow(result, arcs, supply):
    """With no capacities, one unit takes the shortest path."""
    origin, destination = supply
    graph = sparse.csr_matrix((arcs["cost"], (arcs["source"], arcs["target"])))
    assert result.cost == pytest.approx(sparse.csgraph.dijkstra(graph, indices=origin)[destination], rel=1e-9)


def solve(solution, model):
    _, _, cost = calls.assignment(math.isqrt(model.nvariables()))
    assert solution.objective == pytest.approx(_cheapest_assignment(cost), rel=1e-9)


def sweep(table, model, _parameter, values):
    _, _, cost = calls.assignment(math.isqrt(model.nvariables()))
    for value, objective in zip(values, table["objective"], strict=True):
        cost[0, 0] = value
        assert objective == pytest.approx(_cheapest_assignment(cost), rel=1e-9)


def frontier(table, result, _name, at_least):
    """A feasible plan is optimal if it costs what the cheapest assignment does at its quota's price."""
    x, y = result.points
    cost, counts = cdist(x, y), np.outer(x[:, 0] < 0, y[:, 0] > 0)
    for quota, row in zip(at_least, table.itertuples(), strict=True):
        plan = row.transport.matrix.toarray()
        assert plan[counts].sum() >= quota - 1e-9
        bound = _cheapest_assignment(cost - row.dual * counts) / len(x) + row.dual * quota
        np.testing.assert_allclose([row.cost, (plan * cost).sum()], bound, rtol=1e-9)


def compare_solvers(table, _function, x, y):
    assert set(table["status"]) == {"optimal"}
    np.testing.assert_allclose(table["cost"], _cheapest_assignment(cdist(x, y)) / len(x), rtol=1e-9)


def _cheapest_assignment(cost):
    return cost[linear_sum_assignment(cost)].sum()


def compare(result, segment, baseline):
    assert_comparison(result, segment, baseline, **COMPARED)


def compare_groups(result, table, by):
    assert set(result) == set(table[by])
    for group, comparison in result.items():
        in_group = table[by] == group
        assert_comparison(comparison, table[in_group], table[~in_group], **COMPARED)


def personas(model, table):
    planted = calls.planted_personas(len(table))
    assert model.k_ == planted.nunique()
    assert adjusted_rand_score(planted, model.labels_) > 0.95


def customer_table(table, lines):
    known = lines.dropna(subset="customer")
    spend = (known["quantity"] * known["price"]).groupby(known["customer"]).sum()
    days = baskets.purchases(known).groupby("customer")["date"]
    recency = (lines["date"].max() - days.max()).dt.days
    expected = pd.DataFrame({"recency": recency, "purchase_days": days.nunique(), "spend": spend})
    assert list(table.index) == list(expected.index)
    np.testing.assert_allclose(table[expected.columns], expected, atol=1e-6)


def frequent_itemsets(table, lines, min_support):
    assert baskets.as_counts(table) == baskets.count_itemsets(baskets.purchases(lines), min_support=min_support)


def association_rules(table, lines, min_support):
    def measures_by_rule(rules):
        return {(rule.antecedents, rule.consequents): (rule.count, rule.confidence, rule.lift) for rule in rules}

    ours = measures_by_rule(baskets.as_rules(table))
    expected = measures_by_rule(baskets.all_rules(baskets.purchases(lines), min_support=min_support))
    assert len(table) == len(expected)
    np.testing.assert_allclose([ours[rule] for rule in expected], list(expected.values()), rtol=1e-9)


def with_products(table, lines, products):
    codes = lines["item"].str.upper()
    assert table["item"].tolist() == codes.tolist()
    assert table["name"].tolist() == codes.map(products.set_index("sku")["name"]).tolist()


def choose_coupons(coupons, rules, lines):
    receipts = baskets.sample_receipts(baskets.purchases(lines), SAMPLED_RECEIPTS)
    usable = baskets.coupon_rules(baskets.as_rules(rules))
    baskets.assert_best_coupons(coupons, "lift", usable, receipts, attrgetter("lift"))


def coupon_candidates(candidates, rules, lines, offers):
    terms = offers.set_index("coupon")
    redemptions = terms["response"] + (1 - terms["response"]) * DEFAULT_ANYWAY
    gains = (terms["response"] * terms["margin"] - redemptions * terms["discount"]).to_dict()

    def value(rule):
        (coupon,) = rule.consequents
        return rule.confidence * gains[coupon]

    receipts = baskets.sample_receipts(baskets.purchases(lines), SAMPLED_RECEIPTS)
    usable = baskets.coupon_rules(baskets.as_rules(rules))
    baskets.assert_best_coupons(candidates, "value", usable, receipts, value, slots=5)


def allocate_coupons(plan, candidates, budget):
    """By Lagrangian duality, any price on the budget gives a bound on what a plan can earn."""
    baskets.assert_feasible_allocation(plan, candidates, budget)
    price = max(plan.shadow_prices["budget"], 0)
    net_values = (candidates["value"] - price * candidates["cost"]).clip(lower=0)
    bound = price * budget + net_values.groupby(candidates["basket"]).max().sum()
    assert plan.value == pytest.approx(bound, rel=1e-3)


def backtest_coupons(table, lines):
    """Mine the earlier baskets again, and estimate the hit rate by hiding each item of some later ones in turn."""
    bought = baskets.purchases(lines)
    in_order = bought["basket"].unique()
    is_earlier = bought["basket"].isin(in_order[: round(0.8 * len(in_order))])
    rules = baskets.default_coupon_rules(bought[is_earlier])
    later = bought[~is_earlier]
    later = later[later["basket"].duplicated(keep=False)]
    assert table.attrs["rules"] == len(rules)
    assert table.attrs["tested"] == later["basket"].nunique()

    def is_hit(receipt, hidden):
        lifts = baskets.best_scores(rules, receipt - {hidden}, attrgetter("lift"))
        return hidden == max(lifts, key=lifts.get, default=None)

    receipts = baskets.sample_receipts(later, 2 * SAMPLED_RECEIPTS).values()
    chances = [np.mean([is_hit(receipt, hidden) for hidden in receipt]) for receipt in receipts]
    rate = np.mean(chances)
    standard_error = math.sqrt(np.var(chances) / len(chances) + rate * (1 - rate) / table.attrs["tested"])
    assert table.loc["lift", "hit_rate"] == pytest.approx(rate, abs=3 * standard_error)


def match(found, a, b, on):
    for name in on[:2]:
        difference = a[name].drop(found.unmatched).mean() - np.average(b[name], weights=found.weights)
        assert abs(difference) <= 0.0201 * np.sqrt((a[name].var() + b[name].var()) / 2)


def effect(result, table, treatment, outcome):
    means = table.groupby(treatment)[outcome].mean()
    assert result.difference == pytest.approx(means["yes"] - means["no"])


def pockets(found, table, by, group):
    assert len(found) or len(table) < 1000
    for row in found.itertuples():
        assert row.rate == pytest.approx((table.query(row.query)[by] == group).mean())


def read_table(table, path):
    pd.testing.assert_frame_equal(table, pd.read_csv(path, parse_dates=["joined"]), check_dtype=False)


def read_baskets(table, path):
    expected = baskets.purchases(pd.read_csv(path, dtype={"basket": str}, parse_dates=["date"]))
    columns = ["basket", "item", "date"]

    def in_order(lines):
        return lines[columns].sort_values(columns, ignore_index=True)

    assert in_order(table).equals(in_order(expected))


def plot(figure, comparison):
    """The bars, read back from the figure, are the scores."""
    panel = figure.axes[0]
    names = [label.get_text() for label in panel.get_yticklabels()]
    lengths = [bar.get_width() for bar in panel.patches]
    assert dict(zip(names, lengths, strict=True)) == pytest.approx(comparison.attributes["score"].to_dict())


def write_report(_nothing, path, comparison):
    """The page, read back from the file, is complete, and gives the leading attribute with its score."""
    page = Path(path).read_text(encoding="utf-8")
    scores = comparison.attributes["score"]
    assert page.rstrip().endswith("</html>")
    assert "{:,} rows against {:,}".format(*comparison.sizes) in page
    _, heading, card = page.rpartition(f"<h3>{scores.idxmax()}</h3>")
    assert heading
    assert f"{scores.max():.2f}" in card.partition("</header>")[0]
