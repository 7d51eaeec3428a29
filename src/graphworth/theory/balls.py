"""The mass of each mixture component in a ball, by a saddlepoint approximation.

The squared distance from a point to a Gaussian sample is a generalised chi-square variable, with a
closed-form cumulant function K(t). The usual approximation solves K'(t) = radius^2 for every point,
component and radius. Here t takes the values of a grid, which gives the whole mass-radius curve in
one matrix product; other radii are interpolated.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logsumexp

from graphworth.theory.mixture import Mixture

# Values of 1 - 2 t (maximum variance), by increasing radius. The grid is dense near t = 0, where
# the mass changes if there are many columns, but excludes 0, where the approximation is 0 / 0.
_GRID = np.exp(0.1 * np.sinh(0.18 * (np.arange(38, -24, -1) + 0.5)))
GRID_SIZE = len(_GRID)


@dataclass(frozen=True, eq=False)
class BallMassCurves:
    """Mass as a function of the radius, for n centres and J components."""

    log_squared_radii: np.ndarray  # (n, J, GRID_SIZE), increasing
    scores: np.ndarray  # (n, J, GRID_SIZE); the mass is their normal CDF
    log_weights: np.ndarray  # (J,), including the class prior

    def compute_log_masses(self, log_squared_radius: np.ndarray) -> np.ndarray:
        """Compute each component's weighted log mass, shape (n, J), for radii of shape (n,)."""
        radii, scores = self.log_squared_radii.ravel(), self.scores.ravel()
        target = log_squared_radius[:, None]
        rank = (self.log_squared_radii < target[..., None]).sum(axis=-1, dtype=np.uint8)
        starts = np.arange(0, radii.size, GRID_SIZE).reshape(rank.shape)
        right = starts + rank.clip(1, GRID_SIZE - 1)
        left = right - 1
        fraction = (target - radii[left]) / np.maximum(radii[right] - radii[left], 1e-15)
        return self.log_weights + log_ndtr(scores[left] + fraction * (scores[right] - scores[left]))

    def find_log_squared_radius(self, mass: np.ndarray) -> np.ndarray:
        """Find by bisection the ball that contains `mass`, shape (n,), to within 1%."""
        low = self.log_squared_radii[..., 0].min(axis=1)
        high = self.log_squared_radii[..., -1].max(axis=1)
        for _ in range(40):
            middle = (low + high) / 2
            excess = logsumexp(self.compute_log_masses(middle), axis=1) - np.log(mass)
            if np.abs(excess).max() < 0.01:
                break
            low, high = np.where(excess < 0, middle, low), np.where(excess < 0, high, middle)
        return middle


@dataclass(frozen=True, eq=False)
class DiagonalizedComponents:
    """The J components with a positive weight, each in the eigenbasis of its covariance."""

    log_weights: np.ndarray  # (J,)
    classes: np.ndarray  # (J,)
    means: np.ndarray  # (J, D)
    variances: np.ndarray  # (J, D)
    axes: np.ndarray | None  # (J, D, D); None for diagonal covariances


def diagonalize_components(mixture: Mixture) -> DiagonalizedComponents:
    weights = mixture.prior[:, None] * mixture.weights
    mask = weights > 0
    variances, axes = mixture.variances[mask], None
    if not mixture.is_diagonal:
        variances, axes = np.linalg.eigh(variances)
        variances = variances.clip(min=0)  # rounding can make an eigenvalue negative
    log_weights, classes = np.log(weights[mask]), np.nonzero(mask)[0]
    return DiagonalizedComponents(log_weights, classes, mixture.means[mask], variances, axes)


def compute_ball_masses(components: DiagonalizedComponents, x: np.ndarray) -> BallMassCurves:
    """Compute the mass-radius curves for the centres `x`, shape (n, D)."""
    radii, scores = np.empty((2, len(x), len(components.means), GRID_SIZE))
    for j, (mean, variances) in enumerate(zip(components.means, components.variances, strict=True)):
        offsets = x - mean if components.axes is None else (x - mean) @ components.axes[j]
        radii[:, j], scores[:, j] = _compute_saddlepoint_curve(offsets, variances)
    return BallMassCurves(radii, scores, components.log_weights)


def _compute_saddlepoint_curve(
    offsets: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log squared radius and Barndorff-Nielsen's r*, each of shape (n, GRID_SIZE)."""
    max_variance = variances.max()
    v = variances[:, None] / max_variance
    t = (1 - _GRID) / 2
    a = 1 / (1 - 2 * t * v)
    # K', 2 (t K' - K) and t^2 K'' are each a constant plus a linear map of the squared offsets.
    tilt = 2 * t * v * a
    constant = np.hstack([v * a, tilt - np.log(a), tilt**2 / 2]).sum(axis=0)
    linear = np.hstack([a**2, 2 * t * a * tilt, 2 * t * a**2 * tilt])
    squared_radius, w2, u2 = np.hsplit(offsets**2 @ (linear / max_variance) + constant, 3)
    w = np.sign(t) * np.sqrt(w2)
    return np.log(max_variance * squared_radius), w + 0.5 * np.log(u2 / w2) / w
