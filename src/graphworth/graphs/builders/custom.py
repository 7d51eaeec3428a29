"""Adapter for user-defined builders, which validates their output."""

import copy
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.graphs.builders.base import Builder, EdgesByK
from graphworth.graphs.graph import format_examples
from graphworth.neighbors.vectors import Matrix


def is_builder(candidate: Any) -> bool:
    """Whether `candidate` is an instance with the methods `fit` and `kneighbors_graph`."""
    methods = (getattr(candidate, name, None) for name in ("fit", "kneighbors_graph"))
    return not isinstance(candidate, type) and all(map(callable, methods))


class UserBuilder(Builder):
    """Wraps a builder with scikit-learn's interface.

    Args:
        factory: A callable from k to a builder, or a builder instance, which is copied.
        name: Name of the graph, for error messages.
        k: One or several neighbour counts.

    Attributes:
        builders: The user's builder for each k. An instance without `n_neighbors` serves every k.
    """

    def __init__(self, factory: Any, name: str, k: int | Iterable[int], **options: Any) -> None:
        super().__init__(k, **options)
        self._name = name
        if is_builder(factory) and not hasattr(factory, "n_neighbors"):
            self.builders: dict[int, Any] = dict.fromkeys(self.ks, copy.deepcopy(factory))
        else:
            # Do not store the callable: a lambda cannot be pickled.
            self.builders = {k: self._create_builder(factory, k) for k in self.ks}

    @classmethod
    def from_fitted(
        cls, builder: Any, name: str, k: int, shape: tuple[int, int], time: np.ndarray | None
    ) -> Self:
        """Wrap a fitted user builder without copying or refitting it.

        Args:
            builder: The fitted object, with the method `kneighbors_graph`.
            name: Name of the graph, for error messages.
            k: The neighbour count that `builder` was created for.
            shape: (row_count, column_count) of the training rows.
            time: Times of the training rows, shape (row_count,), or None.
        """
        wrapper = cls.__new__(cls)
        Builder.__init__(wrapper, k)
        wrapper._name, wrapper.builders = name, {k: builder}
        wrapper.row_count, wrapper.column_count = shape
        wrapper.time = None if time is None else np.asarray(time, dtype=np.float64)
        return wrapper

    def _create_builder(self, factory: Any, k: int) -> Any:
        if is_builder(factory):
            builder = copy.deepcopy(factory)
            builder.n_neighbors = k
            return builder
        try:
            builder = factory(k)
        except TypeError as error:
            raise InputError(
                f"Calling the graph {self._name} with k = {k} failed: {error}. "
                "It must take k as its one argument and return a builder."
            ) from error
        if not is_builder(builder):
            raise InputError(
                f"The graph {self._name} must return an object with fit and kneighbors_graph, "
                f"such as NearestNeighbors(n_neighbors=k); got {type(builder).__name__}."
            )
        return copy.deepcopy(builder)

    def _get_distinct_builders(self) -> dict[int, Any]:
        return {id(builder): builder for builder in self.builders.values()}

    def _fit_rows(self, rows: Matrix, y: np.ndarray) -> None:
        for builder in self._get_distinct_builders().values():
            builder.fit(rows.copy(), y.copy())

    def _build_edges(self, rows: Matrix | None, time: np.ndarray | None) -> EdgesByK:
        matrices = {
            key: self._query_builder(builder, rows, time)
            for key, builder in self._get_distinct_builders().items()
        }
        return {k: matrices[id(builder)] for k, builder in self.builders.items()}

    def _query_builder(
        self, builder: Any, rows: Matrix | None, time: np.ndarray | None
    ) -> sparse.csr_array:
        arguments = () if rows is None else (rows.copy(),)
        matrix = builder.kneighbors_graph(*arguments)
        shape = (self.row_count if rows is None else rows.shape[0], self.row_count)
        if not sparse.issparse(matrix) or matrix.shape != shape:
            raise InputError(
                f"kneighbors_graph of the graph {self._name} must return a SciPy sparse matrix of "
                f"target rows by training rows, {shape}; got {type(matrix).__name__} "
                f"{getattr(matrix, 'shape', '')}"
            )
        edges = sparse.coo_array(matrix, dtype=np.float32)
        is_invalid = ~(np.isfinite(edges.data) & (edges.data >= 0))
        if is_invalid.any():
            raise InputError(
                f"The graph {self._name} must return weights that are finite and at least 0, "
                f"got {format_examples(edges.data[is_invalid])}."
            )
        mask = edges.data > 0
        if rows is None:
            mask &= edges.row != edges.col
        if self.time is not None and time is not None:
            mask &= self.time[edges.col] < time[edges.row]
        return sparse.csr_array((edges.data[mask], (edges.row[mask], edges.col[mask])), shape=shape)
