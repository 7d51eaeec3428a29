"""Recognition of columns that hold times."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from graphworth.data.selection import ColumnSelection
from graphworth.data.types.dates import is_date_column, parse_dates
from graphworth.data.types.roles import split_words
from graphworth.exceptions import InputError

MIN_DISTINCT_TIMES = 61  # more than a cyclic number has, such as the minute or the day of the month
TIME_NAME = re.compile(
    r"(?!.*\bper )(.* )?(t|ts|(date)?time|timestamp|date|epoch|step|tick|frame|period|day|week)"
    r"( (s|ms|sec|seconds|utc|unix|index|number|no))?|.* at"
)
# Unix timestamps in four units, and dates written as 20240131.
TIME_RANGES = [(3e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9)] + [(1.95e7, 2.1e7)]


def detect_times(selection: ColumnSelection, cells: pl.Series) -> np.ndarray | None:
    """Parse a column if it holds dates, or numbers whose name or range identifies them as times.

    Returns:
        Float64 times with NaN for missing values, shape (row_count,), or None for any other column.
    """
    feature = selection.features.get(cells.name)
    if feature is not None and feature.column.kind != "numeric":
        return feature.values if feature.column.kind == "date" else None
    if feature is None and is_date_column(cells):
        # The column was not requested, so a date that cannot be parsed is not an error.
        with suppress(InputError):
            return parse_dates(cells, selection.options.date_format)[0]
        return None
    if feature is None and cells.dtype != pl.String and not cells.dtype.is_numeric():
        return None
    values = feature.values if feature else cells.cast(pl.Float64, strict=False).to_numpy()
    if cells.name in selection.date_columns:
        return values
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_in_range = any(start <= low and high < end for start, end in TIME_RANGES)
    is_time = is_in_range or TIME_NAME.fullmatch(split_words(cells.name))
    return values if is_time and len(np.unique(values)) >= MIN_DISTINCT_TIMES else None
