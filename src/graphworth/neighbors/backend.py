"""The interface of the search backends, which operate on distinct rows, called points."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

# Point indices and squared distances, each of shape (query_count, k).
NearestPoints = tuple[np.ndarray, np.ndarray]
Pairs = tuple[np.ndarray, ...]  # query indices, point indices and optionally distance bounds


class SearchBackend(ABC):
    recall: float | None = None  # minimum measured recall; None if every search was exact

    @abstractmethod
    def find_nearest(self, queries: Any, keys: np.ndarray, k: int) -> NearestPoints:
        """Find the k nearest points of each query, nearest first.

        Args:
            queries: Shape (query_count, column_count).
            keys: uint64 keys that break the ties of each query, shape (query_count,).
            k: Number of neighbours, at most the number of points.
        """

    def find_nearest_indexed(
        self, queries: Any, keys: np.ndarray, k: int, self_indices: np.ndarray
    ) -> NearestPoints:
        """Like `find_nearest`, where query i is known to equal point `self_indices[i]`."""
        return self.find_nearest(queries, keys, k)


def recompute_rows(
    result: NearestPoints, mask: np.ndarray, search: Callable, queries: Any, keys: np.ndarray
) -> NearestPoints:
    """Overwrite the rows `mask` of `result` with the output of the fallback `search`."""
    point, squared = result
    if mask.any():
        point[mask], squared[mask] = search(queries[mask], keys[mask], point.shape[1])
    return result
