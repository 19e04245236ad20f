import numpy as np
import pytest

import segflow as sf

MODEL = sf.models.transportation([4, 6], [3, 3], [[1, 3], [2, 2]], balance="surplus")
CALLS = {
    "emd": lambda **shown: sf.emd([0, 1], [2, 4], **shown).cost,
    "transport": lambda **shown: sf.transport([1], [1], [[2]], **shown).cost,
    "emd_matrix": lambda **shown: sf.emd_matrix(np.eye(3), [0, 1, 3], **shown).to_numpy().tolist(),
    "sweep": lambda **shown: sf.sweep(MODEL, MODEL.demand[0], [3, 5], **shown)["objective"].tolist(),
}


@pytest.mark.parametrize("name", CALLS)
def test_progress_is_shown_only_on_request_and_changes_no_answer(name, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    quiet = CALLS[name]()
    assert capsys.readouterr() == ("", "")
    assert CALLS[name](progress=True) == quiet
    printed = capsys.readouterr()
    assert not printed.out
    assert ("Sweeping" if name == "sweep" else "Solving") in printed.err
