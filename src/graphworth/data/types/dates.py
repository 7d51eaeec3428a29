"""Detection of dates, and their conversion to seconds since 1970."""

import re

import numpy as np
import polars as pl

from graphworth.data.types.cells import MISSING_TOKENS, mask_tokens, parse_numbers
from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_count

_DATE_FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *(f"%{a}{sep}%{b}{sep}%{y}" for sep in "/-" for y in "yY" for a, b in ("dm", "md")),
    *(f"%d{sep}%B{sep}%{y}" for sep in ("-", " ", "") for y in "yY"),
    *("%B %d, %Y", "%B %d %Y", "%A, %B %d, %Y"),
]
_TIME_FORMATS = ["", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p"]
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_PATTERN = (
    r"(?i)^(?:(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}"
    rf"|\d\d\.\d\d\.\d\d|\d\d?[- ]?{_MONTH}[- ]?\d\d(?:\d\d)?"
    rf"|(?:[a-z]+, )?{_MONTH} \d\d?,? \d{{4}})"
    r"(?:(?:T|,? +)\d\d?:\d\d.{0,22})?|\d{4}-(?:0[1-9]|1[0-2]))$"
)
_PERIOD_FREQUENCY = re.compile(r"\d*([A-Za-z]+)(?:-([A-Z]{3}))?")
_MONTH_NAMES = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAY_NAMES = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_MONTHS_PER_PERIOD = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_PERIOD_UNITS = {"H": "h", "T": "m", "min": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def convert_periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    """Convert stored pandas periods to their start times, without importing pandas.

    Args:
        ordinals: Number of periods since 1970, null where missing.
        frequency: A pandas frequency, such as "D", "Q-MAR" or "W-SUN".
    """
    match = _PERIOD_FREQUENCY.fullmatch(frequency)
    if match is None:
        raise InputError(f"Column '{ordinals.name}' has the unknown frequency '{frequency}'.")
    unit, anchor = match.groups()
    counts = ordinals.fill_null(0).to_numpy()
    if unit in _MONTHS_PER_PERIOD:
        offset = _MONTH_NAMES.index(anchor or "DEC") - 11
        starts = (counts * _MONTHS_PER_PERIOD[unit] + offset).astype("M8[M]")
    elif unit == "W":
        # Week 0 of "W-SUN" starts on 1969-12-22.
        starts = (counts * 7 - 10 + _WEEKDAY_NAMES.index(anchor or "SUN")).astype("M8[D]")
    elif unit == "B":
        starts = np.busday_offset(np.datetime64("1970-01-01"), counts)
    else:
        starts = counts.astype(f"M8[{_PERIOD_UNITS.get(unit, unit)}]")
    starts = np.where(ordinals.is_null().to_numpy(), np.datetime64("NaT", "us"), starts)
    return pl.Series(ordinals.name, starts.astype("M8[us]"))


def is_date_column(column: pl.Series) -> bool:
    """Whether the dtype is temporal, or 90% of a sample of cells match a date pattern."""
    if column.dtype != pl.String:
        return column.dtype.is_temporal()
    cells = column.drop_nulls()
    sample = cells.gather_every(max(1, len(cells) // 50))
    if not any(re.match(_DATE_PATTERN, cell) for cell in sample):
        return False
    text = mask_tokens(cells.gather_every(max(1, len(cells) // 1000)), MISSING_TOKENS).drop_nulls()
    return len(text) > 0 and text.str.contains(_DATE_PATTERN).sum() >= 0.9 * len(text)


def parse_dates(column: pl.Series, date_format: str | None) -> tuple[np.ndarray, str | None]:
    """Parse a column of dates or timestamps.

    Args:
        column: Temporal values or text, shape (row_count,).
        date_format: A strftime format that is tried first, and so resolves the day-month order.

    Returns:
        Seconds since 1970 with NaN for missing values, shape (row_count,); and the format used.
    """
    if column.dtype.is_temporal():
        return _to_seconds(column.cast(pl.Datetime("us"))), None
    text = mask_tokens(column, MISSING_TOKENS).str.replace(r"(\d)(?:T|,? +)(\d\d?:)", "${1} ${2}")
    text = text.str.replace(r"^(\d{4}-\d\d)$", "${1}-01").str.replace(r" ?(Z|UTC)$", "+00:00")
    if date_format and (dates := _parse_with_format(text, date_format)).count() == text.count():
        return _to_seconds(dates), date_format
    first = text.drop_nulls().head(1)
    if first.is_empty():
        return np.full(len(text), np.nan), date_format
    candidates = (f for f in _DATE_FORMATS if _parse_with_format(first, f).count())
    parsed = {pattern: _parse_with_format(text, pattern) for pattern in candidates}
    valid_formats = [pattern for pattern in parsed if parsed[pattern].count() == text.count()]
    if not valid_formats:
        best = min(parsed.values(), key=pl.Series.null_count, default=None)
        unparsed = first if best is None else text.filter(best.is_null()).drop_nulls()
        raise InputError(
            f"Column '{column.name}' has '{unparsed[0]}', which is not a date like the others. "
            "Correct the cell, or pass the format as --date-format, such as '%d/%m/%Y'."
        )
    date_format, *alternatives = valid_formats
    for alternative in alternatives:
        if not parsed[alternative].equals(parsed[date_format]):
            raise InputError(
                f"In column '{column.name}', '{first[0]}' may have the day or the month first. "
                f"Pass --date-format '{date_format}' or --date-format '{alternative}'."
            )
    return _to_seconds(parsed[date_format]), date_format


def parse_times(column: pl.Series, date_format: str | None, decimal: str | None) -> np.ndarray:
    """Parse the time column, which must have a date or a number in every row.

    Returns:
        Float64, shape (row_count,). A date is seconds since 1970.
    """
    if date_format or is_date_column(column):
        times = parse_dates(column, date_format)[0]
    else:
        times, unparsed = parse_numbers(column, decimal)
        if len(unparsed):
            raise InputError(
                f"--time: column '{column.name}' must hold dates or numbers; got '{unparsed[0]}'. "
                "If that is a date, pass its format as --date-format, such as '%d/%m/%Y'."
            )
    if (rows := np.flatnonzero(np.isnan(times))).size:
        raise InputError(
            f"--time: column '{column.name}' is empty in {format_count(len(rows), 'row')}, first "
            f"in data row {rows[0] + 1:,}. It must hold a date or a number in every row."
        )
    return times


def _parse_with_format(text: pl.Series, date_format: str) -> pl.Series:
    """Parse cells in `date_format`, with an optional time of day; the others become null."""
    parsed = pl.Series(text.name, dtype=pl.Datetime("us")).extend_constant(None, len(text))
    for suffix in [""] if re.search("%[HI]", date_format) else _TIME_FORMATS:
        try:
            dates = text.str.to_datetime(date_format + suffix, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"--date-format '{date_format}' is not valid: {error}") from error
        parsed = parsed.fill_null(dates.dt.replace_time_zone(None))
        if parsed.null_count() == text.null_count():
            break
    # %Y also parses the 24 of 01/02/24, as the year 24.
    return parsed.set((parsed.dt.year() < 1000).fill_null(False), None)


def _to_seconds(timestamps: pl.Series) -> np.ndarray:
    return timestamps.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6
