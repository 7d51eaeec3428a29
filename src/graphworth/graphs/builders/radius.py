"""Radius graph: each row aggregates from the training rows within one global radius."""

from typing import Any

import numpy as np

from graphworth.graphs.builders.knn import KnnBuilder
from graphworth.neighbors.index import NeighborIndex, Neighbors, check_k


class RadiusBuilder(KnnBuilder):
    candidate_factor = 3  # without a limit, one dense region makes the edge count quadratic

    def _compute_weights(self, candidates: Neighbors, k: int) -> np.ndarray:
        return candidates.distance <= _compute_median_radius(self._training_neighbors, k)


def suggest_radius(X: Any, k: int = 5, distance: str = "euclidean") -> float:
    """Compute the radius at which a typical ball contains k other rows.

    Args:
        X: Shape (row_count, column_count).
        k: Number of neighbours, from 1 to row_count - 1.
        distance: "euclidean" or "cosine".

    Returns:
        The median over all rows of the distance to neighbour k.
    """
    index = NeighborIndex(X, distance)
    check_k(k, index.row_count)
    return _compute_median_radius(index.find_neighbors(k), k)


def _compute_median_radius(neighbors: Neighbors, k: int) -> float:
    return float(np.quantile(neighbors.distance[:, k - 1], 0.5, method="lower"))
