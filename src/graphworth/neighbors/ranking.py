"""Ranking of candidate neighbours: by float64 distance, then by a seeded key.

Backends only generate candidates, so all exact backends give the same result.
"""

import numpy as np

from graphworth.neighbors.backend import NearestPoints, Pairs
from graphworth.neighbors.vectors import CACHE_SIZE, Matrix, compute_squared_norms, mix_bits
from graphworth.utils.chunks import iterate_chunks

# Equal distances can differ in their last bits, and rounding noise must not decide a tie.
_ROUNDED_BIT_COUNT = 12
TIE_TOLERANCE = 2.0 ** (_ROUNDED_BIT_COUNT - 50)  # upper bound of the relative difference in a tie


def compute_pair_distances(
    queries: Matrix, points: Matrix, query: np.ndarray, point: np.ndarray
) -> np.ndarray:
    """Compute the squared distance of `queries[query[i]]` and `points[point[i]]` for each i."""
    squared = np.empty(len(query))
    if isinstance(points, np.ndarray):
        for chunk in iterate_chunks(len(query), 2 * CACHE_SIZE / points.shape[1]):
            differences = points.take(point[chunk], axis=0).astype(np.float64, copy=False)
            differences -= queries.take(query[chunk], axis=0)
            squared[chunk] = np.vecdot(differences, differences)
    else:
        chunk_size = 8 * CACHE_SIZE * points.shape[0] / (points.nnz + 1)
        for chunk in iterate_chunks(len(query), chunk_size):
            squared[chunk] = compute_squared_norms(points[point[chunk]] - queries[query[chunk]])
    return squared


def sort_pairs(query: np.ndarray, point: np.ndarray, distance: np.ndarray) -> Pairs:
    """Sort pairs by query, then by `distance`: non-negative float32, which sorts by its bits."""
    order = np.argsort(query.astype(np.int64) << 32 | np.abs(distance).view(np.uint32))
    return query[order], point[order], distance[order]


def select_nearest_pairs(
    query: np.ndarray, point: np.ndarray, squared: np.ndarray, keys: np.ndarray, k: int
) -> NearestPoints:
    """Apply `select_nearest` to a flat list of (query, point) pairs.

    Args:
        query: Query indices in ascending order, shape (pair_count,).
        point: Point indices, shape (pair_count,).
        squared: Squared distances, shape (pair_count,).
        keys: uint64 tie-breaking keys, shape (query_count,).
        k: Number of neighbours.

    Returns:
        Point indices and squared distances, shape (query_count, k), padded with -1 and infinity.
    """
    counts = np.bincount(query, minlength=len(keys))
    mask = np.arange(max(counts.max(), k)) < counts[:, None]
    points, distances = np.full(mask.shape, -1), np.full(mask.shape, np.inf)
    points[mask], distances[mask] = point, squared
    return select_nearest(points, distances, keys, k)


def select_nearest(
    point: np.ndarray, squared: np.ndarray, keys: np.ndarray, k: int
) -> NearestPoints:
    """Select the k nearest candidates of each query, nearest first.

    Args:
        point: Point indices, shape (query_count, candidate_count).
        squared: Squared distances, of the same shape.
        keys: uint64 keys, shape (query_count,). Each permutes tied points differently, so
            that ties create no hubs.
        k: Number of neighbours.

    Returns:
        Point indices and rounded squared distances, each of shape (query_count, k).
    """
    bits = squared.view(np.uint64) + (1 << _ROUNDED_BIT_COUNT - 1)
    bits >>= _ROUNDED_BIT_COUNT
    bits <<= _ROUNDED_BIT_COUNT
    squared = bits.view(np.float64)
    # Candidates from a k-d tree are usually sorted already.
    is_unsorted = squared[:, 1:] <= squared[:, :-1]
    if np.count_nonzero(is_unsorted) > len(is_unsorted) / 4:
        return _sort_candidates(point, squared, keys, k)
    if len(rows := np.flatnonzero(is_unsorted) // max(is_unsorted.shape[1], 1)):
        point = point.copy()
        point[rows, :k], squared[rows, :k] = _sort_candidates(
            point[rows], squared[rows], keys[rows], k
        )
    return point[:, :k], squared[:, :k]


def _sort_candidates(
    point: np.ndarray, squared: np.ndarray, keys: np.ndarray, k: int
) -> NearestPoints:
    order = np.argsort(squared, axis=1)[:, : k + 1]
    smallest = np.take_along_axis(squared, order, axis=1)
    has_tie = (smallest[:, 1:] == smallest[:, :-1]).any(axis=1)
    tie_keys = mix_bits(keys[has_tie, None] + point[has_tie].astype(np.uint64))
    order[has_tie] = np.lexsort((tie_keys, squared[has_tie]), axis=1)[:, : k + 1]
    return np.take_along_axis(point, order[:, :k], axis=1), smallest[:, :k]
