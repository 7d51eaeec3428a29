"""A directed graph on the rows of a table."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from graphworth.exceptions import InputError

EdgeAttribute = Literal["weight", "distance"]


@dataclass(frozen=True, eq=False)
class Graph:
    """Directed edges between rows. A target node aggregates from its source nodes.

    Attributes:
        edge_index: Sources in row 0 and targets in row 1, int64, shape (2, n_edges).
        n_nodes: Number of nodes.
        weight: Edge weights, shape (n_edges,); None if every weight is 1.
        distance: Edge lengths, shape (n_edges,), or None.
    """

    edge_index: np.ndarray
    n_nodes: int
    weight: np.ndarray | None = None
    distance: np.ndarray | None = None

    @property
    def n_edges(self) -> int:
        return self.edge_index.shape[1]

    def __repr__(self) -> str:
        return f"Graph(n_nodes={self.n_nodes}, n_edges={self.n_edges})"

    @classmethod
    def from_edges(
        cls, edge_index: Any, n_nodes: int, *, weight: Any = None, distance: Any = None
    ) -> "Graph":
        """Validate edges and build a graph, without sorting or deduplicating them.

        Args:
            edge_index: Array or tensor of node indices, shape (2, E).
            n_nodes: Number of nodes.
            weight: Finite, non-negative weights, shape (E,).
            distance: Finite, non-negative lengths, shape (E,).
        """
        edges = np.asarray(edge_index)
        if edges.ndim != 2 or len(edges) != 2:
            raise InputError(
                f"edge_index must have shape (2, E), got {edges.shape}. "
                "Transpose it if it has one edge per row."
            )
        if edges.dtype.kind not in "iuf":
            raise InputError(f"edge_index must contain row numbers, got {edges.dtype} values.")
        is_invalid = ~((edges >= 0) & (edges < n_nodes))
        if edges.dtype.kind == "f":
            is_invalid |= edges != np.floor(edges)
        if is_invalid.any():
            raise InputError(
                f"edge_index must be from 0 to {n_nodes - 1}, "
                f"got {format_examples(edges[is_invalid])}. Check that it belongs to this table."
            )
        return cls(
            edges.astype(np.int64),
            int(n_nodes),
            _validate_edge_values(weight, "weight", edges.shape[1]),
            _validate_edge_values(distance, "distance", edges.shape[1]),
        )

    @classmethod
    def from_scipy(cls, matrix: Any, *, values: EdgeAttribute = "weight") -> "Graph":
        """Build a graph with an edge for each stored entry, including explicit zeros.

        Args:
            matrix: Square matrix with targets as rows and sources as columns.
            values: The edge attribute that the entries represent.
        """
        entries = sparse.coo_array(matrix)
        if entries.ndim != 2 or entries.shape[0] != entries.shape[1]:
            raise InputError(
                f"A graph's matrix must have a row and a column for each node, got {entries.shape}."
            )
        return cls.from_edges(
            np.stack([entries.col, entries.row]), entries.shape[0], **{values: entries.data}
        )

    def to_scipy(self, *, values: EdgeAttribute = "weight") -> sparse.csr_array:
        """Return the attribute `values` as a matrix with targets as rows and sources as columns.

        The shape is (n_nodes, n_nodes). Distances of 0 are stored explicitly.
        """
        data = {"weight": self.weight, "distance": self.distance}[values]
        if data is None and values == "distance":
            raise InputError("This graph has no distances. Use values='weight'.")
        if data is None:
            data = np.ones(self.n_edges, np.float32)
        source, target = self.edge_index
        return sparse.csr_array((data, (target, source)), shape=(self.n_nodes, self.n_nodes))

    def to_pyg(self, X: Any = None, y: Any = None) -> Any:
        """Convert to a PyTorch Geometric `Data`.

        Args:
            X: Node features, shape (n_nodes, column_count).
            y: Labels, shape (n_nodes,), which are encoded from 0 in sorted order.
        """
        try:
            import torch
            from torch_geometric.data import Data
        except ImportError as error:
            raise ImportError(
                "to_pyg needs PyTorch Geometric: pip install torch torch-geometric"
            ) from error

        data = Data(edge_index=torch.tensor(self.edge_index), num_nodes=self.n_nodes)
        if X is not None:
            x = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float32)
            if len(x) != self.n_nodes:
                raise InputError(f"X must have n_nodes={self.n_nodes} rows, got {len(x)}.")
            data.x = torch.tensor(x)
        if y is not None:
            data.y = torch.tensor(encode_classes(y, self.n_nodes))
        for name, values in (("edge_weight", self.weight), ("edge_distance", self.distance)):
            if values is not None:
                data[name] = torch.tensor(values, dtype=torch.float32)
        return data


def encode_classes(y: Any, node_count: int) -> np.ndarray:
    """Encode labels as class indices, shape (node_count,), with the classes in sorted order."""
    labels = np.asarray(y)
    if labels.shape != (node_count,):
        raise InputError(f"y needs one label for each of {node_count} nodes, got {labels.shape}.")
    remedy = "Drop the rows without a label, or assign them a separate class."
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise InputError(f"y has missing labels, or mixes text and numbers. {remedy}") from error
    if (classes != classes).any():
        raise InputError(f"y has missing labels. {remedy}")
    return codes


def format_examples(values: np.ndarray) -> str:
    """Format up to five distinct values for an error message."""
    distinct = list(dict.fromkeys(map(repr, values.tolist())))
    return ", ".join(distinct[:5]) + (f" and {len(distinct) - 5} more" if distinct[5:] else "")


def _validate_edge_values(values: Any, name: str, edge_count: int) -> np.ndarray | None:
    if values is None:
        return None
    array = np.asarray(values)
    if array.shape != (edge_count,) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must contain one number for each of {edge_count} edges, "
            f"got {array.dtype} values of shape {array.shape}."
        )
    is_invalid = ~(np.isfinite(array) & (array >= 0))
    if is_invalid.any():
        raise InputError(
            f"An edge's {name} must be a finite number of at least 0, "
            f"got {format_examples(array[is_invalid])}. Correct or remove those edges."
        )
    return array.astype(np.float64)
