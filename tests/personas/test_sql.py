import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

import segflow as sf

ODD_NAME = 'the "town"; --'
TABLE_NAME = 'it\'s a "table"'


def customers(seed, rows=600):
    random = np.random.default_rng(seed)
    table = sf.datasets.customers(rows, seed=seed)
    table = table.assign(
        spend=random.lognormal(0, 2, rows),
        balance=random.lognormal(0, 2, rows) - 1,
        has_app=random.random(rows) < 0.4,
        flag=(random.random(rows) < 0.3).astype(int),
        size=random.choice(["S", "M", "L"], rows),
        store_id=random.integers(1, 5, rows),
        joined=table["joined"] + pd.to_timedelta(random.integers(0, 86_400, rows), "s"),
        **{ODD_NAME: random.choice(["O'Fallon'); DROP TABLE t; --", "Zürich", "St. Ives", "New York"], rows)},
    )
    is_gap = random.random(rows) < 0.15
    return table.assign(**{name: table[name].mask(is_gap) for name in ("size", "region", "joined", "flag")})


def odd_customers():
    table = customers(1)
    table.loc[:19, ODD_NAME] = ["ZÜRICH", " new  york ", "Mars", "n/a", None] * 4
    table.loc[20:29, "spend"] = [1e12, -5, np.nan, np.inf, 0] * 2
    table.loc[30:39, "size"] = ["XL", "s"] * 5
    table.loc[40:49, "store_id"] = 99
    table.loc[50:52, "joined"] = pd.to_datetime(["1900-02-28", "2000-02-29", "2100-03-01"])
    return table


def in_duckdb(table, statement):
    with closing(duckdb.connect()) as database:
        database.register(TABLE_NAME, table)
        return database.execute(statement).df()


def in_sqlite(table, statement):
    with closing(sqlite3.connect(":memory:")) as database:
        table.assign(joined=table["joined"].dt.strftime("%Y-%m-%d %H:%M:%S")).to_sql(TABLE_NAME, database, index=False)
        return pd.read_sql(statement, database)


@pytest.mark.parametrize("run", [in_duckdb, in_sqlite])
@pytest.mark.parametrize(
    "options",
    [{"k": 12}, {"k": 5, "standardize": False}, {"k": 6, "columns": [ODD_NAME, "has_app", "flag", "joined", "size"]}],
)
def test_a_database_agrees_with_predict_on_every_row(run, options):
    model = sf.Personas(**options, kinds={"size": ["S", "M", "L"]}).fit(customers(0))
    table = odd_customers()
    found = run(table, model.to_sql(TABLE_NAME)).sort_values("customer_id")
    assert list(found) == [*table, "persona"]
    assert found["persona"].tolist() == model.predict(table).tolist()
    model.rename({0: "O'Brien's"})
    named = run(table, model.to_sql((TABLE_NAME,), by_name=True)).sort_values("customer_id")
    assert named["persona"].tolist() == model.profiles_["name"][found["persona"]].tolist()


@pytest.mark.parametrize("run", [in_duckdb, in_sqlite])
@pytest.mark.parametrize(
    "levels",
    [
        ["กรุงเทพมหานคร", "น้ำตาล", "เชียงใหม่"],
        ["ΟΔΟΣ", "Αθήνα", "ΆΓΙΟΣ Νικόλαος"],
        ["İstanbul", "ISPARTA", "Diyarbakır"],  # noqa: RUF001
        ["Съешь же ещё этих", "мягких французских булок", "ДА ВЫПЕЙ ЧАЮ"],
        ["Acme™", "10 m²", "Cafe\u0301\u2003"],
        ["a\\b", "ends with \\", "\\'"],
    ],
)
def test_levels_in_any_script(run, levels):
    table = customers(0)[["joined"]].assign(level=levels * 200)
    personas = sf.Personas(3, columns=["level"]).fit(table)
    statement = personas.to_sql(TABLE_NAME)
    assert run(table, statement)["persona"].tolist() == personas.labels_.tolist()
    assert "\\" not in statement.replace("SUBSTR('\\\\', 1, 1)", "")  # the one form that MySQL reads in the same way


@pytest.mark.parametrize("written", ["${:,}.50", "{:,}.5", "{}%", "5 March {}"])
def test_formatted_text_is_refused(written):
    personas = sf.Personas(2).fit(pd.DataFrame({"x": [written.format(value) for value in range(1900, 2000)] * 2}))
    with pytest.raises(sf.InputError, match="formatted text"):
        personas.to_sql("customers")
