import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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
    assert sf.plot(fitted).axes[0].images[0].get_array().shape == (8, 4)
    assert sf.plot(fitted, "k").axes[0].lines[0].get_ydata()[1:].tolist() == fitted.scores_["ss_ratio"].tolist()
    sf.write_report(tmp_path / "page.html", fitted)
    assert "4 natural personas" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_progress_is_shown_only_on_request(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    sf.Personas(2).fit(TABLE)
    assert capsys.readouterr() == ("", "")
    sf.Personas(2, progress=True).fit(TABLE)
    assert "Finding personas" in capsys.readouterr().err
