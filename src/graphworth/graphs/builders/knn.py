"""k-NN graph: each row aggregates from its k nearest training rows."""

from functools import cached_property

import numpy as np

from graphworth.graphs.builders.base import Builder, EdgesByK
from graphworth.neighbors.index import NeighborIndex, Neighbors
from graphworth.neighbors.temporal import TemporalIndex
from graphworth.neighbors.vectors import Matrix


class KnnBuilder(Builder):
    """Base class of the builders that reweight or filter k-NN edges in `_compute_weights`."""

    candidate_factor = 1  # candidates per target, in multiples of k

    def _fit_rows(self, rows: Matrix, y: np.ndarray) -> None:
        self._index = (
            NeighborIndex(rows, self.distance, self.seed, self.search)
            if self.time is None
            else TemporalIndex(rows, self.time, self.distance, self.seed, self.search)
        )
        vars(self).pop("_training_neighbors", None)

    @property
    def recall(self) -> float | None:
        return self._index.recall

    @cached_property
    def _training_neighbors(self) -> Neighbors:
        """The neighbours of the training rows, computed lazily as inference seldom needs them."""
        return self._index.find_neighbors(self.candidate_factor * max(self.ks))

    def _build_edges(self, rows: Matrix | None, time: np.ndarray | None) -> EdgesByK:
        neighbors = self._training_neighbors if rows is None else self._query_index(rows, time)
        candidates = {k: neighbors.take_nearest(self.candidate_factor * k) for k in self.ks}
        return {
            k: self._build_matrix(candidates[k].index, self._compute_weights(candidates[k], k))
            for k in self.ks
        }

    def _query_index(self, rows: Matrix, time: np.ndarray | None) -> Neighbors:
        candidate_count = self.candidate_factor * max(self.ks)
        if isinstance(self._index, NeighborIndex):
            return self._index.query(rows, candidate_count)
        assert time is not None
        return self._index.query(rows, time, candidate_count)

    def _compute_weights(self, candidates: Neighbors, k: int) -> np.ndarray | float:
        """Return weights that broadcast to `candidates.index`. Weight 0 removes an edge."""
        return 1.0
