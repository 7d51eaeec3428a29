"""Validation, normalisation and hashing of feature matrices."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.utils.chunks import iterate_chunks

Matrix: TypeAlias = np.ndarray | sparse.csr_array

DISTANCES = ("euclidean", "cosine")
CACHE_SIZE = 1 << 15  # elements in a temporary array that fits in the CPU cache
_MAX_VALUE = 1e150  # the square of a larger value overflows


def validate_matrix(X: Any, column_count: int | None = None) -> Matrix:
    """Convert an array, a frame or a sparse matrix to a finite numeric matrix.

    Args:
        X: Shape (row_count, column_count).
        column_count: Required number of columns, if any.

    Returns:
        Float64 CSR for sparse input, else a C-ordered array: float32 if X is, else float64.
    """
    names = getattr(X, "columns", None)
    if sparse.issparse(X):
        rows = sparse.csr_array(X, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
    else:
        try:
            is_float32 = isinstance(X, np.ndarray) and X.dtype == np.float32
            rows = np.asarray(X, dtype=np.float32 if is_float32 else np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(
                f"X must be numeric{_describe_text_column(X, names)} ({error}). "
                "Encode categories and fill missing values first."
            ) from error
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise InputError(
            f"X must have shape (rows, columns), got {rows.shape}. "
            "For a single column, use X.reshape(-1, 1)."
        )
    if column_count not in (None, rows.shape[1]):
        raise InputError(
            f"X must have the {column_count} columns of the training rows, got {rows.shape[1]}."
        )
    values = rows.data if sparse.issparse(rows) else rows.ravel()
    if not -_MAX_VALUE < float(values.min(initial=0)) <= float(values.max(initial=0)) < _MAX_VALUE:
        index = int(np.argmin(np.abs(values) < np.float64(_MAX_VALUE)))
        column = int(rows.indices[index]) if sparse.issparse(rows) else index % rows.shape[1]
        raise InputError(
            f"Column {column if names is None else names[column]!r} contains {values[index]}, but "
            f"values must be finite and below {_MAX_VALUE}. Impute them or drop the column."
        )
    return rows


def _describe_text_column(X: Any, names: Any) -> str:
    for name in () if names is None else names:
        try:
            np.asarray(X[name], dtype=np.float64)
        except (TypeError, ValueError):
            return f", and column {name!r} is not"
    return ""


def choose_distance(X: Any) -> str:
    """Return "cosine" for mostly-zero input such as a bag of words, else "euclidean".

    Measurements with one-hot categories are Euclidean: their zeros come from the encoding, and
    cosine would discard the magnitudes. They are detected by columns with a density of at least
    0.95 that contain over a tenth of the nonzero values.
    """
    density = compute_column_density(X)
    has_measurements = density[density >= 0.95].sum() > 0.1 * density.sum()
    return "cosine" if density.mean() < 0.5 and not has_measurements else "euclidean"


def compute_column_density(X: Any) -> np.ndarray:
    """Return the fraction of nonzero values in each column, shape (column_count,)."""
    return np.asarray((X != 0).sum(axis=0)).ravel() / max(X.shape[0], 1)


def normalize_rows(rows: Matrix) -> tuple[Matrix, np.ndarray]:
    """Scale rows to unit norm. An appended column makes zero rows orthogonal to all others.

    Returns:
        The unit rows, shape (row_count, column_count + 1), and a mask of the zero rows.
    """
    rows = rows.astype(np.float64, copy=False)
    squared_norms = compute_squared_norms(rows)
    is_zero = squared_norms == 0
    norms = np.sqrt(squared_norms + is_zero)
    if isinstance(rows, np.ndarray):
        return np.column_stack([rows / norms[:, None], is_zero]), is_zero
    normalized = rows.copy()
    normalized.data /= np.repeat(norms, np.diff(rows.indptr))
    return sparse.hstack([normalized, sparse.csr_array(is_zero[:, None])], format="csr"), is_zero


def compute_squared_norms(rows: Matrix) -> np.ndarray:
    if isinstance(rows, np.ndarray):
        return np.einsum("ij,ij->i", rows, rows)
    squares = sparse.csr_array((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)
    return squares @ np.ones(rows.shape[1], rows.dtype)


def to_dense(rows: Matrix) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def to_csr(rows: Matrix) -> sparse.csr_array:
    """Convert a dense array to float64 CSR, several times faster than SciPy's conversion."""
    if not isinstance(rows, np.ndarray):
        return rows
    nonzero = np.flatnonzero(rows != 0)
    indptr = np.searchsorted(nonzero, np.arange(len(rows) + 1) * rows.shape[1])
    index_dtype = np.int32 if len(nonzero) < 2**31 else np.int64
    columns = (nonzero % max(rows.shape[1], 1)).astype(index_dtype)
    entries = (rows.take(nonzero).astype(np.float64), columns, indptr.astype(index_dtype))
    return sparse.csr_array(entries, shape=rows.shape)


def mix_bits(bits: np.ndarray) -> np.ndarray:
    """Apply the SplitMix64 finaliser, a bijection on uint64 that maps 0 to 0."""
    bits = bits ^ (bits >> 30)
    bits *= 0xBF58476D1CE4E5B9
    bits ^= bits >> 27
    bits *= 0x94D049BB133111EB
    bits ^= bits >> 31
    return bits


def generate_keys(count: int, seed: int, stream: int) -> np.ndarray:
    """Draw `count` uint64 keys. Each `stream` of one `seed` is independent of the others."""
    return np.random.default_rng([seed, stream]).integers(2**64, size=count, dtype=np.uint64)


def hash_rows(rows: Matrix, seed: int) -> np.ndarray:
    """Hash each row to a uint64, shape (row_count,), equally for dense and sparse storage."""
    factors = generate_keys(rows.shape[1], seed, stream=0) | 1
    if isinstance(rows, np.ndarray):
        sums = np.empty(len(rows), np.uint64)
        for chunk in iterate_chunks(len(rows), CACHE_SIZE / rows.shape[1]):
            # Adding 0.0 turns -0.0 into 0.0.
            words = np.add(rows[chunk], 0.0, dtype=np.float64).view(np.uint64)
            sums[chunk] = np.einsum("ij,j->i", mix_bits(words), factors)
    else:
        words = mix_bits(rows.data.view(np.uint64))
        sums = sparse.csr_array((words, rows.indices, rows.indptr), shape=rows.shape) @ factors
    return mix_bits(sums + factors[0])
