"""Brute-force search with products on a GPU, which returns only each query's top candidates."""

from functools import partial
from typing import Any

import jax
import numpy as np

from graphworth.neighbors.backend import NearestPoints, recompute_rows
from graphworth.neighbors.brute_force import BruteForceIndex
from graphworth.neighbors.vectors import Matrix
from graphworth.utils.chunks import iterate_chunks

MIN_POINTS = 10_000  # with fewer, compilation takes longer than it saves
CHUNK_ELEMENT_COUNT = 1 << 28  # the float32 bounds of one chunk take 1 GB
_GROUP_SIZE = 64


def build_device_index(points: Matrix) -> BruteForceIndex:
    use_device = isinstance(points, np.ndarray) and len(points) >= MIN_POINTS
    return DeviceIndex(points) if use_device else BruteForceIndex(points)


class DeviceIndex(BruteForceIndex):
    """The products only select candidates, so the result equals that of the CPU backends."""

    min_dense_density = 0.0

    def __init__(self, points: np.ndarray) -> None:
        super().__init__(points)
        self._group_size = _GROUP_SIZE

    def _get_padding_multiple(self, point_count: int) -> int:
        """Pad coarsely, so that folds of similar size reuse one compiled shape."""
        return max(_GROUP_SIZE, 1 << point_count.bit_length() - 4)

    def find_nearest(self, queries: Matrix, keys: np.ndarray, k: int) -> NearestPoints:
        point_count, candidate_count = self._points.shape[0], 2 * k + 8
        if candidate_count * _GROUP_SIZE > point_count:
            return super().find_nearest(queries, keys, k)
        points = jax.device_put(self._dense)
        chunk_size = int(np.clip(CHUNK_ELEMENT_COUNT // len(points), 1, 4096))
        dense_part = np.zeros((len(keys) + chunk_size, points.shape[1]), np.float32)
        point, squared = np.empty((len(keys), k), np.intp), np.empty((len(keys), k))
        needs_fallback = np.zeros(len(keys), bool)
        with np.errstate(over="ignore", invalid="ignore"):
            _, norms = self._split_columns(queries, dense_part[: len(keys)])
            for chunk in iterate_chunks(len(keys), chunk_size):
                batch = dense_part[chunk.start :][:chunk_size]
                outputs = _select_top_candidates(points, batch, candidate_count)
                bounds, candidates = (np.asarray(output)[: len(keys[chunk])] for output in outputs)
                threshold = self._compute_threshold(bounds[:, k - 1], norms[chunk])
                is_kept = ~(bounds > threshold[:, None])
                # If the last candidate is within the threshold, further points may be too.
                needs_fallback[chunk] = is_kept[:, -1]
                pairs = np.nonzero(is_kept)[0], candidates[is_kept].clip(max=point_count - 1)
                point[chunk], squared[chunk] = self._rank_pairs(queries, keys, k, chunk, pairs)
        return recompute_rows((point, squared), needs_fallback, super().find_nearest, queries, keys)


@partial(jax.jit, static_argnums=2)
def _select_top_candidates(points: Any, queries: Any, candidate_count: int) -> tuple[Any, Any]:
    """Return the smallest bounds, ascending, and their points: (query_count, candidate_count)."""
    # The default on a GPU is TensorFloat-32, whose rounding error exceeds that of the bounds.
    products = jax.numpy.matmul(queries, points.T, precision="highest")
    groups = products.reshape(len(queries), -1, _GROUP_SIZE)
    # The largest products are in the groups with the largest maxima, so only those are sorted.
    _, group = jax.lax.top_k(groups.max(axis=2), candidate_count)
    rows = np.arange(len(queries))[:, None]
    largest, index = jax.lax.top_k(groups[rows, group].reshape(len(queries), -1), candidate_count)
    return -2 * largest, group[rows, index // _GROUP_SIZE] * _GROUP_SIZE + index % _GROUP_SIZE
