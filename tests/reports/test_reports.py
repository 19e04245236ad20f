import base64
import io
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import segflow as sf
from segflow.support.files import write_csv, writing

HOSTILE = ["<script>alert(1)</script>", "$x^$ and $\\bad$", "\x1b[2J[red]=1+1", "顧客"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def groups():
    table = sf.datasets.customers(600)
    table[HOSTILE[0]] = table["region"].map(dict(zip(["north", "south", "east", "west"], HOSTILE, strict=True)))
    table["channel"] = table["channel"].replace({"app": HOSTILE[1], "web": HOSTILE[2]})
    return sf.compare_groups(table, "channel", joint=[("age", "income")])


@pytest.fixture(scope="module")
def page(groups, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    sf.write_report(path, groups[HOSTILE[1]], groups, sf.emd([0, 1], [2]), title=HOSTILE[0])
    return path


def test_the_ranking_draws_the_scores_in_order(groups):
    result = groups["store"]
    panel = sf.plot(result).axes[0]
    assert [bar.get_width() for bar in panel.patches] == pytest.approx(result.attributes["score"].tolist())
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


def test_labels_stay_text(groups, page):
    text = page.read_text(encoding="utf-8")
    assert "<script" not in text + groups._repr_html_() + groups["store"]._repr_html_()
    assert "&lt;script&gt;" in text
    assert "\x1b" not in text + str(groups)
    pictures = [ElementTree.fromstring(base64.b64decode(code)) for code in re.findall(r'base64,([^"]+)"', text)]
    assert set(HOSTILE) - {HOSTILE[2]} <= {words for picture in pictures for words in picture.itertext()}


def test_the_page_is_self_contained_with_the_verdict_first(page):
    text = page.read_text(encoding="utf-8")
    assert not re.search(r"https?:|<link|url\(|src=\"(?!data:)", text)
    assert text.index("Very different") < text.index("<img")


def test_reports_repeat_and_leave_matplotlib_alone(tmp_path):
    before = dict(matplotlib.rcParams)
    for name in "ab":
        sf.write_report(tmp_path / name, sf.emd([0], [1]))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert dict(matplotlib.rcParams) == before


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
@pytest.mark.parametrize("width", [360, 1200])
def test_in_a_browser_every_picture_loads_and_nothing_overflows(page, tmp_path, width):
    shutil.copy(page, tmp_path / "page.html")
    (tmp_path / "frame.html").write_text(
        f"""<iframe src="page.html" width="{width}" onload="
        const page = this.contentDocument, root = page.documentElement;
        document.title = [root.scrollWidth <= root.clientWidth, page.images.length > 10,
                          [...page.images].every(image => image.naturalWidth > 0)].join()"></iframe>"""
    )
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *flags, f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "frame.html").as_uri()]
    assert (
        "<title>true,true,true</title>" in subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    )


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
