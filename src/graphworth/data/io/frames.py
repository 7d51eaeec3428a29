"""Tables that are already in memory: frames, arrays and sparse matrices."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphworth.data.io.list_columns import format_cells, wrap_sequences
from graphworth.data.io.pandas_index import append_index
from graphworth.data.limits import require_shape
from graphworth.data.table import Table, deduplicate_names, make_positional_names
from graphworth.data.types.cells import strip_cells
from graphworth.data.types.dates import convert_periods, is_date_column
from graphworth.exceptions import InputError

# Polars categories are always text. These dtypes record that the source's were numbers.
_NUMERIC_CATEGORICALS = {
    number_type: pl.Categorical(pl.Categories(number_type.__name__, namespace="graphworth"))
    for number_type in (int, float)
}
_INDEX_SAMPLE_SIZE = 100


def convert_in_memory_table(source: Any) -> Table:
    """Convert a pandas or Polars frame, a dict, an array, a list of rows or a sparse matrix.

    A column of lists or arrays is left for `expand_vectors` to convert.
    """
    if sparse.issparse(source):
        return _convert_sparse(source)
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    has_names = True
    index_levels = []
    if isinstance(source, pl.DataFrame):
        names, columns = source.columns, source.get_columns()
    elif isinstance(source, dict):
        names, columns = list(source), list(source.values())
    elif hasattr(source, "iloc") and source.ndim == 2:
        names, columns = list(source.columns), [column for _, column in source.items()]
        has_names = names != list(range(len(names)))
        index_levels = _read_index_levels(source.index)
    else:
        array = source if isinstance(source, np.ndarray) else np.asarray(source, dtype=object)
        if array.dtype.names:
            return convert_in_memory_table({name: array[name] for name in array.dtype.names})
        if array.ndim != 2:
            raise InputError(
                "A table must be a path, a frame or a 2-D array of rows by columns; got "
                f"{type(source).__name__} of shape {array.shape}. Reshape your data: one column "
                "is X.reshape(-1, 1), and one row is X.reshape(1, -1)."
            )
        array = array if np.ma.isMaskedArray(array) else np.asarray(array)
        names, columns, has_names = make_positional_names(array.shape[1]), list(array.T), False
    require_shape(0, len(names))
    series = [_read_column(*pair) for pair in zip(deduplicate_names(names), columns, strict=True)]
    if len({len(column) for column in series}) > 1:
        raise InputError("The columns of a table must all have the same length.")
    return append_index(Table(pl.DataFrame(series), named=has_names), index_levels)


def _read_index_levels(index: Any) -> list[pl.Series]:
    """Convert the levels of a pandas index that are named or hold dates."""
    levels = []
    for position, name in enumerate(index.names):
        values = index.get_level_values(position)
        if name is not None or is_date_column(to_series("", values[:_INDEX_SAMPLE_SIZE])):
            levels.append(to_series("" if name is None else str(name), values))
    return levels


def _read_column(name: str, values: Any) -> pl.Series:
    sequences = wrap_sequences(name, values)
    return to_series(name, values) if sequences is None else sequences


def to_series(name: str, values: Any) -> pl.Series:
    """Convert a 1-D sequence to a series of numbers, booleans, dates, categories or text."""
    column = (values if isinstance(values, pl.Series) else _convert_values(values)).alias(name)
    if column.dtype.is_numeric():
        return column
    if isinstance(column.dtype, pl.BaseExtension):
        column = _unwrap_extension(column, column.dtype)
    if column.dtype in (pl.Duration, pl.Time):
        return column.to_physical()
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return format_cells(column)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = strip_cells(column.cast(pl.String))
    return text.cast(pl.Categorical if column.dtype == pl.Enum else column.dtype)


def get_category_type(column: pl.Series) -> type | None:
    """Return int or float if `to_series` made `column` from numeric categories."""
    matches = (key for key, dtype in _NUMERIC_CATEGORICALS.items() if column.dtype == dtype)
    return next(matches, None)


def record_category_types(table: Table) -> Table:
    """Give numeric categoricals the plain dtype `pl.Categorical`, and fill in `category_types`."""
    types = {
        name: number_type
        for name, dtype in zip(table.frame.columns, table.frame.dtypes, strict=True)
        if isinstance(dtype, pl.Categorical)
        and (number_type := get_category_type(table.frame[name]))
    }
    if not types:
        return table
    frame = table.frame.with_columns(
        table.frame[name].cast(pl.String).cast(pl.Categorical) for name in types
    )
    return replace(table, frame=frame, category_types=table.category_types | types)


def _unwrap_extension(column: pl.Series, dtype: pl.BaseExtension) -> pl.Series:
    storage = column.ext.storage()
    if dtype.ext_name() != "pandas.period":
        return storage
    return convert_periods(storage, json.loads(dtype.ext_metadata() or "{}")["freq"])


def to_objects(values: Any) -> np.ndarray:
    """Convert a pandas column to an object array with None for every kind of missing value."""
    objects = np.array(values.astype(object))
    objects[np.asarray(values.isna())] = None
    return objects


def _convert_pandas_column(values: Any) -> pl.Series:
    """Convert a column of objects or of an extension dtype; `pl.from_pandas` needs pyarrow."""
    dtype = values.dtype
    if dtype.name.startswith("period["):
        ordinals = pl.Series(getattr(values, "array", values).asi8)
        missing = pl.Series(np.asarray(values.isna()))
        return convert_periods(ordinals.set(missing, None), dtype.name[len("period[") : -1])
    if getattr(dtype, "tz", None) is not None:
        return pl.Series(values.to_numpy(dtype="M8[us]"))
    column = _convert_values(to_objects(values))
    if dtype.name != "category" or column.dtype == pl.Boolean:
        return column
    if column.dtype.is_integer():
        return column.cast(pl.String).cast(_NUMERIC_CATEGORICALS[int])
    is_float = dtype.categories.dtype.kind == "f"
    return column.cast(pl.String).cast(_NUMERIC_CATEGORICALS[float] if is_float else pl.Categorical)


def _convert_values(values: Any) -> pl.Series:
    dtype = getattr(values, "dtype", None)
    if hasattr(values, "isna") and (not isinstance(dtype, np.dtype) or dtype.kind == "O"):
        return _convert_pandas_column(values)
    if np.ma.isMaskedArray(values):
        values = values.tolist()
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    kind = array.dtype.kind
    if kind == "c":
        raise InputError("Complex data not supported: pass real and imaginary parts as columns.")
    if kind in "biuf":
        return pl.Series(array.astype({"f": "f8"}.get(kind, array.dtype.newbyteorder("="))))
    if kind in "mM":
        return pl.Series(array.astype(f"{kind}8[us]"))
    cells = [
        None if isinstance(cell, float | np.floating) and np.isnan(cell) else cell
        for cell in array.tolist()
    ]
    types = set(map(type, cells)) - {type(None)}
    if types <= {bool, np.bool_}:
        return pl.Series([None if cell is None else bool(cell) for cell in cells], dtype=pl.Boolean)
    if all(cell_type is int or issubclass(cell_type, np.integer) for cell_type in types):
        integers = pl.Series(cells, dtype=pl.Int64, strict=False)
        if integers.null_count() == cells.count(None):  # otherwise some overflow, and stay text
            return integers
    elif types <= {int, float, np.int64, np.float64}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    text = (cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in cells)
    return pl.Series([None if cell is None else str(cell) for cell in text], dtype=pl.String)


def _convert_sparse(source: Any) -> Table:
    if source.ndim != 2 or source.dtype.kind == "c":
        raise InputError(
            f"A sparse table must be 2-D and real; got {source.dtype} of shape {source.shape}."
        )
    require_shape(*source.shape, sparse=True)
    matrix = sparse.csr_matrix(source, dtype=np.float64, copy=True)
    matrix.check_format(full_check=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    names = tuple(make_positional_names(matrix.shape[1]))
    return Table(pl.DataFrame(), named=False, matrix=matrix, matrix_names=names)
