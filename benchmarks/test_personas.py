"""Personas: speed against scikit-learn and kmodes, and how often the choice of k is right."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

import segflow as sf
from benchmarks.case import assert_close, contenders
from benchmarks.names import CHOICE_OF_K, CUSTOMERS, OURS
from benchmarks.oracles.personas import assert_inertia, encode, split_columns
from benchmarks.peers import require
from benchmarks.processes import fresh
from benchmarks.synthetic import overlapping_groups
from tests.personas.synthetic import separated, structureless

large = pytest.mark.large
SWEEP = "KMeans for k = 2 to 14"
CUSTOMER_TABLES = ["bank", "hillstrom", "marketing_campaign", "Telco-Customer-Churn", "wholesale"]
IDENTIFIERS = ["ID", "customerID"]
CODED_CATEGORIES = ["Region"]  # of the wholesale table, where it holds numbers
MAX_EXCESS_INERTIA = 0.005
MAX_EXCESS_WITHOUT_GROUPS = 0.02  # where no groups stand out, k-means has many local optima of nearly equal inertia


def read_customers(data, name):
    return sf.read_table(data / f"customers/{name}.csv")


def attributes(table):
    return table.drop(columns=IDENTIFIERS, errors="ignore")


def kmeans(matrix, k):
    return KMeans(k, n_init=10, random_state=0).fit(matrix)


def excess_inertia(model, matrix):
    """Check a fit's inertia against its labels, and return the share by which it exceeds scikit-learn's."""
    assert_inertia(model, matrix)
    return model.inertia_ / kmeans(matrix, model.k_).inertia_ - 1


def time_fit(case, table, k="auto"):
    model = case.time(lambda: sf.Personas(k).fit(table))
    excess = excess_inertia(model, encode(attributes(table)))
    case.note(k=int(model.k_), excess_inertia=excess)
    assert excess < MAX_EXCESS_INERTIA


def time_sweep(case, table):
    """The peer gets a matrix that is already encoded. Each of its fits must have the inertia of its own labels."""
    matrix = encode(attributes(table))
    for fit in case.time(lambda: [kmeans(matrix, k) for k in range(2, 15)]):
        assert len(np.unique(fit.labels_)) == fit.n_clusters
        assert_close(fit.inertia_, np.sum((matrix - fit.cluster_centers_[fit.labels_]) ** 2), rtol=1e-6)


def time_kprototypes(case, table, k):
    """kmodes gets the same columns, as the same kinds, with the numbers already scaled and filled in."""
    numbers, categories = split_columns(attributes(table))
    columns = np.hstack([numbers, categories])
    categorical = list(range(numbers.shape[1], columns.shape[1]))
    peer = require("kmodes.kprototypes").KPrototypes(k, n_init=10, random_state=0)
    case.time(lambda: peer.fit(columns, categorical=categorical))

    # It minimizes another objective than ours, so that objective is worked out again from its labels.
    differences = columns - peer.cluster_centroids_[peer.labels_]
    squares = np.sum(np.delete(differences, categorical, axis=1) ** 2)
    mismatches = np.count_nonzero(differences[:, categorical])
    assert_close(peer.cost_, squares + peer.gamma * mismatches, rtol=1e-6)


@large
@contenders(OURS, SWEEP)
@pytest.mark.parametrize("rows", [50_000, 1_000_000])
def test_automatic_fit(case, rows):
    case.describe(CUSTOMERS, "Personas of six overlapping groups in 20 columns, k automatic", f"{rows:,} rows")
    if not case.is_ours:
        time_sweep(case, overlapping_groups(rows))
        return
    time_fit(case, overlapping_groups(rows))
    setup = f"import segflow as sf; from benchmarks import synthetic; table = synthetic.overlapping_groups({rows})"
    case.note(peak_megabytes=fresh(setup, "sf.Personas().fit(table)").peak_memory)


@contenders(OURS, SWEEP)
def test_small_automatic_fit(case, data):
    table = read_customers(data, "marketing_campaign")
    case.describe(CUSTOMERS, "Personas of marketing_campaign (public)", "k automatic")
    if case.is_ours:
        time_fit(case, table)
    else:
        time_sweep(case, table)


@large
@contenders(OURS, "KPrototypes")
def test_fit_with_given_k(case, data):
    table, k = read_customers(data, "marketing_campaign"), 5
    case.describe(CUSTOMERS, "Personas of marketing_campaign (public)", f"k = {k}")
    if case.is_ours:
        time_fit(case, table, k)
    else:
        time_kprototypes(case, table, k)


def fit_each(case, tables):
    return case.time(lambda: [sf.Personas().fit(table) for table in tables])


def tally(case, outcomes, needed):
    """Record how many trials came out right, and fail if they are too few."""
    case.note(result=f"{sum(outcomes)} of {len(outcomes)}")
    assert sum(outcomes) >= needed, outcomes


@large
@contenders(OURS)
def test_separated_tables(case):
    trials = [(k, mixed) for k in range(2, 15) for mixed in (False, True)]
    case.describe(CHOICE_OF_K, "Separated synthetic groups, k = 2 to 14", "k is exactly right")
    models = fit_each(case, [separated(k, 101 if mixed else 100, mixed)[0] for k, mixed in trials])
    tally(case, [model.k_ == k for model, (k, _) in zip(models, trials, strict=True)], needed=24)


@large
@contenders(OURS)
def test_structureless_tables(case):
    kinds = ("gaussian", "lognormal", "cube", "categories")
    case.describe(CHOICE_OF_K, "Synthetic tables without groups", "the groups are not called natural")
    models = fit_each(case, [structureless(kind, seed) for kind in kinds for seed in range(100, 110)])
    tally(case, [model.verdict_ != "natural" for model in models], needed=37)


@large
@contenders(OURS)
def test_labelled_sets(case, data):
    tables = [sf.read_table(path) for path in sorted((data / "clusters").glob("*.csv"))]
    labels = [table.pop("label") for table in tables]
    case.describe(CHOICE_OF_K, "Labelled public sets", "k is exactly right")
    models = fit_each(case, tables)
    tally(case, [model.k_ == label.nunique() for model, label in zip(models, labels, strict=True)], needed=6)


def share_kept_by_update(table, k):
    """Fit most of the rows, add 5% more, and return the share of the first rows that keep their persona."""
    first_rows = table.sample(frac=1 / 1.05, random_state=0)
    model = sf.Personas(k).fit(first_rows)
    before = model.labels_
    return np.mean(before == model.update(table).predict(first_rows))


@large
@contenders(OURS)
def test_customer_tables(case, data):
    tables = {name: read_customers(data, name) for name in CUSTOMER_TABLES}

    def fit_and_update():
        fits = {name: [sf.Personas(random_state=seed).fit(tables[name]) for seed in range(3)] for name in tables}
        return fits, [share_kept_by_update(tables[name], fits[name][0].k_) for name in tables]

    case.describe(CHOICE_OF_K, "Public customer tables", "three seeds agree on k")
    fits, kept = case.time(fit_and_update)
    tally(case, [len({model.k_ for model in models}) == 1 for models in fits.values()], needed=4)

    # These tables have no true k, but each fit can be held against scikit-learn's for the same k.
    for name, models in fits.items():
        matrix = encode(attributes(tables[name]), coded=CODED_CATEGORIES)
        assert excess_inertia(models[0], matrix) < MAX_EXCESS_WITHOUT_GROUPS

    smallest = min(model.profiles_["share"].min() for models in fits.values() for model in models)
    case.note(smallest_persona=smallest, least_kept_by_update=min(kept))
    assert smallest >= 0.01
    assert min(kept) >= 0.95
