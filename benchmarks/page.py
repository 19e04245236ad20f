"""Write the performance page and its chart from saved runs. A later run's groups replace those of an earlier one."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import jinja2

from benchmarks import chart, names
from benchmarks.saved_runs import Comparison, Family, Ratio, SavedCase, UnfitRun, families, latest_cases, read_runs

HERE = Path(__file__).resolve().parent


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.page", description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a file from --benchmark-json or -save")
    parser.add_argument(
        "--output",
        type=Path,
        default=HERE.parent / "docs" / "performance.md",
        help="the page; the chart goes beside it",
    )
    options = parser.parse_args(arguments)
    try:
        write_page(read_runs(options.runs), options.output)
    except (UnfitRun, OSError) as error:
        raise SystemExit(str(error)) from error


def write_page(runs: Sequence[dict[str, Any]], path: Path) -> None:
    cases = latest_cases(runs)
    library = families(cases, names.LIBRARY, needed=[names.OURS, "POT"])
    chart_path = path.with_suffix(".png")

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(our_time=our_time, duration=duration, ratio=ratio)
    page = environment.get_template("performance.md.j2").render(
        names=names,
        setups=dict.fromkeys(map(describe_setup, runs)),
        chart=chart_path.name,
        library=library,
        formulations=against_closed_form(families(cases, names.CLOSED_FORM, needed=[names.EMD_1D])),
        section=lambda title: families(cases, title),
    )
    path.write_text(page, encoding="utf-8")
    if library:
        chart.draw(library, chart_path)


def against_closed_form(histograms: Sequence[Family]) -> list[Comparison]:
    """Return a comparison for each contender, with the closed form's time over the contender's."""
    ratios = defaultdict(list)
    for case in (case for family in histograms for case in family.cases):
        for contender, seconds in case.seconds.items():
            ratios[contender].append(Ratio(case.seconds[names.EMD_1D] / seconds, case))
    return [Comparison(contender, its_ratios) for contender, its_ratios in ratios.items()]


def describe_setup(run: dict[str, Any]) -> str:
    """Name the machine, the versions, and any solver options that the run was given."""
    machine, options = run["machine_info"], run["solver_options"]
    processor = machine["cpu"].get("brand_raw", machine["machine"])
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    text = f"{processor}, {machine['cpu']['count']} cores, {machine['system']}."
    text += f" Python {machine['python_version']}, {versions}."
    if options["method"] != "auto" or options["highs"]:
        text += f" segflow ran with the method `{options['method']}` and the HiGHS options `{options['highs']}`."
    return text


def our_time(cases: Sequence[SavedCase]) -> str:
    """Write the geometric mean of our times, and the largest peak of memory if one was measured."""
    text = duration(geometric_mean(case.seconds[names.OURS] for case in cases))
    peak = max(case.notes[names.OURS].get("peak_megabytes", 0) for case in cases)
    return f"{text}, up to {peak:,.0f} MB" if peak > 0 else text


def duration(seconds: float) -> str:
    """Write a time to three significant digits, or in whole seconds from 100 up."""
    milliseconds = seconds * 1000
    if round(milliseconds) < 1000:
        return f"{milliseconds:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def ratio(value: float) -> str:
    """Write a ratio to two significant digits, or as a whole number from 10 up."""
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


if __name__ == "__main__":
    main()
