import numpy as np
import pytest

from graphworth.models.interface import TrainingConfig, ValidationConfig
from graphworth.models.registry import MODELS
from graphworth.models.training.constants import PRUNING_EPOCH
from graphworth.pipeline.trials import fit_model


@pytest.fixture
def run_trial(make_data):
    def fit_mlp(select="loss", learning_rate=0.01, **options):
        hyperparameters = {"hidden": 16, "layers": 1, "learning_rate": learning_rate}
        config = TrainingConfig(ValidationConfig(select), **options)
        return fit_model(MODELS["mlp"], make_data(), hyperparameters, config, 0)[1]

    return fit_mlp


@pytest.mark.parametrize("select", ["loss", "score"])
def test_restores_best_weights(run_trial, select):
    errors = [run_trial(select, 0.3, epochs=n, patience=1000).error for n in range(1, 60, 3)]
    assert (np.diff(errors) <= 1e-6).all()
    assert errors[-1] == errors[-2] < errors[0]


def test_stops_patience_epochs_after_best(run_trial):
    result = run_trial("score", epochs=1000, patience=7)
    assert result.epochs < 1000
    assert run_trial("score", epochs=result.epochs - 7, patience=7).error == result.error
    assert run_trial("score", epochs=result.epochs - 8, patience=7).error > result.error


def test_prune_only_above_threshold(run_trial):
    error = run_trial(epochs=50, patience=1000).early_error
    equal = run_trial(epochs=50, patience=1000, pruning_threshold=error)
    above = run_trial(epochs=50, patience=1000, pruning_threshold=0.99 * error)
    assert (equal.status, equal.epochs) == ("finished", 50)
    assert (above.status, above.epochs) == ("pruned", PRUNING_EPOCH)


def test_overflow_is_divergence(make_data, make_options):
    options = make_options(hidden=16, layers=1, learning_rate=1e30)
    assert MODELS["mlp"].fit(make_data(), options, TrainingConfig(), 0).status == "diverged"
