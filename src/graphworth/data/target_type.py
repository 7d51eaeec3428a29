"""Detection of a regression target among numeric targets that may be class codes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from graphworth.data.io.layout import is_number
from graphworth.data.table import Table
from graphworth.data.types.cells import parse_numbers, to_codes
from graphworth.exceptions import InputError

# Up to this many distinct numbers are always classes.
MAX_ORDINAL_CLASSES = 20
_MIN_MEAN_CLASS_SIZE = 5
_MAX_SAMPLE_ROWS = 20_000
_MAX_SAMPLE_COLUMNS = 50
_SIGNIFICANCE_LEVEL = 1e-5
# A numeric target may have this many words, such as "unknown" or "90+", and still be a quantity.
_MAX_WORDS_IN_QUANTITY = 3


def reject_regression_target(text: pl.Series, token_labels: dict[str, Any], table: Table) -> None:
    """Raise `InputError` if a target is a quantity.

    Args:
        text: The target column as text, shape (row_count,).
        token_labels: The class of each distinct value of `text`.
        table: The table that the target belongs to.
    """
    if len(token_labels) <= MAX_ORDINAL_CLASSES:
        return
    numbers = token_labels
    if isinstance(next(iter(token_labels.values())), str):
        tokens = pl.Series(text.name, list(filter(is_number, token_labels)), dtype=pl.String)
        has_leading_zeros = tokens.str.contains(r"^0\d").any()
        if has_leading_zeros or len(token_labels) - len(tokens) > _MAX_WORDS_IN_QUANTITY:
            return
        values = parse_numbers(tokens, table.decimal or ".")[0]
        numbers = dict(zip(tokens, values.tolist(), strict=True))
    target = text.replace_strict(numbers, default=None, return_dtype=pl.Float64).to_numpy()
    if is_regression_target(target, table, text.name):
        raise InputError(
            f"The target '{text.name}' has {len(set(numbers.values())):,} different numbers, "
            f"from {np.nanmin(target):g} to {np.nanmax(target):g}, which looks like regression. "
            "Only classes are audited: bin it into a few ranges, or name another --target. If "
            "the numbers are class codes, pass --task classification."
        )


def is_regression_target(target: np.ndarray, table: Table, target_name: str) -> bool:
    """Whether the numbers in a target are a quantity, such as a count, an age or a price.

    Args:
        target: The target's value in each row of `table`, shape (row_count,); NaN if missing.
        table: The table whose other columns are tested for a trend along the target.
        target_name: The column of `table` that is not tested.
    """
    rows = np.flatnonzero(~np.isnan(target))
    values, sizes = np.unique(target[rows], return_counts=True)
    if len(values) <= MAX_ORDINAL_CLASSES:
        return False
    if (values != values.round()).any() or sizes.mean() < _MIN_MEAN_CLASS_SIZE:
        return True
    # Clustering libraries label noise as -1.
    code_values, code_sizes = values[values != -1], sizes[values != -1]
    is_enumeration = code_values[0] in (0, 1) and np.ptp(code_values) < 1.1 * len(code_values)
    if np.ptp(code_sizes) <= 1 and np.ptp(code_values) < len(code_values):
        return False  # consecutive codes, balanced by design
    if is_enumeration and (np.diff(code_sizes) <= 0).all():
        return False  # clusters, numbered by size
    if not is_enumeration and values[0] == 0 and sizes[0] > len(rows) / 2:
        return True  # a zero-inflated amount
    if len(rows) > _MAX_SAMPLE_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MAX_SAMPLE_ROWS, replace=False)
    roughness = _measure_roughness(target[rows], _sample_columns(table, rows, target_name))
    if roughness is not None:
        return roughness < 0.5
    # No feature varies with the target. A quantity still has a smooth histogram.
    return not is_enumeration or _compute_autocorrelation(np.log(code_sizes)) > 0.5


def _measure_roughness(target: np.ndarray, columns: Iterator[np.ndarray]) -> float | None:
    """Compare the feature means of adjacent target values with those of any two values.

    Returns:
        The variance between adjacent values over the variance between all values, both net of
        sampling noise: about 1 for arbitrary codes and 0 for a quantity. None if no column varies
        with the target in a one-way analysis of variance.
    """
    _, codes, sizes = np.unique(target, return_inverse=True, return_counts=True)
    between_df, within_df = len(sizes) - 1, len(codes) - len(sizes)
    effective_size = (len(codes) - sizes @ sizes / len(codes)) / max(between_df, 1)
    pair_weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    adjacent_variance = total_variance = 0.0
    for column in columns:
        standardized = (column - column.mean()) / column.std()
        means = np.bincount(codes, standardized) / sizes
        within = max(np.square(standardized - means[codes]).sum() / within_df, 1e-12)
        between = sizes @ np.square(means) / max(between_df, 1)
        if special.fdtrc(between_df, within_df, between / within) < _SIGNIFICANCE_LEVEL:
            adjacent = (pair_weights * np.square(np.diff(means))).mean()
            adjacent_variance += (adjacent - within) / (2 * pair_weights.mean())
            total_variance += (between - within) / effective_size
    return adjacent_variance / total_variance if total_variance else None


def _sample_columns(table: Table, rows: np.ndarray, target_name: str) -> Iterator[np.ndarray]:
    """Yield some columns at `rows` as ranks, which are robust to outliers."""
    names = [name for name in table.frame.columns if name not in (target_name, *table.annotations)]
    step = max(1, len(names) // _MAX_SAMPLE_COLUMNS)
    columns = [table.frame[name].gather(rows) for name in names[::step]]
    if table.matrix is not None:
        matrix = table.matrix[rows]
        densest = np.argsort(-matrix.getnnz(axis=0), kind="stable")[:_MAX_SAMPLE_COLUMNS]
        columns += map(pl.Series, matrix[:, densest].toarray().T)
    for column in columns:
        text = column.cast(pl.String)
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if numbers.count() <= text.count() / 2:
            numbers = pl.Series(to_codes(text), dtype=pl.Float64)
        distinct_count = numbers.n_unique()
        # A row number follows the codes of a table that was sorted by class.
        is_identifier = distinct_count == len(rows) and (numbers == numbers.round()).all()
        ranks = numbers.fill_nan(None).rank().fill_null(0).to_numpy()
        if not is_identifier and np.ptp(ranks):
            yield ranks


def _compute_autocorrelation(values: np.ndarray) -> float:
    centered = values - values.mean()
    return float(centered[1:] @ centered[:-1] / max(centered @ centered, 1e-12))
