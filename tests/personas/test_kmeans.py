import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_limits

import segflow as sf
from tests.personas.planted import TABLE


@pytest.mark.parametrize(("k", "inertia"), [(2, 152.347952), (3, 78.851441), (4, 57.228473), (5, 46.446182)])
def test_iris_reaches_the_best_known_inertia(k, inertia):
    assert sf.Personas(k, standardize=False).fit(load_iris().data).inertia_ == pytest.approx(inertia, abs=1e-5)


@pytest.mark.parametrize(("k", "inertia"), [(2, 89337.8321), (4, 12881.0512), (5, 10126.7198)])
def test_ruspini_reaches_the_best_known_inertia(data, k, inertia):
    table = sf.read_table(data / "clusters/ruspini.csv").drop(columns="label")
    assert sf.Personas(k, standardize=False).fit(table).inertia_ == pytest.approx(inertia, abs=1e-3)


def test_threads_do_not_change_the_personas():
    table = sf.datasets.customers(7000)
    with threadpool_limits(1):
        one = sf.Personas(6).fit(table)
    two = sf.Personas(6).fit(table)
    assert one.labels_.tolist() == two.labels_.tolist() == two.predict(table).tolist()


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
