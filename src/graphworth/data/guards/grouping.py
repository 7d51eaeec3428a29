"""Selection of the column whose rows must stay in one fold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from graphworth.data.guards.duplicates import can_split_groups
from graphworth.data.guards.entities import (
    MIN_ENTITIES,
    has_label_agreement,
    is_entity_column,
    is_explained_by_relation,
)
from graphworth.data.guards.leaks import MIN_VALUES_PER_CLASS, LeakTest
from graphworth.data.guards.similarity import PairStatistics
from graphworth.data.guards.times import detect_times
from graphworth.data.selection import ColumnSelection
from graphworth.data.types.roles import (
    UNIQUE_ID_REASON,
    are_integers,
    are_serial_codes,
    is_entity_name,
    is_id_name,
)

MIN_IDENTIFIER_VALUES = 20
MAX_CATEGORY_CODES = 100  # up to this many values, a column like store_id is an ordinary category


def find_group_column(
    selection: ColumnSelection,
    statistics: PairStatistics,
    links: Sequence[np.ndarray],
    edge_index: np.ndarray | None,
) -> str | None:
    """Find the coarsest column that identifies entities which no relation under test joins.

    Args:
        selection: The table's columns. It receives a warning for an identifier with few values.
        statistics: The table's features and labels.
        links: For each link under test, each row's value code or -1, shape (row_count,).
        edge_index: The edges under test, shape (2, edge_count).

    Returns:
        The column's name, or None.
    """
    options, targets = selection.options, statistics.targets
    excluded = {*selection.requested, *selection.table.annotations, options.target, options.time}
    leak_test, value_counts = LeakTest(targets), {}
    shuffled_rows = statistics.rng.permutation(targets.labeled_rows)
    for name in selection.table.frame.columns:
        if name in excluded or selection.dropped.get(name) == UNIQUE_ID_REASON:
            continue
        is_group = False
        if name not in options.drop and _is_identifier(selection, name, leak_test):
            codes = selection.encode_keys(name)
            is_group = can_split_groups(codes, targets, MIN_IDENTIFIER_VALUES)
        if not is_group:
            values, is_ordered = _get_values(selection, name)
            if has_label_agreement(statistics, shuffled_rows, values):
                codes = np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])
                min_count = max(MIN_ENTITIES, 3 * len(leak_test.class_sizes))
                load_features = partial(selection.build_features, name)
                ablated = replace(statistics, load_features=load_features)
                is_group = can_split_groups(codes, targets, min_count)
                is_group = is_group and is_entity_column(ablated, codes, is_ordered)
        if is_group:
            if not is_explained_by_relation(statistics, codes, links, edge_index):
                value_counts[name] = int(codes.max()) + 1
        elif is_entity_name(name) and _is_identifier(selection, name, leak_test):
            _warn_few_entities(selection, name)
    return min(value_counts, key=value_counts.__getitem__, default=None)


def _is_identifier(selection: ColumnSelection, name: str, leak_test: LeakTest) -> bool:
    """Whether the name, the format of the values or their label purity indicate an identifier."""
    feature = selection.features.get(name)
    if feature is None:
        return name not in selection.date_columns and (is_id_name(name) or is_entity_name(name))
    if is_entity_name(name):
        return are_integers(feature.values)
    levels = feature.column.levels
    if len(levels) > MAX_CATEGORY_CODES and (is_id_name(name) or are_serial_codes(levels)):
        return True
    has_many_levels = len(levels) >= MIN_VALUES_PER_CLASS * len(leak_test.class_sizes)
    return has_many_levels and leak_test.is_target_leak(feature.values)


def _get_values(selection: ColumnSelection, name: str) -> tuple[np.ndarray, bool]:
    """Return a column as float64 with NaN for missing values, and whether it is ordinal."""
    feature, cells = selection.features.get(name), selection.table.frame[name]
    if feature is not None and feature.column.kind != "categorical":
        return feature.values, True
    if feature is None and (times := detect_times(selection, cells)) is not None:
        return times, True
    if feature is None and (cells.dtype == pl.String or cells.dtype.is_numeric()):
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.count() > cells.count() / 2:
            return numbers.to_numpy(), True
    codes = selection.encode_keys(name) if feature is None else feature.values
    return np.where(codes < 0, np.nan, codes), False


def _warn_few_entities(selection: ColumnSelection, name: str) -> None:
    if name in selection.features and selection.encode_keys(name).max() >= 4:
        selection.warnings.append(
            f"Column '{name}' may be a repeated identifier, but its values are too few or too "
            f"uneven to group by default. --group '{name}' keeps each in one fold."
        )
