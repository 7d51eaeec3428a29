"""The data model: a prior over classes, and a Gaussian mixture for each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from graphworth.exceptions import InputError
from graphworth.theory import formulas
from graphworth.theory.checks import check_count, to_finite_array
from graphworth.theory.estimation import fit_classes


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Mixture:
    """C classes, each a mixture of M Gaussians in D columns.

    For classes with different component counts, pass lists with one entry per class. Shorter
    entries are padded with components of weight 0.

    Attributes:
        prior: Class probabilities, shape (C,).
        weights: Component probabilities, shape (C, M).
        means: Shape (C, M, D).
        variances: Shape (C, M, D), or (C, M, D, D) for full covariances.
    """

    prior: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def __init__(self, prior: ArrayLike, weights: Any, means: Any, variances: Any) -> None:
        prior = to_finite_array("prior", prior)
        if prior.ndim != 1 or not prior.size:
            raise InputError(f"prior must have shape (classes,), got {prior.shape}.")
        weights, means, variances = _pad_components(len(prior), weights, means, variances)
        _check_variances(variances)
        prior = _normalize_probabilities("prior", prior)
        arrays = prior, _normalize_probabilities("weights", weights), means, variances
        for name, array in zip(self.__dataclass_fields__, arrays, strict=True):
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @classmethod
    def fit(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        *,
        covariance: Literal["diagonal", "full"] = "diagonal",
        max_components: int = 8,
        seed: int = 0,
    ) -> Self:
        """Fit a Gaussian mixture to each class, and select its component count by BIC.

        Args:
            X: Shape (n, D).
            y: Labels, shape (n,). Classes are indexed in sorted order.
            covariance: The covariance type.
            max_components: Maximum component count of a class.
            seed: Seed of the initialisation.
        """
        return cls(*fit_classes(X, y, covariance, max_components, seed))

    @classmethod
    def random(cls, classes: int, components: int, columns: int, *, seed: int = 0) -> Self:
        """Draw a diagonal mixture whose classes overlap for any number of `columns`."""
        for name, count in ("classes", classes), ("components", components), ("columns", columns):
            check_count(name, count)
        rng = np.random.default_rng(seed)
        shape = (classes, components, columns)
        return cls(
            rng.dirichlet(np.full(classes, 10.0)),
            rng.dirichlet(np.full(components, 3.0), classes),
            rng.normal(0, 2.5 / np.sqrt(columns), shape),
            rng.uniform(0.5, 1.2, shape) ** 2,
        )

    @property
    def n_classes(self) -> int:
        return len(self.prior)

    @property
    def n_columns(self) -> int:
        return self.means.shape[-1]

    @property
    def is_diagonal(self) -> bool:
        return self.variances.ndim == 3

    @property
    def parameters(self) -> formulas.Parameters:
        """The pytree that the differentiable functions of `theory.formulas` accept."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.prior), np.log(self.weights)
        return formulas.Parameters(*logs, self.means, self.variances)

    def to_points(self, x: ArrayLike) -> np.ndarray:
        """Convert `x` to shape (n, D). A 1-D `x` is one point, or n points if D is 1."""
        array = to_finite_array("x", x)
        points = array.reshape(-1, 1) if array.ndim < 2 and self.n_columns == 1 else array
        points = np.atleast_2d(points)
        if points.shape[1:] != (self.n_columns,):
            raise InputError(f"x must have shape (n, {self.n_columns}), got {array.shape}.")
        return points

    def class_density(self, x: ArrayLike, log: bool = False) -> np.ndarray:
        """Compute p(x | c), shape (n, C), for `x` of shape (n, D)."""
        density = formulas.log_class_density(self.parameters, self.to_points(x))
        return density if log else np.exp(density)

    def density(self, x: ArrayLike, log: bool = False) -> np.ndarray:
        """Compute p(x), shape (n,), for `x` of shape (n, D)."""
        density = logsumexp(self.parameters.log_prior + self.class_density(x, log=True), axis=1)
        return density if log else np.exp(density)

    def sample(self, n: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Draw rows, shape (n, D), and their class indices, shape (n,)."""
        check_count("n", n, 0)
        rng = np.random.default_rng(seed)
        y = rng.choice(self.n_classes, n, p=self.prior)
        return self.sample_given(y, rng), y

    def sample_given(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw one row for each class index in `y`. Returns shape (len(y), D)."""
        X = rng.standard_normal((len(y), self.n_columns))
        for c, weights in enumerate(self.weights):
            rows = np.flatnonzero(y == c)
            components = rng.choice(len(weights), len(rows), p=weights)
            for component in np.unique(components):
                selected, variance = rows[components == component], self.variances[c, component]
                if self.is_diagonal:
                    X[selected] *= np.sqrt(variance)
                else:
                    X[selected] = X[selected] @ np.linalg.cholesky(variance).T
                X[selected] += self.means[c, component]
        return X

    def __repr__(self) -> str:
        return (
            f"Mixture(components={np.count_nonzero(self.weights, axis=1).tolist()}, "
            f"columns={self.n_columns}, covariance={'diagonal' if self.is_diagonal else 'full'})"
        )


def _pad_components(class_count: int, *arguments: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Validate the shapes of weights, means and variances, and pad to one component count."""
    parts = []
    for name, values in zip(("weights", "means", "variances"), arguments, strict=True):
        if not (isinstance(values, Sequence) or np.ndim(values)) or len(values) != class_count:
            raise InputError(f"{name} must have one entry for each of the {class_count} classes.")
        parts.append(
            [to_finite_array(f"{name} of class {c}", item) for c, item in enumerate(values)]
        )
    weights, means, variances = parts
    for c, (weight, mean, variance) in enumerate(zip(*parts, strict=True)):
        shape = (weight.size, *means[0].shape[-1:])
        expected = (*shape, shape[-1]) if variances[0].ndim == 3 else shape
        if weight.ndim != 1 or not mean.size or (mean.shape, variance.shape) != (shape, expected):
            raise InputError(
                "Each class needs weights of shape (M,), means (M, D) and variances (M, D) or "
                f"(M, D, D), with the same D and kind of variance as the others. Class {c} has "
                f"{weight.shape}, {mean.shape} and {variance.shape}."
            )
    size = max(map(len, weights))
    # The padding repeats real components, so that every formula stays finite on it.
    return (
        np.stack([np.pad(weight, (0, size - len(weight))) for weight in weights]),
        np.stack([np.resize(mean, (size, *mean.shape[1:])) for mean in means]),
        np.stack([np.resize(variance, (size, *variance.shape[1:])) for variance in variances]),
    )


def _normalize_probabilities(name: str, values: np.ndarray) -> np.ndarray:
    totals = values.sum(axis=-1, keepdims=True)
    if values.min() < 0:
        raise InputError(f"{name} must not be negative, got {values.min()}.")
    if not np.allclose(totals, 1, rtol=0, atol=1e-6):
        raise InputError(f"{name} must sum to 1, got {totals.squeeze()}. Divide by the sum.")
    return values / totals


def _check_variances(variances: np.ndarray) -> None:
    minimum = variances.min()
    if variances.ndim == 4:
        asymmetry = np.abs(variances - variances.swapaxes(-1, -2)).max(axis=(2, 3))
        if (asymmetry > 1e-6 * np.abs(variances).max(axis=(2, 3))).any():
            raise InputError("Covariance matrices must be symmetric.")
        diagonals = np.diagonal(variances, axis1=2, axis2=3)
        minimum = diagonals.min()
        if minimum > 0:
            # Use correlations, as large-scale columns would dominate the rounding error.
            correlations = variances / np.sqrt(diagonals[..., None] * diagonals[:, :, None])
            minimum = np.linalg.eigvalsh(correlations).min()
    if minimum <= 0:
        raise InputError(
            f"Variances must be positive in every direction, got {minimum:.3g}. "
            "Add a small number to the variance of each column."
        )
