import io

import numpy as np
import pandas as pd
import pytest

import segflow as sf
from tests.reports.pages import HOSTILE


def test_the_ranking_draws_the_scores_in_order(groups):
    result = groups["store"]
    panel = sf.plot(result).axes[0]
    scores = result.attributes.query("explained_by.isna()")["score"]
    assert [bar.get_width() for bar in panel.patches] == pytest.approx(scores.tolist())
    assert [text.get_text() for text in panel.texts] == [f"{score:.2f}" for score in scores]
    assert panel.get_yticklabels()[0].get_text() == result.attributes.index[0]


def test_a_profile_draws_both_sides_and_the_moves():
    a, b = pd.DataFrame({"x": [1, 2, 3, 3] * 9}), pd.DataFrame({"x": [1, 1, 2, 3] * 9})
    *bars, arrow = sf.plot(sf.compare(a, b), "x").axes[0].patches
    assert [bar.get_height() for bar in bars] == [0.25, 0.25, 0.5, 0.5, 0.25, 0.25]
    assert [end[0] for end in arrow._posA_posB] == [0, 2]


def test_the_matrix_draws_every_pair(groups):
    np.testing.assert_array_equal(sf.plot(groups).axes[0].images[0].get_array(), groups.matrix)


@pytest.mark.parametrize(
    "result",
    [
        lambda: sf.emd([0, 1], [2, 3]),
        lambda: sf.emd([[0, 0], [1, 1]], [[2, 0], [3, 3]]),
        lambda: sf.transport({HOSTILE[1]: 1, "b": 1}, [1, 1], np.eye(2)),
    ],
)
def test_a_plan_draws_a_line_for_each_flow(result):
    figure = sf.plot(result())
    figure.savefig(io.BytesIO())
    assert len(figure.axes[0].collections[0].get_segments()) == 2
