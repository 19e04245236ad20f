"""The options and the steps that the subcommands share."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import segflow as sf
from segflow.errors import InputError, printable
from segflow.support.progress import progress_bar

Columns = Annotated[str | None, Option(help="Use only these columns, separated by commas.")]
Kinds = Annotated[
    list[str] | None,
    Option("--kind", metavar="COLUMN=KIND", help="numeric, date, categorical, skip, or levels in order: low,mid,high."),
]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="Survey or revenue weights.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, . or , for a column such as 1,234 that fits both.")]
Dayfirst = Annotated[bool | None, Option("--dayfirst/--monthfirst", help="For dates such as 03/04/2024 that fit both.")]
Separator = Annotated[str | None, Option(help="The separator, if it is not found by itself.")]
Sheet = Annotated[str | None, Option(help="The workbook's sheet.")]
Encoding = Annotated[str, Option(help="The text file's encoding.")]
Role = Annotated[str | None, Option(metavar="COLUMN", help="The column, if it has an unusual name.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")]


def listed(text: str | None) -> list[str] | None:
    """Split an option's value at its commas."""
    return None if text is None else [part.strip() for part in text.split(",")]


def assignments(option: str, given: list[str] | None) -> dict[str, Any]:
    """Read ``COLUMN=VALUE`` options. A value with commas is a list."""
    found: dict[str, Any] = {}
    for item in given or ():
        name, sign, value = item.partition("=")
        if not sign:
            raise InputError(f"{option} takes COLUMN=VALUE, not {item!r}.")
        found[name.strip()] = listed(value) if "," in value else value.strip()
    return found


def verbatim(kinds: Mapping[Any, Any]) -> list[str]:
    """Return the columns whose given kind means that their cells must stay as typed."""
    return [name for name, kind in kinds.items() if kind in ("categorical", "skip") or isinstance(kind, list)]


def on_terminal() -> bool:
    """Tell whether someone is watching, and would want a progress bar."""
    return sys.stderr.isatty()


@contextmanager
def waiting(task: str) -> Iterator[None]:
    """Show that a step of unknown length is running."""
    with progress_bar(task, None, on_terminal()):
        yield


def read(file: Path, **options: Any) -> Any:
    """Read a file, or open a folder of Parquet files with Dask."""
    with waiting(f"Reading {printable(file.name)}"):
        return sf.read_table(file, **options)


def write(path: Path, parts: Any) -> None:
    """Write tables as one CSV file."""
    from segflow.support.files import write_csv

    with waiting(f"Writing {printable(path.name)}"):
        write_csv(path, parts)
    wrote(path)


def check_outputs(inputs: list[Path], *outputs: Path | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace another file of this run."""
    taken = [path.resolve() for path in inputs]
    for path in filter(None, outputs):
        if any(
            path.resolve() == other or (path.exists() and other.exists() and path.samefile(other)) for other in taken
        ):
            raise InputError(f"{path} is already an input or an output of this command. Choose another name.")
        if not path.resolve().parent.is_dir():
            raise InputError(f"{path} cannot be written: its folder does not exist.")
        taken.append(path.resolve())


def finish(result: Any, as_json: bool, report: Path | None) -> None:
    """Print the result, and write the report."""
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result, flush=True)
    if report is not None:
        write_report(report, result)


def write_report(path: Path, *results: Any, **options: Any) -> None:
    """Write the report, and say where."""
    with waiting("Drawing the report"):
        sf.write_report(path, *results, **options)
    wrote(path)


def wrote(path: Path) -> None:
    """Say where a file went, apart from the result."""
    print(f"Wrote {printable(path)}", file=sys.stderr)
