import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment, linprog
from scipy.spatial.distance import cdist

import segflow as sf

CONTROLS = ["age", "income", "joined", "plan"]


def customers(seed, rows, shift):
    random = np.random.default_rng(seed)
    noise = random.normal(shift, 1, (4, rows))
    table = pd.DataFrame(
        {
            "age": np.round(45 + 10 * noise[0]),
            "income": np.where(random.random(rows) < 0.1, np.nan, np.exp(10 + noise[1] / 2)),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(300 * noise[2]), "D"),
            "plan": np.array(["basic", "plus", "max", None])[np.digitize(noise[3], [0, 1, 1.8])],
            "region": random.choice(["north", "south"], rows),
        }
    )
    return table.set_axis([f"{seed}-{row}" for row in range(rows)])


def as_numbers(table):
    shares = {level: table["plan"] == level for level in ("basic", "plus", "max")}
    days = (table["joined"] - pd.Timestamp("2020-01-01")).dt.days
    return table[["age", "income"]].assign(days=days, no_income=table["income"].isna(), **shares).astype(float)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([None, 1, 3]), st.sampled_from([0.02, 0.1]))
def test_the_matched_sides_agree_in_every_mean_and_share(seed, reuse, tolerance):
    a, b = customers(seed, 300, 0.4), customers(seed + 1, 3000, 0)
    found = sf.match(a, b, CONTROLS, exact="region", reuse=reuse, tolerance=tolerance)
    x, y = as_numbers(a), as_numbers(b)
    matched = x.drop(index=found.unmatched)
    partners = y.mul(found.weights, axis=0).sum() / y.notna().mul(found.weights, axis=0).sum()
    deviations = np.sqrt((x.var(ddof=0) + y.var(ddof=0)) / 2)
    assert ((matched.mean() - partners).abs() / deviations).max() <= tolerance + 1e-6
    assert found.balance.loc["age", "after"] == pytest.approx(
        (matched["age"].mean() - partners["age"]) / deviations["age"]
    )
    assert found.weights.sum() == pytest.approx(len(matched))
    assert len(matched) > 200
    assert (a.loc[found.pairs["a"], "region"].to_numpy() == b.loc[found.pairs["b"], "region"].to_numpy()).all()
    assert found.pairs.groupby("a")["weight"].sum().to_numpy() == pytest.approx(1)
    assert reuse is None or set(found.weights) <= set(range(reuse + 1))


def standardized(a, b):
    pooled = np.vstack([a, b])
    scale = np.clip(pooled, *np.quantile(pooled, [0.01, 0.99], axis=0, method="nearest")).std(axis=0)
    return cdist(a / scale, b / scale, "sqeuclidean")


def test_without_a_binding_constraint_it_is_the_optimal_assignment():
    a, b = np.split(np.random.default_rng(0).random((700, 2)), [300])
    cost = standardized(a, b)
    found = sf.match(pd.DataFrame(a), pd.DataFrame(b), [0, 1], reuse=1, tolerance=10)
    assert (found.pairs["distance"] ** 2).sum() == pytest.approx(cost[linear_sum_assignment(cost)].sum(), rel=1e-3)


def test_it_is_the_optimum_of_the_linear_program_on_all_pairs():
    random = np.random.default_rng(1)
    a, b = random.beta(3, 2, (40, 2)), random.random((150, 2))
    cost, deviations = standardized(a, b), np.sqrt((a.var(axis=0) + b.var(axis=0)) / 2)
    differences = ((b - a[:, None]) / deviations).reshape(-1, 2).T
    rows = np.vstack([differences - 0.001, -differences - 0.001])
    truth = linprog(cost.ravel(), rows, np.zeros(4), np.kron(np.eye(40), np.ones(150)), np.ones(40))
    found = sf.match(pd.DataFrame(a), pd.DataFrame(b), [0, 1], tolerance=0.001)
    assert truth.fun > cost.min(axis=1).sum() * 1.002  # the constraints bind
    assert found.transport.cost == pytest.approx(truth.fun, rel=1e-3)
    assert sf.solve(found.transport.model).objective == pytest.approx(found.transport.cost)


def test_rows_without_a_comparable_partner_are_reported():
    b = pd.DataFrame({"age": np.arange(20, 60).repeat(5), "plan": "basic", "visits": np.arange(200) % 7})
    a = pd.DataFrame({"age": [30, 40, 95, 50], "plan": ["basic"] * 3 + ["new"], "visits": 3}, index=list("pqrs"))
    found = sf.match(a, b, ["age", "plan"])
    assert found.unmatched.tolist() == ["r", "s"]
    assert found.weights[b["age"].isin([30, 40])].tolist() == pytest.approx([0.2] * 10)  # spread over identical rows
    printed = " ".join(str(sf.compare(a, b, control=["age", "plan"])).split())
    assert "no comparable partner (2, or 50%)" in printed
    assert "Only these columns are held equal: age, plan." in printed
    with pytest.raises(sf.InputError, match="No row"):
        sf.match(a[2:], b, ["age", "plan"])


def test_a_control_group_runs_out_of_customers():
    a, b = pd.DataFrame({"shop": ["p"] * 5 + ["q"] * 2}), pd.DataFrame({"shop": ["p"] * 3 + ["q"] * 9})
    found = sf.match(a, b, [], exact="shop", reuse=1)
    assert found.weights.groupby(b["shop"]).sum().tolist() == [3, 2]
    assert a.loc[found.unmatched, "shop"].tolist() == ["p", "p"]


def confounded(seed, shift):
    random = np.random.default_rng(seed)
    age, tenure, noise = random.normal(size=(3, 2500))
    is_a = random.random(2500) < 1 / (1 + np.exp(1.7 - age - tenure / 2))
    table = pd.DataFrame(
        {"age": age, "tenure": tenure, "spend": age + np.abs(tenure) + noise, "app": age + random.normal(size=2500) > 1}
    )
    table["spend"] += is_a * shift * table["spend"].std()
    return table[is_a], table[~is_a]


def test_confounding_alone_is_rarely_reported_and_a_real_shift_is():
    assert sf.compare(*confounded(0, 0)).attributes.loc["spend", "label"] == "very different"
    alarms = [
        sf.compare(*confounded(seed, 0), control=["age", "tenure"]).label != "not different" for seed in range(100)
    ]
    found = [
        sf.compare(*confounded(seed, 0.5), control=["age", "tenure"]).findings().index.tolist() for seed in range(20)
    ]
    assert sum(alarms) <= 5
    assert all("spend" in names for names in found)


def test_a_biased_sample_of_an_experiment_gives_the_experiments_answer(data):
    table = sf.read_table(data / "customers/hillstrom.csv")
    chosen = table[(table["recency"] <= 3) | (table["history"] >= 500)]
    truth = chosen.groupby("segment")["visit"].mean()
    biased = pd.concat([chosen[chosen["segment"] == "Mens E-Mail"], table[table["segment"] == "No E-Mail"]])
    earlier = list(table.columns[: table.columns.get_loc("segment")])
    visit = sf.compare_groups(biased, "segment", baseline="No E-Mail", control=earlier)["Mens E-Mail"].attributes.loc[
        "visit"
    ]
    assert visit.mean_a - visit.mean_b == pytest.approx(truth["Mens E-Mail"] - truth["No E-Mail"], abs=0.015)


def test_counts_weights_and_dask_go_with_controls():
    rows = sf.datasets.customers(3000)[["churned", "channel", "region", "visits"]]
    counts = rows.value_counts().reset_index()
    options = {"baseline": "no", "control": ["channel", "region"]}
    expected = sf.compare_groups(rows, "churned", **options)
    assert expected.matrix.loc["yes", "no"] == expected["yes"].total
    for table, extra in (
        (counts, {"counts": "count"}),
        (counts.drop(columns="count"), {"weights": counts["count"]}),
        (dd.from_pandas(rows, 3), {}),
    ):
        found = sf.compare_groups(table, "churned", **options, **extra)["yes"].attributes
        assert found.index.tolist() == ["visits"]
        assert found["mean_b"].tolist() == pytest.approx(expected["yes"].attributes["mean_b"].tolist())


def test_a_large_dask_table_is_sampled_and_says_so():
    a, b = (pd.DataFrame({"x": np.arange(rows) % 50}, index=np.arange(rows) + 7) for rows in (12_000, 500))
    found = sf.match(dd.from_pandas(a, 3), dd.from_pandas(b, 2), "x")
    assert found.notes == ["A seeded sample of 10,000 of the segment's 12,000 rows was matched."]
    assert (a.loc[found.pairs["a"], "x"].to_numpy() == b.loc[found.pairs["b"], "x"].to_numpy()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": "agee"}, "Did you mean"),
        ({"on": []}, "at least one"),
        ({"tolerance": -1}, "tolerance"),
        ({"reuse": 0}, "reuse"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.match(customers(0, 20, 0), customers(1, 50, 0), **{"on": "age", **options})


@pytest.mark.parametrize("name", ["model", "solved_model"])
def test_a_changed_model_of_a_match_is_refused_because_it_lacks_pairs(name):
    a, b = pd.DataFrame({"age": [30.0, 50]}), pd.DataFrame({"age": np.linspace(20, 60, 200)})
    model = getattr(sf.match(a, b, "age").transport, name)
    next(iter(model.flow.values())).fix(0)
    with pytest.raises(sf.InputError, match="holds only the arcs"):
        sf.solve(model)


@pytest.mark.parametrize("columns", [2, 6])
def test_a_crowded_match_without_binding_balance_is_the_optimal_assignment(columns):
    random = np.random.default_rng(columns)
    a, b = pd.DataFrame(random.random((400, columns))), pd.DataFrame(random.random((700, columns)))
    found = sf.match(a, b, list(a), reuse=1, tolerance=10)
    assert found.transport.stats.seconds["seed"] > 0
    deviations = np.sqrt((a.var(ddof=0) + b.var(ddof=0)) / 2)
    squares = cdist(a / deviations, b / deviations, "sqeuclidean")
    rows, partners = linear_sum_assignment(squares)
    assert found.unmatched.empty
    assert (found.pairs["distance"] ** 2).sum() == pytest.approx(squares[rows, partners].sum(), rel=0.01)
