"""Nearest neighbours among the rows with a strictly earlier time."""

from typing import Any

import numpy as np

from graphworth.neighbors.index import NeighborIndex, Neighbors
from graphworth.neighbors.search_options import EXACT_SEARCH, SearchOptions
from graphworth.neighbors.vectors import Matrix, generate_keys, mix_bits, validate_matrix
from graphworth.utils.chunks import iterate_chunks


class TemporalIndex:
    """Searches a prefix of the rows in time order, and discards results that are not earlier.

    A query's prefix contains all of its earlier rows, and is less than twice as long.

    Args:
        X: Shape (row_count, column_count).
        time: Float64 times, shape (row_count,).
    """

    def __init__(
        self,
        X: Any,
        time: np.ndarray,
        distance: str,
        seed: int,
        search: SearchOptions = EXACT_SEARCH,
    ) -> None:
        self._rows, self._time = validate_matrix(X), time
        self._distance, self._seed, self._options = distance, seed, search
        self._order = np.argsort(time, kind="stable")
        self._indexes: dict[int, NeighborIndex] = {}

    @property
    def recall(self) -> float | None:
        """The minimum measured recall; None if every search was exact."""
        return min(filter(None, (index.recall for index in self._indexes.values())), default=None)

    def find_neighbors(self, k: int) -> Neighbors:
        """Find the k nearest earlier rows of each indexed row."""
        salt = generate_keys(len(self._time), self._seed, stream=2)
        return self._search_rows(self._rows, self._time, salt, k)

    def query(self, X: Any, time: np.ndarray, k: int) -> Neighbors:
        """Find the k nearest earlier indexed rows of each new row. `time` has shape (len(X),)."""
        salt = mix_bits((time + 0.0).view(np.uint64))
        return self._search_rows(validate_matrix(X), time, salt, k)

    def _search_rows(self, rows: Matrix, time: np.ndarray, salt: np.ndarray, k: int) -> Neighbors:
        sorted_times = self._time[self._order]
        earlier_counts = np.searchsorted(sorted_times, time)
        # Prefixes end where the time changes, and depend only on the indexed rows.
        ends = np.r_[np.unique(np.searchsorted(sorted_times, sorted_times)), len(sorted_times)]
        rounded = 2 ** np.ceil(np.log2(np.maximum(earlier_counts, 1)))
        prefix_lengths = ends[np.searchsorted(ends, rounded, side="right") - 1]
        result = Neighbors.make_empty(len(time), k)
        for length in np.unique(prefix_lengths[earlier_counts > 0]).tolist():
            if length not in self._indexes:
                prefix = self._rows[self._order[:length]]
                index = NeighborIndex(prefix, self._distance, self._seed, self._options)
                self._indexes[length] = index
            pending = np.flatnonzero((prefix_lengths == length) & (earlier_counts > 0))
            width = k if (earlier_counts[pending] == length).all() else 2 * k + 4
            while len(pending):
                for chunk in iterate_chunks(len(pending), 2**20 / width):
                    targets = pending[chunk]
                    candidates = self._indexes[length].query(rows[targets], width, salt[targets])
                    self._store_earlier(candidates, targets, earlier_counts, result)
                neighbor_counts = (result.index[pending] >= 0).sum(axis=1)
                pending = pending[neighbor_counts < np.minimum(earlier_counts[pending], k)]
                width = min(4 * width, length)
        return result

    def _store_earlier(
        self, candidates: Neighbors, targets: np.ndarray, counts: np.ndarray, result: Neighbors
    ) -> None:
        """Copy to `result` the first candidates whose time rank is below `counts[target]`."""
        is_earlier = (candidates.index >= 0) & (candidates.index < counts[targets, None])
        rank = is_earlier.cumsum(axis=1) - 1
        is_kept = is_earlier & (rank < result.index.shape[1])
        slots = targets[np.nonzero(is_kept)[0]], rank[is_kept]
        result.index[slots] = self._order[candidates.index[is_kept]]
        result.distance[slots] = candidates.distance[is_kept]
