"""Brute-force search by matrix products, for points with a high intrinsic dimension.

Products, in float32 where that is precise enough, give a lower bound of every squared distance.
Exact distances are computed only for the candidates that the bound does not exclude.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import get_blas_funcs

from graphworth.neighbors import vectors
from graphworth.neighbors.backend import NearestPoints, Pairs, SearchBackend
from graphworth.neighbors.ranking import TIE_TOLERANCE, compute_pair_distances, select_nearest_pairs
from graphworth.neighbors.vectors import Matrix, compute_squared_norms, to_csr, to_dense
from graphworth.utils.chunks import iterate_chunks
from graphworth.utils.threads import limit_blas_threads

_PADDING_BOUND = 1e30  # exceeds the bound of any point, as values are scaled to at most 1


class BruteForceIndex(SearchBackend):
    """Exact index that splits the columns into a dense and a sparse factor."""

    min_dense_density = 0.08  # below this density, a sparse product is faster

    def __init__(self, points: Matrix, dtype: type = np.float32) -> None:
        self._points = points
        point_count = points.shape[0]
        sample = points[:512]  # random, as points are in hash order
        is_sparse = vectors.compute_column_density(sample) < self.min_dense_density
        self._dense_columns = np.flatnonzero(~is_sparse)
        self._sparse_columns = np.flatnonzero(is_sparse)
        # The rounding error grows with the norm, so centre the points.
        median = np.median(to_dense(sample[:31][:, self._dense_columns]), axis=0)
        self._center = median.astype(np.float64)
        self._scale = 1 / max(float(points.max()), -float(points.min()), 1e-150)
        self._group_size = int(np.clip(np.sqrt(point_count) / 6, 1, 64))
        padded_count = point_count + -point_count % self._get_padding_multiple(point_count)
        self._dense = np.empty((padded_count, len(self._dense_columns) + 1), dtype)
        sparse_part, norms = self._split_columns(points, self._dense[:point_count])
        term_count = len(self._dense_columns) + int(np.diff(sparse_part.indptr).max())
        self._relative_error = (term_count + 10) * float(np.finfo(self._dense.dtype).eps) / 2
        self._max_norm = float(norms.max())
        self._dense[:point_count, -1] = norms * (self._relative_error - 0.5)
        self._dense[point_count:] = 0
        self._dense[point_count:, -1] = -_PADDING_BOUND
        self._sparse = sparse.csr_array(-2 * sparse_part.T)

    def _get_padding_multiple(self, point_count: int) -> int:
        """Return the number to a multiple of which `point_count` is padded."""
        return self._group_size

    def _split_columns(
        self, rows: Matrix, dense_part: np.ndarray
    ) -> tuple[sparse.csr_array, np.ndarray]:
        """Scale `rows` and split them into the dense and the sparse columns.

        Args:
            rows: Shape (row_count, column_count).
            dense_part: Output, shape (row_count, dense_column_count + 1), for the centred dense
                columns and a column of ones.

        Returns:
            The sparse columns, and the squared norms, shape (row_count,).
        """
        selected = rows[:, self._dense_columns] if len(self._sparse_columns) else rows
        for chunk in iterate_chunks(len(dense_part), vectors.CACHE_SIZE / dense_part.shape[1]):
            centered = to_dense(selected[chunk]).astype(np.float64)
            centered -= self._center
            np.multiply(centered, self._scale, out=dense_part[chunk, :-1])
        dense_part[:, -1] = 1
        sparse_part = to_csr(rows[:, self._sparse_columns]) * self._scale
        norms = compute_squared_norms(dense_part[:, :-1]) + compute_squared_norms(sparse_part)
        return sparse_part.astype(dense_part.dtype), norms

    def _iterate_bounds(self, queries: Matrix) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Compute lower bounds for chunks of queries q against all points p.

        Yields:
            The chunk; |p|^2 - 2 q.p, shape (chunk_size, padded_count), in a reused buffer; and
            |q|^2, shape (chunk_size,).
        """
        padded_count, column_count = self._dense.shape
        dense_part = np.empty((queries.shape[0], column_count), self._dense.dtype)
        sparse_part, norms = self._split_columns(queries, dense_part)
        # Small chunks fit in the cache; with many columns, large ones amortise BLAS packing.
        chunk_size = max(min(2 * column_count, 1024), 48, (1 << 18) // padded_count)
        chunk_size = max(min(chunk_size, (1 << 24) // padded_count) // 16 * 16, 4)
        buffer = np.empty((min(chunk_size, len(norms)), padded_count), dense_part.dtype)
        gemm = get_blas_funcs("gemm", (buffer,))
        for chunk in iterate_chunks(len(norms), chunk_size):
            bounds = buffer[: chunk.stop - chunk.start]
            if self._sparse.nnz:
                self._multiply_sparse(sparse_part, chunk.start, bounds)
            gemm(
                -2.0, self._dense.T, dense_part[chunk].T, float(self._sparse.nnz > 0), bounds.T,
                trans_a=True, overwrite_c=True,
            )  # fmt: skip
            yield chunk, bounds, norms[chunk]

    def _multiply_sparse(self, queries: sparse.csr_array, start: int, out: np.ndarray) -> None:
        for chunk in iterate_chunks(len(out), max(64 * vectors.CACHE_SIZE / out.shape[1], 8)):
            starts = queries.indptr[start + chunk.start : start + chunk.stop + 1]
            nonzero = slice(starts[0], starts[-1])
            terms = self._sparse[queries.indices[nonzero]]
            terms.data *= np.repeat(queries.data[nonzero], np.diff(terms.indptr))
            # `toarray` sums repeated entries several times faster than a sparse product would.
            entries = (terms.data, terms.indices, terms.indptr[starts - starts[0]])
            sparse.csr_array(entries, shape=out[chunk].shape).toarray(out=out[chunk])

    def _select_candidates(self, bounds: np.ndarray, norms: np.ndarray, k: int) -> Pairs:
        """Return (query, point) pairs, sorted by query, that include the k nearest and ties."""
        group_size = self._group_size if 4 * k * self._group_size <= bounds.shape[1] else 1
        # At least k points have a bound at or below the k-th smallest group minimum.
        groups = bounds.reshape(len(bounds), group_size, -1)
        minima = groups.min(axis=1)
        threshold = self._compute_threshold(np.partition(minima, k - 1, axis=1)[:, k - 1], norms)
        # Negating `>` keeps the NaN bounds of a query that overflows float32.
        query, group = np.divmod(np.flatnonzero(~(minima > threshold[:, None])), minima.shape[1])
        is_candidate = ~(groups[query, :, group] > threshold[query, None])
        pair, member = np.divmod(np.flatnonzero(is_candidate), group_size)
        point = member * minima.shape[1] + group[pair]
        is_point = point < self._points.shape[0]
        return query[pair][is_point], point[is_point]

    def _compute_radius(self, kth_bound: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """Bound the squared distance of neighbour k, given the k-th smallest lower bound."""
        # With relative error e, a bound errs by at most 4e(|q|^2 + |p|^2) <= 4e(3|q|^2 + 2d^2).
        error, kth_bound = self._relative_error, np.maximum(kth_bound, 0)
        absolute = kth_bound + 5 * error * (norms + self._max_norm)
        radius = np.minimum(absolute, (kth_bound + 14 * error * norms) / (1 - 10 * error))
        return radius * (1 + TIE_TOLERANCE) + 1e5 * np.finfo(kth_bound.dtype).tiny

    def _compute_threshold(self, kth_bound: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """Apply `_compute_radius` to bounds that omit the term |q|^2."""
        threshold = self._compute_radius(kth_bound + norms, norms) - norms
        return np.nextafter(threshold.astype(kth_bound.dtype), np.inf)

    def needs_float64(self) -> bool:
        """Whether rounding errors exceed neighbour distances, as in tight, distant clusters."""
        with limit_blas_threads():
            _, bounds, norms = next(self._iterate_bounds(self._points[:16]))
        k = min(10, self._points.shape[0] - 1)
        kth_bound = np.partition(bounds, k, axis=1)[:, k] + norms
        # One extreme value scales the others down until their squares underflow.
        noise = 50 * self._relative_error * norms + 1e7 * np.finfo(kth_bound.dtype).tiny
        return bool(np.mean(kth_bound < noise) > 0.1)

    def find_nearest(self, queries: Matrix, keys: np.ndarray, k: int) -> NearestPoints:
        point, squared = np.empty((len(keys), k), np.intp), np.empty((len(keys), k))
        with np.errstate(over="ignore", invalid="ignore"):
            for chunk, bounds, norms in self._iterate_bounds(queries):
                pairs = self._select_candidates(bounds, norms, k)
                point[chunk], squared[chunk] = self._rank_pairs(queries, keys, k, chunk, pairs)
        return point, squared

    def _rank_pairs(
        self, queries: Matrix, keys: np.ndarray, k: int, chunk: slice, pairs: Pairs
    ) -> NearestPoints:
        """Rank candidate `pairs`, whose queries are relative to `chunk`, by exact distance."""
        query, point = pairs
        squared = compute_pair_distances(queries, self._points, query + chunk.start, point)
        return select_nearest_pairs(query, point, squared, keys[chunk], k)
