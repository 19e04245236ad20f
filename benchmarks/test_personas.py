"""Personas: speed against scikit-learn and kmodes, and how often the choice of k is right."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

import segflow as sf
from benchmarks.oracles.personas import assert_inertia, encode, split_columns
from benchmarks.peers import require
from benchmarks.processes import fresh
from benchmarks.synthetic import overlapping_groups
from tests.personas.synthetic import separated, structureless

large = pytest.mark.large
CUSTOMER_TABLES = ["bank", "hillstrom", "marketing_campaign", "Telco-Customer-Churn", "wholesale"]
IDENTIFIERS = ["ID", "customerID"]
CODED_CATEGORIES = ["Region"]  # of the wholesale table, where it holds numbers
MAX_EXCESS_INERTIA = 0.005
MAX_EXCESS_WITHOUT_GROUPS = 0.02  # where no groups stand out, k-means has many local optima of nearly equal inertia


def read_customers(data, name):
    return sf.read_table(data / f"customers/{name}.csv")


def attributes(table):
    return table.drop(columns=IDENTIFIERS, errors="ignore")


def kmeans_inertia(matrix, k):
    return KMeans(k, n_init=10, random_state=0).fit(matrix).inertia_


def against_the_sweep(race, case, table):
    model = race.ours("Personas", case, lambda: sf.Personas().fit(table))
    matrix = encode(attributes(table))
    assert_inertia(model, matrix)
    inertias = race.peer("KMeans sweep", lambda: {k: kmeans_inertia(matrix, k) for k in range(2, 15)})
    excess = model.inertia_ / inertias[model.k_] - 1
    assert excess < MAX_EXCESS_INERTIA
    race.note("k", model.k_)
    race.note("Inertia over the sweep's", f"{excess:+.3%}")


@pytest.mark.parametrize("rows", [50_000, pytest.param(1_000_000, marks=large)])
def test_automatic_fit(race, rows):
    against_the_sweep(race, f"{rows:,} rows, 20 columns, automatic", overlapping_groups(rows))
    setup = f"import segflow as sf; from benchmarks import synthetic; table = synthetic.overlapping_groups({rows})"
    race.note("Peak memory", f"{fresh(setup, 'sf.Personas().fit(table)').peak_memory:,.0f} MB")


def test_small_automatic_fit(race, data):
    against_the_sweep(race, "marketing_campaign, automatic", read_customers(data, "marketing_campaign"))


def test_against_kprototypes(race, data):
    kprototypes = require("kmodes.kprototypes")
    table = read_customers(data, "marketing_campaign")
    model = race.ours("Personas", "marketing_campaign, k=5", lambda: sf.Personas(5).fit(table))

    # k-prototypes minimizes another objective, so it is k-means that checks our answer.
    matrix = encode(attributes(table))
    assert_inertia(model, matrix)
    assert model.inertia_ / kmeans_inertia(matrix, 5) - 1 < MAX_EXCESS_INERTIA

    # kmodes gets the same columns, as the same kinds, with the numbers already scaled and filled in.
    numbers, categories = split_columns(attributes(table))
    columns = np.hstack([numbers, categories])
    categorical = list(range(numbers.shape[1], columns.shape[1]))
    peer = kprototypes.KPrototypes(5, n_init=10, random_state=0)
    race.peer("KPrototypes", lambda: peer.fit(columns, categorical=categorical))


def fit_each(race, case, tables):
    return race.ours("Choice of k", case, lambda: [sf.Personas().fit(table) for table in tables])


def tally(race, outcomes, needed):
    """Record how many trials came out right, and fail if they are too few."""
    race.note("Result", f"{sum(outcomes)} of {len(outcomes)}")
    assert sum(outcomes) >= needed, outcomes


@large
def test_separated_tables(race):
    trials = [(k, mixed) for k in range(2, 15) for mixed in (False, True)]
    tables = [separated(k, 101 if mixed else 100, mixed)[0] for k, mixed in trials]
    models = fit_each(race, "Separated synthetic groups, k = 2 to 14: exactly right", tables)
    tally(race, [model.k_ == k for model, (k, _) in zip(models, trials, strict=True)], needed=24)


@large
def test_structureless_tables(race):
    kinds = ("gaussian", "lognormal", "cube", "categories")
    tables = [structureless(kind, seed) for kind in kinds for seed in range(100, 110)]
    models = fit_each(race, "Synthetic tables without groups: not called natural", tables)
    tally(race, [model.verdict_ != "natural" for model in models], needed=37)


@large
def test_labelled_sets(race, data):
    tables = [sf.read_table(path) for path in sorted((data / "clusters").glob("*.csv"))]
    labels = [table.pop("label") for table in tables]
    models = fit_each(race, "Labelled public sets: exactly right", tables)
    tally(race, [model.k_ == label.nunique() for model, label in zip(models, labels, strict=True)], needed=6)


def share_kept_by_update(table, k):
    """Fit most of the rows, add 5% more, and return the share of the first rows that keep their persona."""
    first_rows = table.sample(frac=1 / 1.05, random_state=0)
    model = sf.Personas(k).fit(first_rows)
    before = model.labels_
    return np.mean(before == model.update(table).predict(first_rows))


@large
def test_customer_tables(race, data):
    tables = {name: read_customers(data, name) for name in CUSTOMER_TABLES}

    def fit_and_update():
        fits = {name: [sf.Personas(random_state=seed).fit(tables[name]) for seed in range(3)] for name in tables}
        return fits, [share_kept_by_update(tables[name], fits[name][0].k_) for name in tables]

    fits, kept = race.ours("Choice of k", "Public customer tables: three seeds agree", fit_and_update)
    tally(race, [len({model.k_ for model in models}) == 1 for models in fits.values()], needed=4)

    # These tables have no true k, but each fit can be held against scikit-learn's for the same k.
    for name, models in fits.items():
        matrix = encode(attributes(tables[name]), coded=CODED_CATEGORIES)
        assert_inertia(models[0], matrix)
        assert models[0].inertia_ / kmeans_inertia(matrix, models[0].k_) - 1 < MAX_EXCESS_WITHOUT_GROUPS

    smallest = min(model.profiles_["share"].min() for models in fits.values() for model in models)
    assert smallest >= 0.01
    assert min(kept) >= 0.95
    race.note("Also", f"smallest persona {smallest:.1%}; after 5% more rows and `update`, {min(kept):.1%} or more stay")
