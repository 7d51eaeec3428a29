"""The base class of graph builders."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.neighbors.index import check_k
from graphworth.neighbors.search_options import EXACT_SEARCH, SearchOptions
from graphworth.neighbors.vectors import Matrix, validate_matrix

EdgesByK = dict[int, sparse.csr_array]


class Builder(ABC):
    """A picklable graph builder that connects any row to the training rows it was fitted on.

    Args:
        k: One or several neighbour counts. All use one fit and one search.
        distance: "euclidean" or "cosine".
        seed: Random seed.
        search: The search backends that may be selected.
    """

    def __init__(
        self,
        k: int | Iterable[int] = 5,
        *,
        distance: str = "euclidean",
        seed: int = 0,
        search: SearchOptions = EXACT_SEARCH,
    ) -> None:
        self.ks = tuple(k) if isinstance(k, Iterable) else (k,)
        self.distance, self.seed, self.search = distance, seed, search

    @property
    def recall(self) -> float | None:
        """The minimum measured recall; None if every search was exact."""
        return None

    def fit(self, X: Any, y: Any = None, time: Any = None) -> Self:
        """Fit on the training rows, which are the source nodes of all edges.

        Args:
            X: Shape (row_count, column_count).
            y: Class indices, shape (row_count,); -1 for an unlabelled row.
            time: Times, shape (row_count,). If given, sources are strictly earlier than targets.
        """
        rows = validate_matrix(X)
        self.row_count, self.column_count = rows.shape
        for k in self.ks:
            check_k(k, self.row_count)
        self.time = None if time is None else _validate_times(time, self.row_count)
        self._fit_rows(rows, np.full(self.row_count, -1) if y is None else np.asarray(y))
        return self

    def build_edges(self, X: Any = None, time: Any = None) -> EdgesByK:
        """Build the edges from the training rows to the target rows.

        Args:
            X: Target rows, shape (target_count, column_count). By default the training rows,
                without self-loops.
            time: Times of X, shape (target_count,). By default later than all training rows.

        Returns:
            For each k, float32 edge weights, shape (target_count, row_count).
        """
        if X is None:
            return self._build_edges(None, self.time)
        rows = validate_matrix(X, self.column_count)
        target_count = rows.shape[0]
        if target_count == 0:
            return {k: sparse.csr_array((0, self.row_count), dtype=np.float32) for k in self.ks}
        if self.time is None:
            return self._build_edges(rows, None)
        time = np.full(target_count, np.inf) if time is None else time
        return self._build_edges(rows, _validate_times(time, target_count))

    def kneighbors_graph(self, X: Any = None, time: Any = None) -> sparse.csr_array:
        """Return `build_edges` for the largest k, as scikit-learn's method of this name does."""
        return self.build_edges(X, time)[max(self.ks)]

    @abstractmethod
    def _fit_rows(self, rows: Matrix, y: np.ndarray) -> None: ...

    @abstractmethod
    def _build_edges(self, rows: Matrix | None, time: np.ndarray | None) -> EdgesByK: ...

    def _build_matrix(self, index: np.ndarray, weight: np.ndarray | float) -> sparse.csr_array:
        """Convert source indices, shape (target_count, width), to CSR, omitting -1 and weight 0."""
        weight = np.broadcast_to(weight, index.shape).astype(np.float32)
        is_edge = (index >= 0) & (weight > 0)
        entries = (weight[is_edge], index[is_edge], np.r_[0, is_edge.sum(axis=1).cumsum()])
        return sparse.csr_array(entries, shape=(len(index), self.row_count)).sorted_indices()


def _validate_times(time: Any, row_count: int) -> np.ndarray:
    times = np.asarray(time, dtype=np.float64)
    if times.shape != (row_count,) or np.isnan(times).any():
        raise InputError(f"time must have {row_count} values and no NaN. Drop rows without one.")
    return times
