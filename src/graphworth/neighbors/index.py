"""Seeded nearest-neighbour search, exact by default, with automatic backend selection."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from graphworth.exceptions import InputError
from graphworth.neighbors import vectors
from graphworth.neighbors.backend import NearestPoints, SearchBackend
from graphworth.neighbors.brute_force import BruteForceIndex
from graphworth.neighbors.inverted import InvertedIndex
from graphworth.neighbors.kd_tree import KdTreeIndex
from graphworth.neighbors.search_options import EXACT_SEARCH, SearchOptions
from graphworth.neighbors.symmetric import SymmetricIndex
from graphworth.neighbors.vectors import DISTANCES, Matrix, hash_rows, validate_matrix

_MAX_TREE_COLUMNS = 128  # with more columns, a k-d tree is always slower
_MIN_IVF_POINTS = 20_000


@dataclass(frozen=True)
class Neighbors:
    """The neighbours of each query, nearest first, padded with index -1 and infinite distance."""

    index: np.ndarray  # (query_count, k)
    distance: np.ndarray  # (query_count, k)

    @classmethod
    def make_empty(cls, query_count: int, k: int) -> "Neighbors":
        return cls(np.full((query_count, k), -1), np.full((query_count, k), np.inf))

    def take_nearest(self, k: int) -> "Neighbors":
        return Neighbors(self.index[:, :k], self.distance[:, :k])


def check_k(k: Any, row_count: int) -> None:
    """Raise `InputError` unless k is an integer from 1 to `row_count` - 1."""
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k must be an integer of at least 1, got {k!r}.")
    if k >= row_count:
        raise InputError(
            f"k excludes the row itself, so with {row_count} rows the largest k is "
            f"{max(row_count - 1, 0)}; got {k}. Use a smaller k or more rows."
        )


class NeighborIndex:
    """Index of source rows. For j < k, the first j of k neighbours are the j nearest neighbours.

    Duplicate rows are searched as one point. Each group of duplicates has a seeded cyclic order,
    which each query enters at its own offset, so duplicates add no search cost and none becomes a
    hub.

    Args:
        X: An array, a frame or a sparse matrix, shape (row_count, column_count).
        distance: "euclidean" or "cosine".
        seed: Seed for breaking ties.
        search: The backends that may be selected.
    """

    def __init__(
        self,
        X: Any,
        distance: str = "euclidean",
        seed: int = 0,
        search: SearchOptions = EXACT_SEARCH,
    ) -> None:
        if distance not in DISTANCES:
            raise InputError(f"distance must be {' or '.join(DISTANCES)}, got {distance!r}.")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"seed must be an integer of at least 0, got {seed!r}.")
        self._distance, self._seed = distance, seed
        rows = validate_matrix(X)
        self.row_count, self._column_count = rows.shape
        if not self.row_count:
            raise InputError("X has no rows. At least 2 are required.")
        is_wide = self._column_count > _MAX_TREE_COLUMNS
        self._is_sparse = is_wide and vectors.compute_column_density(rows[:256]).mean() < 0.2
        self._rows, self._is_zero = self._transform_rows(rows)
        self._keys = hash_rows(self._rows, seed)
        self._permutation = np.random.default_rng([seed, 1]).permutation(self.row_count)
        self._row_order = np.argsort(self._keys)
        keys = self._keys[self._row_order]
        self._group_starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
        self._group_sizes = np.diff(self._group_starts, append=self.row_count)
        if len(self._group_sizes) < self.row_count:
            order = np.argsort(self._keys[self._permutation], kind="stable")
            self._row_order = self._permutation[order]
        points = self._rows[self._row_order[self._group_starts]]
        self._backend = _select_backend(points, distance, search)

    @property
    def recall(self) -> float | None:
        """The minimum measured recall; None if every search was exact."""
        return self._backend.recall

    def _transform_rows(self, rows: Matrix) -> tuple[Matrix, np.ndarray]:
        """Map `rows` to Euclidean space. Also return the mask of zero rows under cosine."""
        rows = vectors.to_csr(rows) if self._is_sparse else vectors.to_dense(rows)
        if self._distance == "cosine":
            return vectors.normalize_rows(rows)
        return rows, np.zeros(rows.shape[0], bool)

    def find_neighbors(self, k: int) -> Neighbors:
        """Find the k nearest other rows of each indexed row."""
        row_indices = np.arange(self.row_count)
        keys = self._keys + vectors.generate_keys(self.row_count, self._seed, stream=2)
        result = self._search_rows(self._rows, self._is_zero, keys, k + 1, is_indexed=True)
        if (result.index[:, 0] == row_indices).all():
            return Neighbors(result.index[:, 1:], result.distance[:, 1:])
        is_other = result.index != row_indices[:, None]
        is_other[is_other.all(axis=1), -1] = False
        index, distance = result.index[is_other], result.distance[is_other]
        return Neighbors(index.reshape(-1, k), distance.reshape(-1, k))

    def query(self, X: Any, k: int, salt: np.ndarray | None = None) -> Neighbors:
        """Find the k nearest indexed rows of each new row, independently of the other new rows.

        Args:
            X: Shape (query_count, column_count).
            k: Number of neighbours.
            salt: uint64 values, shape (query_count,). Equal rows break ties equally unless their
                salts differ.
        """
        rows, is_zero = self._transform_rows(validate_matrix(X, self._column_count))
        keys = hash_rows(rows, self._seed) + (0 if salt is None else salt)
        return self._search_rows(rows, is_zero, keys, k, is_indexed=False)

    def _search_rows(
        self, rows: Matrix, is_zero: np.ndarray, keys: np.ndarray, k: int, is_indexed: bool
    ) -> Neighbors:
        width = min(k, self.row_count)
        row_indices = np.flatnonzero(~is_zero) if is_indexed else None
        if is_zero.any():
            result = Neighbors.make_empty(len(keys), width)
            offset = (keys[is_zero, None] % self.row_count).astype(np.intp)
            result.index[is_zero] = self._permutation[(offset + np.arange(width)) % self.row_count]
            result.distance[is_zero] = 1
            result.index[~is_zero], result.distance[~is_zero] = self._search_backend(
                rows[~is_zero], keys[~is_zero], width, row_indices
            )
        else:
            result = Neighbors(*self._search_backend(rows, keys, width, row_indices))
        if width == k:
            return result
        padded = Neighbors.make_empty(len(keys), k)
        padded.index[:, :width], padded.distance[:, :width] = result.index, result.distance
        return padded

    def _search_backend(
        self, rows: Matrix, keys: np.ndarray, k: int, indices: np.ndarray | None
    ) -> NearestPoints:
        point_count = len(self._group_sizes)
        width = min(k, point_count)
        if indices is not None:
            points = np.empty(self.row_count, np.intp)
            points[self._row_order] = np.repeat(np.arange(point_count), self._group_sizes)
            point, squared = self._backend.find_nearest_indexed(rows, keys, width, points[indices])
        else:
            point, squared = self._backend.find_nearest(rows, keys, width)
        if point_count < self.row_count:
            point, squared = self._expand_duplicates(point, squared, keys, k, indices)
        if self._distance == "cosine":
            return self._row_order.take(point), np.divide(squared, 2, out=squared)
        return self._row_order.take(point), np.sqrt(squared, out=squared)

    def _expand_duplicates(
        self,
        point: np.ndarray,
        squared: np.ndarray,
        keys: np.ndarray,
        k: int,
        rows: np.ndarray | None,
    ) -> NearestPoints:
        """Expand ranked points to k indices into `_row_order`, with their squared distances."""
        start, size = self._group_starts[point], self._group_sizes[point]
        offset = (vectors.mix_bits(keys[:, None] - point.astype(np.uint64)) >> 1).astype(np.intp)
        if rows is not None:
            # A row enters its own group at itself, so all duplicates have the same out-degree.
            position = np.argsort(self._row_order)[rows, None] - start
            offset = np.where((position >= 0) & (position < size), position, offset)
        counts = np.diff(np.minimum(size.cumsum(axis=1), k), axis=1, prepend=0).ravel()
        slots = np.repeat(np.arange(counts.size), counts)
        steps = np.arange(len(slots)) - (counts.cumsum() - counts)[slots]
        positions = start.ravel()[slots] + (offset.ravel()[slots] + steps) % size.ravel()[slots]
        return positions.reshape(-1, k), squared.ravel()[slots].reshape(-1, k)


def _select_backend(points: Matrix, distance: str, search: SearchOptions) -> SearchBackend:
    is_dense = isinstance(points, np.ndarray)
    # Brute force on a GPU is faster than IVF on the CPU.
    use_ivf = search.approximate and not search.use_accelerator
    use_ivf = use_ivf and is_dense and points.shape[0] >= _MIN_IVF_POINTS
    if is_dense and _is_tree_faster(points, use_ivf):
        return KdTreeIndex(points)
    if search.use_accelerator:
        from graphworth.neighbors.accelerator import build_device_index

        brute_force = build_device_index(points)
    else:
        brute_force = SymmetricIndex(points)
    if brute_force.needs_float64():
        brute_force = BruteForceIndex(points, np.float64)
    if use_ivf:
        from graphworth.neighbors.ivf import IvfIndex

        return IvfIndex(points, brute_force)
    if distance == "cosine" and not is_dense and points.min() >= 0:
        return InvertedIndex(points, brute_force)
    return brute_force


def _is_tree_faster(points: np.ndarray, use_ivf: bool) -> bool:
    """Compare estimated costs, which depend on the intrinsic dimension of `points`."""
    point_count, column_count = points.shape
    if column_count <= 4 or column_count > _MAX_TREE_COLUMNS:
        return column_count <= 4
    # A tree visits about the points within twice the distance of the tenth neighbour.
    distance, k = cdist(points[:12], points), min(10, point_count - 1)
    visited_count = np.median((distance <= 2 * np.partition(distance, k)[:, k, None]).sum(axis=1))
    # Costs are in nanoseconds per query, fitted to timings of the backends.
    product_cost = point_count * (0.5 + 0.01 * column_count)
    cost = min(1000 + product_cost, 3500 + 0.6 * product_cost)  # plain or symmetric
    cost = min(cost, 50 * point_count**0.5) if use_ivf else cost
    return bool(3 * column_count * (visited_count + 30) < cost)
