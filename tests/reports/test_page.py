import os
import re
import shutil
import subprocess

import matplotlib
import pytest

import segflow as sf
from tests.reports.pages import HOSTILE, drawn_text

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def page(groups, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    sf.write_report(path, groups[HOSTILE[1]], groups, sf.emd([0, 1], [2]), title=HOSTILE[0])
    return path


def test_labels_stay_text(groups, page):
    text = page.read_text(encoding="utf-8")
    assert "<script" not in text + groups._repr_html_() + groups["store"]._repr_html_()
    assert "&lt;script&gt;" in text
    assert "\x1b" not in text + str(groups)
    assert set(HOSTILE) - {HOSTILE[2]} <= set(drawn_text(text))


def test_the_page_is_self_contained_with_the_verdict_first(page):
    text = page.read_text(encoding="utf-8")
    assert not re.search(r"https?:|<link|url\(|src=\"(?!data:)", text)
    assert text.index("% of customers with") < text.index("<img")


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
