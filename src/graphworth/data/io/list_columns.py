"""Columns whose cells are equal-length lists of numbers, such as embeddings."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from graphworth.data.limits import require_rows_fit, require_shape
from graphworth.data.table import Table, deduplicate_names
from graphworth.data.table_options import TableOptions
from graphworth.exceptions import InputError

_SEQUENCE_DTYPES = (pl.List, pl.Array, pl.Object)


def wrap_sequences(name: str, values: Any) -> pl.Series | None:
    """Return a column of lists or arrays with its cells unconverted, and None for any other."""
    if isinstance(values, pl.Series):
        return values.alias(name) if isinstance(values.dtype, _SEQUENCE_DTYPES) else None
    if isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "biuf":
        return pl.Series(name, values)
    if getattr(getattr(values, "dtype", None), "kind", "O") != "O" or not np.iterable(values):
        return None
    if not _is_sequence(next((cell for cell in values if not _is_missing(cell)), None)):
        return None
    cells = [None if _is_missing(cell) else cell for cell in values]
    return pl.Series(name, cells, dtype=pl.Object)


def _stack_vectors(column: pl.Series) -> np.ndarray | None:
    """Stack the cells of a column if all are numeric vectors of one length, or missing.

    Returns:
        Float64 of shape (row_count, vector_length), with NaN for missing values; otherwise None.
    """
    if column.dtype != pl.Object:
        return _stack_polars_lists(column)
    cells = column.to_list()
    try:
        vectors = np.array([cell for cell in cells if cell is not None])
        if vectors.dtype.kind not in "biufO" or vectors.ndim < 2 or not vectors.size:
            return None
        vectors = vectors.astype(np.float64).reshape(len(vectors), -1)
    except (TypeError, ValueError):
        return None
    return _insert_missing_rows(vectors, np.array([cell is not None for cell in cells]))


def format_cells(column: pl.Series) -> pl.Series:
    """Convert a column of nested values or objects to text."""
    cells = [None if cell is None else str(cell) for cell in column.to_list()]
    return pl.Series(column.name, cells, dtype=pl.String)


def _is_sequence(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def _is_missing(cell: Any) -> bool:
    # The name identifies pandas' NA without importing pandas.
    is_nan = isinstance(cell, float) and cell != cell
    return cell is None or is_nan or type(cell).__name__ == "NAType"


def _stack_polars_lists(column: pl.Series) -> np.ndarray | None:
    elements = column.drop_nulls()
    while isinstance(elements.dtype, pl.List | pl.Array):
        lengths = elements.list.len() if elements.dtype == pl.List else elements.arr.len()
        if lengths.n_unique() != 1 or not lengths[0]:
            return None
        is_array = elements.dtype == pl.Array
        elements = elements.reshape((-1,)) if is_array else elements.explode(empty_as_null=False)
    if not (elements.dtype.is_numeric() or elements.dtype == pl.Boolean):
        return None
    vectors = elements.cast(pl.Float64).to_numpy().reshape(column.count(), -1)
    return _insert_missing_rows(vectors, column.is_not_null().to_numpy())


def _insert_missing_rows(vectors: np.ndarray, is_present: np.ndarray) -> np.ndarray:
    if is_present.all():
        return vectors
    matrix = np.full((len(is_present), vectors.shape[1]), np.nan)
    matrix[is_present] = vectors
    return matrix


def expand_vectors(table: Table, options: TableOptions) -> Table:
    """Replace each vector column `v` by the numeric columns `v[0]`, `v[1]` and so on.

    Any other column of sequences becomes text, as does one that `options` drops or uses as a key
    or a category.
    """
    dtypes = zip(table.frame.columns, table.frame.dtypes, strict=True)
    vector_names = {name for name, dtype in dtypes if isinstance(dtype, _SEQUENCE_DTYPES)}
    if not vector_names:
        return table
    text_names = _find_key_columns(table, options)
    columns: list[pl.Series] = []
    elements: dict[str, tuple[str, ...]] = {}
    for column in table.frame:
        if column.name not in vector_names:
            columns.append(column)
        elif column.name in text_names or (matrix := _stack_vectors(column)) is None:
            columns.append(format_cells(column))
        else:
            require_shape(len(table), len(columns) + matrix.shape[1])
            require_rows_fit(len(table), 32 * matrix.shape[1])
            names = [f"{column.name}[{index}]" for index in range(matrix.shape[1])]
            names = deduplicate_names([*table.names, *names])[len(table.names) :]
            elements[column.name] = tuple(names)
            columns += map(pl.Series, names, matrix.T)
    annotations = [e for name in table.annotations for e in elements.get(name, [name])]
    frame = pl.DataFrame(columns)
    return replace(table, frame=frame, vectors=elements, annotations=tuple(annotations))


def _find_key_columns(table: Table, options: TableOptions) -> set[str]:
    requested = [options.target, options.group, options.id]
    requested += [*options.drop, *options.link, *options.categorical]
    names = set()
    for name in filter(None, requested):
        # An unknown name is an element such as `v[3]`, or is reported later with its option.
        with suppress(InputError):
            names.add(table.find_column(name, ""))
    return names
