"""Loading of a table as a `Dataset`, for audits and for the estimators."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from graphworth.data.dataset import Dataset
from graphworth.data.guards.autosplit import choose_split
from graphworth.data.guards.duplicates import assign_group_ids
from graphworth.data.guards.leaks import drop_leaks, reject_leaking_links
from graphworth.data.io.frames import to_series
from graphworth.data.io.readers import read_table
from graphworth.data.labels import Labels, read_labels
from graphworth.data.selection import ColumnSelection, resolve_columns, select_features
from graphworth.data.table import Table, normalize_name
from graphworth.data.table_options import DEFAULT_OPTIONS, TableOptions
from graphworth.data.types.cells import normalize_ids
from graphworth.data.types.dates import parse_times
from graphworth.exceptions import InputError
from graphworth.tasks.targets import Targets
from graphworth.utils.formatting import format_values


def load_dataset(
    source: Any,
    y: Any = None,
    options: TableOptions = DEFAULT_OPTIONS,
    *,
    edge_index: np.ndarray | None = None,
    order_columns: Sequence[str | None] | None = None,
) -> Dataset:
    """Load a labelled table, select its features and apply the guards.

    Args:
        source: Anything that `read_table` accepts.
        y: Labels, shape (row_count,) or (row_count, 1), in place of the column `options.target`.
        options: The reader options and column roles.
        edge_index: The edges under test, shape (2, edge_count).
        order_columns: The columns to test for serial dependence; see `choose_split`.
    """
    table = read_table(source, options)
    options = resolve_columns(table, options)
    target = _get_target_column(table, y, options)
    if y is not None:
        key = normalize_name(target.name)
        table = table.drop_columns(n for n in table.index_names if normalize_name(n) == key)
    labels = read_labels(target, table, options)
    selection = select_features(table, options)
    split, order = choose_split(selection, labels.targets, edge_index, order_columns)
    if options.guards and not options.allow_leaks:
        reject_leaking_links(selection, labels.targets)
        drop_leaks(selection, labels.targets)
    dataset = _build_dataset(selection, labels, options.guards and not options.split_copies)
    return replace(dataset, target=target.name, split=split, order=order)


def load_features(source: Any, options: TableOptions = DEFAULT_OPTIONS) -> Dataset:
    """Load a table as unlabelled rows. Features are selected as in `load_dataset`."""
    table = read_table(source, options)
    selection = select_features(table, resolve_columns(table, options))
    labels = Labels(Targets.make_unlabeled(len(table)), ())
    return _build_dataset(selection, labels, group_duplicates=False)


def load_unguarded_dataset(
    source: Any,
    targets: Targets | None,
    classes: tuple[Any, ...],
    options: TableOptions = DEFAULT_OPTIONS,
) -> Dataset:
    """Load an estimator's training table, without inferring which columns to drop or split by.

    Every column is a feature, except the id, the time, the group, `options.drop`, index levels and
    annotations. Duplicate labelled rows share a group id unless `options.split_copies` is set.

    Args:
        source: Anything that `read_table` accepts.
        targets: Indices into `classes`, one for each row, or None if no row has a label.
        classes: The class labels.
        options: The reader options and column roles.
    """
    table = read_table(source, options)
    selection = select_features(table, resolve_columns(table, options), keep_all=True)
    labels = Labels(Targets.make_unlabeled(len(table)) if targets is None else targets, classes)
    return _build_dataset(selection, labels, targets is not None and not options.split_copies)


def _build_dataset(selection: ColumnSelection, labels: Labels, group_duplicates: bool) -> Dataset:
    table, options = selection.table, selection.options
    schema, features = selection.build_schema_and_features()
    warnings = [*table.warnings, *labels.warnings, *selection.warnings]
    if dates := selection.date_columns:
        warnings.append(
            f"Dates are not used as features: {format_values(dates)}. --keep makes one a feature, "
            "and --time tests only on later rows."
        )
    codes = None if options.group is None else selection.encode_keys(options.group)
    group_ids, group_warnings = assign_group_ids(features, labels.targets, codes, group_duplicates)
    time = None if options.time is None else table.frame[options.time]
    return Dataset(
        name=table.name,
        target=None,
        features=features,
        targets=labels.targets,
        classes=labels.classes,
        group_ids=group_ids,
        group=options.group,
        time=None if time is None else parse_times(time, options.date_format, table.decimal),
        links={name: selection.encode_keys(name) for name in options.link},
        ids=None if options.id is None else _read_unique_ids(table.frame[options.id]),
        schema=schema,
        warnings=(*warnings, *group_warnings),
        class_values=labels.values,
    )


def _get_target_column(table: Table, y: Any, options: TableOptions) -> pl.Series:
    if y is None:
        if options.target is None:
            raise InputError(
                "Name the column of labels with --target (-1 is the last). The columns of "
                f"{table.name} are {format_values(table.names, 30)}."
            )
        return table.frame[options.target]
    if options.target not in (None, table.target):
        raise InputError(f"Labels are given both as y and as target='{options.target}'. Pass one.")
    shape = np.shape(y)
    if shape not in ((len(table),), (len(table), 1)):
        raise InputError(
            f"y must hold one label for each of the {len(table):,} rows; its shape is {shape}. "
            "To name a column, pass target=."
        )
    name = getattr(y, "name", None) or "y"
    return to_series(str(name), y if len(shape) == 1 else np.asarray(y)[:, 0])


def _read_unique_ids(column: pl.Series) -> np.ndarray:
    ids = normalize_ids(column)
    if ids.has_nulls() or ids.n_unique() < len(ids):
        repeated = ids.filter(ids.is_duplicated()).drop_nulls().unique(maintain_order=True)
        problem = f"repeats {format_values(repeated, 3)}" if len(repeated) else "has empty cells"
        raise InputError(
            f"--id: column '{column.name}' {problem}. Each row needs a unique id; for a value that "
            "several rows have, use --group or --link."
        )
    return ids.to_numpy()
