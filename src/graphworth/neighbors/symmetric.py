"""Brute-force self-join that computes the product of each pair of points once.

A sample gives each point a squared radius that probably contains its neighbours. Points are sorted
by descending radius, so a pair within either radius is within that of the first point. Points whose
radius is too small, or contains many ties, fall back to the plain brute-force search.
"""

from functools import partial

import numpy as np

from graphworth.neighbors.backend import NearestPoints, Pairs, recompute_rows
from graphworth.neighbors.brute_force import BruteForceIndex
from graphworth.neighbors.ranking import compute_pair_distances, select_nearest_pairs, sort_pairs
from graphworth.neighbors.vectors import Matrix
from graphworth.utils.chunks import iterate_chunks
from graphworth.utils.threads import map_in_threads

_TILE_SIZE = 512  # points on each side of one matrix product
_MAX_BAND_COUNT = 64


class SymmetricIndex(BruteForceIndex):
    def find_nearest_indexed(
        self, queries: Matrix, keys: np.ndarray, k: int, self_indices: np.ndarray
    ) -> NearestPoints:
        if (sample := self._plan_sample(k)) is None:
            return self.find_nearest(queries, keys, k)
        factor = self._build_factor()
        radius = self._estimate_radius(factor, *sample)
        order = np.argsort(-radius)
        factor, radius = factor[order], radius[order]
        # With few columns the cache limits the product; with many, BLAS packing does.
        strip_size = _TILE_SIZE if factor.shape[1] > _TILE_SIZE else _TILE_SIZE // 2
        bands = list(iterate_chunks(len(factor), max(_TILE_SIZE, len(factor) / _MAX_BAND_COUNT)))
        strips = iterate_chunks(len(factor), strip_size)
        strip_pairs = map_in_threads(partial(_find_strip_pairs, factor, radius, bands), strips)

        # Each point maps to one query. Points without a query write to an extra last row.
        point_queries = np.full(len(factor), -1)
        point_queries[self_indices] = np.arange(len(keys))
        point, squared = np.full((len(keys) + 1, k), -1), np.empty((len(keys) + 1, k))

        def rank_band(task: tuple[slice, tuple[Pairs, ...]]) -> None:
            band, pair_lists = task
            query, source = self._filter_candidates(pair_lists, factor[band], radius[band], k)
            source, rows = order[source], point_queries[order[band]]
            exact = compute_pair_distances(self._points, self._points, order[band][query], source)
            point[rows], squared[rows] = select_nearest_pairs(query, source, exact, keys[rows], k)

        map_in_threads(rank_band, zip(bands, zip(*strip_pairs, strict=True), strict=True))
        result = point[:-1], squared[:-1]
        return recompute_rows(result, point[:-1, -1] < 0, self.find_nearest, queries, keys)

    def _plan_sample(self, k: int) -> tuple[int, int] | None:
        """Return the sample size and the rank that sets the radius; None if this is slower."""
        point_count, column_count = self._points.shape
        # Costs are in nanoseconds per query, fitted to timings of both methods.
        pair_cost = 0.7 + 0.02 * len(self._dense_columns) + 1.0 * bool(len(self._sparse_columns))
        product_cost, candidate_cost = point_count * (0.5 + 0.02 * column_count), 70
        fraction = min((4 * candidate_cost / product_cost) ** 0.5, 1 / 6)
        rank = round(k * fraction + 3 * (k * fraction) ** 0.5 + 1)
        cost = product_cost * (0.5 + fraction + _TILE_SIZE / 4 / point_count)
        is_faster = cost + candidate_cost * rank / fraction < point_count * pair_cost
        is_applicable = isinstance(self._points, np.ndarray) and fraction * point_count > 8 * rank
        return (int(fraction * point_count), rank) if is_faster and is_applicable else None

    def _build_factor(self) -> np.ndarray:
        """Return the scaled points with all columns, and -|p|^2 / 2 plus its error bound."""
        dense_part = self._dense[: self._points.shape[0]]
        if not len(self._sparse_columns):
            return dense_part
        return np.hstack([self._sparse.T.toarray() / -2, dense_part])

    def _compute_required_radius(self, kth_bound: np.ndarray, factor: np.ndarray) -> np.ndarray:
        norms = factor[:, -1] / np.float64(self._relative_error - 0.5)
        return self._compute_radius(kth_bound, norms)

    def _estimate_radius(self, factor: np.ndarray, sample_size: int, rank: int) -> np.ndarray:
        """Estimate each point's squared radius, shape (point_count,); -1 if many points tie."""
        group_count = 8 * rank
        # Points are in hash order, so this is a random sample.
        sample = factor[: sample_size // group_count * group_count]

        def estimate_chunk(chunk: slice) -> np.ndarray:
            products = sample @ _convert_to_queries(factor[chunk]).T
            maxima = products.reshape(-1, group_count, products.shape[1]).max(axis=0)
            bounds = -2 * np.ascontiguousarray((maxima + factor[chunk, -1]).T)
            kth_bound = np.partition(bounds, rank - 1)[:, rank - 1]
            radius = self._compute_required_radius(kth_bound, factor[chunk])
            return np.where((bounds <= radius[:, None]).sum(axis=1) > 3 * rank, -1, radius)

        chunks = iterate_chunks(len(factor), _TILE_SIZE // 2)
        return np.concatenate(map_in_threads(estimate_chunk, chunks))

    def _filter_candidates(
        self, pair_lists: tuple[Pairs, ...], factor: np.ndarray, radius: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return pairs, sorted by query: for each query its k nearest and ties, or none."""
        query, point, bound = sort_pairs(*map(np.concatenate, zip(*pair_lists, strict=True)))
        counts = np.bincount(query, minlength=len(radius))
        kth_bound = np.pad(bound, (0, k))[counts.cumsum() - counts + k - 1]
        required = self._compute_required_radius(kth_bound, factor)
        required[(counts < k) | (required > radius)] = -1
        is_kept = bound <= np.repeat(required, counts)
        return query[is_kept], point[is_kept]


def _find_strip_pairs(
    factor: np.ndarray, radius: np.ndarray, bands: list[slice], strip: slice
) -> list[Pairs]:
    """Find the pairs within `radius` between `strip` and itself or later points.

    Returns:
        The pairs in both directions, grouped by the query's band. A query is identified by its
        offset in that band.
    """
    query, point, bound = _find_pairs_within_radius(factor[strip.start :], radius[strip])
    query, point = query + strip.start, point + strip.start
    is_mutual = (point >= strip.stop) & (bound <= radius[point])
    band, offset = np.divmod(np.concatenate([query, point[is_mutual]]), bands[0].stop)
    point, bound = np.append(point, query[is_mutual]), np.append(bound, bound[is_mutual])
    order = np.argsort(band.astype(np.uint8), kind="stable")
    ends = np.bincount(band, minlength=len(bands)).cumsum().tolist()
    offset, point, bound = offset.take(order), point.take(order), bound.take(order)
    return [(offset[s], point[s], bound[s]) for s in map(slice, [0, *ends], ends)]


def _find_pairs_within_radius(factor: np.ndarray, radius: np.ndarray) -> Pairs:
    """Find the pairs within `radius` whose query is one of the first `len(radius)` points."""
    queries = _convert_to_queries(factor[: len(radius)])
    norm_terms = factor[: len(radius), -1].astype(np.float64)
    min_products = np.nextafter((-radius / 2 - norm_terms).astype(np.float32), -np.inf)
    min_products[radius < 0] = np.inf
    buffer, hits, products = np.empty((len(radius), _TILE_SIZE), np.float32), [], []
    for chunk in iterate_chunks(len(factor), _TILE_SIZE):
        buffer[:, chunk.stop - chunk.start :] = -np.inf
        np.matmul(queries, factor[chunk].T, out=buffer[:, : chunk.stop - chunk.start])
        hits.append(np.flatnonzero(buffer >= min_products[:, None]))
        products.append(buffer.take(hits[-1]))
    query, point = np.divmod(np.concatenate(hits, dtype=np.int32), _TILE_SIZE)
    point += np.repeat(np.arange(len(hits)) * _TILE_SIZE, list(map(len, hits)))
    bound = -2 * (np.concatenate(products) + norm_terms[query])
    return query, point, bound.clip(0).astype(np.float32)


def _convert_to_queries(factor: np.ndarray) -> np.ndarray:
    queries = factor.copy()
    queries[:, -1] = 1
    return queries
