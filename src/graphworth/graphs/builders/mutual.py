"""Mutual k-NN graph: an edge is kept if the target is within the source's k-NN radius."""

import numpy as np

from graphworth.graphs.builders.knn import KnnBuilder
from graphworth.neighbors.index import Neighbors


class MutualKnnBuilder(KnnBuilder):
    def _compute_weights(self, candidates: Neighbors, k: int) -> np.ndarray:
        # Comparing distances instead of indices applies to new rows too, and connects duplicates.
        return candidates.distance <= self._training_neighbors.distance[candidates.index, k - 1]
