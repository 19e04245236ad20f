"""The options and the steps that the subcommands share."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import segflow as sf
from segflow.errors import InputError, printable
from segflow.support.progress import progress_bar
lazy from segflow.support.files import check_csv_name, check_writable, write_csv  # --help does not need pandas

# Which columns are used, and how.
Columns = Annotated[str | None, Option(help="Use only these columns, separated by commas.")]
Kinds = Annotated[
    list[str] | None,
    Option("--kind", metavar="COLUMN=KIND", help="numeric, date, categorical, skip, or levels in order: low,mid,high."),
]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="Survey or revenue weights.")]
Role = Annotated[str | None, Option(metavar="COLUMN", help="The column, if it has an unusual name.")]

# Where the result goes.
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")]


def split_commas(text: str | None) -> list[str] | None:
    """Split an option's value at its commas. An option that was not given stays None."""
    if text is None:
        return None
    return [part.strip() for part in text.split(",")]


def assignments(option: str, given: list[str] | None) -> dict[str, Any]:
    """Parse each ``COLUMN=VALUE`` that was given to a repeatable option. A value with commas becomes a list."""
    value_of_column: dict[str, Any] = {}
    for assignment in given or ():
        if "=" not in assignment:
            raise InputError(f"{option} takes COLUMN=VALUE, not {assignment!r}.")
        column, value = assignment.split("=", maxsplit=1)
        value_of_column[column.strip()] = split_commas(value) if "," in value else value.strip()
    return value_of_column


def text_columns(kinds: Mapping[Any, Any]) -> list[str]:
    """Return the columns that must be read as text, so that a code such as 007 does not become a number."""
    columns = []
    for column, kind in kinds.items():
        is_ordered_levels = isinstance(kind, list)
        if is_ordered_levels or kind in ("categorical", "skip"):
            columns.append(column)
    return columns


def on_terminal() -> bool:
    """Tell whether someone is watching, and would want a progress bar."""
    return sys.stderr.isatty()


@contextmanager
def waiting(task: str) -> Iterator[None]:
    """Show that a step of unknown length is running."""
    with progress_bar(task, steps=None, shown=on_terminal()):
        yield


def read(file: Path, reading: Any, **options: Any) -> Any:
    """Read a file, or open a folder of Parquet files with Dask."""
    with waiting(f"Reading {printable(file.name)}"):
        return sf.read_table(file, **vars(reading), **options)


def write(path: Path, parts: Iterable[Any]) -> None:
    """Write tables one below the other as a CSV file, and say where."""
    with waiting(f"Writing {printable(path.name)}"):
        write_csv(path, parts)
    wrote(path)


def check_outputs(inputs: list[Path], *outputs: Path | None, table: Path | None = None) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace another file of this run.

    ``table`` is the output that is written as CSV.
    """
    if table is not None:
        check_csv_name(table)
    taken = [path.expanduser() for path in inputs]
    for output in (*outputs, table):
        if output is None:
            continue
        target = check_writable(output)
        if any(_is_same_file(target, other) for other in taken):
            raise InputError(f"{output} is already an input or an output of this command. Choose another name.")
        taken.append(target)


def _is_same_file(path: Path, other: Path) -> bool:
    """Tell whether two paths lead to one file, which need not exist yet."""
    if path.resolve() == other.resolve():
        return True
    # Different paths can still name one file: through a hard link, or on a disk that ignores case.
    return path.exists() and other.exists() and path.samefile(other)


@dataclass(frozen=True)
class Extended:
    """A result with further ``text`` below it, or further ``entries`` in its JSON."""

    result: Any
    text: str
    entries: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.result}\n\n{self.text}"

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict() | self.entries


def report_and_print(result: Any, as_json: bool, report: Path | None) -> None:
    """Write the result's report if one was asked for, and print the result.

    This is a command's last step, so that a closed pipe cannot keep a file from being written.
    """
    if report is not None:
        write_report(report, result)
    text = json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else str(result)
    print(text, flush=True)


def write_report(path: Path, *results: Any, **options: Any) -> None:
    """Write the report, and say where."""
    with waiting("Drawing the report"):
        sf.write_report(path, *results, **options)
    wrote(path)


def wrote(path: Path) -> None:
    """Say where a file went. This goes to standard error, so that standard output holds the result alone."""
    print(f"Wrote {printable(path)}", file=sys.stderr)
