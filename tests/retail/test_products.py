"""One code and a name for each item, and the groups of a catalog."""

import pandas as pd
import pytest

import segflow as sf

PRODUCTS = pd.DataFrame(
    {"SKU": ["T1", "J7", "M2"], "Product name": ["Green tea", "Plum jam", "Milk"], "Aisle": ["Tea", "Jam", None]}
)


def lines_of(items, **columns):
    return pd.DataFrame({"basket": range(len(items)), "item": items, **columns})


@pytest.mark.parametrize("other", ["85049g", " 85049G", "85049 G", "85049\N{NO-BREAK SPACE}G"])
def test_codes_that_differ_in_case_or_spacing_take_the_commonest_spelling(other):
    lines = lines_of([other, "85049G", "85049G"], description=[None, "Ribbons", "RIBBONS "])
    before = lines.copy()
    found = sf.with_products(lines, name="description")
    assert found["item"].tolist() == ["85049G"] * 3
    assert found["name"].nunique(dropna=False) == 1
    pd.testing.assert_frame_equal(lines, before)


def test_codes_with_different_names_stay_apart():
    found = sf.with_products(lines_of(["m", "M", "M"], description=["Mug", "Manual", "Manual"]))
    assert found[["item", "name"]].to_numpy().tolist() == [["m", "Mug"], ["M", "Manual"], ["M", "Manual"]]
    assert found.attrs["notes"] == ["Kept apart, because their names differ: 'M', 'm'."]


def test_the_catalog_gives_the_spelling_and_the_name():
    found = sf.with_products(lines_of(["t1", "t1", "X9"], description=["GREEN TEA", "GREEN TEA", "Kite"]), PRODUCTS)
    assert found[["item", "name"]].to_numpy().tolist() == [["T1", "Green tea"], ["T1", "Green tea"], ["X9", "Kite"]]


def test_numbers_in_the_lines_find_text_in_the_catalog_and_stay_numbers():
    found = sf.with_products(lines_of([7, 8]), pd.DataFrame({"code": ["7", "8"], "name": ["Tea", "Jam"]}))
    assert found[["item", "name"]].to_numpy().tolist() == [[7, "Tea"], [8, "Jam"]]


def test_a_level_replaces_items_by_groups_and_counts_those_without_one():
    found = sf.with_products(lines_of(["t1", "J7", "M2", "X9"]), PRODUCTS, level="aisle")
    assert found["item"].dropna().tolist() == ["Tea", "Jam"]
    assert "(2)" in found.attrs["notes"][-1]


def test_a_coupon_and_its_reason_show_the_names(tmp_path):
    lines = pd.DataFrame({"basket": [1, 1, 2, 2, 3], "item": ["T1", "J7", "t1", "J7", "M2"]})
    sf.association_rules(sf.with_products(lines, PRODUCTS), min_count=2).to_parquet(tmp_path / "rules.parquet")
    coupons = sf.choose_coupons(pd.read_parquet(tmp_path / "rules.parquet"), [["T1"]])
    assert coupons[["coupon", "name", "reason"]].to_numpy().tolist() == [
        ["J7", "Plum jam", "100% of baskets with Green tea have Plum jam, against 67% of all"]
    ]


def test_a_return_in_another_spelling_cancels_the_sale(tmp_path):
    (tmp_path / "lines.csv").write_text("invoice,item,quantity\n1,T1,1\n1,t1,-1\n1,J7,1\n2,T1,1\n")
    assert sf.read_baskets(tmp_path / "lines.csv").to_numpy().tolist() == [["1", "J7"], ["2", "T1"]]


def test_a_named_column_of_names_keeps_codes_apart_though_its_wording_varies(tmp_path):
    (tmp_path / "lines.csv").write_text("invoice,item,text\n1,M,Manual\n2,M,Handbook\n3,m,Mug\n")
    assert sf.read_baskets(tmp_path / "lines.csv", name="text")["item"].tolist() == ["M", "M", "m"]


def test_lines_with_a_quantity_of_zero_are_not_called_returns():
    found = sf.frequent_itemsets(lines_of(["a", "b", "c"], quantity=[1, 0, 0]), min_count=1)
    assert found["itemsets"].tolist() == [("a",)]
    assert any("quantity of 0 (2)" in note for note in found.attrs["notes"])
    assert not any("return" in note for note in found.attrs["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"products": None, "level": "aisle"}, "item="),
        ({"level": "brand"}, "brand"),
        ({"products": PRODUCTS.assign(SKU=["1", "2", "3"])}, "list none of the items"),
        ({"products": PRODUCTS.assign(SKU="T1"), "level": "Aisle"}, "more than one 'Aisle'"),
        ({"products": PRODUCTS.drop(columns="Product name")}, "--name"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.with_products(**{"lines": lines_of(["T1"]), "products": PRODUCTS, **options})
