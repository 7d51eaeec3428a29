from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss

from graphworth.pipeline import stacking
from graphworth.pipeline.stacking import ValidationLabels, estimate_gain_probability, fit_stacks
from graphworth.tasks.metrics import METRICS


def to_probabilities(logits):
    return np.c_[expit(-logits), expit(logits)]


def make_problem(row_count, seed=0):
    """Labels, and two independent pieces of evidence about them, as logits."""
    rng = np.random.default_rng(seed)
    y = np.arange(row_count) % 2
    first, second = 2 * y - 1 + 2**0.5 * rng.normal(size=(2, row_count))
    balanced = np.full(2, 0.5)
    return ValidationLabels(y, np.arange(row_count), balanced, balanced, None), first, second


def test_weights_match_logistic_regression():
    labels, first, second = make_problem(20_000)
    logits = np.c_[3 * first, second / 2]
    stack = fit_stacks(list(map(to_probabilities, logits.T / 3)), [1, 1], labels)[1]
    expected = LogisticRegression(C=1e6, fit_intercept=False).fit(logits / 3, labels.y).coef_[0]
    np.testing.assert_allclose(stack.weights, expected, rtol=0.12)


def test_levels_are_nested_and_add_independent_evidence():
    labels, first, second = make_problem(2000)
    noise = np.random.default_rng(1).normal(size=2000)
    predictions = list(map(to_probabilities, (first, second, noise)))
    stacks = fit_stacks(predictions, [1, 2, 3], labels)
    assert not stacks[1].weights[1:].any() and not stacks[2].weights[2]
    np.testing.assert_allclose(stacks[3].weights, [1, 1, 0], atol=0.15)
    losses = [log_loss(labels.y, stacks[n].compute_probabilities(predictions)) for n in (1, 2)]
    assert losses[1] < losses[0] - 0.1


def test_redundant_level_keeps_weight_only_where_rows_are_few():
    def compute_mean_weight(row_count):
        weights = []
        for seed in range(10):
            labels, first, _ = make_problem(row_count, seed)
            copy = first + np.random.default_rng([seed, 1]).normal(size=row_count)
            predictions = list(map(to_probabilities, (first, copy)))
            weights.append(fit_stacks(predictions, [1, 2], labels)[3].weight_fractions[1])
        return np.mean(weights)

    assert compute_mean_weight(20) > 0.02 > 0.002 > compute_mean_weight(2000)


@pytest.mark.parametrize("shift", [-0.02, 0.0, 0.03, 0.1])
def test_gain_probability_matches_numerical_integration(shift):
    decreases = shift + 0.3 * np.random.default_rng(0).normal(size=200)
    mean, error = decreases.mean(), decreases.std() / 200**0.5
    prior = stats.halfnorm(scale=stacking.GAIN_PRIOR_SD)
    evidence = integrate.quad(lambda g: stats.norm.pdf(mean, g, error) * prior.pdf(g), 0, 0.5)[0]
    expected = expit(stacking.PRIOR_LOG_ODDS + np.log(evidence / stats.norm.pdf(mean, 0, error)))
    assert estimate_gain_probability(decreases, np.ones(200), np.arange(200)) == pytest.approx(
        expected
    )


def test_copies_in_one_cluster_add_no_evidence():
    decreases, rows = 0.05 + 0.3 * np.random.default_rng(0).normal(size=200), np.arange(200)
    expected = estimate_gain_probability(decreases, np.ones(200), rows)
    repeated = estimate_gain_probability(decreases.repeat(9), np.ones(1800), rows.repeat(9))
    assert repeated == pytest.approx(expected)


@pytest.mark.parametrize("slope", [0.3, 2.0])
def test_thresholds_match_brute_force_and_probabilities_are_calibrated(slope):
    rng = np.random.default_rng(0)
    logits = slope * rng.normal(size=20_000) - 2
    y = (rng.random(20_000) < expit(logits)).astype(int)
    frequencies = np.bincount(y) / len(y)
    labels = ValidationLabels(y, np.arange(len(y)), frequencies, frequencies, METRICS["macro_f1"])
    predictions = [to_probabilities(logits)]
    stack = fit_stacks(predictions, [1], labels)[1]
    probabilities = stack.compute_probabilities(predictions)
    np.testing.assert_allclose(probabilities[:, 1], expit(logits), atol=0.03)
    thresholds = np.quantile(logits, np.linspace(0.5, 0.99, 25))
    best = max(f1_score(y, logits > threshold, average="macro") for threshold in thresholds)
    classes = stack.compute_utilities(probabilities).argmax(axis=1)
    assert f1_score(y, classes, average="macro") > best - 0.004
    untuned = fit_stacks(predictions, [1], replace(labels, metric=None))[1]
    assert (untuned.compute_utilities(probabilities) == probabilities).all()


def test_class_without_rows_gives_finite_probabilities():
    probabilities = softmax(np.random.default_rng(0).normal(size=(40, 3)), axis=1)
    frequencies = np.array([0.5, 0.5, 0.0])
    y, metric = np.arange(40) % 2, METRICS["balanced_accuracy"]
    labels = ValidationLabels(y, np.arange(40), frequencies, frequencies, metric)
    stack = fit_stacks([probabilities], [1], labels)[3]
    utilities = stack.compute_utilities(stack.compute_probabilities([probabilities]))
    assert np.isfinite(utilities).all() and (utilities.argmax(axis=1) < 2).all()
