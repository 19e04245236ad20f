import pandas as pd
import pytest

import segflow as sf
from segflow.support.files import write_csv, writing


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "page.html").write_text("old")
    with pytest.raises(sf.InputError, match="results"):
        sf.write_report(tmp_path / "page.html", "not a result")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("page.html", "old")]
    with pytest.raises(sf.InputError, match="cannot be written"), writing(tmp_path / "nowhere" / "page.html"):
        pass


def test_a_formula_stays_text_in_a_csv(tmp_path):
    write_csv(tmp_path / "out.csv", [pd.DataFrame({"=name": ["=1+1", "@x", "fine", None], "n": [-1, 2, 3, 4]})])
    assert (tmp_path / "out.csv").read_text().split() == ["'=name,n", "'=1+1,-1", "'@x,2", "fine,3", ",4"]
