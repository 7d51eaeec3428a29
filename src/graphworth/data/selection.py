"""Selection of a table's feature columns, from the user's options and from type inference."""

from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np
from scipy import sparse

from graphworth.data.features import (
    FeatureColumn,
    Features,
    assemble_features,
    find_bag_of_words_columns,
)
from graphworth.data.schema import Column, ColumnKind, Schema
from graphworth.data.table import Table
from graphworth.data.table_options import TableOptions
from graphworth.data.types.cells import normalize_levels, to_codes
from graphworth.data.types.roles import DATE_REASON, infer_feature
from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_values

GROUP_REASON = "the group: its rows stay in one fold"
TIME_REASON = "the time"
ID_REASON = "the id"
_KINDS = get_args(ColumnKind)
_SINGLE_COLUMN_OPTIONS = ("target", "group", "time", "id")
_EXCLUSIVE_OPTIONS = [
    *(("target", other) for other in ("drop", "keep", "group", "time", "id", "link")),
    *(("drop", other) for other in ("keep", *_KINDS)),
    *[("numeric", "categorical"), ("numeric", "date"), ("categorical", "date")],
]


def resolve_columns(table: Table, options: TableOptions) -> TableOptions:
    """Return `options` with each column reference replaced by the column's name in `table`.

    Raises:
        InputError: A column does not exist, or has a role that it cannot have.
    """
    resolved: dict[str, Any] = {}
    for option in _SINGLE_COLUMN_OPTIONS:
        name = getattr(options, option)
        resolved[option] = () if name is None else (table.find_column(name, f"--{option}"),)
    for option in ("drop", "keep", "link", *_KINDS):
        matches = (table.find_columns(name, f"--{option}") for name in getattr(options, option))
        resolved[option] = tuple(name for names in matches for name in names)
    if not resolved["target"] and table.target:
        resolved["target"] = (table.target,)
    for first, second in _EXCLUSIVE_OPTIONS:
        if conflicts := set(resolved[first]) & set(resolved[second]):
            raise InputError(
                f"{format_values(conflicts)} is given to --{first} and to --{second}. Choose one."
            )
    for option in (*_SINGLE_COLUMN_OPTIONS, "link", "categorical", "date"):
        if sparse_names := set(resolved[option]).intersection(table.matrix_names):
            raise InputError(
                f"--{option}: {format_values(sparse_names)} is in a sparse matrix, whose columns "
                "can only be numeric features. Pass labels as y, or use a dense table."
            )
    for option in _SINGLE_COLUMN_OPTIONS:
        resolved[option] = next(iter(resolved[option]), None)
    return replace(options, **resolved)


@dataclass
class ColumnSelection:
    """The state of feature selection, which the guards modify in turn.

    Attributes:
        table: The source table.
        options: Resolved options. A guard may set a detected group or time column.
        requested: Names of the columns that the user requested as features. Guards skip them.
        features: The remaining features of `table.frame`, by name.
        dropped: The drop reason of each removed column.
        warnings: Messages from the guards.
    """

    table: Table
    options: TableOptions
    requested: set[str]
    features: dict[str, FeatureColumn] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def date_columns(self) -> list[str]:
        """The names of the columns that are not features because they hold dates."""
        return [name for name, reason in self.dropped.items() if reason == DATE_REASON]

    @property
    def matrix_indices(self) -> list[int]:
        """The indices of the remaining columns of `table.matrix`."""
        return [j for j, name in enumerate(self.table.matrix_names) if name not in self.dropped]

    def drop_column(self, name: str, reason: str) -> None:
        self.features.pop(name, None)
        self.dropped[name] = reason

    def encode_keys(self, name: str) -> np.ndarray:
        """Return the int64 code of each value in a column, or -1 if missing, shape (row_count,)."""
        return to_codes(normalize_levels(self.table.frame[name])).astype(np.int64)

    def build_features(self, excluded_name: str | None = None) -> Features:
        """Assemble the remaining features, without the column `excluded_name`."""
        matrix = None if self.table.matrix is None else self.table.matrix[:, self.matrix_indices]
        columns = [feature for name, feature in self.features.items() if name != excluded_name]
        return assemble_features(len(self.table), columns, matrix)

    def build_schema_and_features(self) -> tuple[Schema, Features]:
        """Describe and assemble the remaining features. A dense bag of words becomes sparse."""
        table = self.table
        columns = [Column(table.matrix_names[j], "numeric") for j in self.matrix_indices]
        columns += [feature.column for feature in self.features.values()]
        if not columns:
            reasons = format_values(f"{name}: {reason}" for name, reason in self.dropped.items())
            raise InputError(
                f"No column of {table.name} is left as a feature ({reasons or 'it has no other'}). "
                "--keep COLUMN keeps one; if the cells were not split, pass --separator."
            )
        features = self.build_features()
        numeric = features.numeric
        if table.matrix is None and numeric.size and find_bag_of_words_columns(numeric).all():
            features = replace(features, numeric=sparse.csr_matrix(numeric))
        unused = {*table.annotations, *table.index_names} - {self.options.target, *self.features}
        schema = Schema(
            names=tuple(name for name in table.names if name not in unused),
            target=self.options.target,
            columns=tuple(columns),
            dates=(*self.date_columns, *(c.name for c in columns if c.kind == "date")),
            dropped={name: text for name, text in self.dropped.items() if text != DATE_REASON},
            sparse=sparse.issparse(features.numeric),
            decimal=table.decimal,
            options=self.options,
        )
        return schema, features


def select_features(table: Table, options: TableOptions, keep_all: bool = False) -> ColumnSelection:
    """Infer the type of each column, and drop those that are not features.

    Args:
        table: The source table.
        options: The result of `resolve_columns`.
        keep_all: Whether to keep the columns that type inference would drop, such as constants,
            identifiers and dates. Index levels are then features only on request.
    """
    kinds: dict[str, ColumnKind] = dict.fromkeys(options.link, "categorical")
    kinds |= {name: kind for kind in _KINDS for name in getattr(options, kind)}
    selection = ColumnSelection(table, options, {*options.keep, *kinds})
    role_reasons = {options.group: GROUP_REASON, options.time: TIME_REASON, options.id: ID_REASON}
    optional_names = {*table.annotations, *(table.index_names if keep_all else ())}
    for name in options.drop:
        selection.drop_column(name, "dropped on request")
    if table.matrix is not None and not keep_all:
        for j in np.flatnonzero(table.matrix.getnnz(axis=0) == 0):
            if table.matrix_names[j] not in selection.requested:
                selection.drop_column(table.matrix_names[j], "constant")
    for column in table.frame:
        name, is_requested = column.name, column.name in selection.requested
        if name == options.target or name in options.drop:
            continue
        if not is_requested and name in role_reasons:
            selection.drop_column(name, role_reasons[name])
        elif is_requested or name not in optional_names:
            keep = is_requested or keep_all
            feature = infer_feature(column, kinds.get(name), keep, table.decimal, options)
            if isinstance(feature, str):
                selection.drop_column(name, feature)
            else:
                selection.features[name] = feature
    return selection
