"""``segflow compare``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import segflow as sf
from segflow.cli import shared
from segflow.errors import InputError


def compare(
    files: Annotated[list[Path], Argument(metavar="FILE [BASELINE_FILE]", help="CSV, TSV, gzipped, xlsx or Parquet.")],
    by: Annotated[str | None, Option(metavar="COLUMN", help="The column that holds each row's group.")] = None,
    baseline: Annotated[
        str | None, Option(help="The group or file to compare with. Of two, the larger by default.")
    ] = None,
    columns: shared.Columns = None,
    kinds: shared.Kinds = None,
    weights: shared.Weights = None,
    bins: Annotated[int, Option(help="The most bins for a number or a date.")] = 20,
    edges: Annotated[list[str] | None, Option(metavar="COLUMN=18,26,41", help="Your own bin edges.")] = None,
    joint: Annotated[
        list[str] | None, Option(metavar="COLUMN,COLUMN", help="Compare two columns together too.")
    ] = None,
    decimal: shared.Decimal = None,
    dayfirst: shared.Dayfirst = None,
    separator: shared.Separator = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = "utf-8",
    as_json: shared.AsJson = False,
    report: shared.Report = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the attributes as CSV.")] = None,
) -> None:
    """Say how the groups of one file, or two files, differ."""
    if len(files) != (2 if by is None else 1):
        raise InputError("Give one file with --by COLUMN, or two files without it.")
    shared.check_outputs(files, report, out)
    from segflow.tables.names import similar_column

    options: dict[str, Any] = {
        "columns": shared.listed(columns),
        "kinds": shared.assignments("--kind", kinds),
        "weights": weights,
    }
    options["joint"] = [shared.listed(pair) for pair in joint or ()]
    needed = columns and [
        *options["columns"],
        *filter(None, [by, weights]),
        *options["kinds"],
        *(n for pair in options["joint"] for n in pair),
    ]
    reading = {"decimal": decimal, "dayfirst": dayfirst, "separator": separator, "sheet": sheet, "encoding": encoding}
    tables = [
        shared.read(file, columns=needed or None, as_text=shared.verbatim(options["kinds"]), **reading)
        for file in files
    ]
    own = {name: _edges(given) for name, given in shared.assignments("--edges", edges).items()}
    options["bins"] = {name: bins for name in tables[0].columns if similar_column(own, name) is None} | own

    with shared.waiting("Comparing"):
        if by is None:
            result = _of_two_files(files, tables, baseline, options)
        else:
            result = _of_groups(tables[0], by, baseline, options)
    shared.finish(result, as_json, report)
    if out is not None:
        parts = [result] if isinstance(result, sf.Comparison) else result.values()
        shared.write(out, (p.attributes.reset_index().assign(segment=p.names[0], baseline=p.names[1]) for p in parts))


def _edges(given: str | list[str]) -> list[Any]:
    parts = [given] if isinstance(given, str) else given
    try:
        return [float(part) for part in parts]
    except ValueError:
        return parts  # dates


def _of_two_files(files: list[Path], tables: list[Any], baseline: str | None, options: dict[str, Any]) -> Any:
    base = int(len(tables[1]) >= len(tables[0]))
    if baseline is not None:
        named = [
            k
            for k, file in enumerate(files)
            if baseline in (file.name, file.stem) or Path(baseline).resolve() == file.resolve()
        ]
        if len(named) != 1:
            raise InputError(f"--baseline must be one of the two files, {files[0]} or {files[1]}.")
        base = named[0]
    names = [str(file) if files[0].name == files[1].name else file.name for file in files]
    return sf.compare(tables[1 - base], tables[base], names=(names[1 - base], names[base]), **options)


def _of_groups(table: Any, by: str, baseline: str | None, options: dict[str, Any]) -> Any:
    result = sf.compare_groups(table, by, baseline=baseline, **options)
    if len(result) > 2 or (baseline is not None and len(result) > 1):
        return result
    return min(reversed(list(result.values())), key=lambda part: part.sizes[0])
