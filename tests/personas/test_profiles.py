import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import segflow as sf
from tests.personas.planted import TABLE, TRUTH


def test_the_planted_personas_are_found_and_described(fitted):
    assert (fitted.k_, fitted.verdict_, list(fitted.scores_.index)) == (4, "natural", [2, 3, 4, 5, 6])
    assert adjusted_rand_score(TRUTH["persona"], fitted.labels_) > 0.98
    groups = TABLE.groupby(fitted.labels_)
    assert fitted.profiles_["size"].tolist() == groups.size().tolist() == sorted(groups.size(), reverse=True)
    assert fitted.profiles_["age"].tolist() == groups["age"].quantile(0.5, interpolation="lower").tolist()
    np.testing.assert_allclose(fitted.centers_["income"], groups["income"].mean())
    assert "low age" in fitted.profiles_["name"][groups["age"].mean().idxmin()]
    assert "really there" in str(fitted)


def test_columns_that_were_not_clustered_on_are_profiled_and_tested():
    model = sf.Personas(4, columns=["age", "income", "visits"]).fit(TABLE)
    assert (list(model.centers_), "channel" in model.profiles_) == (["age", "income", "visits"], True)
    p_values = model.compare(TABLE)[1].attributes["p_value"]
    assert set(p_values.index[p_values.isna()]) == {"age", "income", "income (missing)", "visits"}
    assert p_values["churned"] < 0.001


def test_a_column_that_fits_two_styles_is_skipped_unless_it_is_clustered_on():
    table = TABLE.assign(renewal=np.resize(["03/04/2024", "05/06/2024", "01/02/2023"], len(TABLE)))
    model = sf.Personas(2, columns=["age", "income"]).fit(table)
    assert model.skipped_["renewal"] == "its cells fit two styles, or mix them"
    with pytest.raises(sf.InputError, match="renewal"):
        sf.Personas(2).fit(table)
