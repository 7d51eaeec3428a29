"""Target encoding of keys: categorical columns with many levels, and link columns."""

from dataclasses import dataclass

import numpy as np

from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Task

MIN_PRIOR_ROW_COUNT, MAX_PRIOR_ROW_COUNT = 1.0, 100.0
MIN_Z_SCORE = 2.5


@dataclass(frozen=True)
class KeyEffect:
    """How strongly a key's value predicts the label.

    Attributes:
        prior_row_count: The weight of the class frequencies in a value's estimate, in rows.
        is_significant: Whether rows with one value agree in their label more than by chance.
    """

    prior_row_count: float
    is_significant: bool


def estimate_key_effect(values: np.ndarray, targets: Targets, task: Task) -> KeyEffect:
    """Estimate the correlation between the labels of two rows with one value, over all such pairs.

    In the Dirichlet-multinomial model, a correlation r implies a prior of (1 - r) / r rows.
    """
    labels, prior = task.encode_targets(targets).T[targets.mask], task.predict_dummy(targets)
    codes, residuals = values[targets.mask] + 1, (labels - prior) / np.sqrt(prior.clip(1e-12))
    sums = np.array([np.bincount(codes, column) for column in residuals.T])
    sizes, dimension = np.bincount(codes).astype(float), max(int((prior > 0).sum()) - 1, 1)
    term_count = max(float(sizes @ (sizes - 1)), 1.0) * dimension
    correlation = ((sums**2).sum() - (residuals**2).sum()) / term_count
    strength = np.clip(1 / max(correlation, 1e-9) - 1, MIN_PRIOR_ROW_COUNT, MAX_PRIOR_ROW_COUNT)
    return KeyEffect(float(strength), bool(correlation * np.sqrt(term_count / 2) > MIN_Z_SCORE))


def encode_target(values: np.ndarray, targets: Targets, task: Task, seed: int) -> np.ndarray:
    """Target-encode a key, so that the effect of its values is not credited to a graph.

    A labelled row counts only the rows before it in a random order: counting all others would
    leak its label to a model that also gets the value. Graph models do not get the encoding,
    since a neighbour's would contain the row's own label.

    Args:
        values: Value codes, -1 for missing, shape (row_count,).
        targets: The training labels.
        task: Encodes the labels.
        seed: Seeds the order.

    Returns:
        The log ratio of each class's frequency to its prior, shape (row_count, class_count).
    """
    labels = task.encode_targets(targets).T
    ranks = np.where(targets.mask, np.random.default_rng([seed, 701]).random(len(values)), np.inf)
    order = np.lexsort((ranks, values))
    preceding = np.cumsum(labels[order], axis=0) - labels[order]
    counts = np.empty_like(labels)
    counts[order] = preceding - preceding[np.searchsorted(values[order], values[order])]
    prior = (labels.sum(axis=0) + 1) / (labels.sum() + task.output_count)
    strength = estimate_key_effect(values, targets, task).prior_row_count
    return compute_log_ratios(counts, prior, strength)


def tabulate_target_encoding(values: np.ndarray, targets: Targets, task: Task) -> np.ndarray:
    """The encoding that a new row gets: one row for each value code, then one for -1."""
    codes = np.r_[np.arange(values.max() + 1), -1]
    encoded = encode_target(np.r_[values, codes], targets.append_unlabeled(len(codes)), task, 0)
    return encoded[len(values) :].copy()


def compute_log_ratios(counts: np.ndarray, prior: np.ndarray, prior_row_count: float) -> np.ndarray:
    """The log ratio of smoothed class fractions to `prior`. `counts` has a column per class."""
    totals = counts.sum(axis=1, keepdims=True)
    return np.log((counts / prior + prior_row_count) / (totals + prior_row_count))
