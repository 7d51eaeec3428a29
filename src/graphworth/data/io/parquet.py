"""Parquet files, with the index, periods and categoricals that pandas records in their metadata."""

import io
import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from graphworth.data.io.frames import convert_in_memory_table
from graphworth.data.io.pandas_index import append_index
from graphworth.data.limits import require_rows_fit, require_shape
from graphworth.data.table import Table
from graphworth.data.table_options import TableOptions
from graphworth.data.types.dates import convert_periods

_TIME_ZONE_VARIABLE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


def read_parquet(data: bytes, options: TableOptions) -> Table:
    """Read the table in a Parquet file."""
    with _allow_pandas_types():
        metadata = json.loads(pl.read_parquet_metadata(io.BytesIO(data)).get("pandas", "{}"))
        fields = {field.get("field_name"): field for field in metadata.get("columns", [])}
        scan = pl.scan_parquet(io.BytesIO(data))
        row_count, column_count = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        require_shape(row_count, column_count)
        require_rows_fit(row_count, 32 * column_count)
        columns = [_restore_dates(column, fields.get(column.name, {})) for column in scan.collect()]
        table = convert_in_memory_table(pl.DataFrame(columns))
    table_names = dict(zip((column.name for column in columns), table.names, strict=True))
    index = metadata.get("index_columns", [])
    category_types: dict[str, type] = {
        table_names[column.name]: int if column.dtype.is_integer() else float
        for column in columns
        if fields.get(column.name, {}).get("pandas_type") == "categorical"
        and column.dtype.is_numeric()
    }
    table = replace(table, category_types=category_types)
    # Unnamed levels keep the names that they are stored under; see `mark_stored_index`.
    level_names = {
        table_names[stored]: str(fields[stored]["name"])
        for stored in table_names
        if stored in index and fields.get(stored, {}).get("name") not in (None, "")
    }
    levels = [table.frame[stored].alias(name) for stored, name in level_names.items()]
    levels += _build_range_levels(index, row_count)
    return append_index(table.drop_columns(level_names), levels)


@contextmanager
def _allow_pandas_types() -> Iterator[None]:
    """Stop Polars from panicking on a time zone like +05:30 and from warning about periods."""
    is_preset = _TIME_ZONE_VARIABLE in os.environ
    os.environ.setdefault(_TIME_ZONE_VARIABLE, "1")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Extension type .* is not registered")
            yield
    finally:
        if not is_preset:
            os.environ.pop(_TIME_ZONE_VARIABLE, None)


def _restore_dates(column: pl.Series, field: dict[str, Any]) -> pl.Series:
    """Convert periods and zoned timestamps to timestamps in UTC; `field` is pandas' metadata."""
    numpy_type = str(field.get("numpy_type"))
    if numpy_type.startswith("period["):
        return convert_periods(column.to_physical(), numpy_type.removeprefix("period[")[:-1])
    if isinstance(column.dtype, pl.Datetime) and (column.dtype.time_zone or "")[:1] in ("+", "-"):
        return column.to_physical().cast(pl.Datetime(column.dtype.time_unit))
    return column


def _build_range_levels(index: list[Any], row_count: int) -> list[pl.Series]:
    """Build the column of a named `RangeIndex`, which is stored only as its bounds."""
    levels = [
        pl.Series(str(level["name"]), np.arange(level["start"], level["stop"], level["step"]))
        for level in index
        if isinstance(level, dict) and level.get("name") is not None
    ]
    # A tool that filters rows may copy the metadata unchanged.
    return [level for level in levels if len(level) == row_count]
