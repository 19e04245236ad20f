import numpy as np
import pandas as pd
import pytest

import segflow as sf
from tests.personas.planted import TABLE


@pytest.mark.parametrize("seed", range(4))
def test_a_name_is_true_of_most_members(seed):
    random = np.random.default_rng(seed)
    table = sf.datasets.customers(1500, seed=seed).drop(columns=["customer_id", "joined"])
    table["city"] = np.where(
        (table["age"] > 60) & (random.random(1500) < 0.3), "Bath", random.choice(list("abcdefgh"), 1500)
    )
    table["noise"] = random.lognormal(size=1500)
    model = sf.Personas(4 + 2 * seed).fit(table)
    for persona, name in model.profiles_["name"].items():
        members = table[model.labels_ == persona]
        for trait in name.split(" (")[0].split(", "):
            if ": " in trait:
                column, level = trait.split(": ")
                holds = members[column] != level[4:] if level.startswith("not ") else members[column] == level
            else:
                *_, place, column = trait.split()
                low, median, high = table[column].quantile([0.1, 0.5, 0.9])
                cells = members[column]
                holds = {"high": cells >= median, "low": cells <= median, "mid": cells.between(low, high)}[place]
            assert holds.mean() > 0.5, (name, trait)


def test_recency_cannot_be_read_backwards_and_shares_do_not_outvote_spend():
    random = np.random.default_rng(0)
    is_light = np.arange(900) < 300
    shares = pd.DataFrame(random.dirichlet(np.ones(30), 900)).add_prefix("share_c")
    table = shares.assign(
        recency=np.where(is_light, random.uniform(90, 300, 900), random.uniform(0, 20, 900)).round(),
        purchase_days=random.poisson(np.where(is_light, 3, 40)) + 1,
        spend=random.gamma(9, np.where(is_light, 10, 200)),
    )
    model = sf.Personas(2).fit(table)
    assert model.labels_.tolist() == is_light.tolist()
    assert model.profiles_["name"][1] == "lapsed, low spend, few visits"
    assert model.profiles_["share_of_spend"][1] == pytest.approx(table["spend"][is_light].sum() / table["spend"].sum())
    assert "recency of" in sf.Personas(2).fit(table[["recency"]]).profiles_["name"][1]


def test_online_retail(data):
    model = sf.Personas(4).fit(sf.customer_table(sf.read_table(data / "baskets/online_retail.csv.gz")))
    assert model.profiles_["name"][model.profiles_["recency"].idxmax()].startswith("lapsed")
    assert not model.profiles_["name"].str.contains("recency").any()


def test_own_names_survive_save_and_update(tmp_path):
    model = sf.Personas(3).fit(TABLE)
    names = model.profiles_["name"].tolist()
    model.rename({1: "Students"}).save(tmp_path / "p.json")
    later = sf.Personas.load(tmp_path / "p.json").update(TABLE[:900])
    assert later.profiles_["name"].tolist() == [names[0], "Students", names[2]]
    for bad, message in (({7: "x"}, "no persona 7"), ({0: "Students"}, "Two personas"), ({0: " "}, "some text")):
        with pytest.raises(sf.InputError, match=message):
            later.rename(bad)
