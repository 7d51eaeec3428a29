"""Validation of the arguments of the theory functions."""

import math
from numbers import Integral, Real

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from graphworth.exceptions import InputError


def to_finite_array(name: str, values: ArrayLike) -> np.ndarray:
    """Return a dense float64 copy of `values`, or raise `InputError` if any is not finite."""
    try:
        array = np.array(
            scipy.sparse.csr_array(values).toarray() if scipy.sparse.issparse(values) else values,
            dtype=np.float64,
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from error
    if not np.isfinite(array).all():
        index = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise InputError(f"{name} must be finite, got {array[index]} at {index}. Impute it.")
    return array


def check_count(name: str, value: int, minimum: int = 1) -> None:
    if not isinstance(value, Integral) or value < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}, got {value!r}.")


def check_non_negative(name: str, value: float, *, allow_infinite: bool = False) -> None:
    if not isinstance(value, Real) or not value >= 0 or (math.isinf(value) and not allow_infinite):
        kind = "number" if allow_infinite else "finite number"
        raise InputError(f"{name} must be a {kind} of at least 0, got {value!r}.")


def check_neighbor_count(k: int, row_count: int) -> None:
    check_count("k", k)
    check_count("n_rows", row_count, 2)
    if k >= row_count:
        raise InputError(f"k must be at most {row_count - 1} for n_rows={row_count}, got {k}.")
