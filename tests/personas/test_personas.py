import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import segflow as sf
from segflow.personas.kmeans import adjusted_rand

TRUTH = sf.datasets.customers(1200, with_persona=True)
TABLE = TRUTH.drop(columns="persona")


@pytest.fixture(scope="module")
def fitted():
    return sf.Personas(k_range=(2, 6)).fit(TABLE)


@pytest.mark.parametrize(("k", "inertia"), [(2, 152.347952), (3, 78.851441), (4, 57.228473), (5, 46.446182)])
def test_iris_reaches_the_best_known_inertia(k, inertia):
    assert sf.Personas(k, standardize=False).fit(load_iris().data).inertia_ == pytest.approx(inertia, abs=1e-5)


@pytest.mark.parametrize(("k", "inertia"), [(2, 89337.8321), (4, 12881.0512), (5, 10126.7198)])
def test_ruspini_reaches_the_best_known_inertia(data, k, inertia):
    table = sf.read_table(data / "clusters/ruspini.csv").drop(columns="label")
    assert sf.Personas(k, standardize=False).fit(table).inertia_ == pytest.approx(inertia, abs=1e-3)


def test_the_planted_personas_are_found_and_described(fitted):
    assert (fitted.k_, fitted.verdict_, list(fitted.scores_.index)) == (4, "natural", [2, 3, 4, 5, 6])
    assert adjusted_rand_score(TRUTH["persona"], fitted.labels_) > 0.98
    groups = TABLE.groupby(fitted.labels_)
    assert fitted.profiles_["size"].tolist() == groups.size().tolist() == sorted(groups.size(), reverse=True)
    assert fitted.profiles_["age"].tolist() == groups["age"].quantile(0.5, interpolation="lower").tolist()
    np.testing.assert_allclose(fitted.centers_["income"], groups["income"].mean())
    assert "low age" in fitted.profiles_["name"][groups["age"].mean().idxmin()]
    assert "really there" in str(fitted)


def test_the_ratio_of_sums_of_squares_is_between_over_total():
    x = load_iris().data
    model = sf.Personas(3, standardize=False).fit(x)
    assert model.scores_["ss_ratio"].to_dict() == {3: pytest.approx(1 - 78.851441 / ((x - x.mean(axis=0)) ** 2).sum())}


def test_the_rand_index_is_scikit_learns():
    a, b = np.random.default_rng(0).integers(0, 3, (2, 50))
    assert adjusted_rand(pd.crosstab(a, a // 2 + b // 2).to_numpy()) == pytest.approx(
        adjusted_rand_score(a, a // 2 + b // 2)
    )


@pytest.mark.parametrize("k", [3, 6])
@pytest.mark.parametrize("change", [lambda t: t.assign(income=t["income"] * 1000), lambda t: t[::-1]])
def test_units_and_row_order_do_not_change_the_personas(k, change):
    changed = change(TABLE)
    labels = pd.Series(sf.Personas(k).fit(changed).labels_, changed.index).sort_index()
    assert labels.tolist() == sf.Personas(k).fit(TABLE).labels_.tolist()


def test_threads_do_not_change_the_personas():
    table = sf.datasets.customers(7000)
    with threadpool_limits(1):
        one = sf.Personas(6).fit(table)
    two = sf.Personas(6).fit(table)
    assert one.labels_.tolist() == two.labels_.tolist() == two.predict(table).tolist()


def test_every_way_to_be_missing_is_one_level():
    table = pd.DataFrame({"x": pd.Series(["a"] * 30 + [None, np.nan, pd.NA] * 7, dtype=object)})
    model = sf.Personas(2).fit(table)
    assert (model.labels_.tolist(), model.inertia_) == ([0] * 30 + [1] * 21, pytest.approx(0))
    with pytest.raises(sf.InputError, match="2 distinct rows"):
        sf.Personas(3).fit(table)


@pytest.mark.parametrize("standardize", [True, False])
def test_a_row_without_weight_moves_no_center(standardize):
    model = sf.Personas(2, standardize=standardize).fit(pd.DataFrame({"x": [1, 5, 100]}), sample_weight=[1, 1, 0])
    assert (model.centers_["x"].tolist(), model.labels_.tolist()) == ([1, 5], [0, 1, 1])


def test_whole_weights_act_as_repeated_rows():
    table = TABLE.drop(columns="customer_id").assign(w=np.arange(len(TABLE)) % 3 + 1)
    weighted = sf.Personas(4).fit(table, sample_weight="w")
    repeated = sf.Personas(4).fit(table.loc[table.index.repeat(table["w"])].drop(columns="w"))
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    np.testing.assert_allclose(weighted.profiles_["share"], repeated.profiles_["share"])


@pytest.mark.parametrize("table", [pd.DataFrame({"x": [0, 0, 5, 5]}), np.array([[0], [0], [5], [5]])])
def test_more_personas_than_distinct_rows_is_refused(table):
    with pytest.raises(sf.InputError, match="2 distinct rows"):
        sf.Personas(3).fit(table)
    assert sorted(sf.Personas().fit(table).centers_.iloc[:, 0]) == [0, 5]


def test_new_levels_gaps_and_wild_values_get_a_persona(fitted):
    odd = TABLE[:50].assign(region="moon", joined=pd.NaT, churned=None)
    assert (fitted.predict(odd) == fitted.labels_[:50]).mean() > 0.9
    assert set(fitted.predict(odd.assign(income=np.inf, age=-1e30))) <= {0, 1, 2, 3}
    assert fitted.predict(TABLE[:0]).tolist() == []
    with pytest.raises(sf.InputError, match="no column 'age'"):
        fitted.predict(TABLE.drop(columns="age"))


def test_a_wild_value_gets_no_persona_of_its_own():
    table = TABLE.assign(
        age=TABLE["age"].mask(TABLE.index == 0, -999), income=TABLE["income"].mask(TABLE.index == 1, 1e12)
    )
    assert adjusted_rand_score(TRUTH["persona"], sf.Personas(4).fit(table).labels_) > 0.9


def test_column_weights_weigh_a_group_as_one():
    table = TABLE[["age", "visits"]]
    tripled = table.assign(b=table["age"], c=table["age"])
    grouped = sf.Personas(3, column_weights={("age", "b", "c"): 1}).fit(tripled)
    assert grouped.inertia_ == pytest.approx(sf.Personas(3).fit(table).inertia_)


def test_columns_that_were_not_clustered_on_are_profiled_and_tested():
    model = sf.Personas(4, columns=["age", "income", "visits"]).fit(TABLE)
    assert (list(model.centers_), "channel" in model.profiles_) == (["age", "income", "visits"], True)
    p_values = model.compare(TABLE)[1].attributes["p_value"]
    assert set(p_values.index[p_values.isna()]) == {"age", "income", "income (missing)", "visits"}
    assert p_values["churned"] < 0.001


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


def test_saved_personas_come_back_whole(tmp_path):
    table = TABLE.rename(columns={"age": 7, "visits": "name"}).assign(
        region=TABLE["region"].mask(TABLE.index < 4, "secret")
    )
    options = {"kinds": {"channel": ["store", "web", "app"]}, "column_weights": {(7, "income"): 2}}
    model = sf.Personas(4, **options).fit(table)
    model.save(tmp_path / "p.json")
    loaded = sf.Personas.load(tmp_path / "p.json")
    assert (loaded.get_params(), loaded.to_dict(), str(loaded)) == (model.get_params(), model.to_dict(), str(model))
    assert loaded.labels_.tolist() == loaded.predict(table).tolist() == model.labels_.tolist()
    pd.testing.assert_frame_equal(loaded.centers_, model.centers_)
    assert loaded.update(table).moved_.empty
    assert not {"secret", "C000001"} & set((tmp_path / "p.json").read_text().split('"'))


def test_a_file_of_format_version_1_opens(request):
    model = sf.Personas.load(request.path.with_name("version_1.json"))
    rows = pd.DataFrame(
        {"age": [23, 70], "spend": [10, 900], "plan": ["basic", "plus"], "joined": ["2024-01-05", None]}
    )
    assert model.predict(rows).tolist() == [0, 1]
    assert model.profiles_["size"].tolist() == [12, 8]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[1, 2]", "damaged"),
        (lambda text: text.replace('"centers": [[', '"centers": [[1, '), "damaged"),
        (lambda text: json.dumps({**json.loads(text), "version": 99}), "newer segflow"),
    ],
)
def test_a_damaged_file_is_explained(fitted, tmp_path, damage, message):
    path = tmp_path / "p.json"
    fitted.save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(sf.InputError, match=message):
        sf.Personas.load(path)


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
