"""``segflow coupons``, from the history to tomorrow's receipts."""

import json
from pathlib import Path

import pandas as pd
import pytest

import segflow as sf
from segflow.cli import main
from segflow.coupons import storage

SAVED_VERSION_1 = Path(__file__).parent / "coupons" / "version_1.json"

NAMES = sorted(sf.datasets.invoice_lines(300)["item"].unique())
CODE_OF = {name: f"00{k}A" for k, name in enumerate(NAMES)}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Write synthetic lines that have codes for items, a catalog, and three later receipts."""
    monkeypatch.chdir(tmp_path)
    lines = sf.datasets.invoice_lines(300)
    products = {"name": NAMES, "sku": CODE_OF.values(), "category": [f"shelf {name[0]}" for name in NAMES]}
    pd.DataFrame(products).to_csv("products.csv", index=False)
    lines.assign(item=lines["item"].map(CODE_OF)).drop(columns="category").to_csv("lines.csv", index=False)
    today = {"receipt": ["r1", "r2", "r3"], "customer": [1, 1, 2], "item": [CODE_OF["diapers"].lower()] * 2 + ["?"]}
    pd.DataFrame(today).to_csv("today.csv", index=False)

    def run(command, status=0):
        assert main(["coupons", *command.split()]) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in command else " ".join(out.split())

    return run


def read(path):
    return pd.read_csv(path, dtype={"coupon": str, "withheld": str})


def test_coupons_come_with_the_customer_and_the_name(run):
    printed = run("lines.csv --products products.csv --max-length 2 --receipts today.csv --out c.csv")
    assert read("c.csv")[["basket", "coupon", "name", "customer"]].to_numpy().tolist() == [
        ["r1", CODE_OF["wipes"], "wipes", 1],
        ["r2", CODE_OF["wipes"], "wipes", 1],
    ]
    assert f"-> cheese ({CODE_OF['cheese']})" in printed
    assert "2 of 3 receipts get a coupon" in printed


@pytest.mark.parametrize(
    "options", ["", "--products products.csv --exclude salsa", "--products products.csv --level category"]
)
def test_saved_rules_give_the_coupons_that_mining_gives(run, options):
    mined = run(f"lines.csv {options} --rank-by lift_low --slots 2 --save rules.json --out mined.csv --json")
    loaded = run("lines.csv --load rules.json --slots 2 --out loaded.csv --json")
    assert Path("loaded.csv").read_text() == Path("mined.csv").read_text()
    assert len(read("mined.csv")) > 1000
    assert loaded | {"notes": None} == mined | {"notes": None}


def test_yesterdays_coupons_count_toward_the_cap(run):
    run("lines.csv --save rules.json")
    run("today.csv --load rules.json --max-repeats 1 --out monday.csv")
    run("today.csv --load rules.json --max-repeats 1 --printed monday.csv --out tuesday.csv")
    both = pd.concat([read("monday.csv"), read("tuesday.csv")])
    assert both["coupon"].iloc[0] == CODE_OF["wipes"]
    assert len(both) == both["coupon"].nunique() == 4


def test_the_cap_survives_a_day_without_coupons_and_customers_that_look_like_formulas(run):
    run("lines.csv --save rules.json")
    Path("quiet.csv").write_text("basket,customer,item\n1,+4401,kite\n")
    Path("today.csv").write_text(f"basket,customer,item\n1,+4401,{CODE_OF['diapers']}\n")
    run("quiet.csv --load rules.json --out sunday.csv")
    monday = run("today.csv --load rules.json --max-repeats 1 --printed sunday.csv --out monday.csv --json")
    tuesday = run("today.csv --load rules.json --max-repeats 1 --printed sunday.csv --printed monday.csv --json")
    assert len(monday["prints"] | tuesday["prints"]) == 2


def test_an_item_can_be_excluded_at_the_till(run):
    run("lines.csv --products products.csv --save rules.json")
    assert CODE_OF["wipes"] in run("today.csv --load rules.json --json")["prints"]
    assert CODE_OF["wipes"] not in run("today.csv --load rules.json --exclude Wipes --json")["prints"]


def test_a_level_may_be_a_column_of_the_lines(run):
    shelves = pd.read_csv("products.csv").set_index("sku")["category"]
    lines = pd.read_csv("lines.csv")
    lines.assign(shelf=lines["item"].map(shelves)).to_csv("shelved.csv", index=False)
    expected = run("lines.csv --products products.csv --level category --json")["prints"]
    assert expected
    assert run("shelved.csv --level shelf --json")["prints"] == expected


def test_offers_by_category_need_the_level(run):
    category = pd.read_csv("products.csv").set_index("name").loc["cheese", "category"]
    Path("offers.csv").write_text(f"coupon,margin,discount,response\n{category},3,0.5,0.2\n")
    assert "--products and --level" in run("lines.csv --offers offers.csv", status=2)
    found = run("lines.csv --offers offers.csv --products products.csv --level category --budget 5 --json")
    assert list(found["prints"]) == [category]
    assert found["allocation"]["max_cost"] == 0.5 * found["prints"][category]
    assert found["backtest"][0]["rank_by"] == "value"


@pytest.mark.parametrize("options", ["", "--offers offers.csv --budget 20"])
def test_the_holdout_is_marked_and_its_sentence_is_true(run, options):
    Path("offers.csv").write_text(f"coupon,margin,discount,response\n{CODE_OF['salsa']},3,0.5,0.2\n")
    printed = run(f"lines.csv --holdout 0.25 --out c.csv {options}")
    coupons = read("c.csv")
    held = coupons[coupons["holdout"]]
    assert coupons["coupon"].isna().equals(coupons["holdout"])
    assert coupons.groupby("customer")["holdout"].nunique().max() == 1
    assert (
        f"Held out: {held['customer'].nunique()} of the {coupons['customer'].nunique()} known customers for whom "
        f"a coupon was chosen. In all, {held['withheld'].count():,} coupons are withheld."
    ) in printed


def test_a_file_of_version_1_opens_whole(run):
    """It was saved from 6 baskets of tea and jam, 2 of tea and 8 of milk. Each also held a bag, which was excluded."""
    book, assortment = storage.load(SAVED_VERSION_1)
    columns = ["antecedents", "consequents", "count", "confidence", "lift", "customers"]
    assert sorted(book.rules[columns].to_numpy().tolist()) == [
        [("J7",), ("T1",), 6, 1, 2, 6],
        [("T1",), ("J7",), 6, 0.75, 2, 6],
    ]
    assert (book.rank_by, book.mining.min_count, assortment.exclude) == ("confidence", 3, ["bag"])
    assert book.backtest.index[0] == "confidence"

    Path("today.csv").write_text("basket,item\n1,t1\n1,B0\n")
    Path("rules.json").write_bytes(SAVED_VERSION_1.read_bytes())
    assert "as they were saved, from 16 earlier baskets" in run("today.csv --load rules.json --out c.csv")
    assert read("c.csv")["reason"].tolist() == ["75% of baskets with Green tea have Plum jam, against 38% of all"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: text.replace("Plum", "Pear"), "edited"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade segflow"),
        (lambda text: text.replace("segflow.rules", "segflow.personas"), "not a file of rules"),
    ],
)
def test_a_changed_file_is_refused(run, change, message):
    Path("rules.json").write_text(change(SAVED_VERSION_1.read_text()))
    assert message in run("today.csv --load rules.json", status=2)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("today.csv --load rules.json --min-count 5", "mines nothing"),
        ("lines.csv --anyway 0.2", "need --offers"),
        ("lines.csv --save lines.csv", "input"),
        ("lines.csv --products products.csv --level brand", "brand"),
    ],
)
def test_bad_options_are_explained(run, command, message):
    assert message in run(command, status=2)


def test_the_report_is_about_the_coupons_and_the_ranking_in_use(run):
    found = run("lines.csv --products products.csv --report r.html --json")
    page = Path("r.html").read_text(encoding="utf-8")
    by_lift, *others = found["backtest"]
    best = max(others, key=lambda row: row["hit_rate"])
    assert best["hit_rate"] > by_lift["hit_rate"]
    assert f"{by_lift['hit_rate']:.1%} hits by lift" in page
    assert f"against {by_lift['base_rate']:.2%} if the same coupons were dealt at random" in page
    assert f"ranking, by {best['rank_by']}, gave {best['hit_rate']:.2%}" in page
    assert f"most popular item gave {others[-1]['hit_rate']:.2%}" in page
    assert "Lift does not aim at hits" in page

    coupon, prints = next(iter(found["prints"].items()))
    assert f"{found['names'][coupon]} ({coupon})" in page
    assert f"On {prints:,} receipts" in page
    assert f"{found['rules']:,} rules" not in page
    assert page.count("<section>") == 2


def test_online_retail_gives_coupons_that_are_fit_to_print(run, data):
    file = data / "baskets/online_retail.csv.gz"
    Path("retail.csv.gz").write_bytes(file.read_bytes())
    run("retail.csv.gz --max-length 2 --out c.csv")
    coupons = pd.read_csv("c.csv", dtype=str)
    lines = pd.read_csv(file, dtype=str)
    lines = lines[lines["Quantity"].astype(float) > 0]

    on_receipts = set(zip(lines["InvoiceNo"], lines["StockCode"].str.upper(), strict=True))
    assert on_receipts.isdisjoint(zip(coupons["basket"], coupons["coupon"].str.upper(), strict=True))
    assert coupons["coupon"].nunique() == coupons["coupon"].str.upper().nunique()
    named_in_lines = set(zip(lines["StockCode"], lines["Description"].str.strip(), strict=True))
    assert set(zip(coupons["coupon"], coupons["name"], strict=True)) <= named_in_lines
