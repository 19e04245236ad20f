import json

import pandas as pd
import pytest

import segflow as sf
from segflow.cli import main

LINES = sf.datasets.invoice_lines(400)
DAY = (LINES["date"] - LINES["date"].min().normalize()).dt.days
FIRST, SECOND = LINES[DAY < 60], LINES[(DAY >= 60) & (DAY < 120)]


@pytest.fixture(scope="module")
def personas():
    return sf.Personas(3).fit(sf.customer_table(FIRST))


def test_it_is_the_crosstab_of_two_predictions(personas):
    result = personas.migration(FIRST, SECOND)
    both = pd.DataFrame({"before": personas.predict(FIRST), "after": personas.predict(SECOND)})
    expected = pd.crosstab(both["before"].fillna(3), both["after"].fillna(3))
    assert result.counts.to_numpy().tolist() == expected.to_numpy().tolist()
    assert (result.counts.index[-1], result.counts.columns[-1]) == ("new", "gone")
    stayers = both.dropna()
    assert result.moved == (stayers["before"] != stayers["after"]).sum()
    assert str(result).startswith(f"{result.moved} of the {len(stayers)} customers in both periods")

    spend = (FIRST["price"] * FIRST["quantity"]).groupby(FIRST["customer"]).sum()
    gone = result.flows[result.flows["after"] == "gone"]
    assert gone["spend_before"].sum() == pytest.approx(spend[both.index[both["after"].isna()]].sum())
    assert gone["spend_after"].sum() == 0


def test_tables_are_joined_by_their_customers_however_those_are_written():
    table = sf.datasets.customers(300).assign(customer_id=range(1000, 1300))
    personas = sf.Personas(3).fit(table)
    later = table[50:].sample(frac=1, random_state=0).reset_index(drop=True).astype({"customer_id": float})
    result = personas.migration(table[:280], later.astype({"customer_id": str}))
    assert (result.moved, result.counts["gone"].sum(), result.counts.loc["new"].sum()) == (0, 50, 20)
    with pytest.raises(sf.InputError, match="does not say who"):
        personas.migration(table, later.drop(columns="customer_id"))
    with pytest.raises(sf.InputError, match="one row for each"):
        personas.migration(table, pd.concat([later, later]))
    with pytest.raises(sf.InputError, match="No customer is in both"):
        personas.migration(table[:100], table[100:])


def test_the_command_gives_it_when_the_lines_cover_two_spans(personas, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    personas.save("personas.json")
    found = []
    for lines in (pd.concat([FIRST, SECOND]), SECOND):
        lines.to_csv("lines.csv", index=False)
        assert (
            main(["personas", "lines.csv", "--load", "personas.json", "--json", "--report", f"{len(found)}.html"]) == 0
        )
        found.append(json.loads(capsys.readouterr().out))
    moved = personas.migration(FIRST, SECOND).moved
    assert found[0]["migration"]["moved"] == moved
    assert "migration" not in found[1]
    page = (tmp_path / "0.html").read_text()
    assert page.index("3 personas among") < page.index("How far to rely") < page.index(f"{moved} of the")
