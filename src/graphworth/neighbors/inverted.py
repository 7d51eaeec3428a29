"""Inverted-index search, for short texts under cosine distance.

Most pairs have no common term. They are orthogonal and all tie, so a brute-force search would
compute and shuffle each of their distances.
"""

import numpy as np
from scipy import sparse

from graphworth.neighbors.backend import NearestPoints, SearchBackend, recompute_rows
from graphworth.neighbors.brute_force import BruteForceIndex
from graphworth.neighbors.ranking import compute_pair_distances, select_nearest_pairs
from graphworth.utils.chunks import iterate_chunks

_ORTHOGONAL_SQUARED_DISTANCE = 2.0  # of two unit vectors


class InvertedIndex(SearchBackend):
    """Index of sparse, non-negative unit vectors. Queries with many postings use `fallback`."""

    def __init__(self, points: sparse.csr_array, fallback: BruteForceIndex) -> None:
        self._points, self._fallback = points, fallback
        self._postings = sparse.csr_array(points.T)

    def find_nearest(self, queries: sparse.csr_array, keys: np.ndarray, k: int) -> NearestPoints:
        posting_counts = (queries != 0) @ np.diff(self._postings.indptr).astype(np.int64)
        is_selective = posting_counts <= 64 + self._points.shape[0] / 128
        is_selective &= (queries < 0).sum(axis=1) == 0
        point, squared = np.empty((len(keys), k), np.intp), np.empty((len(keys), k))
        recompute_rows((point, squared), ~is_selective, self._fallback.find_nearest, queries, keys)
        selective_rows = np.flatnonzero(is_selective)
        for chunk in iterate_chunks(len(selective_rows), 512):
            rows = selective_rows[chunk]
            point[rows], squared[rows] = self._query_index(queries[rows], keys[rows], k)
        return point, squared

    def _query_index(self, queries: sparse.csr_array, keys: np.ndarray, k: int) -> NearestPoints:
        query, candidates = (queries @ self._postings).tocoo().coords
        exact = compute_pair_distances(queries, self._points, query, candidates)
        point, squared = select_nearest_pairs(query, candidates, exact, keys, k)
        # Points are in hash order, so a contiguous range is a seeded random sample.
        point_count = self._points.shape[0]
        padding = ((keys[:, None] % point_count).astype(np.intp) + np.arange(k)) % point_count
        offsets = np.arange(len(keys))[:, None] * (point_count + 1)
        is_unused = ~np.isin(offsets + padding, offsets + point)
        is_missing = point < 0
        is_needed = is_unused.cumsum(axis=1) <= is_missing.sum(axis=1, keepdims=True)
        point[is_missing] = padding[is_unused & is_needed]
        return point, np.minimum(squared, _ORTHOGONAL_SQUARED_DISTANCE)
