import numpy as np
import pytest
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_class_weight

from graphworth.tasks.metrics import METRICS
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import INVERSE_TEMPERATURES, Classification

TASK = Classification(3)
WEIGHTS = np.array([0.5, 1, 3])
CODES = np.repeat([-1, 0, 1, 2], [30, 60, 30, 10])


@pytest.fixture
def labeled_logits():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=200)
    return y, 2 * np.eye(3)[y] + 2 * rng.normal(size=(200, 3))


def test_encode_targets_zeroes_unlabeled_rows():
    encoded = TASK.encode_targets(Targets.from_codes(np.array([2, -1, 0])))
    assert encoded.T.tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize("scale", [1, 1000])
def test_activation_is_softmax(labeled_logits, scale):
    logits = scale * labeled_logits[1]
    np.testing.assert_allclose(TASK.apply_activation(logits.T).T, softmax(logits, axis=1))


def test_training_loss_matches_sklearn(labeled_logits):
    y, logits = labeled_logits
    expected = log_loss(y, softmax(logits, axis=1), sample_weight=WEIGHTS[y], normalize=False)
    loss = TASK.compute_training_loss(TASK.encode_values(y) * WEIGHTS[y], logits.T)
    assert float(loss) == pytest.approx(expected, rel=1e-5)


def test_validation_loss_uses_best_temperature(labeled_logits):
    y, logits = labeled_logits
    losses = [
        log_loss(y, softmax(float(factor) * logits, axis=1), sample_weight=WEIGHTS[y])
        for factor in INVERSE_TEMPERATURES
    ]
    loss = TASK.compute_validation_loss(TASK.encode_values(y), softmax(logits, axis=1).T, WEIGHTS)
    assert loss == pytest.approx(min(losses))


@pytest.mark.parametrize(
    ("name", "ratio"), [(None, 1), ("accuracy", 1), ("macro_f1", 3), ("balanced_accuracy", 9)]
)
def test_class_weight_ratio(name, ratio):
    y = np.repeat([0, 1], [90, 10])
    weights = Classification(2).compute_weights(Targets.from_codes(y), METRICS.get(name))
    assert weights[1] / weights[0] == pytest.approx(ratio)
    assert weights[y].mean() == pytest.approx(1)


def test_balanced_weights_match_sklearn():
    expected = compute_class_weight("balanced", classes=np.arange(3), y=CODES[CODES >= 0])
    weights = TASK.compute_weights(Targets.from_codes(CODES), METRICS["balanced_accuracy"])
    np.testing.assert_allclose(weights, expected)


def test_dummy_matches_sklearn():
    y = CODES[CODES >= 0]
    expected = DummyClassifier().fit(y[:, None], y).class_prior_
    np.testing.assert_allclose(TASK.predict_dummy(Targets.from_codes(CODES)), expected)
