"""k-NN graph in the space of the leading principal components."""

import numpy as np

from graphworth.graphs.builders.knn import KnnBuilder
from graphworth.neighbors.index import Neighbors
from graphworth.neighbors.vectors import Matrix, normalize_rows, to_csr, to_dense

_EXPLAINED_VARIANCE = 0.9  # minimum fraction that the components explain
_MAX_COMPONENTS = 32


class PcaBuilder(KnnBuilder):
    def _fit_rows(self, rows: Matrix, y: np.ndarray) -> None:
        from sklearn import decomposition

        normalized = self._prepare_rows(rows)
        if min(normalized.shape) <= 4 * _MAX_COMPONENTS:
            normalized = to_dense(normalized)
        self._mean = np.asarray(normalized.mean(axis=0, dtype=np.float64))
        self._axes = np.eye(normalized.shape[1], 1)
        if (to_dense(normalized.max(axis=0)) != to_dense(normalized.min(axis=0))).any():
            # Centre first: scikit-learn's covariance solver loses precision at a large offset.
            centered = normalized - self._mean if isinstance(normalized, np.ndarray) else normalized
            pca = decomposition.PCA(min(_MAX_COMPONENTS, *normalized.shape), random_state=self.seed)
            explained = pca.fit(centered).explained_variance_ratio_.cumsum()
            # Keep at least 2 components, as the cosine on one axis is only a sign.
            component_count = max(np.searchsorted(explained, _EXPLAINED_VARIANCE) + 1, 2)
            self._axes = pca.components_[:component_count].T
        super()._fit_rows(self._project_rows(rows), y)

    def _query_index(self, rows: Matrix, time: np.ndarray | None) -> Neighbors:
        return super()._query_index(self._project_rows(rows), time)

    def _prepare_rows(self, rows: Matrix) -> Matrix:
        return normalize_rows(rows)[0] if self.distance == "cosine" else rows

    def _project_rows(self, rows: Matrix) -> np.ndarray:
        # Unlike a dense product, a sparse one is bitwise independent of the batch.
        return to_csr(self._prepare_rows(rows)) @ self._axes - self._mean @ self._axes
