"""Approximate search with an inverted file (IVF): a query probes its nearest k-means clusters.

All queries that probe a cluster are compared with its points in one matrix product. The probe count
and the recall are calibrated on indexed points only, so no held-out row affects another's edges.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans

from graphworth.neighbors import ranking
from graphworth.neighbors.backend import NearestPoints, Pairs, SearchBackend, recompute_rows
from graphworth.neighbors.brute_force import BruteForceIndex
from graphworth.neighbors.vectors import CACHE_SIZE, compute_squared_norms
from graphworth.utils.chunks import iterate_chunks

MIN_RECALL = 0.95
_TARGET_RECALL = 0.965  # above MIN_RECALL by a margin for sampling error
_SAMPLE_SIZE = 500  # points for calibrating the probe count; as many others measure the recall
_TRAINING_POINTS_PER_CLUSTER = 40
_MAX_PROBED_FRACTION = 0.3  # above this fraction of the clusters, exact search is as fast
_RELATIVE_ERROR = 1e-5  # of float32 products, relative to the squared norms
_QUERY_BATCH_SIZE = 1 << 14


class IvfIndex(SearchBackend):
    """Approximate index that delegates to `exact` if probing would not be faster."""

    def __init__(self, points: np.ndarray, exact: BruteForceIndex) -> None:
        self._points, self._exact = points, exact
        cluster_count = int(len(points) ** 0.5)
        # Points are in hash order, so any slice is a random sample.
        sample = points[: _TRAINING_POINTS_PER_CLUSTER * cluster_count]
        kmeans = KMeans(cluster_count, init=sample[:cluster_count], max_iter=5).fit(sample)
        self._centroids = kmeans.cluster_centers_
        chunks = self._iterate_centroid_scores(points)
        self._assignments = np.concatenate([scores.argmin(axis=1) for scores in chunks])
        self._members = _group_by_cluster(self._assignments, cluster_count)
        self._probe_counts: dict[int, int | None] = {}

    def find_nearest(self, queries: np.ndarray, keys: np.ndarray, k: int) -> NearestPoints:
        if (probe_count := self._get_probe_count(k)) is None:
            return self._exact.find_nearest(queries, keys, k)
        return self._search_clusters(queries, keys, k, probe_count)

    def find_nearest_indexed(
        self, queries: np.ndarray, keys: np.ndarray, k: int, self_indices: np.ndarray
    ) -> NearestPoints:
        if (probe_count := self._get_probe_count(k - 1)) is None:  # k includes the query
            return self._exact.find_nearest_indexed(queries, keys, k, self_indices)
        return self._search_clusters(queries, keys, k, probe_count)

    def _get_probe_count(self, k: int) -> int | None:
        if k not in self._probe_counts:
            self._probe_counts[k] = self._calibrate_probe_count(k)
        return self._probe_counts[k]

    def _calibrate_probe_count(self, k: int) -> int | None:
        """Find the probe count that reaches the target recall; None if exact search is as fast."""
        # The centroids were fitted to the first points, so use the last.
        sample = self._points[-2 * _SAMPLE_SIZE :]
        keys = np.arange(len(sample), dtype=np.uint64)
        expected, squared = self._exact.find_nearest(sample, keys, k + 1)
        calibration, test = slice(_SAMPLE_SIZE), slice(_SAMPLE_SIZE, None)
        scores = np.concatenate(list(self._iterate_centroid_scores(sample[calibration])))
        # Column 0 is the query itself, which would inflate the recall.
        clusters = self._assignments[expected[calibration, 1:]]
        cluster_ranks = np.take_along_axis(scores.argsort().argsort(), clusters, axis=1)
        probe_count = 1 + int(np.quantile(cluster_ranks, _TARGET_RECALL))
        while probe_count <= _MAX_PROBED_FRACTION * len(self._centroids):
            _, approximate = self._search_clusters(sample[test], keys[test], k + 1, probe_count)
            # Compare distances, so that a tie with a true neighbour counts as a hit.
            max_squared = squared[test, -1:] * (1 + ranking.TIE_TOLERANCE)
            recall = float(np.mean(approximate[:, 1:] <= max_squared))
            if recall >= (MIN_RECALL + _TARGET_RECALL) / 2:
                self.recall = min(recall, self.recall or 1)
                return probe_count
            probe_count += 1 + probe_count // 5
        return None

    def _search_clusters(
        self, queries: np.ndarray, keys: np.ndarray, k: int, probe_count: int
    ) -> NearestPoints:
        point, squared = np.empty((len(keys), k), np.intp), np.empty((len(keys), k))
        with np.errstate(over="ignore", invalid="ignore"):
            for batch in iterate_chunks(len(keys), _QUERY_BATCH_SIZE):
                query, candidates = self._select_candidates(queries[batch], k, probe_count)
                query += batch.start
                exact = ranking.compute_pair_distances(queries, self._points, query, candidates)
                for chunk in iterate_chunks(batch.stop - batch.start, 512):
                    rows = slice(batch.start + chunk.start, batch.start + chunk.stop)
                    pairs = slice(*np.searchsorted(query, [rows.start, rows.stop]))
                    point[rows], squared[rows] = ranking.select_nearest_pairs(
                        query[pairs] - rows.start, candidates[pairs], exact[pairs], keys[rows], k
                    )
        is_missing = point.min(axis=1) < 0
        return recompute_rows((point, squared), is_missing, self._exact.find_nearest, queries, keys)

    def _select_candidates(self, queries: np.ndarray, k: int, probe_count: int) -> Pairs:
        """Return (query, point) pairs, sorted by query: the k nearest probed points and ties.

        A query whose nearest cluster has fewer than k points has no pairs.
        """
        assignments, probe_masks = [], []
        for scores in self._iterate_centroid_scores(queries):
            assignments.append(scores.argmin(axis=1))
            max_score = np.partition(scores, probe_count - 1)[:, probe_count - 1, None]
            probe_masks.append((scores <= max_score).T)
        # Neighbour k within the nearest cluster excludes most points of the other clusters.
        radius, tolerance = np.zeros((2, len(queries)), np.float32)
        groups = _group_by_cluster(np.concatenate(assignments), len(self._centroids))
        for cluster, group in enumerate(groups):
            if len(self._members[cluster]) >= k:
                for rows, squared in self._iterate_residuals(queries, group, cluster, radius):
                    squared.partition(k - 1)
                    tolerance[rows] = _RELATIVE_ERROR * squared[:, k - 1 :].mean(axis=1)
                    radius[rows] = squared[:, k - 1] + 2 * tolerance[rows]
        pairs = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))]
        for cluster, probe_mask in enumerate(np.concatenate(probe_masks, axis=1) & (tolerance > 0)):
            probing_rows = np.flatnonzero(probe_mask).astype(np.int32)
            for rows, residuals in self._iterate_residuals(queries, probing_rows, cluster, radius):
                hits = (residuals.ravel() <= 0).nonzero()[0]
                row, member = np.divmod(hits, residuals.shape[1])
                pairs.append((rows[row], self._members[cluster][member], residuals.take(hits)))
        query, point, distance = map(np.concatenate, zip(*pairs, strict=True))
        del pairs
        distance = (distance + radius[query]).clip(0)
        query, point, distance = ranking.sort_pairs(query, point, distance)
        starts = np.searchsorted(query, np.arange(len(queries)))
        kth = np.pad(distance, (0, k))[starts + k - 1]
        is_kept = distance <= (kth + tolerance)[query]
        return query[is_kept], point[is_kept]

    def _iterate_residuals(
        self, queries: np.ndarray, rows: np.ndarray, cluster: int, radius: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Compare chunks of `queries[rows]` with the points of `cluster`.

        Coordinates are relative to the centroid, where float32 is precise enough at any offset.

        Yields:
            Query indices, and squared distances minus `radius`, shape (chunk_size, cluster_size).
        """
        if not len(rows) or not len(members := self._members[cluster]):
            return
        width = queries.shape[1] + 2
        points, augmented = (np.ones((len(x), width), np.float32) for x in (members, rows))
        np.subtract(self._points.take(members, axis=0), self._centroids[cluster], out=points[:, 2:])
        np.subtract(queries.take(rows, axis=0), self._centroids[cluster], out=augmented[:, 2:])
        points[:, 0] = compute_squared_norms(points[:, 2:])
        augmented[:, 1] = compute_squared_norms(augmented[:, 2:]) - radius[rows]
        points[:, 2:] *= -2
        factor = points.T.copy()
        chunk_size = max(4 * CACHE_SIZE // len(points), 16)
        buffer = np.empty((chunk_size, len(points)), np.float32)
        for chunk in iterate_chunks(len(rows), chunk_size):
            yield rows[chunk], np.matmul(augmented[chunk], factor, out=buffer[: len(rows[chunk])])

    def _iterate_centroid_scores(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yield scores that rank the centroids by distance, shape (chunk_size, cluster_count)."""
        origin = self._centroids.mean(axis=0)
        centroids = self._centroids - origin
        factor, norms = -2 * centroids.T, compute_squared_norms(centroids)
        for chunk in iterate_chunks(len(rows), 2 * CACHE_SIZE / len(centroids)):
            scores = (rows[chunk] - origin) @ factor
            scores += norms
            yield scores


def _group_by_cluster(assignments: np.ndarray, cluster_count: int) -> list[np.ndarray]:
    """Return the indices in `assignments` of each cluster's members."""
    order = np.argsort(assignments, kind="stable").astype(np.int32)
    return np.split(order, np.bincount(assignments, minlength=cluster_count).cumsum()[:-1])
