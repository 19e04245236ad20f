"""Dask DataFrames give what pandas gives, on a cluster of two worker processes on loopback."""

import json
import os

import numpy as np
import pandas as pd
import pytest

import segflow as sf
from segflow.cli import main

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

TABLE = sf.datasets.customers(3000)
LINES = sf.datasets.invoice_lines(400)


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def uneven(table):
    """Partitions that are empty, tiny and huge, in the table's order."""
    cuts = [0, 0, 3, len(table) // 9, len(table) // 9, len(table) - 40, len(table)]
    return dd.from_map(lambda k: table.iloc[cuts[k] : cuts[k + 1]], range(6), meta=table.iloc[:0])


def same(found, expected):
    columns = ["kind", "score", "emd", "label", "summary"]
    pd.testing.assert_frame_equal(found.attributes[columns], expected.attributes[columns], rtol=1e-9)
    assert (found.sizes, found.skipped) == (expected.sizes, expected.skipped)


def same_coupons(found, expected):
    """Dask gives the customers its own type of text. Every other column must have the same type."""
    pd.testing.assert_frame_equal(found.astype({"customer": expected["customer"].dtype}), expected)


def test_two_tables():
    a, b = (part.sort_values("income") for _, part in TABLE.groupby("churned"))
    options = {"weights": "visits", "joint": [("age", "income")], "bins": {"age": [18, 30, 60]}}
    same(sf.compare(uneven(a), uneven(b), **options), sf.compare(a, b, **options))
    same(sf.compare(a, uneven(b)), sf.compare(a, b))


def test_groups_sorted_into_partitions():
    table = TABLE.sort_values(["channel", "age"])
    found, expected = sf.compare_groups(uneven(table), "channel"), sf.compare_groups(table, "channel")
    assert list(found) == list(expected)
    same(found["web"], expected["web"])


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_bins_from_a_sample_with_exact_counts_of_a_rare_group():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": np.sort(random.normal(size=500_000)), "flag": 0, "group": "common"})
    table.loc[len(table) - 7 :, ["flag", "group"]] = 7, "rare"
    table.loc[::2, "group"] = table["group"].replace("common", "other")
    found, expected = sf.compare_groups(uneven(table), "group"), sf.compare_groups(table, "group")
    assert (found["rare"].sizes, found["rare"].label) == ((7, 499_993), "very different")
    pd.testing.assert_frame_equal(found.scores.sort_index(), expected.scores.sort_index(), atol=0.002)


def test_personas_label_and_profile_every_partition(monkeypatch):
    table = TABLE.sort_values("age")
    expected = sf.Personas(4).fit(table)
    monkeypatch.setattr("segflow.support.partitions.SAMPLE", 1000)
    found = sf.Personas(4).fit(uneven(table))
    labels = found.labels_.compute()
    assert (labels == expected.labels_).mean() > 0.99
    assert found.profiles_["size"].tolist() == labels.value_counts().tolist()
    np.testing.assert_allclose(found.centers_["age"], table["age"].groupby(labels).mean())
    assert found.update(uneven(table)).transitions_.to_numpy().sum() == len(table)
    assert found.compare(uneven(table))[0].sizes[0] == found.profiles_["size"][0]


@pytest.mark.parametrize("order", ["item", "basket"])
def test_baskets_that_span_partitions(order):
    lines = uneven(LINES.sort_values(order))
    pd.testing.assert_frame_equal(
        sf.frequent_itemsets(lines, 0.015, kind="closed"), sf.frequent_itemsets(LINES, 0.015, kind="closed")
    )
    rules = sf.association_rules(lines, min_count=60, consequents=["salsa", "wipes"])
    pd.testing.assert_frame_equal(rules, sf.association_rules(LINES, min_count=60, consequents=["salsa", "wipes"]))
    found, expected = sf.choose_coupons(rules, lines), sf.choose_coupons(rules, LINES)
    same_coupons(found, expected.sort_values("basket", ignore_index=True))
    assert found.attrs["uncovered"] == expected.attrs["uncovered"]


def test_customers_that_span_partitions():
    lines = uneven(LINES.sort_values("item"))
    options = {"min_count": 60, "max_length": 2, "min_customers": 60}
    rules = sf.association_rules(lines, **options)
    pd.testing.assert_frame_equal(rules, sf.association_rules(LINES, **options))
    assert any("fewer than 60 customers" in note for note in rules.attrs["notes"])

    options = {"max_repeats": 1, "holdout": 0.2}
    expected = sf.choose_coupons(rules, LINES.sort_values("basket"), **options)
    same_coupons(sf.choose_coupons(rules, lines, **options), expected)


@pytest.mark.parametrize("level", [None, "aisle"])
def test_products(level):
    lines = LINES.drop(columns="category")
    lines["item"] = lines["item"].mask(lines.index % 7 == 0, lines["item"].str.upper())
    products = LINES.groupby("item", as_index=False).agg(aisle=("category", "first"), name=("item", "first"))
    found = sf.with_products(uneven(lines), products, level=level).compute()
    pd.testing.assert_frame_equal(found, sf.with_products(lines, products, level=level), check_dtype=False)


def test_one_hot_partitions():
    hot = pd.crosstab(LINES["basket"], LINES["item"]) > 0
    pd.testing.assert_frame_equal(sf.frequent_itemsets(uneven(hot), 0.02), sf.frequent_itemsets(hot, 0.02))


def test_a_folder_of_parquet_files_on_the_command_line(tmp_path, capsys):
    uneven(TABLE).to_parquet(tmp_path / "customers")
    uneven(LINES).to_parquet(tmp_path / "lines")

    def run(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert run("compare", tmp_path / "customers", "--by", "churned")["total"] == pytest.approx(
        sf.compare_groups(TABLE, "churned")["yes"].total
    )
    assert run("personas", tmp_path / "customers", "-k", 4, "--out", tmp_path / "labels.csv")["verdict"] == "natural"
    assert pd.read_csv(tmp_path / "labels.csv")["customer_id"].tolist() == TABLE["customer_id"].tolist()
    LINES.to_parquet(tmp_path / "lines.parquet")
    assert run("coupons", tmp_path / "lines")["prints"] == run("coupons", tmp_path / "lines.parquet")["prints"]


def test_a_worker_that_dies_halfway_changes_nothing(client, tmp_path):
    def read(k):
        with open(tmp_path / "reads", "a") as log:
            log.write("x")
        # The first two passes choose the bins. This is the middle of the third, which counts.
        if len((tmp_path / "reads").read_text()) >= 15 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return TABLE.iloc[500 * k : 500 * (k + 1)]

    found = sf.compare_groups(dd.from_map(read, range(6), meta=TABLE.iloc[:0]), "churned")
    assert (tmp_path / "died").exists()
    same(found["yes"], sf.compare_groups(TABLE, "churned")["yes"])
    client.wait_for_workers(2)
