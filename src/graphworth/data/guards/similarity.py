"""Label and feature similarity of row pairs, on which the dependence tests are based."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphworth.data.features import Features
from graphworth.tasks.targets import Targets

MAX_PAIRS = 1_500
MAX_COLUMNS = 128
MIN_PAIRS = 30
MIN_Z_SCORE = 4.0
# The mean squared difference of two uniform ranks; a category mismatch gets the same weight.
RANK_DISTANCE = 1 / 6


@dataclass(frozen=True)
class PairStatistics:
    """Statistics of pairs of labelled rows, given as index arrays of shape (pair_count,)."""

    load_features: Callable[[], Features]  # called only if the labels are dependent
    targets: Targets
    rng: np.random.Generator

    @cached_property
    def chance_agreement(self) -> float:
        """The probability that two random labelled rows have the same class."""
        frequencies = np.bincount(self.targets.labeled_values) / np.count_nonzero(self.targets.mask)
        return float(frequencies @ frequencies)

    def estimate_label_contrast(self, rows: np.ndarray, near: np.ndarray, far: np.ndarray) -> float:
        """Estimate how much more often `near` has the class of `rows` than `far` has.

        Returns:
            The difference on the scale of Cohen's kappa, or 0 if it is not significant.
        """
        y = self.targets.values
        differences = (y[near] == y[rows]).astype(float) - (y[far] == y[rows])
        return _get_significant_mean(differences) / (1 - self.chance_agreement)

    def estimate_feature_contrast(
        self, rows: np.ndarray, near: np.ndarray, far: np.ndarray
    ) -> float:
        """Estimate how much closer `near` is to `rows` than `far` is, within one class.

        Returns:
            The difference in squared rank distance as a fraction of the distance between random
            rows, or 0 if it is not significant.
        """
        y = self.targets.values
        is_one_class = (y[near] == y[rows]) & (y[far] == y[rows])
        selected = self.rng.permutation(np.flatnonzero(is_one_class))[:MAX_PAIRS]
        if len(selected) < MIN_PAIRS:
            return 0.0
        sample = self.load_features().select_rows(
            np.r_[rows[selected], near[selected], far[selected]]
        )
        ranks = _rank_columns(sample).reshape(3, len(selected), -1)
        codes = sample.categorical.reshape(3, len(selected), -1)

        def compute_distances(part: int, shift: int = 0) -> np.ndarray:
            squares = (ranks[0] - np.roll(ranks[part], shift, axis=0)) ** 2
            mismatches = codes[0] != np.roll(codes[part], shift, axis=0)
            return squares.sum(axis=1) + RANK_DISTANCE * mismatches.sum(axis=1)

        difference = _get_significant_mean(compute_distances(2) - compute_distances(1))
        return difference and difference / float(compute_distances(2, shift=1).mean())

    def sample_partners(self, rows: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """Pair each row with a random other row of its stratum, or with itself if there is none.

        Args:
            rows: Row indices, shape (pair_count,).
            strata: The stratum of each element of `rows`, shape (pair_count,).

        Returns:
            The partners' row indices, shape (pair_count,).
        """
        shuffled = self.rng.permutation(len(rows))
        order = shuffled[np.argsort(strata[shuffled], kind="stable")]
        starts, sizes = locate_runs(strata[order])
        partners = np.empty_like(rows)
        partners[order] = rows[order[starts + (np.arange(len(rows)) - starts + 1) % sizes]]
        return partners


def locate_runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start index and the length of each element's run of equal values."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    sizes = np.diff(starts, append=len(values))
    return starts.repeat(sizes), sizes.repeat(sizes)


def combine_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return one code for each pair of codes. Both inputs may contain -1."""
    return (first.astype(np.int64) + 1) * (int(second.max()) + 2) + second + 1


def _get_significant_mean(differences: np.ndarray) -> float:
    if len(differences) < MIN_PAIRS:
        return 0.0
    mean = float(differences.mean())
    return mean if mean > MIN_Z_SCORE * differences.std() / np.sqrt(len(differences)) else 0.0


def _rank_columns(features: Features) -> np.ndarray:
    """Return quantile ranks of at most `MAX_COLUMNS` numeric columns."""
    numeric = features.numeric
    if isinstance(numeric, np.ndarray):
        numeric = numeric[:, :: max(1, -(-numeric.shape[1] // MAX_COLUMNS))]
    else:
        numeric = numeric[:, np.argsort(-numeric.getnnz(axis=0))[:MAX_COLUMNS]].toarray()
    ranks = np.empty(numeric.shape)
    for index, column in enumerate(numeric.T):
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, index] = (counts.cumsum() - counts / 2)[codes]
    return ranks / len(ranks)
