"""Fitting one Gaussian mixture to each class of a table."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from graphworth.exceptions import InputError
from graphworth.theory.checks import check_count, to_finite_array

# Lower bound of a component's variance, relative to its column's. Without it, one-hot and
# constant columns have unbounded likelihood.
_VARIANCE_FLOOR = 1e-3
_MIN_ROWS_PER_COMPONENT = 20

Components = tuple[np.ndarray, np.ndarray, np.ndarray]  # weights, means, variances


def fit_classes(
    X: ArrayLike, y: ArrayLike, covariance: str, max_components: int, seed: int
) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray], list[np.ndarray]]:
    """Return the arguments of `Mixture`: the prior and per-class weights, means and variances."""
    rows, labels = to_finite_array("X", X), np.asarray(y)
    check_count("max_components", max_components)
    if covariance not in ("diagonal", "full"):
        raise InputError(f"covariance must be 'diagonal' or 'full', got {covariance!r}.")
    if rows.ndim != 2 or not rows.size or labels.shape != rows.shape[:1]:
        raise InputError(
            f"X must have shape (rows, columns) and y (rows,), got {rows.shape} and {labels.shape}."
        )
    if any(label is None or label != label for label in labels.tolist()):
        raise InputError("y has missing labels. Drop those rows.")
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)

    center, scale = rows.mean(axis=0), rows.std(axis=0)
    varies = np.ptp(rows, axis=0) > 0
    # A constant column gets a variance too small to affect any distance.
    scale[~varies] = _VARIANCE_FLOOR * scale[varies].min() if varies.any() else 1.0
    rows = (rows - center) / scale

    is_full = covariance == "full"
    fits = [_fit_class(rows[codes == c], is_full, max_components, seed) for c in range(len(counts))]
    variance_scale = np.outer(scale, scale) if is_full else scale**2
    return (
        counts / len(rows),
        [weights for weights, _, _ in fits],
        [means * scale + center for _, means, _ in fits],
        [variances * variance_scale for _, _, variances in fits],
    )


def _fit_class(rows: np.ndarray, is_full: bool, max_components: int, seed: int) -> Components:
    """Increase the component count until the BIC stops decreasing."""
    max_count = min(max_components, max(1, len(rows) // _MIN_ROWS_PER_COMPONENT))
    if len(rows) == 1:
        rows = np.repeat(rows, 2, axis=0)  # scikit-learn requires 2; the estimate is unchanged

    def fit_mixture(component_count: int) -> tuple[float, GaussianMixture]:
        model = GaussianMixture(
            component_count,
            covariance_type="full" if is_full else "diag",
            reg_covar=_VARIANCE_FLOOR,
            tol=1e-2,
            init_params="kmeans" if component_count > 1 else "random",
            random_state=seed,
        )
        with warnings.catch_warnings():
            # A fit that does not converge has a higher BIC, which the selection accounts for.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return model.fit(rows).bic(rows), model

    best_bic, best_model = fit_mixture(1)
    for component_count in range(2, max_count + 1):
        bic, model = fit_mixture(component_count)
        if bic >= best_bic:
            break
        best_bic, best_model = bic, model
    return best_model.weights_, best_model.means_, best_model.covariances_
