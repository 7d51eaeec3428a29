"""k-d tree search, for points with a low intrinsic dimension."""

import numpy as np
from scipy.spatial import cKDTree

from graphworth.neighbors.backend import NearestPoints, SearchBackend
from graphworth.neighbors.ranking import TIE_TOLERANCE, select_nearest
from graphworth.neighbors.vectors import CACHE_SIZE
from graphworth.utils.chunks import iterate_chunks
from graphworth.utils.threads import map_in_threads


class KdTreeIndex(SearchBackend):
    """Processes queries in leaf order, so that consecutive queries hit the CPU cache."""

    def __init__(self, points: np.ndarray) -> None:
        self._tree = cKDTree(points, leafsize=16 + 2 * points.shape[1], balanced_tree=False)

    def find_nearest(self, queries: np.ndarray, keys: np.ndarray, k: int) -> NearestPoints:
        query_tree = cKDTree(queries, leafsize=48, balanced_tree=False, compact_nodes=False)
        return self._search_in_order(query_tree.indices, queries, keys, k)

    def find_nearest_indexed(
        self, queries: np.ndarray, keys: np.ndarray, k: int, self_indices: np.ndarray
    ) -> NearestPoints:
        leaf_rank = np.empty(self._tree.n, np.intp)
        leaf_rank[self._tree.indices] = np.arange(self._tree.n)
        return self._search_in_order(np.argsort(leaf_rank[self_indices]), queries, keys, k)

    def _search_in_order(
        self, order: np.ndarray, queries: np.ndarray, keys: np.ndarray, k: int
    ) -> NearestPoints:
        point, squared = np.empty((len(keys), k), np.intp), np.empty((len(keys), k))

        def search_rows(pending: np.ndarray, width: int) -> None:
            width = min(width, self._tree.n)
            for chunk in iterate_chunks(len(pending), CACHE_SIZE / width):
                rows = pending[chunk]
                ranks = range(1, width + 1)
                distance, indices = self._tree.query(queries.take(rows, axis=0), ranks)
                point[rows], squared[rows] = select_nearest(indices, distance**2, keys[rows], k)
                # A tie at rank k may extend beyond the candidates.
                is_tied = distance[:, -1] <= distance[:, k - 1] * (1 + TIE_TOLERANCE)
                if width < self._tree.n and is_tied.any():
                    search_rows(rows[is_tied], 3 * width)

        chunks = iterate_chunks(len(order), 2500)
        map_in_threads(lambda chunk: search_rows(order[chunk], k + 1), chunks)
        return point, squared
