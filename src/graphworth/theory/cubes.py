"""Class masses in a hypercube around a point, and the paper's CCNS estimates based on them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import logsumexp

from graphworth.exceptions import InputError
from graphworth.theory import formulas
from graphworth.theory.checks import check_count, check_neighbor_count, check_non_negative
from graphworth.theory.mixture import Mixture


@dataclass(frozen=True, eq=False)
class CcnsEstimate:
    """A Monte Carlo estimate of Eq. 1. Each array has shape (C, C)."""

    mean: np.ndarray
    standard_error: np.ndarray
    jensen_bound: np.ndarray


def posterior_mass(m: Mixture, x: ArrayLike, eps: float, log: bool = False) -> np.ndarray:
    """Compute each class's mass in a cube around each point (Eq. 4).

    Args:
        m: A mixture with diagonal covariances.
        x: Cube centres, shape (n, D).
        eps: Side length of the cubes.
        log: Whether to return logarithms.

    Returns:
        Masses, shape (n, C).
    """
    with np.errstate(divide="ignore"):  # the mass is 0 for eps = 0
        mass = formulas.log_posterior_mass(_get_diagonal_parameters(m, eps), m.to_points(x), eps)
    return mass if log else np.exp(mass)


def expected_mass(m: Mixture, eps: float, log: bool = False) -> np.ndarray:
    """Compute the mean of `posterior_mass` over the points of each class (Eq. 6).

    Returns:
        Shape (C, C). Entry (c', c) is the mass of class c around a point of class c'.
    """
    with np.errstate(divide="ignore"):
        mass = formulas.log_expected_mass(_get_diagonal_parameters(m, eps), eps)
    return mass if log else np.exp(mass)


def neighbor_classes(m: Mixture, eps: float) -> np.ndarray:
    """Normalise each row of `expected_mass` (Eq. 7), shape (C, C). `eps` 0 or inf gives Eq. 8."""
    if eps == math.inf:
        return np.tile(m.prior, (m.n_classes, 1))
    if eps == 0:
        log_mass = m.parameters.log_prior + formulas.log_overlap(m.parameters)
        return formulas.normalize_masses(log_mass)
    return formulas.normalize_masses(expected_mass(m, eps, log=True))


def ccns_closed_form(m: Mixture, eps: float) -> np.ndarray:
    """Compute Eq. 2 with Eq. 7, shape (C, C). It can exceed the CCNS; see `ccns_jensen_bound`."""
    return formulas.compute_distances(neighbor_classes(m, eps))


def ccns_estimate(
    m: Mixture, eps: float, seed: int = 0, *, samples: int | None = None
) -> CcnsEstimate:
    """Estimate the CCNS (Eq. 1) by Monte Carlo, with the normalised Eq. 4 as q.

    Args:
        m: A mixture, with diagonal covariances unless `eps` is 0.
        eps: Side length of the cubes.
        seed: Random seed.
        samples: Pairs of points per pair of classes. The default is 10,000, and decreases to 1,000
            for a large mixture.

    Returns:
        The estimate, its standard error and its Jensen bound.
    """
    if samples is None:
        samples = int(np.clip(5_000_000 // (m.n_classes * m.means.size), 1_000, 10_000))
    check_count("samples", samples, 2)
    rng = np.random.default_rng(seed)

    def sample_class_fractions(c: int) -> np.ndarray:
        x = m.sample_given(np.full(2 * samples, c), rng)
        if eps == 0:
            mass = m.parameters.log_prior + m.class_density(x, log=True)
        else:
            mass = posterior_mass(m, x, eps, log=True)
        return formulas.normalize_masses(mass).reshape(2, samples, -1)

    first, second = np.stack([sample_class_fractions(c) for c in range(m.n_classes)], axis=1)
    mean, error, bound = np.zeros((3, m.n_classes, m.n_classes))
    for c in range(m.n_classes):
        differences = first[c] - second[c:]
        distances = np.linalg.norm(differences, axis=-1)
        mean[c, c:] = mean[c:, c] = distances.mean(axis=1)
        error[c, c:] = error[c:, c] = distances.std(axis=1, ddof=1) / math.sqrt(samples)
        bound[c, c:] = bound[c:, c] = np.linalg.norm(differences.mean(axis=1), axis=-1)
    np.fill_diagonal(bound, 0)
    return CcnsEstimate(mean, error, bound)


def ccns_monte_carlo(
    m: Mixture, eps: float, seed: int = 0, *, samples: int | None = None
) -> np.ndarray:
    """Return `ccns_estimate(...).mean`, the paper's estimate of Eq. 1, shape (C, C)."""
    return ccns_estimate(m, eps, seed, samples=samples).mean


def ccns_jensen_bound(
    m: Mixture, eps: float, seed: int = 0, *, samples: int | None = None
) -> np.ndarray:
    """Compute Eq. 2 on the mean normalised masses: a (C, C) lower bound of `ccns_monte_carlo`."""
    return ccns_estimate(m, eps, seed, samples=samples).jensen_bound


def suggest_eps(m: Mixture, k: int, n_rows: int) -> float:
    """Find the side length of a cube that contains, on average, k of `n_rows` - 1 other rows."""
    check_neighbor_count(k, n_rows)
    if k == n_rows - 1:
        return math.inf

    def compute_log_mass_excess(log_eps: float) -> float:
        mass = expected_mass(m, math.exp(log_eps), log=True) + m.parameters.log_prior[:, None]
        return logsumexp(mass) - math.log(k / (n_rows - 1))

    low = high = 0.5 * math.log(m.variances.mean())
    while compute_log_mass_excess(high) < 0:
        low, high = high, high + 2
    while compute_log_mass_excess(low) > 0:
        low, high = low - 2, low
    return math.exp(brentq(compute_log_mass_excess, low, high, xtol=1e-6))


def _get_diagonal_parameters(mixture: Mixture, eps: float) -> formulas.Parameters:
    check_non_negative("eps", eps, allow_infinite=True)
    if not mixture.is_diagonal:
        raise InputError(
            "The mass in a cube needs diagonal covariances, and this mixture has full ones. "
            "Fit it with covariance='diagonal', or use predict_ccns, which accepts both."
        )
    return mixture.parameters
