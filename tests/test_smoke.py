"""One short call into each library, for the runs at the minimum and the latest versions."""

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import graphworth as gw
from graphworth.models.registry import MODELS

X, Y = make_classification(150, 6, n_informative=4, class_sep=2, random_state=0)


def test_audit_with_every_model_writes_report(tmp_path):
    protocol = gw.Protocol(
        models=tuple(MODELS), folds=2, epochs=5, hidden=(8,), layers=(2,), k=(3,)
    )
    result = gw.audit(X, Y, protocol=protocol, out=tmp_path, jobs=2)
    assert set(result.models) == set(MODELS) and not result.method.trials["diverged"]
    assert gw.load(tmp_path).to_dict() == result.to_dict()
    assert (tmp_path / "report.html").is_file()
    assert result.best_estimator().score(X, Y) > 0.8


@pytest.mark.parametrize("model_name", ["linear", "graph_trees", "sage"])
def test_estimator_fits_and_reloads(model_name, tmp_path):
    estimator = gw.GraphClassifier(model_name, k=3, random_state=0).fit(X[:100], Y[:100])
    assert estimator.score(X[100:], Y[100:]) > 0.75
    joblib.dump(estimator, tmp_path / "model.joblib")
    estimator.save(tmp_path / "model")
    for loaded in (joblib.load(tmp_path / "model.joblib"), gw.load_model(tmp_path / "model")):
        np.testing.assert_array_equal(loaded.predict_proba(X), estimator.predict_proba(X))


def test_neighbor_features_work_in_pipeline():
    pipeline = make_pipeline(gw.NeighborFeatures(k=3), LogisticRegression())
    assert cross_val_score(pipeline, X, Y, cv=2, error_score="raise").min() > 0.75


@pytest.mark.filterwarnings("error::FutureWarning")
def test_linear_model_emits_no_future_warning():
    gw.GraphClassifier("linear", random_state=0).fit(X, Y)


@pytest.mark.filterwarnings("ignore:'C' was deprecated:FutureWarning")
def test_linear_model_is_equal_under_alpha_and_c(monkeypatch):
    if not {"alpha", "C"} <= set(LogisticRegression().get_params()):
        pytest.skip("needs a scikit-learn with both alpha and C")

    class RegressionWithoutAlpha(LogisticRegression):
        def get_params(self, deep=True):
            return {name: v for name, v in super().get_params(deep).items() if name != "alpha"}

    estimator = gw.GraphClassifier("linear", random_state=0)
    probabilities = estimator.fit(X, Y).predict_proba(X)
    monkeypatch.setattr("sklearn.linear_model.LogisticRegression", RegressionWithoutAlpha)
    np.testing.assert_allclose(estimator.fit(X, Y).predict_proba(X), probabilities, atol=1e-9)
