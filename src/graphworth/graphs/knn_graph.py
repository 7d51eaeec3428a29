"""The k-nearest-neighbour graph of a table."""

from typing import Any

import numpy as np

from graphworth.exceptions import InputError
from graphworth.graphs.graph import Graph
from graphworth.neighbors.index import NeighborIndex, check_k
from graphworth.neighbors.vectors import DISTANCES, choose_distance, validate_matrix


def knn_graph(X: Any, k: int = 5, distance: str = "euclidean", seed: int = 0) -> Graph:
    """Build the exact graph in which each row aggregates from its k nearest other rows.

    Args:
        X: An array, a numeric frame or a sparse matrix, shape (row_count, column_count). It is not
            scaled.
        k: Number of neighbours, from 1 to row_count - 1.
        distance: "euclidean", "cosine", or "auto", which is cosine for mostly-zero input.
        seed: Seed for breaking ties, which never depend on the row order.

    Returns:
        A graph with `distance` and row_count * k edges, sorted by target and then by distance.
    """
    if distance not in ("auto", *DISTANCES):
        raise InputError(f"distance must be auto, {' or '.join(DISTANCES)}, got {distance!r}.")
    if distance == "auto":
        X = validate_matrix(X)
        distance = choose_distance(X)
    index = NeighborIndex(X, distance, seed)
    check_k(k, index.row_count)
    neighbors = index.find_neighbors(k)
    edges = np.empty((2, index.row_count, k), np.int64)
    edges[0], edges[1] = neighbors.index, np.arange(index.row_count)[:, None]
    return Graph(edges.reshape(2, -1), index.row_count, distance=neighbors.distance.ravel())
