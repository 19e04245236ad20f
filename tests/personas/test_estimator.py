import os
import subprocess
import sys
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import segflow as sf
from tests.personas.planted import TABLE


def test_it_is_a_scikit_learn_estimator(fitted):
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted).predict(TABLE)
    x = load_iris().data
    pipeline = make_pipeline(StandardScaler(), sf.Personas(3))
    assert (
        pipeline.fit_predict(x).tolist()
        == pipeline.predict(x).tolist()
        == pipeline.transform(x).argmin(axis=1).tolist()
    )


def test_an_update_keeps_numbers_and_names_when_the_sizes_change():
    model = sf.Personas(4).fit(TABLE)
    before, names = model.labels_, model.profiles_["name"].tolist()
    more = sf.datasets.customers(6000, seed=1, with_persona=True).query("persona == 'gourmet'").drop(columns="persona")
    model.update(pd.concat([TABLE, more], ignore_index=True))
    assert (model.profiles_["name"].tolist(), model.profiles_["size"].idxmax()) == (names, 3)
    changed = np.flatnonzero(model.labels_[: len(TABLE)] != before)
    assert len(changed) < 12
    assert [row for row in model.moved_.index if row < len(TABLE)] == changed.tolist()
    assert model.transitions_.to_numpy().sum() == len(TABLE) + len(more)


def test_a_failed_update_changes_nothing(fitted):
    before = fitted.to_dict()
    with pytest.raises(sf.InputError, match="distinct rows"):
        fitted.update(TABLE[:2])
    assert fitted.to_dict() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 1}, "k must"),
        ({"k": 2.5}, "k must"),
        ({"k": "best"}, "one of"),
        ({"k": 1000}, "limit"),
        ({"k_range": (5, 3)}, "k_range"),
        ({"columns": ["customer_id"]}, "No column is left"),
        ({"columns": ["agee"]}, "Did you mean"),
        ({"column_weights": {"age": -1}}, "column_weights"),
        ({"random_state": "x"}, "random_state"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.Personas(**options).fit(TABLE)


def test_plots_and_the_report(fitted, tmp_path):
    assert sf.plot(fitted).axes[0].images[0].get_array().shape == (4, 6)
    assert sf.plot(fitted, "k").axes[0].lines[0].get_ydata()[1:].tolist() == fitted.scores_["ss_ratio"].tolist()
    sf.write_report(tmp_path / "page.html", fitted)
    assert "Natural groups" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_progress_is_shown_only_on_request(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    sf.Personas(2).fit(TABLE)
    assert capsys.readouterr() == ("", "")
    sf.Personas(2, progress=True).fit(TABLE)
    assert "Finding personas" in capsys.readouterr().err


CHECKS_THAT_CANNOT_APPLY = {
    "check_fit1d": "A flat array or a Series is accepted on purpose, as one column.",
    "check_complex_data": "A column of any type is accepted. One of complex numbers is skipped, as identifiers are.",
    "check_estimators_empty_data_messages": "An empty table is refused, but in our words and not in scikit-learn's.",
    "check_fit2d_1sample": "A single row is refused, but in our words and not in scikit-learn's.",
}


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    results = check_estimator(sf.Personas(3), expected_failed_checks=CHECKS_THAT_CANNOT_APPLY, on_fail=None)
    assert {
        result["check_name"]: str(result["exception"])[:300] for result in results if result["status"] == "failed"
    } == {}
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == set(CHECKS_THAT_CANNOT_APPLY)


def test_grid_search_generators_and_dask(fitted, tmp_path):
    search = GridSearchCV(sf.Personas(), {"k": [2, 4]}, cv=2).fit(TABLE)
    assert search.best_params_ == {"k": 4}
    assert fitted.score(TABLE) == pytest.approx(-fitted.inertia_)
    first, second = (sf.Personas(6, random_state=np.random.RandomState(1)).fit(TABLE) for _ in range(2))
    first.save(tmp_path / "p.json")
    assert (
        first.labels_.tolist()
        == second.labels_.tolist()
        == clone(sf.Personas.load(tmp_path / "p.json")).fit(TABLE).labels_.tolist()
    )
    np.testing.assert_allclose(fitted.transform(dd.from_pandas(TABLE, 3)).compute(), fitted.transform(TABLE))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_fit_in_a_forked_worker_finishes():
    program = """
import multiprocessing, segflow as sf
table = sf.datasets.customers(3000)
def fit(k): return sf.Personas(k).fit(table).k_
fit(3)
with multiprocessing.get_context("fork").Pool(1) as pool: print(pool.apply_async(fit, [4]).get(60))
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True).stdout.split() == [
        b"4"
    ]


def test_a_wide_table_is_encoded_in_blocks(monkeypatch):
    monkeypatch.setattr("segflow.personas.fitting._MAX_CELLS_TO_FIT", 10**6)
    monkeypatch.setattr("segflow.personas.fitting._CELLS_TO_COMPARE_STARTS", 10**6)
    codes = np.random.default_rng(0).integers(0, 10, (40, 100_000))
    table = pd.DataFrame({j: pd.Categorical.from_codes(column, list("abcdefghij")) for j, column in enumerate(codes)})
    tracemalloc.start()
    model = sf.Personas(2).fit(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(model.labels_), peak < 100_000 * 400 * 8 / 2) == (100_000, True)


def test_natural_personas_all_survive_resampling():
    """Five clusters fit these lines a little better than the four planted ones, but the fifth dissolves."""
    personas = sf.Personas().fit(sf.customer_table(sf.datasets.invoice_lines(3000)))
    assert (personas.k_, personas.verdict_) == (4, "natural")
    assert personas.profiles_["stability"].min() >= 0.6
