"""Probabilities are at the table's class frequencies, whatever the class weights."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

import graphworth as gw


def make_rare_outcome(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(4000, 4))
    return x, (rng.random(4000) < expit(x[:, 0] - 4)).astype(int)


@pytest.mark.parametrize("scoring", ["macro_f1", "balanced_accuracy"])
@pytest.mark.parametrize(
    "model", ["linear", "trees", "gcn", RandomForestClassifier(20), KNeighborsClassifier(30)]
)
def test_predict_proba_mean_is_class_frequency(model, scoring):
    x, y = make_rare_outcome(0)
    estimator = gw.GraphClassifier(model, scoring=scoring, random_state=0).fit(x, y)
    probabilities = estimator.predict_proba(make_rare_outcome(1)[0])
    assert probabilities[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_predict_uses_class_weights():
    x, y = make_rare_outcome(0)
    estimator = gw.GraphClassifier("linear", scoring="balanced_accuracy", random_state=0).fit(x, y)
    assert estimator.predict(x)[y == 1].mean() > 0.5 > estimator.predict_proba(x)[y == 1, 1].mean()


@pytest.mark.parametrize(("final_runs", "budget"), [(0, None), (2, None), (0, 40)])
def test_audit_predictions_mean_is_class_frequency(fast_protocol, final_runs, budget):
    x, y = make_rare_outcome(0)
    protocol = replace(fast_protocol, final_runs=final_runs)
    predictions = gw.audit(x, y, protocol=protocol, labels_per_class=budget).predictions
    for side in ("without_graph", "with_graph"):
        assert predictions[f"{side}_p_1"].mean() == pytest.approx(y.mean(), abs=0.015)
