"""The options and the steps that the subcommands share."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import segflow as sf
from segflow.errors import InputError, printable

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
        sf.write_report(report, result)
        wrote(report)


def wrote(path: Path) -> None:
    """Say where a file went, apart from the result."""
    print(f"Wrote {printable(path)}", file=sys.stderr)
