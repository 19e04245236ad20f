import runpy
from pathlib import Path

import pandas as pd
import pytest

import segflow as sf

FOLDER = Path(__file__).parents[2] / "models"


def test_the_exported_lp_files_are_current(tmp_path):
    runpy.run_path(str(FOLDER / "export.py"))["export"](tmp_path)
    fresh, kept = ({path.name: path.read_text() for path in folder.glob("*.lp")} for folder in (tmp_path, FOLDER))
    assert fresh == kept, "run python models/export.py"


def test_amounts_can_be_changed_in_place():
    model = sf.models.transportation([4, 6], [5, 5], [[1, 3], [2, 2]])
    model.supply[0], model.supply[1] = 5, 5
    assert sf.solve(model).objective == 15


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sf.models.transportation([1], [2], [[1]]), "totals"),
        (lambda: sf.models.transportation([1], [1], [[float("nan")]]), "cost"),
        (
            lambda: sf.models.transportation(pd.Series({"a": 1, "b": 2}), [3], pd.DataFrame([1, 2], ["b", "a"])),
            "orders",
        ),
        (lambda: sf.models.min_cost_flow([1, -1], [0], [2], [1]), "head"),
        (lambda: sf.models.line([1, -1], [3, 2]), "increase"),
        (lambda: sf.models.grid([1, -1], [[0, 1], [0, 1]]), "shape"),
        (lambda: sf.models.coupon_allocation([0, 1], [0], [1, 2], [1]), "equally long"),
        (lambda: sf.models.coupon_allocation([0, 0], [0, 0], [1, 2], [1, 1]), "once"),
    ],
)
def test_builders_check_their_input(build, message):
    with pytest.raises(sf.InputError, match=message):
        build()
