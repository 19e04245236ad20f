import numpy as np
from scipy.special import expit

from segflow.flows.column_generation.warm_start.sinkhorn import scale_to_amounts


def swept(a, b, most_flow, exponent, is_capped, sweeps):
    """Scale the flows on all arcs between two sides, and return them and their exponents as matrices."""
    tail, head = np.indices(exponent.shape, np.uint32).reshape(2, -1)
    exponent = exponent.flatten()
    usage = expit(exponent) if is_capped else np.exp(exponent)
    limits = np.full(len(usage), most_flow), np.full(len(usage), is_capped)
    for _ in range(sweeps):
        for ends in (tail, head + np.uint32(len(a))):
            scale_to_amounts(ends, np.concatenate([a, b]), *limits, usage, exponent)
    return (most_flow * usage).reshape(len(a), len(b)), exponent.reshape(len(a), len(b))


def test_the_sweeps_are_those_of_sinkhorn_on_a_matrix():
    random = np.random.default_rng(0)
    a, b, costs = random.dirichlet(np.full(5, 9)), random.dirichlet(np.full(7, 9)), random.random((5, 7))
    kernel, v = np.exp(-costs), np.ones(7)
    for _ in range(3):
        u = a / (kernel @ v)
        v = b / (kernel.T @ u)
    flows, exponent = swept(a, b, 1.0, -costs, False, sweeps=3)
    np.testing.assert_allclose([flows, np.exp(exponent)], [u[:, None] * kernel * v] * 2)


def test_capped_flows_meet_the_amounts_within_their_capacity():
    amounts, costs = np.full(6, 1 / 6), 9 * np.random.default_rng(0).random((6, 6))
    flows, exponent = swept(amounts, amounts, 0.05, -costs, True, sweeps=2000)
    np.testing.assert_allclose([flows.sum(axis=0), flows.sum(axis=1)], 1 / 6)
    np.testing.assert_allclose(flows, 0.05 * expit(exponent))
