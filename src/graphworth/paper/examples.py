"""The Gaussian mixtures of the paper's figures."""

import numpy as np

from graphworth.theory import Mixture

PRIORS = ((0.5, 0.5), (0.3, 0.7))


def make_separated_mixture() -> Mixture:
    """Return the two classes of Figures 1 and 4."""
    return _make_binary_mixture(PRIORS[0], np.array([0.3, 1.2]), (0.2, 0.4))


def make_overlapping_mixture(prior: tuple[float, float], shift: float = 0.0) -> Mixture:
    """Return the two classes of Figures 2 and 3, with class 0 translated by `shift`."""
    return _make_binary_mixture(prior, np.array([2, 3.5]) + shift, (0.2, 0.5))


def _make_binary_mixture(
    prior: tuple[float, float], means: np.ndarray, stds: tuple[float, float]
) -> Mixture:
    """Combine the component `means` and `stds` of class 0 with the fixed ones of class 1."""
    return Mixture(
        prior,
        [(0.3, 0.7), (0.5, 0.5)],
        np.array([means, (2, 3)])[..., None],
        np.square([stds, (0.4, 0.2)])[..., None],
    )
