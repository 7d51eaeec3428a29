"""Inputs that contain row positions by format: arrays, NPZ archives and PyTorch Geometric data."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.data.io.readers import CORRUPTION_ERRORS
from graphworth.exceptions import InputError
from graphworth.graphs.graph import Graph
from graphworth.graphs.io.edge_list import EdgeOptions
from graphworth.utils.formatting import format_values


def convert_arrays(arrays: Mapping[str, Any], node_count: int, options: EdgeOptions) -> Graph:
    """Build a graph from `edge_index` and optional weights and distances in `arrays`."""
    if options.weight is not None and options.weight not in arrays:
        raise InputError(
            f"--weight: the edges have no array '{options.weight}', only {format_values(arrays)}."
        )

    def get_array(*keys: str) -> np.ndarray | None:
        value = next((arrays[key] for key in keys if key in arrays), None)
        if hasattr(value, "detach"):
            value = value.detach().cpu()  # type: ignore[union-attr]
        return None if value is None else np.asarray(value)

    edge_index = np.asarray(get_array("edge_index"))
    if options.index_base == 1 and edge_index.dtype.kind in "iuf":
        if (edge_index == 0).any():
            raise InputError("edge_index contains 0, so it cannot be read with --index-base 1.")
        edge_index = edge_index - 1
    weight = get_array(options.weight) if options.weight else get_array("weight", "edge_weight")
    if weight is not None and weight.shape[1:] == (1,):
        weight = weight[:, 0]
    distance = get_array("distance", "edge_distance")
    return Graph.from_edges(edge_index, node_count, weight=weight, distance=distance)


def convert_pyg_data(data: Any, row_count: int, options: EdgeOptions) -> Graph:
    """Build a graph from a PyTorch Geometric `Data`."""
    arrays = data.to_dict()
    # Without these, `num_nodes` is an estimate that omits trailing isolated nodes.
    node_count = data.num_nodes if "x" in arrays or "num_nodes" in arrays else row_count
    return convert_arrays(arrays, node_count, options)


def parse_npz(data: bytes, name: str, row_count: int, options: EdgeOptions) -> Graph:
    """Parse an archive with an `edge_index` array, or one from `scipy.sparse.save_npz`."""
    try:
        with np.load(io.BytesIO(data)) as archive:
            if "edge_index" in archive:
                return convert_arrays(archive, int(archive.get("n_nodes", row_count)), options)
        return convert_matrix(sparse.load_npz(io.BytesIO(data)), options)
    except InputError:
        raise
    except (*CORRUPTION_ERRORS, TypeError) as error:
        raise InputError(
            f"{name} cannot be read as edges ({error}). It must contain an array named "
            "edge_index, or a matrix saved by scipy.sparse.save_npz."
        ) from error


def parse_matrix_market(text: str, name: str, options: EdgeOptions) -> Graph:
    """Parse a Matrix Market file, whose rows and columns are the table's rows in order."""
    from scipy.io import mmread

    try:
        matrix = mmread(io.BytesIO(text.encode()))
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{name} cannot be read as Matrix Market ({error}). Correct the file."
        ) from error
    return convert_matrix(matrix, options)


def convert_matrix(matrix: Any, options: EdgeOptions) -> Graph:
    """Build a graph from a square matrix with targets as rows and sources as columns."""
    if options.weight is not None:
        raise InputError(
            f"--weight '{options.weight}' does not apply to a matrix, whose entries are the "
            "weights. Remove the option."
        )
    return Graph.from_scipy(matrix)
