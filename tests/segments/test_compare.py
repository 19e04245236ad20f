import datetime
import decimal
import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import segflow as sf

TABLE = sf.datasets.customers(1500)
LEFT, STAYED = (TABLE[TABLE["churned"] == answer].drop(columns="churned") for answer in ("yes", "no"))


def same(first, second, columns=("score", "emd")):
    pd.testing.assert_frame_equal(
        first.attributes[list(columns)], second.attributes[list(columns)], rtol=1e-9, atol=1e-12
    )


def test_groups_equal_single_comparisons():
    rest, fixed = sf.compare_groups(TABLE, "channel"), sf.compare_groups(TABLE, TABLE["channel"], baseline="Store")
    part = {name: group.drop(columns="channel") for name, group in TABLE.groupby("channel")}
    assert (list(rest), list(fixed)) == (["app", "store", "web"], ["app", "web"])
    same(rest["web"], sf.compare(part["web"], pd.concat([part["app"], part["store"]])), ["score", "emd", "p_value"])
    same(fixed["app"], sf.compare(part["app"], part["store"]))
    assert rest.matrix.loc["web", "app"] == pytest.approx(sf.compare(part["web"], part["app"]).total)
    assert not np.diag(rest.matrix).any()
    assert (
        json.loads(json.dumps(pickle.loads(pickle.dumps(rest)).to_dict()))["groups"]["web"]["label"] == "very different"
    )


def test_groups_keep_their_own_values_and_say_what_was_left_out():
    result = sf.compare_groups(TABLE[["age"]], pd.array([10, 2, None] * 500, "Int64"))
    assert list(result) == [2, 10]
    assert result[2].notes == ["Left out: rows with no group (500)."]


def test_whole_weights_act_as_repeated_rows_but_not_as_more_evidence():
    a, b = (side.drop(columns="customer_id").assign(w=np.arange(len(side)) % 4) for side in (LEFT, STAYED))
    weighted = sf.compare(a, b, weights="w")
    same(weighted, sf.compare(*(side.loc[side.index.repeat(side["w"])].drop(columns="w") for side in (a, b))))
    same(
        weighted,
        sf.compare(a.drop(columns="w"), b.drop(columns="w"), weights=(a["w"] * 1e6, b["w"] / 50)),
        ["score", "p_value"],
    )
    assert weighted.effective_sizes[0] == pytest.approx(a["w"].sum() ** 2 / (a["w"] ** 2).sum())


def test_own_edges_stand_one_step_apart():
    a, b = pd.DataFrame({"age": [20] * 30 + [70] * 10}), pd.DataFrame({"age": [20] * 40})
    result = sf.compare(a, b, bins={"age": [18, 26, 41, 66]})
    assert result.profile("age")["segment"].to_dict() == {
        "18 to 26": 0.75,
        "26 to 41": 0,
        "41 to 66": 0,
        "66 or more": 0.25,
    }
    assert result.attributes.loc["age", ["score", "emd"]].tolist() == pytest.approx([0.25, 12.5])
    dated = sf.compare(LEFT, STAYED, bins={"joined": ["2021-01-01"]})
    assert list(dated.profile("joined").index) == ["before 2021-01-01", "2021-01-01 or later"]


def test_a_joint_row_finds_what_single_attributes_miss():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    a, b = (pd.DataFrame({"age": x, "income": sign * 0.8 * x + 0.6 * noise}) for sign in (1, -1))
    result = sf.compare(a, b, joint=[("age", "income")])
    assert result.attributes["label"].to_dict() == {
        "age x income": "very different",
        "income": "not different",
        "age": "not different",
    }
    assert result.label == "very different"
    assert result.total == pytest.approx(sf.compare(a, b).total)
    assert sf.compare(a[:1500], a[1500:], joint=[("age", "income")]).label == "not different"


def test_a_joint_distance_is_the_city_block_emd():
    cells = pd.DataFrame({"x": [0, 1, 0, 1] * 50, "y": [0, 1, 1, 0] * 50})
    result = sf.compare(cells[cells.x == cells.y], cells[cells.x != cells.y], joint=[("x", "y")], scale="value")
    assert result.attributes.loc["x x y", "distance"] == pytest.approx(1)
    assert result.moves(("x", "y"))["flow"].sum() == pytest.approx(1)


def test_hundreds_of_rare_levels_are_pooled_unless_they_differ():
    random = np.random.default_rng(1)
    towns = np.char.add("town ", np.arange(400).astype(str))
    a, b, east = (pd.DataFrame({"town": random.choice(pool, 2000)}) for pool in (towns, towns, towns[:200]))
    assert sf.compare(a, b).total < 0.05
    assert sf.compare(east, b).label == "very different"


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: pa.Table.from_pandas(table).to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: table.astype(object),
        lambda table: table.astype(str),
        lambda table: table.astype({"channel": "category", "region": "category"}),
        lambda table: table.assign(joined=table["joined"].dt.tz_localize("Asia/Tokyo")),
        lambda table: table.assign(joined=table["joined"].dt.date, age=table["age"].map(decimal.Decimal)),
        lambda table: table.assign(joined=table["joined"].dt.strftime("%d %b %Y")),
        lambda table: table.assign(
            channel=table["channel"].mask(table["age"] % 2 == 0, " " + table["channel"].str.upper())
        ),
    ],
)
def test_the_type_that_holds_a_column_does_not_matter(convert):
    plain = sf.compare(LEFT, STAYED)
    same(sf.compare(convert(LEFT), convert(STAYED)), plain)
    same(sf.compare(convert(LEFT), STAYED), plain)


def test_periods_and_durations_count_in_days():
    def convert(table):
        return table.assign(joined=table["joined"].dt.to_period("D"), visits=pd.to_timedelta(table["visits"], "D"))

    same(sf.compare(convert(LEFT), convert(STAYED)), sf.compare(LEFT, STAYED))
    with pytest.raises(sf.InputError, match="'visits' is timedelta"):
        sf.compare(convert(LEFT), STAYED)


def test_dates_are_measured_in_days():
    a = pd.DataFrame({"day": [datetime.date(2024, 1, day) for day in (1, 2, 3)]})
    assert sf.compare(a, a + datetime.timedelta(10)).attributes.loc["day", ["kind", "emd"]].tolist() == [
        "date",
        pytest.approx(10),
    ]


@pytest.mark.parametrize("scale", ["percentile", "value"])
def test_infinities_rank_at_the_ends(scale):
    x = np.arange(100.0) / 7
    result = sf.compare(pd.DataFrame({"x": np.r_[x, [np.inf] * 60, -np.inf]}), pd.DataFrame({"x": x}), scale=scale)
    assert np.isfinite(result.attributes[["score", "emd"]]).all(axis=None)
    assert result.label != "not different"


def test_odd_columns_are_skipped_with_a_reason():
    a = LEFT[["age"]].assign(empty=np.nan, one_sided=np.nan, lists=[[1]] * len(LEFT))
    b = STAYED[["age"]].assign(empty=np.nan, one_sided=STAYED["income"], lists=[[1]] * len(STAYED))
    result = sf.compare(a, b)
    assert list(result.skipped) == ["empty", "lists", "one_sided"]
    assert result.attributes.index[0] == "one_sided (missing)"


def test_the_inputs_stay_as_they_are_and_the_answer_repeats():
    before = LEFT.copy(deep=True)
    first, second = sf.compare(LEFT, STAYED), sf.compare(LEFT, STAYED)
    pd.testing.assert_frame_equal(LEFT, before)
    pd.testing.assert_frame_equal(first.attributes, second.attributes, check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"a": [1, 2]}, "a must be a pandas DataFrame"),
        ({"b": STAYED[:0]}, "b has no rows"),
        ({"b": pd.DataFrame({"other": [1]})}, "no column in common"),
        ({"columns": ["agee"]}, "Did you mean 'age'"),
        ({"columns": ["customer_id"]}, "No column is left"),
        ({"kinds": {"age": "number"}}, "must be one of"),
        ({"kinds": {"region": "numeric"}}, "should hold numbers"),
        ({"kinds": {"region": ["north", "south"]}}, "leaves out 'east', 'west'"),
        ({"bins": 1}, "bins"),
        ({"bins": 10**6}, "limit"),
        ({"bins": {"age": [40, 30]}}, "increasing"),
        ({"weights": "income"}, "weights holds NaN"),
        ({"weights": (np.zeros(len(LEFT)), None)}, "positive weight"),
        ({"joint": ["age", "income"]}, "pairs"),
        ({"joint": [("age", "customer_id")]}, "skipped"),
        ({"counts": "basket_value"}, "whole numbers"),
        ({"control": ["customer_id"]}, "cannot be held equal"),
        ({"options": "fast"}, "SolverOptions"),
        ({"scale": "rank"}, "scale"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.compare(**{"a": LEFT, "b": STAYED, **options})


@pytest.mark.parametrize(
    ("by", "baseline", "message"),
    [("customer_id", None, "2 to 100"), ("region", "mars", "not one of"), ([1], None, "each of")],
)
def test_bad_groups_are_explained(by, baseline, message):
    with pytest.raises(sf.InputError, match=message):
        sf.compare_groups(TABLE, by, baseline=baseline)
