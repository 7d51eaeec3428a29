"""Conversion of class-weighted probabilities to probabilities at the table's class frequencies."""

import numpy as np
from scipy.special import softmax

from graphworth.models.interface import TrainingData
from graphworth.tasks.task import MIN_PROBABILITY

MAX_EXPONENT = 3.0
EXPONENT_PRIOR_STRENGTH = 0.25  # in validation rows
MAX_CELLS = 200_000
BISECTION_STEPS = 12


def fit_probability_scale(
    data: TrainingData, probabilities: np.ndarray
) -> tuple[float, ...] | None:
    """Fit a factor for each class that removes the effect of class weights and label budgets.

    By Bayes' rule the factor is the table's frequency over the weighted training frequency. That
    holds only for a converged model that applies its weights, so the factor is raised to the power
    that minimises the validation log loss.

    Args:
        data: The fold.
        probabilities: Predictions for its validation rows, shape (row_count, class_count).

    Returns:
        The factors, or None if training already had the table's frequencies.
    """
    frequencies, prior = data.class_frequencies, data.weighted_prior
    if frequencies is None:
        return None
    is_trained = prior > 0
    log_ratio = np.log(np.where(is_trained, frequencies, 1) / np.where(is_trained, prior, 1))
    # Stratified splits reproduce the frequencies only up to rounding.
    if np.ptp(log_ratio) < 0.05:
        return None
    step = -(-probabilities.size // MAX_CELLS)
    y, logits = data.validation_y[::step], np.log(probabilities[::step].clip(MIN_PROBABILITY))
    row_weights = len(y) * frequencies[y] / np.bincount(y)[y]
    low, high = 0.0, MAX_EXPONENT
    for _ in range(BISECTION_STEPS):
        exponent = (low + high) / 2
        expected = softmax(logits + exponent * log_ratio, axis=1) @ log_ratio
        slope = row_weights @ (expected - log_ratio[y]) + EXPONENT_PRIOR_STRENGTH * (exponent - 1)
        low, high = (low, exponent) if slope > 0 else (exponent, high)
    return tuple(np.exp(exponent * log_ratio).tolist())


def scale_probabilities(probabilities: np.ndarray, scale: tuple[float, ...] | None) -> np.ndarray:
    """Multiply each class by its factor, and normalise the rows."""
    if scale is None:
        return probabilities
    scaled = probabilities * np.array(scale, probabilities.dtype)
    return scaled / scaled.sum(axis=1, keepdims=True)
