"""Inference of the type of a column from its name and values."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from graphworth.data.features import FeatureColumn
from graphworth.data.limits import MAX_CATEGORIES
from graphworth.data.schema import Column, ColumnKind
from graphworth.data.table_options import TableOptions
from graphworth.data.types.cells import (
    extract_column_units,
    extract_units,
    normalize_levels,
    parse_numbers,
    require_numbers,
    to_codes,
)
from graphworth.data.types.dates import is_date_column, parse_dates
from graphworth.exceptions import InputError

# With fewer rows, the values of an ordinary column can all be distinct by chance.
_MIN_IDENTIFIER_ROWS = 20
_ENTITIES = "patient|subject|participant|respondent|person|customer|client|user|molecule|speaker"
_RECORDS = "member|account|student|employee|household|donor|animal|passenger|record|row|case|sample"
_ENTITY_ID = (
    rf"id|pid|uid|mrn|(.* )?({_ENTITIES}|{_RECORDS}|subj) ?(id|no|nr|nbr|num|(code )?number|key)"
)
_ID_NAME = re.compile(rf"(.* )?(id|uuid|guid|identifier)|id .*|{_ENTITY_ID}")
_ENTITY_NAME = re.compile(f"{_ENTITY_ID}|{_ENTITIES}")
_INDEX_NAME = re.compile(r"unnamed \d+|index|index level \d+|level 0|rownames?|no|nr|s no|")
DATE_REASON = "a date"
UNIQUE_ID_REASON = "identifier: unique in every row"


def split_words(name: str) -> str:
    """Return the lower-case words of a name in any case convention, separated by spaces."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_id_name(name: str) -> bool:
    """Whether a name is like `id`, `store_id` or `PassengerId`."""
    return bool(_ID_NAME.fullmatch(split_words(name)))


def is_entity_name(name: str) -> bool:
    """Whether a name is like `patient` or `user_id`: an entity that may have several rows."""
    return bool(_ENTITY_NAME.fullmatch(split_words(name)))


def are_serial_codes(levels: tuple[str, ...]) -> bool:
    """Whether the values are one prefix and a number, like `P001`, `P002`."""
    prefixes = {level.rstrip("0123456789").lower() for level in levels}
    return len(prefixes) == 1 and prefixes != {""}


def infer_feature(
    series: pl.Series,
    kind: ColumnKind | None,
    keep: bool,
    decimal: str | None,
    options: TableOptions,
) -> FeatureColumn | str:
    """Convert a column to a feature.

    Args:
        series: The column, shape (row_count,).
        kind: The type that the user requested, or None to infer it.
        keep: Whether the column is a feature even if it is a date, a constant or an identifier.
        decimal: The table's decimal separator.
        options: Supplies `date_format`.

    Returns:
        The feature, or the reason to drop the column.
    """
    if kind == "date" or (kind is None and is_date_column(series)):
        if not keep:
            return DATE_REASON
        seconds, date_format = parse_dates(series, options.date_format)
        return FeatureColumn(Column(series.name, "date", date_format=date_format), seconds)
    numbers = require_numbers(series, decimal) if kind == "numeric" else None
    if kind is None and series.dtype != pl.Categorical:
        numbers = _infer_numbers(series, decimal)
    if numbers is not None:
        values = numbers[~np.isnan(numbers)]
        if not keep and _are_day_numbers(series.name, values):
            return DATE_REASON
        if not keep and (reason := _get_numeric_drop_reason(series.name, values, len(numbers))):
            return reason
        units = extract_column_units(series)
        if not keep and len(units) > 1:
            return _format_mixed_units_reason(units)
        # Integer ids are nominal: their order has no meaning.
        is_nominal = kind is None and is_id_name(series.name) and are_integers(values)
        if not is_nominal or len(np.unique(values)) in (0, 1, 2, len(numbers)):
            return FeatureColumn(Column(series.name, "numeric", units=units), numbers)
    text = normalize_levels(series)
    levels = text.drop_nulls().unique().sort()
    if not keep and (reason := _get_text_drop_reason(text, levels)):
        return reason
    if len(levels) > MAX_CATEGORIES:
        raise InputError(
            f"A column can have {MAX_CATEGORIES:,} categories, and '{series.name}' has "
            f"{len(levels):,}. Merge the rare ones, or pass --drop '{series.name}'."
        )
    column = Column(series.name, "categorical", tuple(levels))
    return FeatureColumn(column, to_codes(text, column.levels))


def _infer_numbers(series: pl.Series, decimal: str | None) -> np.ndarray | None:
    """Return the parsed numbers, shape (row_count,), or None if the column is text."""
    numbers, unparsed = parse_numbers(series, decimal)
    if not len(unparsed):
        # Missing-value tokens, such as None and Unknown, are levels in a column without numbers.
        return None if np.isnan(numbers).all() else numbers
    values = numbers[~np.isnan(numbers)]
    # A few words among many measurements are an error that the user must resolve: categories lose
    # the order of the numbers, and missing values lose the words. "0, 1, 2, 3+" is categorical.
    has_few_words = len(unparsed) < len(values) / 4 and unparsed.n_unique() <= 10
    is_measurement = len(np.unique(values)) > 12 or not are_integers(values)
    if has_few_words and is_measurement and not is_id_name(series.name):
        return require_numbers(series, decimal)
    return None


def are_integers(numbers: np.ndarray) -> bool:
    """Whether every number is an integer or NaN."""
    return np.array_equal(numbers, numbers.round(), equal_nan=True)


def _are_day_numbers(name: str, values: np.ndarray) -> bool:
    """Whether a column named as a date has serial days or YYYYMMDD integers of 1950 to 2099."""
    ranges = [(18_264, 73_051), (19_500_101, 21_000_000)]
    is_named = re.search(r"(?<!to )\bdate\b", split_words(name))
    is_in_range = (low <= values.min() and values.max() < high for low, high in ranges)
    return bool(is_named) and any(is_in_range)


def _get_numeric_drop_reason(name: str, values: np.ndarray, row_count: int) -> str | None:
    if len(values) == row_count and values.min() == values.max():
        return "constant"
    if len(values) < row_count or row_count < 3 or not are_integers(values):
        return None
    words = split_words(name)
    has_id_name = is_id_name(name) or is_entity_name(name) or _INDEX_NAME.fullmatch(words)
    if (has_id_name or row_count >= _MIN_IDENTIFIER_ROWS) and (np.diff(values) == 1).all():
        return "row number"
    is_permutation = row_count >= 5 * _MIN_IDENTIFIER_ROWS and np.ptp(values) == row_count - 1
    if (has_id_name or is_permutation) and len(np.unique(values)) == row_count:
        return UNIQUE_ID_REASON
    return "row number" if words.startswith("unnamed 0") and np.ptp(values) >= 20 else None


def _format_mixed_units_reason(units: Sequence[str]) -> str:
    return f"numbers in different units ({', '.join(units)}); convert them to one"


def _get_text_drop_reason(text: pl.Series, levels: pl.Series) -> str | None:
    if levels.is_empty():
        return "empty"
    if len(levels) == 1 and not text.has_nulls():
        return "constant"
    value_count = text.count()
    if len(levels) < _MIN_IDENTIFIER_ROWS and (len(levels) < len(text) or len(text) < 8):
        return None
    if 1 < len(units := extract_units(levels)) <= 3 and len(levels) > len(text) / 2:
        return _format_mixed_units_reason(units)
    mean_word_count = levels.head(1000).str.count_matches(" ").to_numpy().mean() + 1
    if mean_word_count >= 5 and len(levels) > value_count / 2:
        return "free text"
    if len(levels) == len(text):
        return UNIQUE_ID_REASON
    return "identifier: different in most rows" if len(levels) > len(text) / 2 else None
