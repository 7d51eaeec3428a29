"""The values by which endpoints can refer to the rows of a node table."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from graphworth.data.io.frames import to_series
from graphworth.data.table import Table, normalize_name
from graphworth.data.types import cells
from graphworth.data.types.roles import is_entity_name, is_id_name
from graphworth.exceptions import InputError
from graphworth.graphs.graph import format_examples

MIN_DISTINCT_FRACTION = 0.9
SAMPLE_SIZE = 500
_PANDAS_INDEX_NAME = re.compile(r"unnamed: [\d.]+|index level \d+")
_NODE_NAME = re.compile(r"(node|vertex) ?(id|index|name|number)?|index|idx|key|name")


@dataclass(frozen=True, eq=False)
class NodeIds:
    """One id for each row.

    Attributes:
        name: Name of the column; None for row positions and for ids passed as an array.
        keys: The ids after `normalize_ids`, shape (row_count,).
    """

    name: str | None
    keys: pl.Series

    @cached_property
    def is_valid(self) -> bool:
        """Whether no id is missing or duplicated."""
        return not self.keys.has_nulls() and self.keys.n_unique() == len(self.keys)

    @cached_property
    def integers(self) -> pl.Series | None:
        """The ids as integers, or None unless distinct ids are distinct integers."""
        integers = _parse_integers(self.keys)
        is_lossless = integers.count() == self.keys.count()
        return integers if is_lossless and integers.n_unique() == self.keys.n_unique() else None

    @cached_property
    def range_start(self) -> int | None:
        """0 or 1 if the ids are a permutation of the range that starts there, else None."""
        if self.integers is None or not self.is_valid:
            return None
        integers = self.integers.to_numpy()
        start = int(integers.min())
        return start if start in (0, 1) and integers.max() == start + len(integers) - 1 else None

    @property
    def is_row_counter(self) -> bool:
        """Whether the ids count the rows in order, from 0 or from 1."""
        return (
            self.range_start is not None and self.integers is not None and self.integers.is_sorted()
        )

    def find_rows(self, keys: pl.Series, offset: int = 0) -> np.ndarray:
        """Look up normalized keys as text or, if the ids are integers, by value.

        Args:
            keys: Endpoints after `normalize_ids`.
            offset: Added to each key before it is compared with integer ids.

        Returns:
            Row indices, shape (len(keys),); -1 where no id matches.
        """
        if self.integers is None:
            return _find_indices(keys, self.keys)
        return _find_indices(_parse_integers(keys) + offset, self.integers)


@dataclass(frozen=True, eq=False)
class NodeIndex:
    """Every way in which endpoints may refer to rows.

    Attributes:
        row_count: Number of rows in the node table.
        given: The ids that the caller specified, which exclude every other interpretation.
        candidates: Columns that may be the id, if none is given.
    """

    row_count: int
    given: NodeIds | None = None
    candidates: tuple[NodeIds, ...] = ()

    @classmethod
    def from_ids(cls, ids: Any, row_count: int, name: str | None = None) -> "NodeIndex":
        """Validate one id for each row. With `ids=None`, endpoints are row positions."""
        if ids is None:
            return cls(row_count)
        given = NodeIds(name, normalize_ids(to_series("id", ids)))
        if len(given.keys) != row_count or not given.is_valid:
            raise InputError(
                f"Each of the {row_count:,} rows needs a unique id; {describe_ids(given)}. "
                "Correct the ids, or pass another --id column."
            )
        return cls(row_count, given)

    @classmethod
    def from_table(cls, table: Table, id_column: str | None, target: str | None) -> "NodeIndex":
        """Use `id_column`, or else every column except `target` that may be the id."""
        if id_column is not None:
            return cls.from_ids(table.frame[id_column], len(table), id_column)
        columns = [column for column in table.frame if column.name != target]
        candidates = [NodeIds(c.name, normalize_ids(c)) for c in columns if _may_be_id(c)]
        return cls(len(table), candidates=tuple(candidates))

    @property
    def id_columns(self) -> tuple[NodeIds, ...]:
        """The given ids, or else the candidates."""
        return self.candidates if self.given is None else (self.given,)

    @cached_property
    def pooled_ids(self) -> tuple[NodeIds, ...]:
        """All integer ids and all text ids, so that lookups do not scale with the column count."""
        pools = (
            [ids.integers.cast(pl.String) for ids in self.id_columns if ids.integers is not None],
            [ids.keys for ids in self.id_columns if ids.integers is None],
        )
        return tuple(
            NodeIds(None, pl.concat(pool, rechunk=True).unique()) for pool in pools if pool
        )

    def compute_match_fraction(self, values: pl.Series) -> float:
        """The largest fraction of a sample that is integer ids, text ids or row numbers."""
        if values.is_empty():
            return 0.0
        keys = normalize_ids(values.gather_every(max(1, len(values) // SAMPLE_SIZE)))
        matches = [ids.find_rows(keys) >= 0 for ids in self.pooled_ids]
        if self.given is None or self.given.range_start is not None:
            matches += [find_positions(keys, self.row_count, base) >= 0 for base in (0, 1)]
        return max(float(is_match.mean()) for is_match in matches)


def normalize_ids(column: pl.Series) -> pl.Series:
    """Text to match ids by: 7, "7.0" and "7e+00" are equal, and "007" stays distinct."""
    if column.dtype.is_integer():
        return column.cast(pl.String)
    keys = cells.normalize_ids(column).str.normalize("NFC")
    # Without a sign in the exponent, the cell may be a hexadecimal id such as 12e3.
    is_scientific = keys.str.contains(r"^-?\d([.,]\d+)?[eE][+-]\d+$").fill_null(False)
    if is_scientific.any():
        integers = _parse_integers(keys.str.replace(",", ".", literal=True)).cast(pl.String)
        keys = integers.zip_with(is_scientific & integers.is_not_null(), keys)
    return keys


def find_positions(keys: pl.Series, row_count: int, index_base: int) -> np.ndarray:
    """Row indices for keys that count rows from `index_base`; -1 for any other key."""
    rows = (_parse_integers(keys) - index_base).fill_null(-1).to_numpy()
    return np.where((rows >= 0) & (rows < row_count), rows, -1)


def describe_ids(ids: NodeIds) -> str:
    """The count of ids and examples of duplicates, for an error message."""
    present = ids.keys.drop_nulls()
    duplicates = format_examples(present.filter(present.is_duplicated()).to_numpy())
    return (
        f"got {len(present):,} ids"
        + (f" and {ids.keys.null_count():,} missing" if ids.keys.has_nulls() else "")
        + (f", of which {duplicates} repeat" if duplicates else "")
    )


def is_pandas_index_name(name: str) -> bool:
    """Whether pandas gives this name to an unnamed index in CSV or Parquet."""
    return bool(_PANDAS_INDEX_NAME.fullmatch(normalize_name(name)))


def is_identifier_name(name: str) -> bool:
    """Whether a column name is like `id`, `user_id`, `node` or that of a pandas index."""
    is_node_name = bool(_NODE_NAME.fullmatch(normalize_name(name)))
    return is_node_name or is_id_name(name) or is_entity_name(name) or is_pandas_index_name(name)


def _may_be_id(column: pl.Series) -> bool:
    if column.dtype.is_nested() or not column.count():
        return False
    if is_identifier_name(column.name):
        return True
    # The sample rejects most features of a wide table without a pass over all rows.
    sample = column.head(SAMPLE_SIZE)
    if sample.n_unique() < len(sample) / 2 or column.dtype.is_temporal():
        return False
    numbers = sample.cast(pl.String).cast(pl.Float64, strict=False).drop_nans()
    is_continuous = (numbers != numbers.round()).sum() > len(sample) / 10
    return not is_continuous and column.n_unique() >= MIN_DISTINCT_FRACTION * len(column)


def _parse_integers(keys: pl.Series) -> pl.Series:
    integers = keys.cast(pl.Int64, strict=False)
    if integers.null_count() == keys.null_count():
        return integers
    numbers = keys.cast(pl.Float64, strict=False)
    is_exact = ((numbers == numbers.round()) & (numbers.abs() <= 2**53)).fill_null(False)
    return integers.fill_null(numbers.set(~is_exact, None).cast(pl.Int64))


def _find_indices(values: pl.Series, ids: pl.Series) -> np.ndarray:
    # Filtering first keeps the hash table small when `values` is a sample.
    rows = ids.is_in(values.drop_nulls().implode()).arg_true()
    rows = rows.filter(ids.gather(rows).is_first_distinct())
    if rows.is_empty():
        return np.full(len(values), -1)
    indices = values.replace_strict(ids.gather(rows), rows, default=None)
    return indices.cast(pl.Int64).fill_null(-1).to_numpy()
