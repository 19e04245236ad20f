"""``segflow compare``."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
lazy import pandas as pd

import segflow as sf
from segflow.cli import shared
from segflow.cli.reading import reads_files
from segflow.errors import InputError
lazy from segflow.columns.names import similar_column  # imported late, so that --help does not wait for pandas
lazy from segflow.segments.counting.two_tables import match_columns
lazy from segflow.segments.pockets import pockets_view
lazy from segflow.support.display import records
lazy from segflow.support.partitions import check_in_memory


@reads_files
def compare(
    reading: Any,
    files: Annotated[list[Path], Argument(metavar="FILE [BASELINE_FILE]", help="CSV, TSV, gzipped, xlsx or Parquet.")],
    by: Annotated[str | None, Option(metavar="COLUMN", help="The column that holds each row's group.")] = None,
    baseline: Annotated[
        str | None, Option(help="The group or file to compare with. By default, the second file or the larger group.")
    ] = None,
    columns: shared.Columns = None,
    kinds: shared.Kinds = None,
    weights: shared.Weights = None,
    counts: Annotated[str | None, Option(metavar="COLUMN", help="How many customers each row stands for.")] = None,
    control: Annotated[
        str | None, Option(metavar="COLUMN,COLUMN", help="Hold these columns equal, by matching.")
    ] = None,
    pockets: Annotated[
        bool, Option("--pockets", help="Find the conditions under which a group is far more common.")
    ] = False,
    bins: Annotated[int, Option(help="The most bins for a number or a date.")] = 20,
    edges: Annotated[list[str] | None, Option(metavar="COLUMN=18,26,41", help="Your own bin edges.")] = None,
    joint: Annotated[
        list[str] | None, Option(metavar="COLUMN,COLUMN", help="Compare two columns together too.")
    ] = None,
    as_json: shared.AsJson = False,
    report: shared.Report = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the attributes as CSV.")] = None,
) -> None:
    """Say how the groups of one file, or two files, differ."""
    if len(files) != (2 if by is None else 1):
        raise InputError("Give one file with --by COLUMN, or two files without it.")
    if pockets and (weights or counts):
        raise InputError("--pockets counts each row once, so it cannot take --weights or --counts.")
    shared.check_outputs(files, report, table=out)

    selected = shared.split_commas(columns)
    given_kinds = shared.assignments("--kind", kinds)
    joint_pairs = [shared.split_commas(pair) or [] for pair in joint or ()]
    controls = shared.split_commas(control)
    named = [by, weights, counts, *(controls or ()), *given_kinds, *chain.from_iterable(joint_pairs)]
    to_read = selected and [*selected, *filter(None, named)]
    tables = [shared.read(file, reading, columns=to_read, as_text=shared.text_columns(given_kinds)) for file in files]

    options = {
        "columns": selected,
        "kinds": given_kinds,
        "weights": weights,
        "joint": joint_pairs,
        "counts": counts,
        "control": controls,
        "bins": _bins_by_column(tables[0].columns, bins, edges),
    }
    with shared.waiting("Comparing"):
        if by is None:
            result = _compare_files(files, tables, baseline, options)
            groups: list[Any] = []
        else:
            result, groups = _compare_groups(tables[0], by, baseline, options)
    found = []
    is_plain_split = len(groups) == 1 and not (weights or counts or control)
    if pockets or (report is not None and is_plain_split):
        with shared.waiting("Looking for pockets"):
            if by is None:
                table, by, groups = _one_table(files, tables, baseline, result.names)
            else:
                table = tables[0]
            found = [sf.pockets(table, by, group, columns=selected, kinds=given_kinds) for group in groups]
    if out is not None:
        shared.write(out, _attribute_tables(result))
    if report is not None:
        shared.write_report(report, result, *found)
    if pockets:
        rows = [row for each in found for row in records(each.assign(group=each.attrs["group"]))]
        result = shared.Extended(result, "\n\n".join(pockets_view(each).text() for each in found), {"pockets": rows})
    shared.report_and_print(result, as_json, report=None)


def _one_table(
    files: list[Path], tables: list[Any], baseline: str | None, names: tuple[str, str]
) -> tuple[Any, str, list[str]]:
    """Stack the shared columns of two files. Return the table, its column that names the file, and the segment."""
    for table in tables:
        check_in_memory(
            table, "--pockets needs two files, or one folder with --by. It cannot sample two folders alike."
        )
    a, b = tables if _baseline_position(files, baseline) else reversed(tables)
    name_in_b = match_columns(a, b)
    sides = [a[list(name_in_b)], b[list(name_in_b.values())].set_axis(list(name_in_b), axis=1)]
    by = "(file)"
    return pd.concat([side.assign(**{by: name}) for side, name in zip(sides, names, strict=True)]), by, [names[0]]


def _bins_by_column(columns: Iterable[Hashable], bins: int, edges: list[str] | None) -> dict[Hashable, Any]:
    """Give each column the edges that ``--edges`` has for it, or else the number of bins."""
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
    baseline_position = _baseline_position(files, baseline)
    segment_position = 1 - baseline_position
    have_same_name = files[0].name == files[1].name
    titles = [str(file) if have_same_name else file.name for file in files]
    names = (titles[segment_position], titles[baseline_position])
    return sf.compare(tables[segment_position], tables[baseline_position], names=names, **options)


def _baseline_position(files: list[Path], baseline: str | None) -> int:
    """Return which of two files is the baseline: the one that is named, or else the second."""
    if baseline is None:
        return 1
    matches = [position for position, file in enumerate(files) if _names_file(baseline, file)]
    if len(matches) != 1:
        raise InputError(f"--baseline must be one of the two files, {files[0]} or {files[1]}.")
    return matches[0]


def _names_file(text: str, file: Path) -> bool:
    return text in (file.name, file.stem) or Path(text).resolve() == file.resolve()


def _compare_groups(table: Any, by: str, baseline: str | None, options: dict[str, Any]) -> tuple[Any, list[Any]]:
    """Return the result and its segments. Two groups give one comparison, by default with the larger as baseline."""
    result = sf.compare_groups(table, by, baseline=baseline, **options)
    groups = len(result) if baseline is None else len(result) + 1
    if groups > 2:
        return result, list(result)
    if baseline is None and options["control"]:  # the sizes before matching
        sizes = {group: comparison.match.sizes[0] for group, comparison in result.items() if comparison.match}
    else:
        sizes = {group: comparison.sizes[0] for group, comparison in result.items()}
    segment = min(reversed(sizes), key=sizes.__getitem__)  # of two equally large groups, the last
    return result[segment], [segment]


def _attribute_tables(result: Any) -> Iterator[Any]:
    """Yield the table of attributes of each comparison, with the names of its two sides."""
    comparisons = [result] if isinstance(result, sf.Comparison) else result.values()
    for comparison in comparisons:
        segment, baseline = comparison.names
        yield comparison.attributes.reset_index().assign(segment=segment, baseline=baseline)
