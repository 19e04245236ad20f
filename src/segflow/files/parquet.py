"""Read a Parquet file into pandas, or open a folder of them with Dask. Their columns have types already."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from segflow.errors import InputError, listing
from segflow.files.limits import check_cells

_SUFFIXES = (".parquet", ".pq")
_MAGIC = b"PAR1\x15"  # how a Parquet file starts, with the first byte of a header that no text file has
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_PARTITION_CELLS = 2**25  # a larger file is read in several partitions

# NumPy has no missing integer, and the floats that pandas would use instead do not hold every digit.
_NULLABLE_INTEGERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}

ColumnFilter = Callable[[list[Hashable]], list[Hashable]]


@dataclass(frozen=True)
class _Part:
    """Some row groups of a file, the types to read them as, and the keys that the names of its folders give them."""

    path: Path
    row_groups: list[int]
    schema: pa.Schema
    keys: dict[str, pd.Categorical] = field(default_factory=dict)
    is_alone: bool = True  # or else all parts must come out with the same types


def is_parquet(path: Path) -> bool:
    """Tell whether a path names a folder, or a Parquet file, even a damaged one."""
    if not path.is_file() or path.suffix.lower() in _SUFFIXES:
        return path.is_dir() or path.is_file()
    with open(path, "rb") as stream:
        return stream.read(len(_MAGIC)) == _MAGIC


def read_parquet(path: Path, choose: ColumnFilter) -> Any:
    """Return the chosen columns. A named index is a column too."""
    if path.is_dir():
        return _open_folder(path, choose)
    with pyarrow.parquet.ParquetFile(path) as file:
        schema, rows, row_groups = file.schema_arrow, file.metadata.num_rows, list(range(file.num_row_groups))
    names = choose(list(_read(_Part(path, [], schema))))
    check_cells(path.name, rows, len(names))
    return _read(_Part(path, row_groups, schema), names)


def _read(part: _Part, columns: list[Any] | None = None) -> pd.DataFrame:
    wanted = None if columns is None else sorted(set(part.schema.names) & set(map(str, columns)))
    with pyarrow.parquet.ParquetFile(part.path) as file:
        stored = file.read_row_groups(part.row_groups, wanted)
        sizes = np.array([file.metadata.row_group(k).num_rows for k in range(file.num_row_groups)], int)
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    row_numbers = sizes[: min(part.row_groups, default=0)].sum() + np.arange(sizes[part.row_groups].sum())
    fields = [part.schema.field(name) for name in stored.column_names if not name.startswith("__index_level_")]
    stored = stored.select([each.name for each in fields]).cast(pa.schema(fields, part.schema.metadata))
    table = stored.to_pandas() if fields else pd.DataFrame(index=row_numbers)
    table = table.reset_index(drop=not any(name is not None and name not in table for name in table.index.names))
    for name, cells in zip(stored.column_names, stored.columns, strict=True):
        may_have_gaps = cells.null_count or not (part.is_alone or part.schema.pandas_metadata)
        if cells.type in _NULLABLE_INTEGERS and may_have_gaps and name in table:
            table[name] = cells.to_pandas(types_mapper=_NULLABLE_INTEGERS.get).array
    for index in indexes:
        if isinstance(index, dict) and index["name"] is not None:  # pandas stores consecutive numbers as a range
            table = table.drop(columns=index["name"], errors="ignore")
            table.insert(0, index["name"], index["start"] + index["step"] * row_numbers)
    table = table.assign(**{name: key.repeat(len(table)) for name, key in part.keys.items()})
    return table if columns is None else table[columns]


def _open_folder(folder: Path, choose: ColumnFilter) -> Any:
    if (folder / "_delta_log").exists():
        raise InputError(
            f"{folder} is a Delta table, whose files hold superseded rows too. Export it as plain Parquet."
        )
    # Arrow passes over what writers leave behind, such as _temporary and .crc files.
    listed = pyarrow.dataset.dataset(folder.resolve(), schema=pa.schema([]), format="parquet").files
    files = sorted(filter(is_parquet, map(Path, listed)), key=_natural_order)
    if not files:
        raise InputError(f"{folder} cannot be read: it is a folder without Parquet files. Name a file.")
    try:
        import dask.dataframe
    except ImportError:
        raise InputError(f"{folder} is a folder, which needs Dask. Install segflow with its dask extra.") from None

    metadata = {file: pyarrow.parquet.read_metadata(file) for file in files}
    schema = _common_schema(folder, {file: each.schema.to_arrow_schema() for file, each in metadata.items()})
    keys, parts = _partition_keys(folder.resolve(), files), []
    for position, (file, each) in enumerate(metadata.items()):
        own_keys = {name: values[[position]] for name, values in keys.items() if name not in schema.names}
        count = min(each.num_rows * each.num_columns // _PARTITION_CELLS + 1, max(each.num_row_groups, 1))
        for row_groups in np.array_split(np.arange(each.num_row_groups), count):
            parts.append(_Part(file, row_groups.tolist(), schema, own_keys, is_alone=False))
    header = _read(_Part(files[0], [], schema, parts[0].keys, is_alone=False))
    header = dask.dataframe.utils.clear_known_categories(
        header, header.select_dtypes("category").columns.drop(parts[0].keys)
    )
    return dask.dataframe.from_map(_read, parts, meta=header)[choose(list(header))]


def _natural_order(file: Path) -> list[Any]:
    """Put ``part.2`` before ``part.10``."""
    return [int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", str(file))]


def _partition_keys(folder: Path, files: list[Path]) -> dict[str, pd.Categorical]:
    """Read folders such as ``store=101`` as a value for each file. Keys are numbers only if that loses nothing."""
    pairs = [[name.split("=", 1) for name in file.relative_to(folder).parent.parts if "=" in name] for file in files]
    keys = {}
    for name, values in pd.DataFrame(map(dict, pairs), dtype=object).items():
        texts = values.where(values != _NULL_KEY).dropna().map(unquote)
        are_whole = all(re.fullmatch(r"0|-?[1-9]\d{0,14}", text) for text in texts)
        keys[name] = (texts.map(int) if are_whole else texts).astype("category").reindex(values.index).array
    return keys


def _common_schema(folder: Path, schemas: dict[Path, pa.Schema]) -> pa.Schema:
    """Refuse files that differ in their columns. A column of nothing but nulls fits any type."""
    (first_file, common), *others = schemas.items()
    for file, schema in others:
        expected, found = _value_types(common), _value_types(schema)
        pairs = {name: {expected.get(name), found.get(name)} - {pa.null()} for name in expected | found}
        if differing := [name for name, types in pairs.items() if len(types) > 1 or None in types]:
            raise InputError(
                f"In {folder}, {first_file.name} and {file.name} differ in the columns {listing(differing)}, "
                "which one of them lacks or stores as another type. Write all files with one schema."
            )
        common = pa.schema(
            [schema.field(each.name) if each.type == pa.null() else each for each in common], common.metadata
        )
    return pa.schema(map(_with_wide_codes, common), common.metadata)


def _with_wide_codes(column: pa.Field) -> pa.Field:
    """Make room for a file that has more categories than the first."""
    is_coded = pa.types.is_dictionary(column.type)
    return (
        column.with_type(pa.dictionary(pa.int32(), column.type.value_type, column.type.ordered)) if is_coded else column
    )


def _value_types(schema: pa.Schema) -> dict[str, pa.DataType]:
    """Return the type of each column's values, whichever way they are laid out. A nameless index is no column."""
    types = {}
    for each in schema:
        values = each.type.value_type if pa.types.is_dictionary(each.type) else each.type
        if not each.name.startswith("__index_level_"):
            types[each.name] = pa.string() if pa.types.is_large_string(values) else values
    return types
