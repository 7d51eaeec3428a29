"""Encoding of features as a finite float32 matrix, with statistics of the training rows only."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.data.features import Features, find_bag_of_words_columns
from graphworth.data.limits import require_rows_fit
from graphworth.utils.chunks import iterate_chunks

MAX_LEVELS = 64
MIN_LEVEL_ROWS = 2
# Values within these bounds can be squared and summed in float32 without overflow.
_MAX_STANDARDIZED = 1e4
_MAX_UNSCALED = 1e15

# Indices into an encoder's output. "flags": a numeric column and its missing-value flag.
# "one_hot": the start and the stop of a categorical column's range.
ColumnLayout = Mapping[str, list[list[int]]]


@dataclass(frozen=True, eq=False)
class Encoder:
    """Imputes, standardizes and one-hot encodes features.

    The output has the numeric columns, then the missing-value flags, then the one-hot columns.

    Attributes:
        fill_values: The replacement for missing values, shape (numeric_count,).
        centers: The value that is subtracted from each column, shape (numeric_count,).
        scales: The divisor of each centered column, shape (numeric_count,).
        bounds: The absolute value at which each output is clipped, shape (numeric_count,).
        flagged_columns: Indices of the numeric columns that get a missing-value flag.
        level_columns: For each categorical column, the output column at index code + 1, or -1 for
            none. The last element applies to every code above those seen in training.
        output_width: The number of output columns.
    """

    fill_values: np.ndarray
    centers: np.ndarray
    scales: np.ndarray
    bounds: np.ndarray
    flagged_columns: np.ndarray
    level_columns: tuple[np.ndarray, ...]
    output_width: int

    @classmethod
    def fit(
        cls, features: Features, scale: bool = True, min_level_rows: Mapping[int, int] = {}
    ) -> "Encoder":
        """Fit an encoder.

        Args:
            features: Training rows only.
            scale: Whether to standardize the continuous columns.
            min_level_rows: By the index of a categorical column, the row count from which a level
                gets an output column, if other than `MIN_LEVEL_ROWS`.
        """
        numeric = features.numeric
        width = numeric.shape[1]
        fill_values, centers, scales = np.zeros(width), np.zeros(width), np.ones(width)
        bounds, has_missing = np.full(width, _MAX_UNSCALED), np.zeros(width, dtype=bool)
        if isinstance(numeric, np.ndarray):
            for j in np.flatnonzero(~find_bag_of_words_columns(numeric)):
                values = numeric[:, j].copy()
                values = values[np.isfinite(values)].clip(-1e150, 1e150)
                has_missing[j] = 0 < len(values) < len(numeric)
                if not len(values):
                    bounds[j] = 0
                    continue
                fill_values[j] = np.median(values)
                if scale and not ((values == 0) | (values == 1)).all():
                    centers[j], bounds[j] = values.mean(), _MAX_STANDARDIZED
                    # The standard deviation of a constant column is rounding error, not zero.
                    scales[j] = (values.std() or 1) if np.ptp(values) else max(abs(centers[j]), 1)
        flagged_columns = np.flatnonzero(has_missing)
        width += len(flagged_columns)
        level_columns = []
        for index, codes in enumerate(features.categorical.T):
            offsets = _assign_level_offsets(codes, min_level_rows.get(index, MIN_LEVEL_ROWS))
            level_columns.append(np.where(offsets < 0, -1, offsets + width))
            width += int(offsets.max()) + 1
        return cls(fill_values, centers, scales, bounds, flagged_columns, (*level_columns,), width)

    def transform(self, features: Features) -> np.ndarray | sparse.csr_matrix:
        """Encode rows.

        Returns:
            Float32 of shape (row_count, output_width): CSR if `features.numeric` is sparse, and
            otherwise C-contiguous.
        """
        numeric = features.numeric
        width = numeric.shape[1]
        if not isinstance(numeric, np.ndarray):
            matrix = sparse.csr_matrix(numeric, copy=True)
            finite = np.nan_to_num(matrix.data, posinf=0, neginf=0)
            matrix.data = finite.clip(-_MAX_UNSCALED, _MAX_UNSCALED).astype(np.float32)
            if not self.level_columns:
                return matrix
            one_hot = self._encode_levels(features, start=width)
            return sparse.hstack([matrix, sparse.csr_matrix(one_hot)], format="csr")
        output, flagged = self._encode_levels(features, start=0), self.flagged_columns
        # Chunks that fit in the CPU cache are faster, and need no float64 copy of the table.
        for rows in iterate_chunks(len(output), 2**16 // max(width, 1)):
            is_finite = np.isfinite(numeric[rows])
            imputed = np.where(is_finite, numeric[rows], self.fill_values)
            with np.errstate(over="ignore"):
                values = (imputed - self.centers) / self.scales
            output[rows, :width] = values.clip(-self.bounds, self.bounds)
            output[rows, width : width + len(flagged)] = ~is_finite[:, flagged]
        return output

    def get_layout(self) -> ColumnLayout:
        start = len(self.fill_values)
        return {
            "flags": [[int(column), start + i] for i, column in enumerate(self.flagged_columns)],
            "one_hot": [[int(c[c >= 0].min()), int(c.max()) + 1] for c in self.level_columns],
        }

    def _encode_levels(self, features: Features, start: int) -> np.ndarray:
        """Return the output columns from index `start` on, with only the one-hot columns set."""
        require_rows_fit(len(features), 4 * (self.output_width - start))
        output = np.zeros((len(features), self.output_width - start), dtype=np.float32)
        for codes, level_columns in zip(features.categorical.T, self.level_columns, strict=True):
            columns = level_columns.take(codes + 1, mode="clip")
            rows = np.flatnonzero(columns >= 0)
            output[rows, columns[rows] - start] = 1
        return output


def restore_native_columns(x: Any, layout: ColumnLayout) -> tuple[Any, list[int]]:
    """Undo the imputation and the one-hot encoding of a dense `x`, for models that need neither.

    Returns:
        The features, with NaN for missing values and a code for each category, and the indices of
        the categorical columns, which come last.
    """
    flags, ranges = layout.get("flags", []), layout.get("one_hot", [])
    if not flags and not ranges:
        return x, []
    encoded = [flag for _, flag in flags] + [
        j for start, stop in ranges for j in range(start, stop)
    ]
    numeric = np.delete(x, encoded, axis=1)
    for column, flag in flags:
        numeric[x[:, flag] > 0, column] = np.nan
    blocks = (x[:, start:stop] for start, stop in ranges)
    codes = [np.where(block.any(axis=1), block.argmax(axis=1), np.nan) for block in blocks]
    native = np.column_stack([numeric, *(column.astype(np.float32) for column in codes)])
    return native, list(range(numeric.shape[1], native.shape[1]))


def _assign_level_offsets(codes: np.ndarray, min_rows: int) -> np.ndarray:
    """Assign a column offset to each frequent level, missing included, and one to all others."""
    counts = np.append(np.bincount(codes + 1, minlength=1), 0)
    most_frequent = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    frequent = np.sort(most_frequent[counts[most_frequent] >= min_rows])
    has_rare_levels = np.count_nonzero(counts) > len(frequent)
    offsets = np.full(len(counts), len(frequent) if has_rare_levels else -1)
    offsets[frequent] = np.arange(len(frequent))
    return offsets
