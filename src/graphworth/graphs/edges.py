"""Edge input from files and objects, and edge export."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from graphworth.data.table import Table
from graphworth.exceptions import InputError
from graphworth.graphs.graph import Graph
from graphworth.graphs.io.columns import (
    ENDPOINT_COLUMNS,
    POSITION_COLUMNS,
    VALUE_COLUMNS,
    extract_edge_list,
)
from graphworth.graphs.io.dispatch import load_edge_source
from graphworth.graphs.io.edge_list import EdgeList, EdgeOptions
from graphworth.graphs.io.joining import join_edge_list
from graphworth.graphs.io.node_ids import NodeIndex
from graphworth.utils.files import write_atomically


def read_edges(
    source: Any,
    n_rows: int,
    *,
    ids: Any = None,
    directed: bool = False,
    weight: str | None = None,
    index_base: int | None = None,
    separator: str | None = None,
) -> Graph:
    """Read edges between the rows of a table.

    Args:
        source: A path, a frame, a dict of columns, a networkx graph, or an input that holds row
            positions: a (2, E) edge_index, a SciPy matrix, a PyG `Data` or a `Graph`.
        n_rows: Number of rows in the node table.
        ids: One id for each row. Without it, endpoints are row numbers.
        directed: If true, each target aggregates from its source, and not the reverse.
        weight: The column or attribute with the weights, if it is not named `weight`.
        index_base: 0 or 1, the number of the first node. Required if no endpoint is 0 and
            neither `ids` nor the format specifies it.
        separator: The field separator of a text file; detected by default.

    Returns:
        The graph without self-loops and edges of weight 0. A repeated edge appears once, with
        its largest weight.
    """
    options = EdgeOptions(weight, index_base, separator)
    return _load_graph(source, NodeIndex.from_ids(ids, n_rows), directed, options)[0]


def join_edges(
    source: Any,
    table: Table,
    *,
    id_column: str | None,
    target: str | None,
    directed: bool = False,
    weight: str | None = None,
    index_base: int | None = None,
    separator: str | None = None,
) -> tuple[Graph, str | None]:
    """Read edges as `read_edges` does, and infer the id column of `table` if none is given.

    Args:
        table: The node table.
        id_column: Resolved name of the id column, or None to infer it.
        target: Resolved name of the target column, which is never inferred as the id.

    Returns:
        The graph and the id column: `id_column` if it is given, else the inferred column, else
        None for a join by row position.
    """
    options = EdgeOptions(weight, index_base, separator)
    nodes = NodeIndex.from_table(table, id_column, target)
    graph, inferred_column = _load_graph(source, nodes, directed, options)
    return graph, id_column or inferred_column


def write_edges(
    graph: Graph,
    path: str | os.PathLike[str],
    *,
    table: Table | None = None,
    id_column: str | None = None,
) -> None:
    """Write row positions as CSV, Parquet or NPZ, according to the suffix of `path`.

    If `source` and `target` alone would not be read back as positions, CSV and Parquet files
    repeat them as `source_row` and `target_row`.

    Args:
        table: The node table, whose columns could be mistaken for the endpoints' ids.
        id_column: Resolved name of the id column of `table`, if the user gave one.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet", ".npz"):
        raise InputError(f"The name '{path.name}' must end in .csv, .parquet or .npz.")
    values = {name: array for name in VALUE_COLUMNS if (array := getattr(graph, name)) is not None}
    try:
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            if suffix == ".npz":
                np.savez(file, edge_index=graph.edge_index, n_nodes=graph.n_nodes, **values)
                return
            columns = dict(zip(ENDPOINT_COLUMNS, graph.edge_index, strict=True)) | values
            frame = pl.DataFrame(columns)
            if graph.n_edges and not _is_joined_by_position(frame, graph, table, id_column):
                frame = frame.hstack(
                    pl.DataFrame(graph.edge_index.T, POSITION_COLUMNS, orient="row")
                )
            (frame.write_csv if suffix == ".csv" else frame.write_parquet)(file)
    except OSError as error:
        raise InputError(f"'{path}' cannot be written ({error}). Choose another path.") from error


def _is_joined_by_position(
    frame: pl.DataFrame, graph: Graph, table: Table | None, id_column: str | None
) -> bool:
    """Whether reading `frame` with `table` and no other option reproduces `graph`."""
    try:
        nodes = NodeIndex(graph.n_nodes)
        if table is not None:
            nodes = NodeIndex.from_table(table, id_column, None)
        joined, _ = join_edge_list(extract_edge_list(Table(frame), nodes, None), nodes, None)
    except InputError:
        return False
    return np.array_equal(joined.edge_index, graph.edge_index)


def _load_graph(
    source: Any, nodes: NodeIndex, directed: bool, options: EdgeOptions
) -> tuple[Graph, str | None]:
    graph, id_column = load_edge_source(source, nodes, options), None
    if isinstance(graph, EdgeList):
        graph, id_column = join_edge_list(graph, nodes, options.index_base)
    if graph.n_nodes != nodes.row_count:
        raise InputError(
            f"The edges are for {graph.n_nodes:,} rows, but the table has {nodes.row_count:,}. "
            "Pass the edges of this table."
        )
    graph = _coalesce_edges(graph, directed)
    if not graph.n_edges:
        raise InputError("No edge joins two different rows with a weight above 0. Check the edges.")
    return graph, id_column


def _coalesce_edges(graph: Graph, directed: bool) -> Graph:
    """Deduplicate the edges, sort them by target, and symmetrise them unless `directed`."""
    edges, input_indices = graph.edge_index, np.arange(graph.n_edges)
    if not directed:
        edges, input_indices = np.hstack([edges, edges[::-1]]), np.tile(input_indices, 2)
    if graph.weight is None and graph.distance is None:
        # Without edge attributes, sorting the keys is far faster than an argsort.
        keys = np.sort((edges[1] * graph.n_nodes + edges[0])[edges[0] != edges[1]])
        targets, sources = np.divmod(keys[np.diff(keys, prepend=-1) > 0], graph.n_nodes)
        return Graph(np.stack([sources, targets]), graph.n_nodes)
    weight = np.ones(len(input_indices)) if graph.weight is None else graph.weight[input_indices]
    kept = np.flatnonzero((edges[0] != edges[1]) & (weight > 0))
    kept = kept[np.argsort(-weight[kept], kind="stable")]
    kept = kept[np.unique(edges[1, kept] * graph.n_nodes + edges[0, kept], return_index=True)[1]]
    values = [
        None if array is None else array[input_indices[kept]]
        for array in (graph.weight, graph.distance)
    ]
    return Graph(edges[:, kept], graph.n_nodes, *values)
