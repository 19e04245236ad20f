"""Run the benchmarks, and write their tables and chart into the performance page: ``python -m benchmarks``.

Any arguments go to pytest, to run a part. Tables that were not measured stay as they are.
"""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.tables import markdown_tables

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"
PACKAGES = "pyomo highspy numpy scipy pandas pyarrow scikit-learn numba dask POT ortools kmodes pyfim mlxtend"
CHARTED = (
    "Grids",
    "Points",
    "Cost matrices",
    "All pairs",
    "Networks",
    "Comparison",
    "Reading",
    "Personas",
    "Itemsets",
    "Rules",
    "Coupons",
)


def machine(info):
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name.lower()]}" for name in PACKAGES.split() if name.lower() in installed)
    cpu = info["cpu"].get("brand_raw", platform.machine())
    return f"{cpu}, {os.cpu_count()} cores, {platform.system()}. Python {platform.python_version()}, {versions}."


def chart(page):
    """Draw the ratio to the best peer of every case in the page's own tables."""
    bars = {}
    for title in CHARTED:
        for line in re.search(rf"<!-- {title} -->(.*?)<!-- end -->", page, re.DOTALL)[1].splitlines():
            if ratios := re.findall(r"\(\*\*(.+?)\*\*\)", line):
                case = line.split("|")[1].strip().replace("`", "").replace("5 candidates each, 200 capped offers, ", "")
                bars[f"{title}: {case}"] = min(float(ratio.replace(",", "")) for ratio in ratios)
    figure = Figure(figsize=(9, 0.9 + 0.2 * len(bars)), layout="constrained")
    panel = figure.subplots()
    colors = ["#1f6f8b" if ratio >= 1 else "#c2571a" for ratio in bars.values()]
    panel.barh(list(bars), [ratio - 1 for ratio in bars.values()], left=1, color=colors)
    panel.axvline(2, color="gray", linestyle=":")
    panel.set(xscale="log", xlabel="our speed / the best peer's", ylim=(len(bars), -1))
    panel.xaxis.set_major_formatter("{x:g}")
    panel.tick_params(labelsize=8)
    panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".png"), dpi=100)


def main():
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        options = ["--large", "--benchmark-quiet", f"--benchmark-json={results}"]
        status = subprocess.call(
            [sys.executable, "-m", "pytest", *(sys.argv[1:] or ["benchmarks"]), *options], cwd=ROOT
        )
        run = json.loads(results.read_text())
    page = PAGE.read_text(encoding="utf-8")
    tables = markdown_tables([case["extra_info"] for case in run["benchmarks"]])
    for title, table in {**tables, "Machine": machine(run["machine_info"])}.items():
        before, start, rest = page.partition(f"<!-- {title} -->")
        if not start:
            raise SystemExit(f"{PAGE.name} has no place for the table {title!r}.")
        page = f"{before}{start}\n\n{table}\n\n{rest[rest.index('<!-- end -->') :]}"
    PAGE.write_text(page, encoding="utf-8")
    chart(page)
    return status


if __name__ == "__main__":
    raise SystemExit(main())
