"""Dispatching an edge source to the reader of its format."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from scipy import sparse

from graphworth.data import TableOptions, read_table
from graphworth.data.io.delimited import open_text
from graphworth.data.io.readers import (
    CORRUPTION_ERRORS,
    READERS,
    UNSUPPORTED_SUFFIXES,
    decompress_file,
)
from graphworth.exceptions import InputError
from graphworth.graphs.graph import Graph
from graphworth.graphs.io import arrays, networkx_formats
from graphworth.graphs.io.columns import extract_edge_list
from graphworth.graphs.io.edge_list import EdgeList, EdgeOptions
from graphworth.graphs.io.header import split_header
from graphworth.graphs.io.node_ids import NodeIndex
from graphworth.graphs.io.text import parse_edge_text
from graphworth.utils.formatting import format_values

_VALID_FORMS = (
    "edges must be one edge set: the path of a file, a frame or a dict of columns such as "
    "{'source': [0, 1], 'target': [1, 2]}, a (2, E) edge_index array, a SciPy sparse matrix, "
    "a networkx graph, a PyTorch Geometric Data or a Graph"
)
_PAJEK_HEADER = re.compile(r"(\s*%.*)?(\n\s*%.*)*+\s*\*(vertices|network)\s", re.IGNORECASE)


def load_edge_source(source: Any, nodes: NodeIndex, options: EdgeOptions) -> Graph | EdgeList:
    """Return a `Graph` if the format holds row positions, else an `EdgeList` to be joined."""
    # A networkx graph cannot exist unless networkx is already imported.
    networkx = sys.modules.get("networkx")
    if isinstance(source, str | os.PathLike):
        return _load_file(Path(source).expanduser(), nodes, options)
    if isinstance(source, Graph):
        values = {key: value for key, value in vars(source).items() if value is not None}
        return arrays.convert_arrays(values, source.n_nodes, replace(options, index_base=0))
    if sparse.issparse(source):
        return arrays.convert_matrix(source, options)
    if networkx and isinstance(source, networkx.Graph):
        return networkx_formats.convert_networkx_graph(source, "the graph", options.weight)
    if isinstance(source, dict) and (len(source) < 2 or not all(map(_is_column, source.values()))):
        raise InputError(
            f"{_VALID_FORMS}; got a dict with the keys {format_values(source) or 'none'}."
        )
    if isinstance(source, dict | pl.LazyFrame) or hasattr(source, "columns"):
        table = replace(read_table(source), name="the edge table")
        return extract_edge_list(table, nodes, options.weight)
    if getattr(source, "edge_index", None) is not None:
        return arrays.convert_pyg_data(source, nodes.row_count, options)
    is_array = hasattr(source, "__array__")
    if not is_array and not (isinstance(source, list | tuple) and all(map(_is_column, source))):
        raise InputError(f"{_VALID_FORMS}; got {type(source).__name__}.")
    if not is_array and len({len(row) for row in source}) > 1:
        raise InputError("The rows of edge_index must have equal lengths, for shape (2, E).")
    return arrays.convert_arrays({"edge_index": source}, nodes.row_count, options)


def _is_column(value: Any) -> bool:
    if isinstance(value, list | tuple | range):
        return not value or _is_scalar(value[0])
    return len(getattr(value, "shape", ())) == 1


def _is_scalar(value: Any) -> bool:
    is_sized = hasattr(value, "__len__") and getattr(value, "ndim", None) != 0
    return isinstance(value, str | bytes) or not is_sized


def _load_file(path: Path, nodes: NodeIndex, options: EdgeOptions) -> Graph | EdgeList:
    try:
        inner_path, data = decompress_file(path)
    except CORRUPTION_ERRORS as error:
        contents = " with an edge_index array" if path.suffix.lower() == ".npz" else ""
        raise InputError(
            f"'{path}' cannot be read ({error}). Pass the path of an edge file{contents}."
        ) from error
    name, suffix = path.name, inner_path.suffix.lower()
    if suffix == ".npz":
        return arrays.parse_npz(data, name, nodes.row_count, options)
    if suffix == ".graphml" or (suffix == ".xml" and b"<graphml" in data[:4096]):
        return networkx_formats.parse_graphml(data, name, nodes, options.weight)
    if suffix in READERS or suffix in UNSUPPORTED_SUFFIXES:
        table = replace(read_table(path, TableOptions(header=False)), name=name)
        if not table.named and all(dtype == pl.String for dtype in table.frame.dtypes):
            table = split_header(table, nodes)
        return extract_edge_list(table, nodes, options.weight)

    try:
        text = open_text(data, None).read()
    except (InputError, UnicodeError) as error:
        raise InputError(f"{name} cannot be decoded as text. Save it as UTF-8.") from error
    if text[:14].lower().lstrip("%").startswith("matrixmarket") or suffix == ".mtx":
        return arrays.parse_matrix_market(text, name, options)
    if suffix == ".gml":
        return networkx_formats.parse_gml(text, name, options.weight)
    if _PAJEK_HEADER.match(text):
        return networkx_formats.parse_pajek(text, name, nodes, options.weight)
    return parse_edge_text(text, name, nodes, options)
