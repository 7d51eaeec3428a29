"""A weighted adjacency matrix with factorised cliques, whose cost is linear in the node count."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.data.limits import require_memory
from graphworth.utils.chunks import iterate_chunks

_CHUNK_ELEMENT_COUNT = 1 << 22


@dataclass(frozen=True)
class Adjacency:
    """The matrix `direct + joins @ members`, with target nodes as rows and sources as columns.

    A clique (group) is one column of `joins` and one row of `members`, so its storage is linear in
    its size.

    Attributes:
        direct: Explicit edges, shape (node_count, node_count). A diagonal entry of -1 cancels the
            self-loop that a group gives to its member.
        joins: The groups from which each target aggregates, shape (node_count, group_count).
        members: The source nodes of each group, shape (group_count, node_count).
    """

    direct: sparse.csr_array
    joins: sparse.csr_array
    members: sparse.csr_array

    @classmethod
    def from_edges(cls, edges: Any) -> "Adjacency":
        """Build from a sparse matrix of edge weights, or from a shape for an empty graph."""
        # Keep float32 weights, as graphs dominate the memory use on a large table.
        is_float32 = getattr(edges, "dtype", None) == np.float32
        direct = sparse.csr_array(edges, dtype=np.float32 if is_float32 else np.float64)
        node_count = direct.shape[0]
        return cls(direct, sparse.csr_array((node_count, 0)), sparse.csr_array((0, node_count)))

    def __matmul__(self, x: Any) -> Any:
        x = x.astype(np.float64, copy=False)
        result = self.direct @ x
        return result + self.joins @ (self.members @ x) if self.has_groups else result

    def __add__(self, other: "Adjacency") -> "Adjacency":
        return Adjacency(
            self.direct + other.direct,
            sparse.hstack([self.joins, other.joins], format="csr"),
            sparse.vstack([self.members, other.members], format="csr"),
        )

    def aggregate(self, x: Any) -> Any:
        """Compute `self @ x` as float32, in column chunks to avoid a float64 copy of `x`."""
        if sparse.issparse(x):
            return (self @ x).astype(np.float32)
        out = np.empty(x.shape, np.float32)
        for columns in iterate_chunks(x.shape[1], max(_CHUNK_ELEMENT_COUNT / len(x), 4)):
            out[:, columns] = self @ x[:, columns]
        return out

    @property
    def has_groups(self) -> bool:
        return self.joins.shape[1] > 0

    def compute_degrees(self) -> np.ndarray:
        """Compute the weighted in-degrees, shape (node_count,)."""
        return self @ np.ones(self.direct.shape[1])

    def with_self_loops(self) -> "Adjacency":
        return self + Adjacency.from_edges(sparse.eye_array(self.direct.shape[0]))

    def scale_edges(
        self, target_scale: np.ndarray, source_scale: np.ndarray | None = None
    ) -> "Adjacency":
        """Return diag(target_scale) @ self @ diag(source_scale), for shapes (node_count,)."""
        return Adjacency(
            _scale_matrix(self.direct, target_scale, source_scale),
            _scale_matrix(self.joins, target_scale, None),
            _scale_matrix(self.members, np.ones(self.members.shape[0]), source_scale),
        )

    def normalize_rows(self) -> "Adjacency":
        """Return the weighted-mean operator, which gives 0 for a node without neighbours."""
        degree = self.compute_degrees()
        return self.scale_edges(np.divide(1, degree, out=np.zeros_like(degree), where=degree > 0))

    def find_neighborhood(self, rows: np.ndarray, hops: int) -> np.ndarray:
        """Find the other nodes with a path of at most `hops` edges to `rows`, in sorted order."""
        is_start = np.zeros(self.direct.shape[0], dtype=bool)
        is_start[rows] = True
        is_reached = is_start.copy()
        for _ in range(hops):
            targets = np.flatnonzero(is_reached)
            is_reached[self.direct[targets].indices] = True
            is_reached[self.members[np.unique(self.joins[targets].indices)].indices] = True
        return np.flatnonzero(is_reached & ~is_start)

    def extract_subgraph(self, rows: np.ndarray) -> "Adjacency":
        """Return the subgraph induced by `rows`, in which node i is `rows[i]`."""
        return Adjacency(self.direct[rows][:, rows], self.joins[rows], self.members[:, rows])

    def to_scipy(self) -> sparse.csr_array:
        """Materialise every edge, with memory quadratic in the size of each group."""
        pair_count = self.joins.sum(axis=0) @ self.members.sum(axis=1)
        require_memory(64 * pair_count, "Link on a column whose values are shared by fewer rows.")
        return self.direct + self.joins @ self.members


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, ...]) -> sparse.csr_array:
    """Return the matrix whose entry (i, j) counts the pairs with row i and column j."""
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def _scale_matrix(matrix: Any, left: np.ndarray, right: np.ndarray | None) -> sparse.csr_array:
    values = np.repeat(left, np.diff(matrix.indptr)) * matrix.data
    if right is not None:
        values *= right[matrix.indices]
    return sparse.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
