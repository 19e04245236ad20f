"""``segflow compare``."""

from collections.abc import Hashable, Iterable, Iterator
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
    header_row: shared.HeaderRow = None,
    names: shared.Names = None,
    as_json: shared.AsJson = False,
    report: shared.Report = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the attributes as CSV.")] = None,
) -> None:
    """Say how the groups of one file, or two files, differ."""
    if len(files) != (2 if by is None else 1):
        raise InputError("Give one file with --by COLUMN, or two files without it.")
    shared.check_outputs(files, report, table=out)

    selected = shared.split_commas(columns)
    given_kinds = shared.assignments("--kind", kinds)
    joint_pairs = [shared.split_commas(pair) or [] for pair in joint or ()]
    to_read = _columns_to_read(selected or [], by, weights, given_kinds, joint_pairs) if columns else None
    reading: dict[str, Any] = {
        "decimal": decimal,
        "dayfirst": dayfirst,
        "separator": separator,
        "sheet": sheet,
        "encoding": encoding,
    }
    reading |= shared.header_options(header_row, names)
    tables = [shared.read(file, columns=to_read, as_text=shared.text_columns(given_kinds), **reading) for file in files]

    options = {
        "columns": selected,
        "kinds": given_kinds,
        "weights": weights,
        "joint": joint_pairs,
        "bins": _bins_by_column(tables[0].columns, bins, edges),
    }
    with shared.waiting("Comparing"):
        if by is None:
            result = _compare_files(files, tables, baseline, options)
        else:
            result = _compare_groups(tables[0], by, baseline, options)
    if out is not None:
        shared.write(out, _attribute_tables(result))
    shared.report_and_print(result, as_json, report)


def _columns_to_read(
    selected: list[str], by: str | None, weights: str | None, kinds: Iterable[str], joint_pairs: list[list[str]]
) -> list[str]:
    """Return the selected columns, and those that the other options name."""
    names = list(selected)
    names += [name for name in (by, weights) if name]
    names += kinds
    for pair in joint_pairs:
        names += pair
    return names


def _bins_by_column(columns: Iterable[Hashable], bins: int, edges: list[str] | None) -> dict[Hashable, Any]:
    """Give each column the edges that ``--edges`` has for it, or else the number of bins."""
    from segflow.tables.names import similar_column  # imported late, so that --help does not wait for pandas

    own_edges = {name: _parse_edges(given) for name, given in shared.assignments("--edges", edges).items()}
    by_column: dict[Hashable, Any] = {name: bins for name in columns if similar_column(own_edges, name) is None}
    return by_column | own_edges


def _parse_edges(given: str | list[str]) -> list[Any]:
    edges = [given] if isinstance(given, str) else given
    try:
        return [float(edge) for edge in edges]
    except ValueError:
        return edges  # dates, which the comparison reads from text


def _compare_files(files: list[Path], tables: list[Any], baseline: str | None, options: dict[str, Any]) -> Any:
    baseline_position = _baseline_position(files, tables, baseline)
    segment_position = 1 - baseline_position
    have_same_name = files[0].name == files[1].name
    titles = [str(file) if have_same_name else file.name for file in files]
    names = (titles[segment_position], titles[baseline_position])
    return sf.compare(tables[segment_position], tables[baseline_position], names=names, **options)


def _baseline_position(files: list[Path], tables: list[Any], baseline: str | None) -> int:
    """Return which of two files is the baseline: the one that is named, or else the larger, or else the second."""
    if baseline is None:
        return 1 if len(tables[1]) >= len(tables[0]) else 0
    matches = [position for position, file in enumerate(files) if _names_file(baseline, file)]
    if len(matches) != 1:
        raise InputError(f"--baseline must be one of the two files, {files[0]} or {files[1]}.")
    return matches[0]


def _names_file(text: str, file: Path) -> bool:
    return text in (file.name, file.stem) or Path(text).resolve() == file.resolve()


def _compare_groups(table: Any, by: str, baseline: str | None, options: dict[str, Any]) -> Any:
    """Compare the groups. Two groups give one comparison, in which the larger is the baseline unless one is named."""
    result = sf.compare_groups(table, by, baseline=baseline, **options)
    groups = len(result) if baseline is None else len(result) + 1
    if groups > 2:
        return result
    last_first = reversed(list(result.values()))  # of two equally large groups, the last is the segment
    return min(last_first, key=lambda comparison: comparison.sizes[0])


def _attribute_tables(result: Any) -> Iterator[Any]:
    """Yield the table of attributes of each comparison, with the names of its two sides."""
    comparisons = [result] if isinstance(result, sf.Comparison) else result.values()
    for comparison in comparisons:
        segment, baseline = comparison.names
        yield comparison.attributes.reset_index().assign(segment=segment, baseline=baseline)
