"""Joining endpoints to rows: by a given id, by an inferred id column or by position."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from graphworth.exceptions import InputError
from graphworth.graphs.graph import Graph, format_examples
from graphworth.graphs.io.edge_list import EdgeList
from graphworth.graphs.io.node_ids import (
    MIN_DISTINCT_FRACTION,
    NodeIds,
    NodeIndex,
    describe_ids,
    find_positions,
    is_identifier_name,
    is_pandas_index_name,
    normalize_ids,
)
from graphworth.utils.formatting import format_values

# With fewer distinct endpoints, an integer feature can contain all of them by chance.
_MIN_ENDPOINTS_FOR_INFERENCE = 20
_POSITION_REMEDY = "If they are row positions, name the endpoint columns source_row and target_row."


@dataclass(frozen=True, eq=False)
class _Match:
    """The row of each distinct endpoint under one id column; -1 where it has none."""

    ids: NodeIds
    name: str
    rows: np.ndarray

    @property
    def is_complete(self) -> bool:
        return bool((self.rows >= 0).all()) and self.ids.is_valid

    @property
    def is_partial(self) -> bool:
        """Whether the column is incomplete, but matches too well to be unrelated."""
        match_fraction = (self.rows >= 0).mean()
        if match_fraction < 0.5 or self.is_complete:
            return False
        is_distinct = self.ids.keys.n_unique() >= MIN_DISTINCT_FRACTION * len(self.ids.keys)
        return bool(match_fraction >= 0.9) or (is_distinct and is_identifier_name(self.name))


def join_edge_list(
    edges: EdgeList, nodes: NodeIndex, index_base: int | None
) -> tuple[Graph, str | None]:
    """Replace endpoints by row indices.

    Args:
        edges: Endpoints as ids or numbers.
        nodes: The id columns to match against.
        index_base: The value of --index-base, which overrides `edges.index_base`.

    Returns:
        The edges in their given order, and the id column, or None for a join by position.
    """
    columns = [edges.source, edges.target]
    if edges.source.dtype != edges.target.dtype or not edges.source.dtype.is_integer():
        columns = [column.cast(pl.String) for column in columns]
    endpoints = pl.concat(columns)
    if endpoints.has_nulls():
        raise InputError(
            f"Edge {int(endpoints.is_null().arg_true()[0]) % len(edges.source) + 1:,} in "
            f"{edges.name} has an empty endpoint. Each edge needs two ids or row numbers: "
            "complete or remove it."
        )
    if columns[0].equals(columns[1]):
        raise InputError(f"No edge in {edges.name} joins two different nodes. Check the input.")
    distinct = endpoints.unique(maintain_order=True)
    rows, id_column = _resolve_rows(normalize_ids(distinct), edges, nodes, index_base)
    edge_index = endpoints.replace_strict(distinct, pl.Series(rows)).to_numpy().reshape(2, -1)
    graph = Graph.from_edges(
        edge_index, nodes.row_count, weight=edges.weight, distance=edges.distance
    )
    return graph, id_column


def _resolve_rows(
    keys: pl.Series, edges: EdgeList, nodes: NodeIndex, index_base: int | None
) -> tuple[np.ndarray, str | None]:
    """The row of each distinct endpoint, and the id column."""
    is_base_given = index_base is not None
    if is_base_given:
        edges = replace(edges, index_base=index_base)
    if edges.is_positional:
        return _join_by_position(keys, edges, nodes.row_count), None
    if nodes.given is not None:
        return _join_by_given_ids(keys, edges, nodes.given), nodes.given.name

    positions = find_positions(keys, nodes.row_count, edges.index_base or 0)
    positions_fit = bool((positions >= 0).all())
    candidates = nodes.candidates
    if is_base_given and positions_fit:
        # The option states that endpoints are node numbers, which only an id column can redefine.
        candidates = tuple(ids for ids in candidates if is_identifier_name(ids.name or ""))
        candidates = () if edges.resembles_export else candidates
    match = _infer_id_column(keys, edges, candidates, positions_fit)
    if match is None:
        return _join_by_position(keys, edges, nodes.row_count), None

    if match.ids.range_start == 0 and edges.index_base is None:
        _require_zero_endpoint(keys, edges, nodes.row_count)
    if positions_fit and not np.array_equal(match.rows, positions):
        is_weak = len(keys) < _MIN_ENDPOINTS_FOR_INFERENCE and match.ids.range_start is None
        if edges.resembles_export or (is_weak and not is_identifier_name(match.name)):
            raise InputError(
                f"The endpoints in {edges.name} can be row positions or values of column "
                f"'{match.name}', which give different edges. Pass --id '{match.name}' for the "
                "column, or --index-base 0 for positions."
            )
    return match.rows, match.name


def _infer_id_column(
    keys: pl.Series, edges: EdgeList, candidates: tuple[NodeIds, ...], positions_fit: bool
) -> _Match | None:
    """The one column that contains every endpoint, or None if no column is related to them."""
    matches = [
        _Match(ids, ids.name or "", ids.find_rows(keys, _get_offset(ids, edges.index_base)))
        for ids in candidates
    ]
    complete = [match for match in matches if match.is_complete]
    # A row counter is equivalent to row positions, so a partial match implies no other row order.
    partial = [match for match in matches if match.is_partial and not match.ids.is_row_counter]
    if edges.index_base == 0 and positions_fit:
        complete = [m for m in complete if not (m.ids.is_row_counter and m.ids.range_start == 1)]
    specific = [m for m in complete if not (m.ids.is_row_counter and is_pandas_index_name(m.name))]
    specific.sort(key=lambda m: (not is_identifier_name(m.name), is_pandas_index_name(m.name)))
    if any(not np.array_equal(match.rows, specific[0].rows) for match in specific[1:]):
        raise InputError(
            f"Columns {format_values(match.name for match in specific)} each contain every "
            f"endpoint in {edges.name}, but in different rows. Pass the id column with --id."
        )
    if specific and is_identifier_name(specific[0].name):
        return specific[0]
    for match in sorted(partial, key=lambda match: -(match.rows >= 0).sum()):
        if not specific or is_identifier_name(match.name):
            raise _build_partial_match_error(keys, edges, match, positions_fit)
    return next(iter(specific or complete), None)


def _build_partial_match_error(
    keys: pl.Series, edges: EdgeList, match: _Match, positions_fit: bool
) -> InputError:
    unknown = format_examples(keys.filter(match.rows < 0).to_numpy())
    remedy = _POSITION_REMEDY if positions_fit else ""
    if not match.ids.is_valid:
        problem = f"each row needs a unique id; {describe_ids(match.ids)}. Correct the column"
    else:
        problem = f"it lacks {unknown}. Remove those edges or add those rows"
        if match.ids.range_start is not None:
            remedy += (
                f" If they are these ids counted from {1 - match.ids.range_start}, pass "
                f"--id '{match.name}' --index-base {1 - match.ids.range_start}."
            )
    return InputError(
        f"The endpoints in {edges.name} appear to be values of column '{match.name}', but "
        f"{problem}, or pass another column with --id. {remedy.strip()}".strip()
    )


def _get_offset(ids: NodeIds, index_base: int | None) -> int:
    """-1 if the endpoints count from 1 and the ids from 0, else 0."""
    return -1 if index_base == 1 and ids.integers is not None and ids.integers.min() == 0 else 0


def _join_by_given_ids(keys: pl.Series, edges: EdgeList, ids: NodeIds) -> np.ndarray:
    # Without an endpoint 0, every endpoint may be an id as it is, which is what --id states.
    is_below_ids = edges.index_base == 0 and ids.range_start == 1 and (keys == "0").any()
    rows = ids.find_rows(keys, 1 if is_below_ids else _get_offset(ids, edges.index_base))
    if (rows < 0).any():
        raise InputError(
            f"Some endpoints in {edges.name} are not ids of the table: "
            f"{format_examples(keys.filter(rows < 0).to_numpy())}. Remove those edges, or check "
            f"--id{'' if ids.range_start is None else ' and --index-base'}."
        )
    return rows


def _join_by_position(keys: pl.Series, edges: EdgeList, row_count: int) -> np.ndarray:
    base = edges.index_base or 0
    rows = find_positions(keys, row_count, base)
    if (rows < 0).any():
        last = row_count - 1 + base
        remedy = "If they are ids, add a column that contains all of them and name it with --id."
        if (find_positions(keys, row_count, 1 - base) >= 0).all():
            remedy = f"If they count rows from {1 - base}, pass --index-base {1 - base}. {remedy}"
        raise InputError(
            f"Some endpoints in {edges.name} are not row numbers from {base} to "
            f"{last:,}: {format_examples(keys.filter(rows < 0).to_numpy())}. {remedy}"
        )
    if edges.index_base is None:
        _require_zero_endpoint(keys, edges, row_count)
    return rows


def _require_zero_endpoint(keys: pl.Series, edges: EdgeList, row_count: int) -> None:
    if (find_positions(keys, row_count, 1) >= 0).all():
        raise InputError(
            f"No endpoint in {edges.name} is 0, so the nodes may be numbered from 0 or from 1. "
            "Pass --index-base 0 or --index-base 1 (index_base= in Python)."
        )
