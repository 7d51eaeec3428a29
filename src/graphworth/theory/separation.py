"""Class separation before and after the paper's model of aggregation."""

import numpy as np

from graphworth.theory import formulas
from graphworth.theory.checks import check_count, check_non_negative
from graphworth.theory.mixture import Mixture


def embedding(m: Mixture, noise_variance: float, layers: int = 1) -> Mixture:
    """Return the mixture after `layers` aggregations (Eq. 75). `noise_variance` is sigma^2 / k."""
    check_non_negative("noise_variance", noise_variance)
    check_count("layers", layers, 0)
    variances = formulas.add_noise(m.parameters, layers * noise_variance).variances
    return Mixture(m.prior, m.weights, m.means, variances)


def sed(m: Mixture, noise_variance: float = 0.0, log: bool = False) -> np.ndarray:
    """Integrate the squared difference of each pair of class densities.

    Args:
        m: A mixture with diagonal or full covariances.
        noise_variance: 0 for Eq. 76, or sigma^2 / k for Eq. 80.
        log: Whether to return logarithms. With hundreds of columns, the SED is outside the range of
            float64.

    Returns:
        The SED, shape (C, C).
    """
    check_non_negative("noise_variance", noise_variance)
    value = formulas.log_sed(formulas.add_noise(m.parameters, noise_variance))
    return value if log else np.exp(value)


def sed_ratio(m: Mixture, noise_variance: float, log: bool = False) -> np.ndarray:
    """Compute SED(h) / SED(x), shape (C, C). It is at most 1, and 1 for identical classes."""
    before, after = sed(m, log=True), sed(m, noise_variance, log=True)
    ratio = np.subtract(after, before, out=np.zeros_like(before), where=np.isfinite(before))
    return ratio if log else np.exp(ratio)
