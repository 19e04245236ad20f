from fractions import Fraction

import numpy as np
import pytest

import segflow as sf
from segflow.solver.compile import compile_model
from segflow.solver.lp.certificate import ShiftedCosts, check
from segflow.solver.lp.exact_arithmetic import exact_sums


def verdict(flows, duals, shift=(0, 0, 0, 0)):
    shift = np.array(shift, float)
    program = compile_model(sf.models.transportation([4, 6], [5, 5], [[1, 3], [2, 2]])).program
    return check(
        program, np.array(flows, float), ShiftedCosts.under(program, shift), np.array(duals, float), refined=True
    )


@pytest.mark.parametrize(
    ("flows", "duals", "expected"),
    [
        ([4, 0, 1, 5], [1, 2, 0, 0], (True, True)),
        ([3, 1, 2, 4], [1, 2, 0, 0], (True, False)),
        ([4, 0, 1, 5], [1, 2, 0, 1e-7], (True, False)),
        ([4, 0, 1, 5 - 1e-7], [1, 2, 0, 0], (False, True)),
    ],
)
def test_only_the_optimum_passes(flows, duals, expected):
    found = verdict(flows, duals)
    assert (found.primal_ok, found.dual_ok) == expected


def test_the_gap_is_the_share_of_the_cost_that_could_be_saved():
    assert verdict([3, 1, 2, 4], [1, 2, 0, 0]).certificate.gap == pytest.approx(2 / 18, rel=1e-5)


def test_sums_survive_cancellation():
    a, b = np.array([0.1, 0.3, 1e-9]), np.array([3e15, -1e15, 0.7])
    leading, rest, _ = exact_sums(np.zeros(3, int), a, b, 1)
    truth = sum(Fraction(x) * Fraction(y) for x, y in zip(a, b, strict=True))
    assert leading[0] + rest[0] == pytest.approx(float(truth), rel=1e-13)


def test_duals_that_dwarf_the_costs_do_not_hide_a_poor_plan():
    assert not verdict([3, 1, 2, 4], [-1e84, -1e84, 0, 0], shift=[1e84, 1e84, 0, 0]).dual_ok
