"""Paired comparisons of cross-validated scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class FoldScores:
    """A score in each fold."""

    mean: float
    std: float
    folds: tuple[float, ...]

    @classmethod
    def from_scores(cls, folds: Numbers) -> "FoldScores":
        return cls(float(np.mean(folds)), float(np.std(folds, ddof=1)), tuple(map(float, folds)))


@dataclass(frozen=True)
class Gain:
    """A mean paired difference, with its 95% interval and two-sided p-value."""

    mean: float
    low: float
    high: float
    standard_error: float
    p_value: float
    folds: tuple[float, ...]


def compute_paired_gain(
    scores: Numbers, baseline: Numbers, test_to_train: float, min_error: float = 0.0
) -> Gain:
    """Nadeau and Bengio's corrected test: folds share training rows, so they are not independent.

    With `test_to_train` 0 it is the ordinary paired t-test. The standard error is at least
    `min_error`.
    """
    differences = np.subtract(scores, baseline)
    fold_count, mean = len(differences), float(differences.mean())
    variance = differences.var(ddof=1) * (1 / fold_count + test_to_train)
    error = max(float(np.sqrt(variance)), min_error)
    half_width = float(stdtrit(fold_count - 1, 0.975)) * error
    p_value = _compute_two_sided_p(mean, error, fold_count - 1)
    return Gain(
        mean, mean - half_width, mean + half_width, error, p_value, tuple(differences.tolist())
    )


def compute_unpaired_p_value(a: FoldScores, b: FoldScores) -> float:
    """The paper's test: Student's t for two independent samples."""
    fold_count = len(a.folds)
    return _compute_two_sided_p(
        a.mean - b.mean, np.sqrt((a.std**2 + b.std**2) / fold_count), 2 * fold_count - 2
    )


def adjust_holm(p_values: Numbers) -> list[float]:
    """P-values adjusted for multiple comparisons."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)].tolist()


def _compute_two_sided_p(mean: float, error: float, degrees_of_freedom: int) -> float:
    return float(2 * stdtr(degrees_of_freedom, -abs(mean) / error) if error else mean == 0)
