"""Read a file that holds one basket on each line, in one of the layouts that people use for it."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd

from segflow.errors import InputError, listing
from segflow.files.delimited import SEPARATORS, TextFile, find_separator, some_lines
from segflow.files.options import ReadOptions
from segflow.files.source import SAMPLE_ROWS, Source
from segflow.support.notes import left_out

Cells = list[str]

_NUMBERED_HEADING = re.compile(r"(items?|products?|articles?)[ _.#]*\d+", re.IGNORECASE)
_REMARKS = re.compile(rb"((sep=|# |@[A-Z_]+\b).*\n)*")  # Excel's hint at the separator, comments, and SPMF's metadata
_END_OF_BASKET, _END_OF_SEQUENCE = "-1", "-2"  # as SPMF writes a customer's baskets on one line
_AROUND_LISTED_ITEM = " []{}'\""

_PREAMBLE_SEARCH_ROWS = 10
_MIN_TABLE_ROWS = 4  # fewer rows may be equally wide by chance
_FOOTER_ROWS = 3  # totals and remarks at the end of a table need not have its width

# An empty line ends a title only if several baskets follow soon. In a tiny file it may just lie between baskets.
_MIN_BASKETS_BELOW_TITLE = 5
_LOOK_AHEAD_ROWS = 20


def read_basket_lines(source: Source, layout: str, options: ReadOptions) -> pd.DataFrame:
    """Return a row for each item, with the baskets numbered from 1. Unless the ``layout`` is given, refuse a table."""
    after, notes = max(options.header_rows, default=0), ["Read as one basket a line."]
    above = 0  # lines that are left out unasked
    if isinstance(source, TextFile):
        if layout == "auto" and not after and (remarks := _REMARKS.match(source.original)):
            after = above = remarks[0].count(b"\n")
        separator = options.separator or _separator_of_items(
            source.name, bytes(some_lines(source.original, after, SAMPLE_ROWS))
        )
        source = TextFile(source.name, source.original, separator, options.quotes)
    rows = _stripped_rows(source, after)
    if layout == "auto":
        preamble = _preamble_length(source, rows, after)
        notes += left_out(above + _count_filled(rows[:preamble]), "lines above the baskets")
        rows = _in_item_columns(rows[preamble:], heading=rows[preamble - 1] if preamble else [], notes=notes)
    baskets = [row for row in rows if any(row)]
    if not baskets:
        raise InputError(f"{source.name} is empty. It needs a basket on each line.")
    if layout == "auto":
        _refuse_other_layouts(source.name, baskets)
    if layout == "lists":
        baskets = [[item for cell in row for item in listed_items(cell)] for row in baskets]
    elif layout == "auto" and all(_END_OF_BASKET in row for row in baskets):
        baskets = _split_sequences(baskets)
    table = _long_table(baskets)
    table.attrs["notes"] = notes
    return table


def _separator_of_items(file_name: str, sample: bytes) -> str:
    """Return the separator that splits the most lines. A space is one only where the items cannot contain spaces."""
    separator = find_separator(sample, None, rows_may_differ=True)
    if separator is not None:
        return separator
    if ".dat" in file_name.lower() or re.fullmatch(rb"[-\d\s]*", sample):
        return " "
    if b'"' in sample or not re.search(rb"\S +\S", sample):
        return ","  # each line is one cell
    raise InputError(
        f"{file_name} has spaces but no other separator. "
        "Say --separator ' ' if they part the items, and else --separator , (separator= in Python)."
    )


def listed_items(cell: str) -> Cells:
    """Split a cell such as ``tea, jam`` or ``['tea', 'jam']`` into its items."""
    separator = next((mark for mark in reversed(SEPARATORS) if mark in cell), ",")
    return [item.strip(_AROUND_LISTED_ITEM) for item in cell.split(separator)]


def hold_lists(cells: Iterable[str]) -> bool:
    """Tell whether cells look like lists of items: some hold several, and an item is in different cells."""
    lists = [listed_items(cell) for cell in set(cells)]
    items = list(chain.from_iterable(lists))
    return sum(len(listed) > 1 for listed in lists) > len(lists) / 4 and len(set(items)) < len(items)


def lists_error(file_name: str, example: str, otherwise: str) -> InputError:
    return InputError(
        f"{file_name} seems to hold each basket as a list in one cell, such as {example!r}. If so, say --layout lists. "
        f"If each such cell is one item, say --layout {otherwise}. (In Python: layout=.)"
    )


def _stripped_rows(source: Source, after: int) -> list[Cells]:
    rows = []
    for row in source.rows(after):
        if row.last_line > row.line:
            raise source.error(row.line, "an item runs over several lines. Close or remove its quote.")
        rows.append([cell.strip() for cell in row.cells])
    return rows


def _long_table(baskets: list[Cells]) -> pd.DataFrame:
    codes, items = pd.factorize(np.array(list(chain.from_iterable(baskets)), object))
    # Composed characters and non-breaking spaces are unified, so that names that look the same are one item.
    names = pd.Series([unicodedata.normalize("NFC", item).replace("\u00a0", " ") for item in items])
    numbers = np.repeat(np.arange(1, len(baskets) + 1), [len(row) for row in baskets])
    is_item = (items != "")[codes]
    return pd.DataFrame({"basket": numbers[is_item], "item": names.array.take(codes[is_item])})


def _split_sequences(rows: list[Cells]) -> list[Cells]:
    baskets: list[Cells] = [[]]
    for cell in chain.from_iterable([*row, _END_OF_BASKET] for row in rows):
        if cell in (_END_OF_BASKET, _END_OF_SEQUENCE):
            baskets.append([])
        else:
            baskets[-1].append(cell)
    return [basket for basket in baskets if any(basket)]


def _in_item_columns(rows: list[Cells], heading: Cells, notes: list[str]) -> list[Cells]:
    """Below a heading such as ``Count, Item 1, Item 2``, leave out the columns that it names as something else."""
    if not _is_numbered_heading(heading):
        return rows
    is_numbered = [_NUMBERED_HEADING.fullmatch(cell) is not None for cell in heading]
    others = {k for k, cell in enumerate(heading) if not is_numbered[k] and (cell or k < is_numbered.index(True))}
    notes += left_out(len(others), "columns that hold no items")
    return [[cell for k, cell in enumerate(row) if k not in others] for row in rows if row != heading]


def _is_numbered_heading(row: Cells) -> bool:
    cells = [cell for cell in row if cell]
    numbered = sum(_NUMBERED_HEADING.fullmatch(cell) is not None for cell in cells)
    return numbered > 1 or numbered == len(cells) == 1


def _count_filled(rows: list[Cells]) -> int:
    return sum(any(row) for row in rows)


def _preamble_length(source: Source, rows: list[Cells], after: int) -> int:
    """Count the leading lines that are not baskets: a heading such as ``Item 1, Item 2``, or a title and an empty line.

    What they hold never appears again. A title is words in one cell, and any other such line may be a basket.
    """
    length = 0
    for below, row in enumerate(rows[:_PREAMBLE_SEARCH_ROWS], 1):
        following = rows[below : below + _LOOK_AHEAD_ROWS]
        # Where every line is followed by an empty one, an empty line marks nothing.
        is_double_spaced = not any(any(upper) and any(lower) for upper, lower in pairwise(following))
        if not any(row):
            if _count_filled(following) >= _MIN_BASKETS_BELOW_TITLE and not is_double_spaced:
                length = below
        elif _appear_again(row, islice(rows, below, None)):
            break
        elif _is_numbered_heading(row) and _count_filled(following):
            return below
    for line, row in enumerate(rows[:length], after + 1):
        if any(row) and (any(row[1:]) or " " not in row[0]):
            raise source.error(
                line,
                f"{listing(filter(None, row))} may be a title or a basket. To leave it out, give header_row="
                f"{after + length} (--header-row). To keep it, give layout='baskets' (--layout).",
            )
    return length


def _refuse_other_layouts(file_name: str, rows: list[Cells]) -> None:
    sample = [[cell for cell in row if cell] for row in rows[:SAMPLE_ROWS]]
    if all(len(row) == 1 for row in sample):
        cells = [row[0] for row in sample]
        example = max(cells, key=lambda cell: len(listed_items(cell)))
        if len(listed_items(example)) > 1 and (hold_lists(cells) or min(map(len, map(listed_items, cells))) > 1):
            raise lists_error(file_name, example, otherwise="baskets")
    if _looks_like_table(rows):
        raise InputError(
            f"{file_name} seems to start with a header or a title: {listing(sample[0])}. "
            "For invoice lines, name the columns with --basket and --item. For a column for each item, say --layout "
            "onehot. If every line is a basket, say --layout baskets. (In Python: basket=, item=, layout=.)"
        )


def _looks_like_table(rows: list[Cells]) -> bool:
    """Tell a table from baskets: its rows are equally wide, its values repeat, and its headings never appear again."""
    body = [row for row in rows[1:SAMPLE_ROWS] if row != rows[0]]
    if len(body) < _MIN_TABLE_ROWS or len(body[0]) < 2:
        return False
    widths = {len(row) for row in body[:-_FOOTER_ROWS]}
    if len(widths) > 1:
        return False
    values = [cell for row in body for cell in row if cell]
    values_repeat = len(set(values)) < len(values)
    return values_repeat and not _appear_again(rows[0], islice(rows, 1, None))


def _appear_again(row: Cells, later_rows: Iterable[Cells]) -> bool:
    """Tell whether any cell of a row is in a later row. A copy of the whole row does not count."""
    cells = set(row) - {""}
    return any(not cells.isdisjoint(later) and later != row for later in later_rows)
