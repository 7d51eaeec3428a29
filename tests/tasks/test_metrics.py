from dataclasses import replace

import jax
import numpy as np
import pytest
from sklearn import metrics

from graphworth.exceptions import InputError
from graphworth.tasks.metrics import METRICS, get_metric
from graphworth.tasks.metrics.confusion import compute_class_f1
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Classification


def compute_reference_score(name, y, probabilities):
    if name == "roc_auc":
        return np.mean([metrics.roc_auc_score(y == c, probabilities[:, c]) for c in np.unique(y)])
    if name == "macro_f1":
        return metrics.f1_score(y, probabilities.argmax(axis=1), average="macro")
    return getattr(metrics, f"{name}_score")(y, probabilities.argmax(axis=1))


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("name", METRICS)
def test_matches_sklearn(name):
    """The input has ties, absent classes and 8 rows of padding."""
    compute = get_metric(name).compute
    compiled = jax.jit(compute)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        y = np.r_[rng.integers(2 + seed % 3, size=40), [-1] * 8]
        probabilities = rng.dirichlet([1, 1, 1, 0.1], size=48).round(1)
        y_true = Classification(4).encode_targets(Targets.from_codes(y))
        expected = compute_reference_score(name, y[:40], probabilities[:40])
        assert compute(y_true, probabilities.T) == pytest.approx(expected)
        assert compiled(y_true, probabilities.T) == pytest.approx(expected, abs=1e-6)


def test_class_f1_matches_sklearn():
    rng = np.random.default_rng(0)
    y, probabilities = rng.integers(3, size=50), rng.dirichlet([1, 1, 1, 1e-3], size=50)
    expected = metrics.f1_score(
        y, probabilities.argmax(axis=1), labels=range(4), average=None, zero_division=0
    )
    actual = compute_class_f1(Classification(4).encode_values(y), probabilities.T)
    np.testing.assert_allclose(actual, expected)


def test_direction():
    score = get_metric("accuracy")
    loss = replace(score, greater_is_better=False)
    assert (score.sign, score.to_error(0.75)) == (1, 0.25)
    assert (loss.sign, loss.to_error(0.75)) == (-1, 0.75)


def test_unknown_metric():
    with pytest.raises(InputError, match="Did you mean 'roc_auc'"):
        get_metric("rocauc")
