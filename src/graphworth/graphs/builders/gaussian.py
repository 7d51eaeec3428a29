"""k-NN graph with self-tuning Gaussian weights (Zelnik-Manor and Perona, 2004)."""

import numpy as np

from graphworth.graphs.builders.knn import KnnBuilder
from graphworth.neighbors.index import Neighbors

_MIN_WEIGHT = 1e-6  # otherwise all weights of an outlier underflow, which isolates it


class GaussianBuilder(KnnBuilder):
    def _compute_weights(self, candidates: Neighbors, k: int) -> np.ndarray:
        """Compute exp(-d^2 / (s s')), where a row's scale s is its k-th neighbour distance."""
        distances = _mask_padding(candidates)
        scales = _mask_padding(self._training_neighbors.take_nearest(k)).max(axis=1)
        target_scale, source_scale = distances.max(axis=1, keepdims=True), scales[candidates.index]
        # A source with k duplicates has scale 0, so the target's scale replaces it.
        product = target_scale * np.where(source_scale > 0, source_scale, target_scale)
        ratio = np.divide(distances**2, product, out=np.zeros_like(product), where=product > 0)
        # The cosine distance is already a square: half the squared chord length.
        exponent = np.sqrt(ratio) if self.distance == "cosine" else ratio
        return np.maximum(np.exp(-exponent), _MIN_WEIGHT)


def _mask_padding(candidates: Neighbors) -> np.ndarray:
    return np.where(candidates.index >= 0, candidates.distance, 0)
