"""Deciding whether the first row of an edge table is a header."""

from dataclasses import replace

import polars as pl

from graphworth.data.io.layout import SAMPLE_ROW_COUNT, drop_header_rows, is_number
from graphworth.data.table import Table, deduplicate_names, make_positional_names
from graphworth.exceptions import InputError
from graphworth.graphs.io.columns import MIN_ROWS_FOR_STATISTICS, find_standard_pair
from graphworth.graphs.io.node_ids import NodeIndex


def split_header(table: Table, nodes: NodeIndex, is_edge_list_format: bool = False) -> Table:
    """Move a header from the first row into the column names.

    Args:
        table: A file read with `header=False`.
        nodes: Ids, which distinguish a header from an edge between named nodes.
        is_edge_list_format: Whether the file has comments or is space-separated, which pandas
            does not write by default.
    """
    frame = table.frame
    if frame.width < 2:
        return table
    first_row = frame.row(0)
    if frame.height > 1 and list(first_row) == make_positional_names(frame.width):
        is_header = _is_default_header(table, nodes, is_edge_list_format)
        return replace(table, frame=frame[1:]) if is_header else table
    cells = [cell for cell in first_row if cell]
    # pandas writes the index name, if any, before its default column names.
    is_index_name = first_row[0] is None or (
        not is_number(cells[0]) and nodes.compute_match_fraction(pl.Series(cells[:1])) == 0
    )
    if (
        is_index_name
        and frame.width > 2
        and list(first_row[1:]) == make_positional_names(frame.width - 1)
    ):
        frame = frame[1:, 1:]
        frame.columns = make_positional_names(frame.width)
        return replace(table, frame=frame)

    names = deduplicate_names(first_row)
    is_edge = any(map(is_number, cells)) or nodes.compute_match_fraction(pl.Series(cells[:2])) > 0
    if is_edge and find_standard_pair(names) is None:
        return table
    frame = drop_header_rows(frame, first_row)
    frame.columns = names
    return replace(table, frame=frame, named=True)


def _is_default_header(table: Table, nodes: NodeIndex, is_edge_list_format: bool) -> bool:
    """Whether a first row `0,1` is pandas' default column names rather than an edge."""
    body = table.frame[1:]
    sample = pl.concat(body[:SAMPLE_ROW_COUNT, :2].get_columns())
    if sample.has_nulls():
        return False  # The join reports the empty endpoint.
    with_first_row = pl.concat([pl.Series(["0", "1"]), sample])
    if nodes.compute_match_fraction(with_first_row) < nodes.compute_match_fraction(sample):
        return True
    if body.height >= MIN_ROWS_FOR_STATISTICS and any(
        not column.str.contains(r"^\d+$").any() for column in body.head(SAMPLE_ROW_COUNT)
    ):
        return True
    source, target = (column.cast(pl.Float64, strict=False) for column in body[:, :2])
    if ((source == 0) & (target == 1)).any():
        return True  # The edge exists under both interpretations.
    if ((source == 1) & (target == 0)).any():
        return False
    # In a path, ring or grid, most nodes are adjacent to the next, and so is node 0.
    predecessors = source.filter(target == source + 1)
    if (predecessors == 1).any() and predecessors.n_unique() >= 0.8 * source.n_unique():
        return False
    is_grouped = source[0] == 0 and source.rle_id().max() == source.n_unique() - 1
    if is_edge_list_format and (is_grouped or body.height < MIN_ROWS_FOR_STATISTICS):
        return False
    raise InputError(
        f"The first line of {table.name}, '{','.join(table.frame.row(0))}', can be an edge or the "
        "default header that pandas writes. If it is a header, replace it with column names such "
        "as source,target; if it is an edge, add those names above it."
    )
