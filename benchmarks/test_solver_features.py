"""Restarts, frontiers, distances and the warm start, each against the plain way of getting the same answer."""

from dataclasses import replace
from operator import attrgetter

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import segflow as sf
from benchmarks import instances
from benchmarks.case import contenders
from benchmarks.names import OURS, TRANSPORT
from benchmarks.oracles.transport import assert_optimal_emd

PLAIN = f"{OURS} without it"


def time_against_plain(case, ours, plain, problem):
    case.time_and_check(
        {OURS: ours, PLAIN: plain},
        read=dict.fromkeys((OURS, PLAIN), attrgetter("cost")),
        prove=lambda result: assert_optimal_emd(result, *problem, "euclidean"),
    )


@contenders(OURS, PLAIN)
@pytest.mark.parametrize("change", [0.001, 0.05])
@pytest.mark.parametrize("weights", ["unequal", "equal"])
def test_restart(case, options, weights, change):
    x, y, a, b = instances.instance("clusters", 3000)
    if weights == "equal":
        a = b = np.full(3000, 1 / 3000)
    start = sf.emd(x, y, a, b, options=options)
    changed = a * np.random.default_rng(0).normal(1, change, len(a))
    problem = x, y, changed / changed.sum(), b
    case.describe(
        TRANSPORT, "`start=` after the weights of 3,000 points in clusters change", f"{weights}, by {change:.1%}"
    )
    time_against_plain(
        case, lambda: sf.emd(*problem, start=start, options=options), lambda: sf.emd(*problem, options=options), problem
    )


@contenders(OURS, PLAIN)
def test_warm_start(case, options):
    problem, cold = instances.instance("cube", 1000), replace(options or sf.SolverOptions(), warm_start=False)
    case.describe(TRANSPORT, "The warm start, on points in a square", "1,000 points")
    time_against_plain(case, lambda: sf.emd(*problem, options=options), lambda: sf.emd(*problem, options=cold), problem)


@contenders(PLAIN, OURS)
@pytest.mark.parametrize("step", [0.002, 0.02])
def test_frontier(case, options, step):
    problem = x, y, _, _ = instances.instance("cube", 1000)
    shares = 0.05 + step * np.arange(10)

    def with_quota(share):
        quota = sf.SideConstraint("eastward", sources=x[:, 0] < 0.5, targets=y[:, 0] > 0.5, at_least=share)
        return sf.emd(*problem, constraints=[quota], options=options)

    first = with_quota(shares[0])
    case.describe(TRANSPORT, "`sf.frontier` over 10 quotas, on 1,000 points in a square", f"steps of {step}")
    case.time_and_check(
        {
            PLAIN: lambda: [with_quota(share).cost for share in shares],
            OURS: lambda: sf.frontier(first, "eastward", at_least=shares, options=options)["cost"].tolist(),
        }
    )


@contenders(PLAIN, OURS)
def test_distances(case, options):
    customers, stores, room = instances.customers_and_stores("gaussian")

    def solve(cost):
        return sf.transport(np.ones(len(customers)), room, cost, balance="shortage", options=options).cost

    case.describe(TRANSPORT, "`sf.Distances` in place of a matrix, Gaussian", "20,000 customers to 24 stores")
    case.time_and_check(
        {PLAIN: lambda: solve(cdist(customers, stores)), OURS: lambda: solve(sf.Distances(customers, stores))}
    )


@contenders(PLAIN, OURS)
def test_gap(case, options):
    problem, cold = instances.instance("cube", 500), replace(options or sf.SolverOptions(), warm_start=False)
    case.describe(TRANSPORT, "`gap=0.01` without the warm start, on points in a square", "500 points")
    result = case.time(lambda: sf.emd(*problem, options=replace(cold, gap=0.01 if case.is_ours else 0.0)))
    optimum = sf.emd(*problem)
    assert_optimal_emd(optimum, *problem, "euclidean")
    assert result.bound - 1e-12 <= optimum.cost <= result.cost + 1e-12
    assert result.cost - result.bound <= 0.01 * result.cost
