import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import segflow as sf
from tests.personas.planted import TABLE, TRUTH


@pytest.mark.parametrize("k", [3, 6])
@pytest.mark.parametrize("change", [lambda t: t.assign(income=t["income"] * 1000), lambda t: t[::-1]])
def test_units_and_row_order_do_not_change_the_personas(k, change):
    changed = change(TABLE)
    labels = pd.Series(sf.Personas(k).fit(changed).labels_, changed.index).sort_index()
    assert labels.tolist() == sf.Personas(k).fit(TABLE).labels_.tolist()


def test_every_way_to_be_missing_is_one_level():
    table = pd.DataFrame({"x": pd.Series(["a"] * 30 + [None, np.nan, pd.NA] * 7, dtype=object)})
    model = sf.Personas(2).fit(table)
    assert (model.labels_.tolist(), model.inertia_) == ([0] * 30 + [1] * 21, pytest.approx(0))
    with pytest.raises(sf.InputError, match="2 distinct rows"):
        sf.Personas(3).fit(table)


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
