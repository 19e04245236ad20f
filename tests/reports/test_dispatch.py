import subprocess
import sys

import pandas as pd
import pytest

import segflow as sf
from segflow.reports.dispatch import PRESENTERS, TableKind, presenter_of


def test_every_kind_of_table_is_recognized_and_listed():
    lines = sf.datasets.invoice_lines(300)
    rules = sf.association_rules(lines, min_count=20, max_length=2)
    with_limit = sf.emd([0], [1], constraints=[sf.SideConstraint("limit", at_most=1)])
    tables = {
        TableKind.ITEMSETS: sf.frequent_itemsets(lines, min_count=20),
        TableKind.RULES: rules,
        TableKind.COUPONS: sf.choose_coupons(rules, lines),
        TableKind.BACKTEST: sf.backtest_coupons(lines, min_count=20),
        TableKind.POCKETS: sf.pockets(sf.datasets.customers(300), "churned", "yes"),
        TableKind.FRONTIER: sf.frontier(with_limit, "limit", at_most=[1, 2]),
    }
    assert set(tables) == set(TableKind)
    for kind, table in tables.items():
        assert presenter_of(table) is PRESENTERS[kind]


def test_a_subclass_is_shown_like_its_base():
    class OurPersonas(sf.Personas):
        pass

    assert presenter_of(OurPersonas()) is PRESENTERS["Personas"]


@pytest.mark.parametrize("other", [None, "text", pd.DataFrame({"support": [0.5]})], ids=["none", "text", "table"])
def test_what_is_not_a_result_is_refused_by_its_type(other, tmp_path):
    with pytest.raises(sf.InputError, match=f"not this {type(other).__name__}"):
        sf.plot(other)
    with pytest.raises(sf.InputError, match=f"not a {type(other).__name__}"):
        sf.write_report(tmp_path / "page.html", other)


def test_only_the_results_that_need_them_import_scikit_learn_and_numba(tmp_path):
    program = """
import sys
import pandas as pd
import segflow as sf

table = pd.DataFrame({"x": [1, 2, 3] * 9})
rule = {"antecedents": ("tea",), "consequents": ("milk",), "support": 0.5, "confidence": 1, "lift": 2}
rules = pd.DataFrame([rule])
results = [sf.emd([0], [1]), sf.compare(table, table), rules]
for result in results:
    sf.plot(result)
sf.write_report(sys.argv[1], *results)
print(*{"sklearn", "numba"} & set(sys.modules))
"""
    command = [sys.executable, "-c", program, tmp_path / "page.html"]
    assert subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split() == []
