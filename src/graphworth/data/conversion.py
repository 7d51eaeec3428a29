"""Conversion of new rows to the features, times and ids of a training table's schema."""

import re
import warnings
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphworth.data.features import FeatureColumn, Features, assemble_features
from graphworth.data.io.libsvm import align_libsvm
from graphworth.data.io.readers import read_table
from graphworth.data.schema import Column, Schema
from graphworth.data.table import Table, normalize_name
from graphworth.data.types import cells
from graphworth.data.types.dates import parse_dates, parse_times
from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_values

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE | re.ASCII)
# What a spreadsheet writes for a long code (1.23457E+15) or one like MARCH1 or 3-1 (1-Mar).
_SPREADSHEET_CONVERSION = re.compile(
    r"\d(\.\d+)?e\+\d+|\d\d?-(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE
)


def read_new_table(schema: Schema, source: Any) -> Table:
    """Read new rows with the training table's options; separator, titles and sheet are detected.

    Args:
        schema: The training table's schema.
        source: Anything that `read_table` accepts. A `Table` is returned unchanged.
    """
    # Naming the categorical columns keeps a list column among them from being expanded.
    options = replace(schema.options, categorical=schema.categorical)
    return read_table(source, replace(options, separator=None, skip_rows=None, sheet=None))


def convert_rows(schema: Schema, source: Any) -> Features:
    """Convert new rows to the training table's features.

    Args:
        schema: The training table's schema.
        source: The result of `read_new_table`, or anything that it accepts.

    Returns:
        Features with the columns and category codes of `schema`. An unseen category is -1.
    """
    table = read_new_table(schema, source)
    if table.has_implicit_zeros:
        table = align_libsvm(table, schema.names)
    _require_vector_lengths(schema, table)
    new_names = (_match_by_name if table.named else _match_by_position)(schema, table)
    matrix_indices = {name: index for index, name in enumerate(table.matrix_names)}
    columns, selected_indices = [], []
    for column in schema.columns:
        name = new_names[column.name]
        if name not in matrix_indices:
            values = _convert_column(column, table.frame[name], table.decimal or schema.decimal)
            columns.append(FeatureColumn(column, values))
        elif column.kind == "categorical":
            raise InputError(f"'{column.name}' is categorical: pass these rows as a dense table.")
        else:
            selected_indices.append(matrix_indices[name])
    matrix = None if table.matrix is None else table.matrix[:, selected_indices]
    features = assemble_features(len(table), columns, matrix)
    if schema.sparse == sparse.issparse(features.numeric):
        return features
    numeric = sparse.csr_matrix(features.numeric)
    return replace(features, numeric=numeric if schema.sparse else numeric.toarray())


def read_column(schema: Schema, table: Table, name: str) -> pl.Series:
    """Return a column of new rows, unconverted.

    Args:
        schema: The training table's schema.
        table: The result of `read_new_table`.
        name: The column's name in the training table. It need not be a feature.
    """
    names = [other for other in schema.names if other not in table.index_names]
    column_count = len(table.names) - len(table.index_names)
    if not table.named and name in names and column_count < len(names):
        name = str([other for other in names if other != schema.target].index(name))
    return table.frame[table.find_column(name, "The model needs this column")]


def read_times(schema: Schema, table: Table) -> np.ndarray | None:
    """Return new rows' times as in `Dataset.time`, or None if `schema` has no time column."""
    if schema.options.time is None:
        return None
    column = read_column(schema, table, schema.options.time)
    return parse_times(column, schema.options.date_format, schema.decimal or table.decimal)


def read_ids(schema: Schema, table: Table) -> np.ndarray | None:
    """Return new rows' ids as in `Dataset.ids`, or None if `schema` has no id column."""
    if schema.options.id is None:
        return None
    return cells.normalize_ids(read_column(schema, table, schema.options.id)).to_numpy()


def _require_vector_lengths(schema: Schema, table: Table) -> None:
    training_names = set(schema.names)
    for name, element_names in table.vectors.items():
        if element_names[0] in training_names and element_names[-1] not in training_names:
            raise InputError(
                f"The lists in column '{name}' have {len(element_names):,} elements, and had "
                f"{len(training_names.intersection(element_names)):,} when the model was trained."
            )


def _convert_column(column: Column, values: pl.Series, decimal: str | None) -> np.ndarray:
    if column.kind == "categorical":
        return _encode_categories(column, values)
    if column.kind == "date":
        return parse_dates(values, column.date_format)[0]
    numbers = cells.require_numbers(values, decimal)
    units = cells.extract_column_units(values) if column.units else ()
    if other_units := [unit for unit in units if unit not in column.units]:
        raise InputError(
            f"Column '{column.name}' was in {format_values(column.units)} when the model was "
            f"trained, and the new rows have {format_values(other_units)}. Convert them."
        )
    return numbers


def _encode_categories(column: Column, values: pl.Series) -> np.ndarray:
    """Return the index of each value in `column.levels`, or -1 if it is missing or unseen.

    A spreadsheet saves the code 01001 as 1001, so an unseen number takes the level of equal value.
    """
    text = cells.normalize_levels(values)
    codes = cells.to_codes(text, column.levels)
    unseen = text.filter(codes < 0).drop_nulls().unique().sort()
    numbers = {value: Decimal(value) for value in unseen if _NUMBER.fullmatch(value)}
    levels_by_number: dict[Decimal, list[str]] = {}
    for level in filter(_NUMBER.fullmatch, column.levels if numbers else ()):
        levels_by_number.setdefault(Decimal(level), []).append(level)
    candidates = {value: levels_by_number.get(number, []) for value, number in numbers.items()}
    matches = {value: levels[0] for value, levels in candidates.items() if len(levels) == 1}
    converted = (v for v in unseen if candidates.get(v) or _SPREADSHEET_CONVERSION.fullmatch(v))
    if unmatched := [value for value in converted if value not in matches]:
        warnings.warn(
            f"Column '{column.name}' has {format_values(unmatched)}, which a spreadsheet may have "
            "converted from a category of the training table. They match no single category, and "
            "count as unseen. Save the column as text.",
            stacklevel=2,
        )
    return cells.to_codes(text.replace(matches), column.levels) if matches else codes


def _match_by_name(schema: Schema, table: Table) -> dict[str, str]:
    """Map each feature's name to its name in `table`, preferring an exact match."""
    exact_names = set(table.names)
    normalized_names = {normalize_name(name): name for name in table.names}
    new_names = {
        name: name if name in exact_names else normalized_names.get(normalize_name(name), "")
        for name in (column.name for column in schema.columns)
    }
    if missing_names := [name for name, new_name in new_names.items() if not new_name]:
        raise InputError(
            f"The new rows lack {format_values(missing_names)}. They need every feature of the "
            "table that the model was trained on."
        )
    return new_names


def _match_by_position(schema: Schema, table: Table) -> dict[str, str]:
    """Match `table` to the training columns without the target, with it, or to the features."""
    feature_names = [column.name for column in schema.columns]
    index = {name: name for name in table.index_names}
    positions = [name for name in table.names if name not in (*table.annotations, *index)]
    input_names = [name for name in schema.names if name != schema.target and name not in index]
    for names in (input_names, schema.names, feature_names):
        layout = [name for name in names if name not in index]
        if len(layout) == len(positions):
            new_names = dict(zip(layout, positions, strict=True)) | index
            if new_names.keys() >= set(feature_names):
                return new_names
    raise InputError(
        f"The new rows have {len(positions)} columns, and {len(input_names)} are expected, in the "
        "order of the table that the model was trained on."
    )
