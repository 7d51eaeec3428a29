"""Decision thresholds that maximise a metric of the confusion matrix."""

import numpy as np

from graphworth.tasks.metrics.metric import Metric

STEP_COUNT = 30
PRIOR_ROWS_PER_CLASS = 5


def fit_decision_rule(
    metric: Metric | None,
    probabilities: np.ndarray,
    row_weights: np.ndarray,
    frequencies: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the rule that maximises the metric's expected value, by the Frank-Wolfe method.

    The expectation is under the calibrated `probabilities`. Maximising the observed value instead
    would give two nearly equal ensembles different thresholds, and so a spurious gain.

    Args:
        metric: If it is None or has no gradient, the rule is the most probable class.
        probabilities: Of the validation rows, shape (row_count, class_count).
        row_weights: Shape (row_count,); they sum to the effective row count.
        frequencies: The table's class frequencies, towards which few rows are shrunk.

    Returns:
        Slopes and offsets. The predicted class maximises `slopes * probabilities + offsets`.
    """
    class_count = len(frequencies)
    slopes, offsets = np.ones(class_count), np.zeros(class_count)
    if metric is None or metric.compute_gradient is None:
        return slopes, offsets
    prior_counts = PRIOR_ROWS_PER_CLASS * class_count * frequencies.clip(1e-9)
    expected = probabilities * row_weights[:, None]
    actual = (row_weights.sum() + prior_counts.sum()) * frequencies.clip(1e-9)
    rows, counts = np.arange(len(probabilities)), np.zeros((2, class_count))
    for step in range(STEP_COUNT):
        classes = (slopes * probabilities + offsets).argmax(axis=1)
        true_positives = np.bincount(classes, expected[rows, classes], class_count)
        predicted = np.bincount(classes, row_weights, class_count)
        counts += 2 / (step + 2) * (np.array([true_positives, predicted]) - counts)
        recall = np.mean(counts[0] / expected.sum(axis=0).clip(1e-12))
        slopes, offsets = metric.compute_gradient(
            counts[0] + recall * prior_counts, actual, counts[1] + prior_counts
        )
        # A class without training rows would have an unbounded slope.
        slopes, offsets = slopes * (frequencies > 0), np.where(frequencies > 0, offsets, -1.0)
    return slopes, offsets
