"""The three nested ensembles, whose weights and thresholds are fitted on validation rows alone.

An ensemble's logits are a non-negative combination of its members' log probabilities. Unlike a
mean of probabilities, this adds up independent evidence, such as a row's and its neighbours'.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_ndtr, log_softmax, softmax

from graphworth.data.dataset import Dataset
from graphworth.pipeline.config import FitConfig
from graphworth.pipeline.splitters import Split
from graphworth.tasks.metrics import Metric
from graphworth.tasks.metrics.thresholds import fit_decision_rule
from graphworth.tasks.task import MIN_PROBABILITY, Task

LEVELS = (1, 2, 3)
MIN_MEMBER_PROBABILITY = 1e-3  # divided by the class count; it bounds one member's veto
MAX_CELLS = 100_000  # validation rows times classes
PERIOD_COUNT = 10  # into which ordered validation rows are cut
# The priors of the weights: equal ones that sum to 1, of which a new level has half.
WEIGHT_PRIOR_SD, SCALE_PRIOR_SD, PRIOR_LEVEL_WEIGHT = 0.3, 0.5, 0.5
# The prior odds that a level is useful, and the scale of the decrease in log loss if it is.
PRIOR_LOG_ODDS, GAIN_PRIOR_SD = -1.75, 0.05
# With fewer validation rows the odds approach even, since such rows could not overturn them.
FULL_PRIOR_ROW_COUNT = 150


@dataclass(frozen=True)
class ValidationLabels:
    """The labels that an ensemble is fitted on.

    Attributes:
        y: Class indices, shape (row_count,).
        clusters: Of the same shape. Rows with one index are dependent: a group, or a period.
        prior: The class frequencies that the members' weighted training loss implies.
        frequencies: The table's class frequencies.
        metric: The score that the thresholds suit. None predicts the most probable class.
    """

    y: np.ndarray
    clusters: np.ndarray
    prior: np.ndarray
    frequencies: np.ndarray
    metric: Metric | None

    @classmethod
    def from_splits(
        cls, dataset: Dataset, task: Task, splits: Sequence[Split], config: FitConfig
    ) -> Self:
        """The validation rows of the inner `splits` of one fold, in their order."""
        targets, first, metric = dataset.targets, splits[0], config.weighting_metric
        labeled = targets[np.r_[first.train, first.validation]]
        mass = task.predict_dummy(labeled) * task.compute_weights(labeled, metric)
        rows = np.concatenate([split.validation for split in splits])
        frequencies = task.predict_dummy(targets[np.r_[first.fit, first.validation]])
        return cls(
            targets.values[rows],
            _assign_clusters(dataset, rows),
            mass / mass.sum(),
            frequencies,
            metric,
        )

    def compute_row_weights(self, frequencies: np.ndarray) -> np.ndarray:
        """Weights that give the classes `frequencies`, and sum to the effective row count."""
        weights = (frequencies[self.y] / np.bincount(self.y)[self.y]).clip(1e-12)
        return weights * weights.sum() / (weights @ weights)


@dataclass(frozen=True)
class Stack:
    """A fitted combination of members.

    Attributes:
        weights: Shape (member_count,).
        bias: Added to the logits, shape (class_count,).
        slopes, offsets: The predicted class maximises `slopes * probabilities + offsets`.
    """

    weights: np.ndarray
    bias: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray

    @property
    def weight_fractions(self) -> np.ndarray:
        return self.weights / max(self.weights.sum(), 1e-12)

    def compute_probabilities(self, predictions: Iterable[np.ndarray]) -> np.ndarray:
        """Probabilities at the table's class frequencies, from the members' class-weighted ones."""
        terms = (w * _compute_logits(p) for w, p in zip(self.weights, predictions, strict=True))
        return softmax(sum(terms, self.bias), axis=1)

    def compute_utilities(self, probabilities: np.ndarray) -> np.ndarray:
        """Values of the same shape, whose largest in each row is the predicted class."""
        return self.slopes * probabilities + self.offsets

    def select_members(self, indices: np.ndarray) -> Self:
        return replace(self, weights=self.weights[indices])


def average_predictions(predictions: Sequence[np.ndarray]) -> np.ndarray:
    """One member's probabilities, from its fits on several splits or with several seeds."""
    return predictions[0] if len(predictions) == 1 else np.mean(predictions, axis=0)


def fit_stacks(
    predictions: Sequence[np.ndarray], levels: Sequence[int], labels: ValidationLabels
) -> dict[int, Stack]:
    """Fit each of `LEVELS` on top of the one before.

    Args:
        predictions: Each member's validation probabilities, shape (row_count, class_count).
        levels: Each member's level.
        labels: The labels of those rows.

    Returns:
        A stack over all members for each level. Those of later levels have weight 0.
    """
    step = -(-predictions[0].size // MAX_CELLS)
    labels = replace(labels, y=labels.y[::step], clusters=labels.clusters[::step])
    log_prior = np.log(labels.prior.clip(MIN_MEMBER_PROBABILITY / len(labels.prior)))
    # The last feature shifts the prior, for members that do not follow their class weights.
    features = np.array([_compute_logits(p[::step]) - log_prior for p in predictions])
    features = np.concatenate([features, np.broadcast_to(log_prior, features[:1].shape)])
    problem = _Problem(features, log_prior, labels.y, labels.compute_row_weights(labels.prior))
    weights, stacks = np.zeros(len(features)), dict[int, Stack]()
    for level in LEVELS:
        members = np.flatnonzero(np.equal(levels, level))
        if len(members) and weights.any():
            weights = _add_level(problem, weights, members, labels.clusters)
        elif len(members):
            weights = _fit_first_level(problem, members)
        elif level - 1 in stacks:
            stacks[level] = stacks[level - 1]
            continue
        stacks[level] = _build_stack(problem, weights, labels)
    return stacks


@dataclass(frozen=True)
class _Problem:
    """A multinomial logistic regression. `features` has shape (count, row_count, class_count)."""

    features: np.ndarray
    offset: np.ndarray
    y: np.ndarray
    row_weights: np.ndarray

    def compute_logits(self, weights: np.ndarray) -> np.ndarray:
        return np.einsum("m,mnk->nk", weights, self.features) + self.offset

    def compute_losses(self, weights: np.ndarray) -> np.ndarray:
        return -log_softmax(self.compute_logits(weights), axis=1)[np.arange(len(self.y)), self.y]

    def fit_weights(self, basis: np.ndarray, mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """The posterior mode of coefficients of the rows of `basis`, under a Gaussian prior.

        All coefficients but the last are non-negative.
        """
        features = np.einsum("bm,mnk->bnk", basis, self.features)
        indices, total = (np.arange(len(self.y)), self.y), self.row_weights.sum()

        def compute_objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            logits = np.einsum("b,bnk->nk", coefficients, features) + self.offset
            log_probabilities = log_softmax(logits, axis=1)
            errors = np.exp(log_probabilities)
            errors[indices] -= 1
            pull = precision @ (coefficients - mean)
            value = pull @ (coefficients - mean) / 2 - self.row_weights @ log_probabilities[indices]
            gradient = np.einsum("bnk,nk->b", features, errors * self.row_weights[:, None]) + pull
            return value / total, gradient / total

        bounds = [(0, None)] * (len(mean) - 1) + [(None, None)]
        return minimize(compute_objective, mean, jac=True, method="L-BFGS-B", bounds=bounds).x


def _compute_logits(probabilities: np.ndarray) -> np.ndarray:
    floor = MIN_MEMBER_PROBABILITY / probabilities.shape[1]
    return np.log(probabilities.astype(np.float64) + floor)


def _make_precision(count: int) -> np.ndarray:
    """For `count` weights, whose sum is a temperature and varies more, and the prior's shift."""
    covariance = WEIGHT_PRIOR_SD**2 * (np.eye(count + 1) - 1 / count) + SCALE_PRIOR_SD**2 / count**2
    covariance[-1] = covariance[:, -1] = 0
    covariance[-1, -1] = SCALE_PRIOR_SD**2
    return np.linalg.inv(covariance)


def _fit_first_level(problem: _Problem, members: np.ndarray) -> np.ndarray:
    basis = np.eye(len(problem.features))[[*members, -1]]
    mean = np.r_[np.full(len(members), 1 / len(members)), 0]
    return problem.fit_weights(basis, mean, _make_precision(len(members))) @ basis


def _add_level(
    problem: _Problem, previous: np.ndarray, members: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    """Move from the `previous` weights towards the best ones with `members`.

    The step is the probability that the level is useful. So where validation rows show that it is
    not, the two levels predict alike and their interval is narrow. Where the rows are too few to
    tell, the level keeps some weight, and the interval stays wide enough to hold a true gain.
    """
    basis = np.vstack([previous, np.eye(len(previous))[[*members, -1]]])
    shares = np.full(len(members), PRIOR_LEVEL_WEIGHT / len(members))
    mean = np.r_[1 - PRIOR_LEVEL_WEIGHT, shares, 0]
    candidate = problem.fit_weights(basis, mean, _make_precision(len(members) + 1)) @ basis
    decreases = problem.compute_losses(previous) - problem.compute_losses(candidate)
    probability = estimate_gain_probability(decreases, problem.row_weights, clusters)
    return previous + probability * (candidate - previous)


def estimate_gain_probability(
    decreases: np.ndarray, row_weights: np.ndarray, clusters: np.ndarray
) -> float:
    """The posterior probability that the expected decrease in loss is half-normal rather than 0.

    Args:
        decreases: Each validation row's decrease in loss, shape (row_count,).
        row_weights: Of the same shape; they sum to the effective row count.
        clusters: Of the same shape; rows with one index may be correlated.
    """
    fractions = row_weights / row_weights.sum()
    mean = fractions @ decreases
    terms = fractions * (decreases - mean)
    variance = max(terms @ terms, np.square(np.bincount(clusters, terms)).sum(), 1e-12)
    prior_variance = GAIN_PRIOR_SD**2
    z = mean * np.sqrt(prior_variance / (prior_variance + variance) / variance)
    log_bayes_factor = (
        z**2 / 2 + log_ndtr(z) + np.log(4 * variance / (prior_variance + variance)) / 2
    )
    log_odds = PRIOR_LOG_ODDS * min(row_weights.sum() / FULL_PRIOR_ROW_COUNT, 1)
    return float(expit(log_odds + log_bayes_factor))


def _assign_clusters(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    positions = dataset.time if dataset.order is None else dataset.order.positions
    if positions is not None:
        return positions[rows].argsort(kind="stable").argsort() * PERIOD_COUNT // len(rows)
    return rows if dataset.group_ids is None else dataset.group_ids[rows]


def _build_stack(problem: _Problem, weights: np.ndarray, labels: ValidationLabels) -> Stack:
    log_frequencies = np.log(labels.frequencies.clip(MIN_PROBABILITY))
    bias = log_frequencies + (weights[-1] - weights[:-1].sum()) * problem.offset
    logits = problem.compute_logits(weights) + log_frequencies - problem.offset
    row_weights = labels.compute_row_weights(labels.frequencies)
    rule = fit_decision_rule(
        labels.metric, softmax(logits, axis=1), row_weights, labels.frequencies
    )
    return Stack(weights[:-1], bias, *rule)
