"""Constant sparse matrices that compiled code can multiply by and differentiate through."""

from dataclasses import dataclass, field
from typing import Any, Self

import jax
import numpy as np
from jax.experimental.sparse import BCSR
from scipy import sparse

CsrArrays = tuple[Any, Any, Any]  # data, indices and indptr


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class CsrFactor:
    """The right factor of `h @ matrix`.

    It is stored with its transpose, so that the gradient is a second row-wise product and not the
    scatter that autodiff would derive, which is several times slower.
    """

    transposed: CsrArrays
    original: CsrArrays
    shape: tuple[int, int] = field(metadata={"static": True})

    @classmethod
    def from_scipy(cls, matrix: Any, shape: tuple[int, int], capacity: int) -> Self:
        """Pad `matrix` to `shape` and to `capacity` entries. Padded entries are never visited."""

        def pad_arrays(csr: sparse.csr_array, row_count: int) -> CsrArrays:
            padding = (0, capacity - csr.nnz)
            return (
                np.pad(csr.data.astype(np.float32), padding),
                np.pad(csr.indices.astype(np.int32), padding),
                np.pad(csr.indptr.astype(np.int32), (0, row_count - csr.shape[0]), mode="edge"),
            )

        return cls(
            pad_arrays(matrix.T.tocsr(), shape[1]), pad_arrays(matrix.tocsr(), shape[0]), shape
        )

    def __rmatmul__(self, h: jax.Array) -> jax.Array:
        return _multiply_csr(h, self)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class CooFactor:
    """The same factor for vectorized trials, as a gather and a scatter.

    Under `vmap`, and by default on a GPU, JAX lowers a `BCSR` product to these too, but includes
    its padding. Indices count from 1, so that every array can be padded with zeros.
    """

    values: Any
    rows: Any
    columns: Any
    zeros: Any  # one for each column, which makes their count part of the shape

    @classmethod
    def from_scipy(cls, matrix: Any, column_count: int, capacity: int) -> Self:
        coo = matrix.tocsc().tocoo()
        indices = (np.int32(1) + axis.astype(np.int32) for axis in (coo.row, coo.col))
        arrays = (coo.data.astype(np.float32), *indices)
        values, rows, columns = (np.pad(array, (0, capacity - coo.nnz)) for array in arrays)
        return cls(values, rows, columns, np.zeros(column_count, np.float32))

    def __rmatmul__(self, h: jax.Array) -> jax.Array:
        sources = h.T.at[self.rows - 1].get(mode="fill", fill_value=0, wrap_negative_indices=False)
        sums = jax.numpy.broadcast_to(self.zeros[:, None], (len(self.zeros), len(h)))
        terms = self.values[:, None] * sources
        return sums.at[self.columns - 1].add(terms, mode="drop", wrap_negative_indices=False).T


@jax.custom_vjp
def _multiply_csr(h: jax.Array, matrix: CsrFactor) -> jax.Array:
    return _transpose_unfused(
        BCSR(matrix.transposed, shape=matrix.shape[::-1]) @ _transpose_unfused(h)
    )


def _backpropagate_csr(matrix: CsrFactor, cotangent: jax.Array) -> tuple[jax.Array, None]:
    product = BCSR(matrix.original, shape=matrix.shape) @ _transpose_unfused(cotangent)
    return _transpose_unfused(product), None


def _transpose_unfused(h: jax.Array) -> jax.Array:
    """The barriers keep XLA from fusing it into the adjacent dense products, which is slower."""
    return jax.lax.optimization_barrier(jax.lax.optimization_barrier(h).T)


_multiply_csr.defvjp(lambda h, matrix: (_multiply_csr(h, matrix), matrix), _backpropagate_csr)
