import json

import pandas as pd
import pytest

import segflow as sf
from tests.personas.planted import TABLE
from tests.personas.synthetic import with_gaps_and_zones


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


def test_a_file_of_format_version_1_opens_whole_and_labels_every_row_as_before(request, tmp_path):
    """The labels in the file are those that version 1 gave to these rows."""
    path = request.path.with_name("version_1_with_gaps.json")
    before = json.loads(path.read_text())["content"]
    sf.Personas.load(path).save(tmp_path / "p.json")
    after = json.loads((tmp_path / "p.json").read_text())
    assert after["version"] == 3
    assert all(after["content"][key] == before[key] for key in before if key != "features")
    for saved in (path, tmp_path / "p.json"):
        assert sf.Personas.load(saved).predict(with_gaps_and_zones()).tolist() == before["labels"]


def test_notes_and_skip_reasons_are_saved_as_plain_text(tmp_path):
    table = TABLE.assign(visits=TABLE["visits"].astype(str), flat=1.0)
    model = sf.Personas(2).fit(table)
    model.save(tmp_path / "p.json")
    content = json.loads((tmp_path / "p.json").read_text())["content"]
    assert content["skipped"] == {"customer_id": "an identifier: nearly every row has a value of its own"}
    read_as_numbers = "'visits' is text, and is read as numbers."
    assert content["notes"] == [read_as_numbers, "Not clustered on, because they hardly vary: 'flat'."]
    assert sf.Personas.load(tmp_path / "p.json").update(table).notes_ == [read_as_numbers]


def test_a_file_of_format_version_2_opens_whole(request, tmp_path):
    path = request.path.with_name("version_2.json")
    before, personas = json.loads(path.read_text())["content"], sf.Personas.load(path)
    personas.save(tmp_path / "p.json")
    after = json.loads((tmp_path / "p.json").read_text())["content"]
    assert all(after[key] == before[key] for key in before if key != "features")
    rows = pd.DataFrame({"age": [20, 61], "fee": ["$1,000.50", "$1,901.50"], "city": ["Αθήνα", "Zürich"]})
    assert personas.predict(rows).tolist() == before["labels"][:2]
    with pytest.raises(sf.InputError, match="formatted text"):
        personas.to_sql("customers")
