"""Personas: speed against scikit-learn and kmodes, and how often the choice of k is right."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import segflow as sf
from benchmarks.processes import fresh
from segflow.personas.encoding import OneHot, encode, read
from tests.personas.synthetic import separated, structureless

large = pytest.mark.large
CUSTOMERS = ["bank", "hillstrom", "marketing_campaign", "Telco-Customer-Churn", "wholesale"]


def mixed(rows):
    """A synthetic table of 14 numeric and 6 text columns, with six groups that overlap."""
    random = np.random.default_rng(0)
    group = random.choice(6, rows, p=[0.3, 0.25, 0.17, 0.13, 0.1, 0.05])
    table = {f"x{j}": random.normal(0, 1.2, 6)[group] + random.normal(size=rows) for j in range(14)}
    table |= {name: np.exp(table[name]) for name in ("x0", "x1", "x2")}
    for j in range(6):
        words = pd.Series(list("abcdefgh")[: 3 + j])
        usual = random.integers(0, len(words), 6)[group]
        table[f"c{j}"] = words.array.take(
            np.where(random.random(rows) < 0.5, usual, random.integers(0, len(words), rows))
        )
    return pd.DataFrame(table)


def encoded(model, table):
    features = model.result_.features
    return encode(features, read([feature.column for feature in features], table), slice(None))


def sweep(matrix):
    return {k: KMeans(k, n_init=10, random_state=0).fit(matrix).inertia_ for k in range(2, 15)}


def against_the_sweep(race, case, table, rounds):
    model = race.ours("Personas", case, lambda: sf.Personas().fit(table), rounds, rounds > 1)
    matrix = encoded(model, table)
    excess = model.inertia_ / race.peer("KMeans sweep", lambda: sweep(matrix), rounds)[model.k_] - 1
    race.note({"k": model.k_, "Inertia over the sweep's": f"{excess:+.3%}"})
    assert excess < 0.005


@pytest.mark.parametrize("rows", [50_000, pytest.param(1_000_000, marks=large)])
def test_automatic_fit(race, rows):
    against_the_sweep(race, f"{rows:,} rows, 20 columns, automatic", mixed(rows), 1)
    run = fresh(f"from benchmarks.test_personas import *; table = mixed({rows})", "sf.Personas().fit(table)")
    race.note({"Peak memory": f"{run['peak']:,.0f} MB"})


def test_small_automatic_fit(race, data):
    against_the_sweep(
        race, "marketing_campaign, automatic", sf.read_table(data / "customers/marketing_campaign.csv"), 3
    )


def test_against_kprototypes(race, data):
    kprototypes = pytest.importorskip("kmodes.kprototypes", reason="needs the bench extra")
    table = sf.read_table(data / "customers/marketing_campaign.csv")
    model = race.ours("Personas", "marketing_campaign, k=5", lambda: sf.Personas(5).fit(table), 9)
    # kmodes gets the same columns, as the same kinds, with the numbers already scaled and filled in.
    features = model.result_.features
    values = read([feature.column for feature in features], table)
    is_category = [isinstance(feature, OneHot) for feature in features]
    matrix = np.column_stack(
        [
            f.codes(values[f.column.name]) if kind else encode([f], values, slice(None))
            for f, kind in zip(features, is_category, strict=True)
        ]
    )
    peer = kprototypes.KPrototypes(5, n_init=10, random_state=0)
    race.peer("KPrototypes", lambda: peer.fit(matrix, categorical=np.flatnonzero(is_category).tolist()))


def count(race, case, trials, needed):
    """Run trials that each give True or False, and record how many pass."""
    passed = race.ours("Choice of k", case, lambda: [trial() for trial in trials], 1, False)
    race.note({"Result": f"{sum(passed)} of {len(passed)}"})
    assert sum(passed) >= needed, passed


@large
def test_separated_tables(race):
    trials = [
        lambda k=k, kind=kind: sf.Personas().fit(separated(k, 100 + kind, kind)[0]).k_ == k
        for k in range(2, 15)
        for kind in (False, True)
    ]
    count(race, "Separated synthetic groups, k = 2 to 14: exactly right", trials, 24)


@large
def test_structureless_tables(race):
    kinds = ("gaussian", "lognormal", "cube", "categories")
    trials = [
        lambda kind=kind, seed=seed: sf.Personas().fit(structureless(kind, seed)).verdict_ != "natural"
        for kind in kinds
        for seed in range(100, 110)
    ]
    count(race, "Synthetic tables without groups: not called natural", trials, 37)


@large
def test_labelled_sets(race, data):
    tables = [sf.read_table(path) for path in sorted((data / "clusters").glob("*.csv"))]
    trials = [lambda t=t: sf.Personas().fit(t.drop(columns="label")).k_ == t["label"].nunique() for t in tables]
    count(race, "Labelled public sets: exactly right", trials, 6)


@large
def test_customer_tables(race, data):
    smallest, kept = [], []

    def seeds_agree(name):
        table = sf.read_table(data / f"customers/{name}.csv")
        models = [sf.Personas(random_state=seed).fit(table) for seed in range(3)]
        smallest.extend(model.profiles_["share"].min() for model in models)
        old = table.sample(frac=1 / 1.05, random_state=0)
        model = sf.Personas(models[0].k_).fit(old)
        kept.append(np.mean(model.labels_ == model.update(table).predict(old)))
        return len({model.k_ for model in models}) == 1

    count(
        race,
        "Public customer tables: three seeds agree",
        [lambda name=name: seeds_agree(name) for name in CUSTOMERS],
        4,
    )
    race.note(
        {"Also": f"smallest persona {min(smallest):.1%}; after 5% more rows and `update`, {min(kept):.1%} or more stay"}
    )
    assert min(smallest) >= 0.01
    assert min(kept) >= 0.95
