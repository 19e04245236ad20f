"""Run the benchmarks, and write the rows of the cases that pass into docs/performance.md."""

import argparse
import json
import sys
from pathlib import Path

import pytest

from benchmarks import chart, page
from benchmarks.processes import ROOT, segflow_folder
from benchmarks.runner import Runner
from benchmarks.tables import Row

CASES = ROOT / "benchmarks"
PAGE = ROOT / "docs" / "performance.md"


def main() -> int:
    options = parse_arguments()
    print(f"Timing {segflow_folder()}")
    runner = Runner(with_large=not options.quick, with_peers=not options.ours_only)
    status = pytest.main([*(options.files or [str(CASES)]), "-k", options.keywords], plugins=[runner])

    if options.json:
        options.json.write_text(json.dumps(our_seconds(runner.rows), indent=2) + "\n", encoding="utf-8")
    if options.print_only or options.ours_only or not runner.rows:
        return status

    # A case that failed or was skipped may never have named its row. So only a run in which every case passed can
    # tell which rows belong to no case.
    is_full_run = not (options.files or options.keywords or options.quick)
    is_complete = is_full_run and status == pytest.ExitCode.OK and runner.every_case_passed
    if is_full_run and not is_complete:
        print("Not every case passed, so no row is removed and the description of the machine is kept.")
    publish(runner.rows, is_complete)
    return status


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="A partial run updates only its own rows. A full run in which every case passes rewrites the tables.",
    )
    parser.add_argument(
        "files", nargs="*", type=case_file, metavar="FILE", help="run only these files, such as test_transport.py"
    )
    parser.add_argument(
        "-k", dest="keywords", default="", metavar="EXPRESSION", help="run only the cases that match, as in pytest"
    )
    parser.add_argument("--quick", action="store_true", help="leave out the cases that take minutes or gigabytes")
    parser.add_argument("--print-only", action="store_true", help="print the tables, and leave the page as it is")
    parser.add_argument(
        "--ours-only", action="store_true", help="end each case at its first peer, and leave the page as it is"
    )
    parser.add_argument("--json", type=output_file, metavar="FILE", help="write segflow's seconds, by case, as JSON")
    return parser.parse_args()


def case_file(argument: str) -> str:
    """Find a file of cases here or among the benchmarks. As in pytest, ``::test_name`` may follow it."""
    name, separator, test = argument.partition("::")
    for path in (Path(name), CASES / name):
        if path.exists():
            return f"{path.resolve()}{separator}{test}"
    known = ", ".join(path.name for path in sorted(CASES.glob("test_*.py")))
    raise argparse.ArgumentTypeError(f"there is no {name}. The files are {known}")


def output_file(argument: str) -> Path:
    """Refuse a path that cannot be written now, and not when the run is over."""
    path = Path(argument).resolve()
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{argument} must name a file in a folder that exists")
    return path


def our_seconds(rows: list[Row]) -> dict[str, float]:
    """Return every time of segflow, under ``"table: case"`` or ``"table: case: column"``."""
    times = {}
    for row in rows:
        name = f"{row.table}: {row.case}"
        times[name] = row.seconds
        for column, seconds in row.other_seconds.items():
            times[f"{name}: {column}"] = seconds
    return times


def publish(rows: list[Row], is_complete: bool) -> None:
    """Write the rows into the page, and draw its chart again if a ratio has changed."""
    before = PAGE.read_text(encoding="utf-8")
    published = page.blocks(before)
    machine = page.describe_machine()
    if is_complete:
        after = page.with_blocks(page.with_only_rows(before, rows), {page.MACHINE: machine})
    else:
        after = page.with_rows(before, rows)
        if published.get(page.MACHINE) != machine:
            print(f"The page describes another machine or other versions than these: {machine}", file=sys.stderr)
    PAGE.write_text(after, encoding="utf-8")

    ratios = chart.ratios_to_best_peer(after)
    if ratios != chart.ratios_to_best_peer(before):
        chart.draw(ratios, PAGE.with_suffix(".png"))

    if missing := sorted({row.table for row in rows} - set(published)):
        markers = " and ".join(f"<!-- {title} -->" for title in missing)
        raise SystemExit(f"{PAGE.name} has no place for some rows. Add {markers}, each followed by <!-- end -->.")
    print(f"Updated {PAGE}")


if __name__ == "__main__":
    raise SystemExit(main())
