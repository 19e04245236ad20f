"""Read a Parquet file into pandas, or open a folder of them with Dask. Their columns have types already."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from segflow.errors import InputError, listing
from segflow.tables.opening import check_cells

_SUFFIXES = (".parquet", ".pq")
_MAGIC = b"PAR1"  # how a Parquet file starts

# NumPy has no missing integer, and the floats that pandas would use instead do not hold every digit.
_NULLABLE_INTEGERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}

ColumnFilter = Callable[[list[Hashable]], list[Hashable]]


def is_parquet(path: Path) -> bool:
    """Tell whether a path names a Parquet file, or a folder."""
    return path.is_dir() or path.suffix.lower() in _SUFFIXES


def read_parquet(path: Path, choose: ColumnFilter) -> Any:
    """Return the chosen columns. A named index is a column too."""
    return _open_folder(path, choose) if path.is_dir() else _read_file(path, choose)


def _read_file(path: Path, choose: ColumnFilter) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        header = _with_index_as_columns(file.schema_arrow.empty_table().to_pandas())
        names = choose(list(header.columns))
        check_cells(path.name, file.metadata.num_rows, len(names))
        stored = file.read([str(name) for name in names], use_pandas_metadata=True)
    table = _with_index_as_columns(stored.to_pandas())
    for name, cells in zip(stored.column_names, stored.columns, strict=True):
        if cells.type in _NULLABLE_INTEGERS and cells.null_count and name in table:
            table[name] = cells.to_pandas(types_mapper=_NULLABLE_INTEGERS.get).array
    return table[names]


def _open_folder(folder: Path, choose: ColumnFilter) -> Any:
    import pyarrow.dataset
    import pyarrow.parquet

    # Arrow passes over what writers leave behind, such as _temporary and .crc files.
    listed = pyarrow.dataset.dataset(folder, schema=pa.schema([]), format="parquet").files
    files = [file for file in listed if _is_part(Path(file))]
    if not files:
        raise InputError(f"{folder} cannot be read: it is a folder without Parquet files. Name a file.")
    schemas = {file: pyarrow.parquet.read_schema(file) for file in files}
    _check_schemas_agree(folder, schemas)
    try:
        import dask.dataframe
    except ImportError:
        raise InputError(f"{folder} is a folder, which needs Dask. Install segflow with its dask extra.") from None

    knows_its_dtypes = schemas[files[0]].pandas_metadata is not None
    conversion = {} if knows_its_dtypes else {"types_mapper": _NULLABLE_INTEGERS.get}
    table = dask.dataframe.read_parquet(
        files,
        parquet_file_extension=None,
        arrow_to_pandas=conversion,
        dataset={"partition_base_dir": str(folder)},
    )
    table = _with_index_as_columns(table, table._meta)
    return table[choose(list(table.columns))]


def _is_part(file: Path) -> bool:
    """Tell a part of the table, even a damaged one, from a file that only lies beside it."""
    with open(file, "rb") as stream:
        return file.suffix.lower() in _SUFFIXES or stream.read(len(_MAGIC)) == _MAGIC


def _check_schemas_agree(folder: Path, schemas: dict[str, pa.Schema]) -> None:
    (first_file, first_schema), *others = schemas.items()
    expected = _column_types(first_schema)
    for file, schema in others:
        found = _column_types(schema)
        differing = [name for name in expected | found if not _fits(found.get(name), expected.get(name))]
        if differing:
            raise InputError(
                f"In {folder}, {Path(first_file).name} and {Path(file).name} differ in the columns {listing(differing)}"
                ", which one of them lacks or stores as another type. Write all files with one schema."
            )


def _column_types(schema: pa.Schema) -> dict[str, pa.DataType]:
    """Return the type of each column's values, whichever way they are laid out. A nameless index is no column."""
    types = {}
    for field in schema:
        values = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if not field.name.startswith("__index_level_"):
            types[field.name] = pa.string() if pa.types.is_large_string(values) else values
    return types


def _fits(found: pa.DataType | None, expected: pa.DataType | None) -> bool:
    is_empty_here = found == pa.null() and expected is not None
    return is_empty_here or found == expected


def _with_index_as_columns(table: Any, header: pd.DataFrame | None = None) -> Any:
    index_names = (table if header is None else header).index.names
    has_named_index = any(name is not None and name not in table.columns for name in index_names)
    return table.reset_index() if has_named_index else table
