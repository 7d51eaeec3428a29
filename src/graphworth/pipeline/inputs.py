"""scikit-learn's conventions for an estimator's `X`, `y` and `random_state`."""

import os
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d, validate_data

from graphworth.data.io.frames import to_objects, to_series
from graphworth.data.schema import Schema
from graphworth.exceptions import InputError
from graphworth.tasks.targets import Targets


class TableEstimator(BaseEstimator):
    """An estimator whose `X` is a table, which may be sparse and may have missing values."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _validate_input(self, X: Any, *, reset: bool) -> Any:
        """Apply scikit-learn's validation to an array, a sparse matrix or a list of rows.

        Args:
            X: The input. A path, or a table with column names, is returned unchanged.
            reset: True in `fit`, which sets `n_features_in_`, and False for new rows.
        """
        is_frame = hasattr(X, "columns") or hasattr(X, "obs_names")
        if is_frame or isinstance(X, str | os.PathLike | dict):
            return X
        # NumPy would turn the numbers of a list into text if any cell were text.
        dtype = object if isinstance(X, list | tuple) else None
        X = validate_data(
            self, X, reset=reset, accept_sparse=True, dtype=dtype, ensure_all_finite=False
        )
        if X.dtype == object and any(isinstance(cell, dict | list | set) for cell in X.flat):
            raise TypeError(
                "Each cell of the X argument must be a string or a number, not a container."
            )
        return X

    def _set_input_attributes(self, schema: Schema) -> None:
        """Set `schema_`, `n_features_in_` and, if the columns have names, `feature_names_in_`."""
        names = [name for name in schema.names if name != schema.target]
        self.schema_, self.n_features_in_ = schema, len(names)
        self.__dict__.pop("feature_names_in_", None)  # of an earlier `fit`
        if not all(name.isdecimal() for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)


def draw_seed(random_state: Any) -> int:
    """Draw an integer seed from a `random_state` parameter."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def encode_labels(y: Any, row_count: int) -> tuple[np.ndarray, Targets]:
    """Validate class labels and encode them as indices.

    Args:
        y: Labels, shape (row_count,). None or NaN means that a row is unlabelled.
        row_count: The expected number of labels.

    Returns:
        The sorted classes, shape (class_count,), and the targets that index them.
    """
    labels = column_or_1d(_preserve_label_types(y), warn=True)
    if len(labels) != row_count:
        raise InputError(
            f"y must hold one label for each of the {row_count:,} rows; got {len(labels):,}."
        )
    mask = (to_series("y", labels).cast(pl.String).fill_null("NaN") != "NaN").to_numpy()
    # Missing values force the object dtype, which scikit-learn accepts only for text labels.
    labels = labels[mask]
    if labels.dtype == object and not (mask.all() and isinstance(labels[0], str)):
        labels = np.array(labels.tolist())
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    values = np.zeros(row_count, np.int64)
    classes, values[mask] = np.unique(labels, return_inverse=True)
    return classes, Targets(values, mask)


def _preserve_label_types(y: Any) -> Any:
    """Convert `y` to objects where NumPy would turn integers into floats, or NaN into text."""
    if isinstance(y, pl.Series):
        return np.array(y.to_list(), dtype=object) if y.has_nulls() else y
    if hasattr(y, "isna") and hasattr(y, "dtype"):
        return y if isinstance(y.dtype, np.dtype) and y.dtype != object else to_objects(y)
    if isinstance(y, list | tuple) and any(isinstance(label, float) for label in y):
        return np.array(y, dtype=object)
    return y
