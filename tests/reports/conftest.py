import pytest

import segflow as sf
from tests.reports.pages import HOSTILE


@pytest.fixture(scope="session")
def groups():
    table = sf.datasets.customers(600)
    table[HOSTILE[0]] = table["region"].map(dict(zip(["north", "south", "east", "west"], HOSTILE, strict=True)))
    table.loc[table["channel"] == "store", HOSTILE[0]] = HOSTILE[3]  # so that the column gets a plot
    table["channel"] = table["channel"].replace({"app": HOSTILE[1], "web": HOSTILE[2]})
    return sf.compare_groups(table, "channel", joint=[("age", "income")])
