"""The paper's equations in log space.

Every function accepts NumPy or JAX arrays and returns the same type. The public functions use
NumPy, which needs no compilation. For gradients, use JAX inside `jax.enable_x64()`. Arguments are
not validated. Shapes: C classes, M components per class, D columns, n points.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np
import scipy.special

from graphworth.utils.chunks import iterate_chunks

Array = Any  # a NumPy or JAX array

_LOG_2PI = math.log(2 * math.pi)
_CHUNK_SIZE = 2**18  # elements in one temporary array


class Parameters(NamedTuple):
    """A mixture as a JAX pytree. An unused component has a log weight of -inf."""

    log_prior: Array  # (C,)
    log_weights: Array  # (C, M)
    means: Array  # (C, M, D)
    variances: Array  # (C, M, D) or (C, M, D, D)


def _get_array_modules(*arrays: Array) -> tuple[Any, Any]:
    if any(isinstance(array, jax.Array) for array in arrays):
        return jnp, jax.scipy.special
    return np, scipy.special


def _map_chunks(function: Callable[[slice], Array], item_count: int, item_size: int) -> Array:
    chunks = list(map(function, iterate_chunks(max(item_count, 1), _CHUNK_SIZE // item_size)))
    return _get_array_modules(chunks[0])[0].concatenate(chunks)


def log_normal(offset: Array, variance: Array) -> Array:
    """log N(offset; 0, diag(variance)), with columns on the last axis."""
    xp, _ = _get_array_modules(offset, variance)
    return -0.5 * xp.sum(offset**2 / variance + (xp.log(variance) + _LOG_2PI), axis=-1)


def log_normal_full(offsets: Array, covariance: Array) -> Array:
    """log N(offset; 0, covariance) for offsets (..., n, D) and covariances (..., D, D)."""
    xp, _ = _get_array_modules(offsets, covariance)
    cholesky = xp.linalg.cholesky(covariance)
    whitened = xp.swapaxes(xp.linalg.solve(cholesky, xp.swapaxes(offsets, -1, -2)), -1, -2)
    log_volume = xp.sum(xp.log(xp.diagonal(cholesky, axis1=-2, axis2=-1)), axis=-1, keepdims=True)
    return log_normal(whitened, 1.0) - log_volume


def log_cube(offset: Array, variance: Array, eps: Array) -> Array:
    """Log mass of N(0, diag(variance)) in a cube of side eps at offset: the product in Eq. 4, 6."""
    xp, special = _get_array_modules(offset, variance, eps)
    deviation = xp.sqrt(variance)
    # By symmetry, use the lower tail, where the CDF has full relative precision.
    z, half_width = xp.abs(offset) / deviation, 0.5 * eps / deviation
    # The CDF difference cancels on a narrow interval, so integrate a Taylor series there.
    # The unselected branch gets safe input, as its NaN would propagate to the gradient.
    is_narrow = half_width * (1 + z) < 0.01
    h = xp.where(is_narrow, half_width, 1e-3 / (1 + z))
    a, b = (h * z) ** 2, h**2
    series = 2 * h * (1 + (a - b) / 6 + (a * a - 6 * a * b + 3 * b * b) / 120)
    h = xp.where(is_narrow, 1.0, half_width)
    upper, lower = special.log_ndtr(h - z), special.log_ndtr(-h - z)
    scale = xp.where(is_narrow, -0.5 * (z**2 + _LOG_2PI), upper)
    return xp.sum(scale + xp.log(xp.where(is_narrow, series, -xp.expm1(lower - upper))), axis=-1)


def log_class_density(p: Parameters, x: Array) -> Array:
    """log p(x | c), shape (n, C)."""
    xp, special = _get_array_modules(*p, x)

    def compute_chunk(rows: slice) -> Array:
        offsets = x[rows] - p.means[:, :, None]
        if p.variances.ndim == 4:
            components = log_normal_full(offsets, p.variances)
        else:
            components = log_normal(offsets, p.variances[:, :, None])
        return xp.transpose(special.logsumexp(p.log_weights[..., None] + components, axis=1))

    return _map_chunks(compute_chunk, len(x), p.means.size)


def log_posterior_mass(p: Parameters, x: Array, eps: Array) -> Array:
    """Log of Eq. 4 for cubes of side `eps` around `x`, shape (n, D). Returns shape (n, C)."""
    _, special = _get_array_modules(*p, x, eps)

    def compute_chunk(rows: slice) -> Array:
        components = log_cube(x[rows, None, None] - p.means, p.variances, eps)
        return p.log_prior + special.logsumexp(p.log_weights + components, axis=-1)

    return _map_chunks(compute_chunk, len(x), p.means.size)


def _log_pair_mean(p: Parameters, log_kernel: Callable[[Array, Array], Array]) -> Array:
    """Compute the log weighted sum over component pairs in Eq. 6, 8 and 61, shape (C, C).

    `log_kernel` receives the mean and variance of the difference of two components. It must be even
    in the mean, as only the upper triangle is computed.
    """
    total_count = p.log_weights.size
    means = p.means.reshape(total_count, -1)
    variances = p.variances.reshape(total_count, *p.variances.shape[2:])
    first, second = np.triu_indices(total_count)
    pair_index = np.empty((total_count, total_count), dtype=int)
    pair_index[first, second] = pair_index[second, first] = np.arange(len(first))

    def compute_chunk(pairs: slice) -> Array:
        i, j = first[pairs], second[pairs]
        return log_kernel(means[i] - means[j], variances[i] + variances[j])

    kernel = _map_chunks(compute_chunk, len(first), variances[0].size)[pair_index]
    weights = p.log_weights.reshape(total_count)
    terms = (weights[:, None] + weights + kernel).reshape(2 * p.log_weights.shape)
    return _get_array_modules(terms)[1].logsumexp(terms, axis=(1, 3))


def log_expected_mass(p: Parameters, eps: Array) -> Array:
    """Log of Eq. 6, shape (C, C): the mass of class c (column) around class c' (row)."""
    return p.log_prior + _log_pair_mean(p, lambda offset, variance: log_cube(offset, variance, eps))


def log_overlap(p: Parameters) -> Array:
    """The log of the integral of p(x | c) p(x | c') (Eq. 70), shape (C, C)."""
    if p.variances.ndim == 4:
        return _log_pair_mean(p, lambda offset, cov: log_normal_full(offset[:, None], cov)[:, 0])
    return _log_pair_mean(p, log_normal)


def normalize_masses(log_mass: Array) -> Array:
    """Eq. 7: convert log masses to fractions that sum to 1 over the last axis."""
    xp, special = _get_array_modules(log_mass)
    # Not `softmax`: followed by `compute_distances`, its compiled gradient is wrong on a CPU in
    # JAX 0.10.2.
    return xp.exp(special.log_softmax(log_mass, axis=-1))


def compute_distances(rows: Array) -> Array:
    """Eq. 2: pairwise Euclidean distances of `rows`, with gradient 0 at distance 0."""
    xp, _ = _get_array_modules(rows)
    squared = xp.sum((rows[:, None] - rows) ** 2, axis=-1)
    return xp.where(squared > 0, xp.sqrt(xp.where(squared > 0, squared, 1.0)), 0.0)


def add_noise(p: Parameters, noise_variance: Array) -> Parameters:
    """Eq. 75: the mixture convolved with N(0, noise_variance I)."""
    identity = np.eye(p.means.shape[-1]) if p.variances.ndim == 4 else 1.0
    return p._replace(variances=p.variances + noise_variance * identity)


def log_sed(p: Parameters) -> Array:
    """Log of Eq. 61, shape (C, C): Eq. 76 for `p`, and Eq. 80 for `add_noise(p, sigma^2 / k)`."""
    overlap = log_overlap(p)
    xp, _ = _get_array_modules(overlap)
    diagonal = xp.diagonal(overlap)
    # By Cauchy-Schwarz the larger self-overlap is the largest of the three terms.
    scale = xp.maximum(diagonal[:, None], diagonal)
    self_terms = xp.expm1(diagonal[:, None] - scale) + xp.expm1(diagonal - scale)
    scaled_sed = self_terms - 2 * xp.expm1(overlap - scale)
    # Equal classes leave rounding noise of either sign.
    is_distinct = scaled_sed > 4 * np.finfo(float).eps * (1 + xp.abs(scale))
    return xp.where(is_distinct, scale + xp.log(xp.where(is_distinct, scaled_sed, 1.0)), -xp.inf)
