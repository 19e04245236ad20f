"""The options that say how a file is read, which every command that reads one takes."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from segflow.cli.shared import split_commas
from segflow.errors import InputError
lazy from segflow.files.options import ReadOptions  # it imports pandas, which --help does not need


def _read_options(
    decimal: Annotated[str | None, Option(help="The file's decimal mark: . or ,")] = None,
    dayfirst: Annotated[
        bool | None, Option("--dayfirst/--monthfirst", help="How the file writes a date such as 03/04/2024.")
    ] = None,
    separator: Annotated[str | None, Option(help="The separator, if it is not found by itself.")] = None,
    sheet: Annotated[str | None, Option(help="The workbook's sheet.")] = None,
    encoding: Annotated[str, Option(help="The text file's encoding.")] = "utf-8",
    header_row: Annotated[
        str | None, Option(metavar="LINE", help="The header's line, from 1, or its lines, as in 1-3.")
    ] = None,
    names: Annotated[str | None, Option(help="The columns' names, with commas between, if there is no header.")] = None,
    totals: Annotated[str | None, Option(help="drop, keep or refuse the rows that are labeled as totals.")] = None,
    quotes: Annotated[str | None, Option(help="trust quotes around several lines, or ignore all quotes.")] = None,
) -> Any:
    lines = None if header_row is None else header_row.split("-")
    if lines is not None and not all(line.strip().isdecimal() for line in lines):
        raise InputError(f"--header-row takes a line's number, or a range such as 1-3, not {header_row!r}.")
    header_lines = None if lines is None else list(map(int, lines))
    return ReadOptions(decimal, dayfirst, separator, sheet, encoding, header_lines, split_commas(names), totals, quotes)


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options, and pass them to it as one argument, ``reading``."""
    own = dict(inspect.signature(command).parameters)
    del own["reading"]
    added = inspect.signature(_read_options).parameters

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        reading = _read_options(**{name: arguments.pop(name) for name in added})
        command(reading, **arguments)

    run.__signature__ = inspect.Signature([*own.values(), *added.values()])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | _read_options.__annotations__
    return run
