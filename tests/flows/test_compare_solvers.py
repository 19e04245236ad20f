import numpy as np
import pytest

import segflow as sf

X, Y = np.random.default_rng(0).random((2, 30, 2))


def test_every_formulation_that_fits_runs_with_every_method():
    table = sf.compare_solvers(
        sf.emd,
        *np.random.default_rng(0).random((2, 60, 2)),
        metric="chebyshev",
        methods=["dual", "primal", "ipm", "pdlp"],
    )
    assert table["formulation"].tolist() == ["transportation"] * 4 + ["template"] * 4 + ["columns"] * 4
    assert [ran.split()[0] for ran in table["ran"]] == table["method"].tolist()
    np.testing.assert_allclose(table["cost"], table["cost"][0], rtol=1e-9)


def test_a_run_that_hits_a_limit_is_a_row_without_a_cost():
    table = sf.compare_solvers(sf.solve, sf.emd(X, Y).model, options=sf.SolverOptions(iteration_limit=1))
    assert set(table["status"]) == {"iteration_limit"}
    assert table["cost"].isna().all()


def test_bad_input_is_raised_not_tabled():
    with pytest.raises(sf.InputError, match="a_values"):
        sf.compare_solvers(sf.emd, [], [1])
    with pytest.raises(sf.InputError, match="one dimension"):
        sf.compare_solvers(sf.emd, X, Y, formulations=["line"])
