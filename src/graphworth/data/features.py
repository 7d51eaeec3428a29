"""The feature columns of a table, before encoding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphworth.data.limits import require_rows_fit
from graphworth.data.schema import Column


@dataclass(frozen=True, eq=False)
class FeatureColumn:
    """One feature. `values` has shape (row_count,): float64, or int32 codes if categorical."""

    column: Column
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Features:
    """The features of a table.

    Attributes:
        numeric: Float64 with NaN for missing values, dense or CSR, shape (row_count,
            numeric_count).
        categorical: Int32 codes with -1 for missing values, shape (row_count, categorical_count).
    """

    numeric: np.ndarray | sparse.csr_matrix
    categorical: np.ndarray

    def __len__(self) -> int:
        return len(self.categorical)

    def select_rows(self, rows: np.ndarray | slice) -> "Features":
        """Select rows by indices, a mask or a slice."""
        return Features(self.numeric[rows], self.categorical[rows])


def assemble_features(
    row_count: int, features: Sequence[FeatureColumn], matrix: sparse.csr_matrix | None
) -> Features:
    """Concatenate the columns of `matrix`, if any, and then `features` in their order."""
    require_rows_fit(row_count, 16 * len(features))
    codes = [feature.values for feature in features if feature.column.kind == "categorical"]
    numbers = [feature.values for feature in features if feature.column.kind != "categorical"]
    numeric = _stack_columns(numbers, row_count, np.float64)
    if matrix is not None:
        numeric = sparse.hstack([matrix, sparse.csr_matrix(numeric)], format="csr").sorted_indices()
    return Features(numeric, _stack_columns(codes, row_count, np.int32))


def _stack_columns(columns: list[np.ndarray], row_count: int, dtype: type) -> np.ndarray:
    return np.ascontiguousarray(np.array(columns, dtype=dtype).reshape(len(columns), row_count).T)


def find_bag_of_words_columns(numeric: np.ndarray) -> np.ndarray:
    """Find the columns of counts or indicators that must not be standardized.

    Args:
        numeric: Dense features, shape (row_count, numeric_count).

    Returns:
        A mask, shape (numeric_count,). It excludes a measurement, such as an age, that is among
        many one-hot columns.
    """
    empty_mask = np.zeros(numeric.shape[1], dtype=bool)
    if len(empty_mask) < 50:
        return empty_mask
    density = np.count_nonzero(numeric, axis=0) / len(numeric)
    if density.mean() > 0.25:
        return empty_mask
    low, high = numeric.min(axis=0), numeric.max(axis=0)
    is_binary = (high == 0) | (high == 1)
    # A dense column is a frequent word among counts, but a measurement among binary columns.
    is_word = is_binary | ((high <= 20) & (density <= 0.5))
    return (low == 0) & (high <= 1000 if is_binary.mean() < 0.8 else is_word)
