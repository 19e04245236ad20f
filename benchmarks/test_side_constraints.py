"""Side constraints that bind: against bare HiGHS on the dense program, and against segflow without them."""

from functools import partial
from operator import attrgetter

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import segflow as sf
from benchmarks.bare_highs import balance_rows, solve_bare
from benchmarks.case import assert_close, contenders
from benchmarks.names import OURS, TRANSPORT
from benchmarks.oracles.transport import assert_optimal_emd
from benchmarks.processes import fresh
from benchmarks.synthetic import clouds

WITHOUT = f"{OURS} without them"
TEN_QUOTAS = f"{OURS} with 10 quotas"
DENSE = "bare HiGHS on all arcs"


def side_constraints(x, y, count):
    """A quota between random groups, a budget on a second cost, and a quota across the middle of the square."""
    random = np.random.default_rng(len(x))
    in_a, in_b = random.random((2, len(x))) < 0.5
    age_a, age_b = random.normal(size=(2, len(x)))
    return [
        sf.SideConstraint("quota", sources=in_a, targets=in_b, at_least=0.35),
        sf.SideConstraint("budget", coefficient=lambda i, j: np.abs(age_a[i] - age_b[j]), at_most=0.7),
        sf.SideConstraint("crossing", sources=x[:, 0] < 0.5, targets=y[:, 0] >= 0.5, at_least=0.1),
    ][:count]


def coefficients(constraint, sources, size):
    """Return the coefficients of the arcs from some sources to all targets."""
    if constraint.coefficient is not None:
        return constraint.coefficient(sources[:, None], np.arange(size))
    return np.outer(constraint.sources[sources], constraint.targets).astype(float)


def assert_optimal_under(constraints, result, x, y, a, b):
    """The plan keeps every row, and the Lagrangian bound of its duals, over all arcs, reaches its cost."""
    plan, prices, size = result.matrix, result.side_duals.to_numpy(), len(y)
    np.testing.assert_allclose(np.r_[plan.sum(axis=1), plan.sum(axis=0)], np.r_[a, b], rtol=1e-9)
    bounds = np.array([each.at_least or each.at_most for each in constraints])
    assert (np.sign(prices) == [1 if each.at_least else -1 for each in constraints]).all()
    cost, activities, lower_bound = 0.0, np.zeros(len(constraints)), prices @ bounds + result.demand_duals @ b
    for rows in np.array_split(np.arange(len(x)), 100):
        flows, distances = plan[rows].toarray(), cdist(x[rows], y)
        terms = np.array([coefficients(each, rows, size) for each in constraints])
        cost += (flows * distances).sum()
        activities += (flows * terms).sum(axis=(1, 2))
        reduced = distances - np.tensordot(prices, terms, 1) - result.demand_duals.to_numpy()
        lower_bound += a[rows] @ reduced.min(axis=1)
    np.testing.assert_allclose(activities, bounds, rtol=1e-9)
    np.testing.assert_allclose([cost, lower_bound], result.cost, rtol=1e-9)


def dense_program(constraints, x, y, a, b):
    """Return a call of bare HiGHS on the program of all arcs, with its matrix ready."""
    size = len(x)
    side_rows = [sparse.csr_array(coefficients(each, np.arange(size), size).reshape(1, -1)) for each in constraints]
    matrix = sparse.vstack([balance_rows(size, size), *side_rows], format="csc")
    at_least, at_most = zip(*(each.bounds() for each in constraints), strict=True)
    lower, upper, cost = np.r_[a, b, at_least], np.r_[a, b, at_most], cdist(x, y).ravel()
    # At HiGHS's default tolerances, amounts of about 1 keep its answer as precise as ours.
    return lambda: solve_bare(cost, matrix, size * lower, size * upper) / size


def time_constrained(case, size, count, options):
    problem = x, y, _, _ = clouds(size, 2, "cube")
    family = f"{size:,} points in a square, with side constraints that bind"
    case.describe(TRANSPORT, family, "1 constraint" if count == 1 else f"{count} constraints")
    if case.contender == WITHOUT:
        assert_optimal_emd(case.time(lambda: sf.emd(*problem, options=options)), *problem, "euclidean")
        return

    constraints = side_constraints(x, y, count)
    calls = {OURS: lambda: sf.emd(*problem, constraints=constraints, options=options)}
    if case.contender == DENSE:
        calls[DENSE] = dense_program(constraints, *problem)
    case.time_and_check(
        calls,
        read={OURS: attrgetter("cost")},
        assert_same=partial(assert_close, rtol=1e-7),
        prove=lambda result: assert_optimal_under(constraints, result, *problem),
    )


@contenders(OURS, WITHOUT, DENSE)
@pytest.mark.parametrize("count", [1, pytest.param(3, marks=pytest.mark.large)])
def test_one_thousand_points(case, options, count):
    time_constrained(case, 1000, count, options)


@pytest.mark.large
@contenders(OURS, WITHOUT)
@pytest.mark.parametrize("count", [1, 3])
def test_ten_thousand_points(case, options, count):
    size = 10_000
    time_constrained(case, size, count, options)
    if case.is_ours:
        setup = f"from benchmarks.test_side_constraints import *; x, y, a, b = clouds({size}, 2, 'cube')"
        call = f"sf.emd(x, y, a, b, constraints=side_constraints(x, y, {count}), options=sf.{options!r})"
        case.note(peak_megabytes=fresh(setup, call).peak_memory)


def group_quotas(size, count):
    """Least flows between random groups, each at 90% of what a plan that ignores the costs would send."""
    source_groups, target_groups = {10: (5, 2), 100: (10, 10), 1000: (40, 25)}[count]
    random = np.random.default_rng(count)
    of_sources, of_targets = random.permutation(size) % source_groups, random.permutation(size) % target_groups
    return [
        sf.SideConstraint(f"{i} to {j}", sources=of_sources == i, targets=of_targets == j, at_least=0.9 / count)
        for i, j in np.ndindex(source_groups, target_groups)
    ]


@contenders(OURS, TEN_QUOTAS)
@pytest.mark.parametrize("count", [100, 1000])
def test_many_quotas(case, options, count):
    x, y, _, _ = clouds(1000, 2, "cube")
    a = b = np.full(1000, 1 / 1000)
    quotas = group_quotas(1000, count if case.is_ours else 10)
    case.describe(TRANSPORT, "1,000 points in a square, with 100 or 1,000 quotas between groups", f"{count:,} quotas")
    result = case.time(lambda: sf.emd(x, y, constraints=quotas, options=options))

    sources, targets = (np.array([getattr(each, side) for each in quotas], float) for side in ("sources", "targets"))
    prices, least = result.side_duals.to_numpy(), quotas[0].at_least
    assert prices.min() >= -1e-12
    assert ((sources @ result.matrix) * targets).sum(axis=1).min() >= least * (1 - 1e-9)
    reduced = cdist(x, y) - (sources.T * prices) @ targets - result.demand_duals.to_numpy()
    assert_close(a @ reduced.min(axis=1) + result.demand_duals @ b + least * prices.sum(), result.cost)
