"""Metrics of the confusion matrix. As in scikit-learn, an absent class counts only if predicted."""

from typing import Any

import numpy as np

from graphworth.tasks.metrics.metric import Metric, average_ratios


def count_outcomes(y_true: Any, probabilities: Any) -> tuple[Any, Any, Any]:
    """Each class's true positives, actual rows and predicted rows."""
    is_predicted = np.arange(len(probabilities))[:, None] == probabilities.argmax(axis=0)
    y_pred = is_predicted * y_true.sum(axis=0)
    return (y_pred * y_true).sum(axis=1), y_true.sum(axis=1), y_pred.sum(axis=1)


def compute_accuracy(y_true: Any, probabilities: Any) -> Any:
    true_positives, actual, _ = count_outcomes(y_true, probabilities)
    return true_positives.sum() / actual.sum()


def compute_balanced_accuracy(y_true: Any, probabilities: Any) -> Any:
    true_positives, actual, _ = count_outcomes(y_true, probabilities)
    return average_ratios(true_positives, actual)


def compute_macro_f1(y_true: Any, probabilities: Any) -> Any:
    true_positives, actual, predicted = count_outcomes(y_true, probabilities)
    return average_ratios(2 * true_positives, actual + predicted)


def compute_class_f1(y_true: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    true_positives, actual, predicted = count_outcomes(y_true, probabilities)
    return 2 * true_positives / (actual + predicted).clip(1)


def compute_recall_gradient(true_positives: Any, actual: Any, predicted: Any) -> tuple[Any, Any]:
    return 1 / actual, np.zeros(len(actual))


def compute_f1_gradient(true_positives: Any, actual: Any, predicted: Any) -> tuple[Any, Any]:
    return 2 / (actual + predicted), -2 * true_positives / (actual + predicted) ** 2


ACCURACY = Metric(name="accuracy", label="accuracy", compute=compute_accuracy, response="class")
BALANCED_ACCURACY = Metric(
    name="balanced_accuracy",
    label="balanced accuracy",
    compute=compute_balanced_accuracy,
    response="class",
    class_weight_exponent=1.0,
    compute_gradient=compute_recall_gradient,
)
# F1's best threshold is about half its own value, between those of the two accuracies.
MACRO_F1 = Metric(
    name="macro_f1",
    label="macro F1",
    compute=compute_macro_f1,
    response="class",
    class_weight_exponent=0.5,
    compute_gradient=compute_f1_gradient,
)
