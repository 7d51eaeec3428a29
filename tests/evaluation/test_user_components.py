"""A user's models and builders: their names, their outputs, and the reuse of their trials."""

import importlib
from dataclasses import replace

import numpy as np
import pytest
import synthetic_datasets as synthetic
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC

import graphworth as gw

TABLE = synthetic.make_gaussian_classes(2, 300)
MODEL_SOURCE = """
import numpy as np
from sklearn.naive_bayes import GaussianNB

def predict(fold):
    model = GaussianNB().fit(fold.X[fold.train], fold.y[fold.train])
    return np.roll(model.predict_proba(fold.X), get_shift(), axis=1)

def get_shift():
    return {shift}
"""


@pytest.mark.parametrize("state", ["global", "default", "closure", "file"])
def test_changed_state_is_not_hidden_by_stored_trials(fast_protocol, tmp_path, state):
    def make_model(shift):
        shifts = np.zeros(5000, int)
        shifts[2500] = shift * (state == "closure")
        namespace = {"SHIFT": shift * (state == "global")}
        exec("def get_shift(): return SHIFT", namespace)
        get_shift, path = namespace["get_shift"], tmp_path / "shift.txt"
        path.write_text(str(shift * (state == "file")))

        def predict(fold, default=shift * (state == "default")):
            model = GaussianNB().fit(fold.X[fold.train], fold.y[fold.train])
            total = default + shifts.sum() + get_shift() + int(path.read_text())
            return np.roll(model.predict_proba(fold.X), total, axis=1)

        return {"user": predict}

    options = {"protocol": fast_protocol, "out": tmp_path / "run", "jobs": 1}
    before, after = (gw.audit(**TABLE, graph_models=make_model(s), **options) for s in (0, 1))
    assert before.models["user"].mean > 0.45 > 0.3 > after.models["user"].mean


def test_edited_module_reaches_workers(fast_protocol, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    scores = []
    for shift in ("0", "1 + 0"):
        (tmp_path / "edited_model.py").write_text(MODEL_SOURCE.format(shift=shift))
        module = importlib.reload(importlib.import_module("edited_model"))
        result = gw.audit(
            **TABLE, protocol=fast_protocol, graph_models={"user": module.predict}, jobs=1
        )
        scores.append(result.models["user"].mean)
    assert scores[0] > 0.45 > 0.3 > scores[1]


def test_all_zero_row_gets_class_prior(fast_protocol, tmp_path):
    def predict(fold):
        probabilities = np.eye(4)[(fold.X[:, 0] > 0).astype(int)] * 0.6 + 0.1
        probabilities[::5] = 0
        return probabilities

    options = {
        "protocol": replace(fast_protocol, models=("linear",), selection="best"),
        "graph_models": {"user": predict},
    }
    fresh, resumed = (gw.audit(**TABLE, **options, out=tmp_path) for _ in range(2))
    assert resumed.to_dict() == fresh.to_dict()
    for label, frequency in enumerate(np.bincount(TABLE["y"]) / 300):
        column = fresh.predictions[f"with_graph_p_{label}"].to_numpy()
        np.testing.assert_allclose(column[::5], frequency, atol=0.06)


@pytest.mark.parametrize("name", ["knn", "edges", "pca"])
def test_reserved_builder_name_is_prefixed(fast_protocol, tmp_path, name):
    def make_builder(k):
        return NearestNeighbors(n_neighbors=k, metric="chebyshev")

    make_builder.__name__ = name
    result = gw.audit(**TABLE, protocol=fast_protocol, graph=make_builder, out=tmp_path)
    assert list(gw.load(tmp_path).graphs) == [f"user {name}", "knn"]
    assert result.graphs[f"user {name}"].folds != result.graphs["knn"].folds


def test_user_models_and_builder_are_compared(fast_protocol):
    def predict_votes(fold):
        labels = np.eye(3)[fold.y] * np.isin(np.arange(len(fold.y)), fold.train)[:, None]
        counts = fold.graph.to_scipy() @ labels + 0.1
        return counts / counts.sum(axis=1, keepdims=True)

    models = {"classifiers": {"svm": LinearSVC()}, "graph_models": {"vote": predict_votes}}
    result = gw.audit(**synthetic.make_neighbor_labels(0, 600), protocol=fast_protocol, **models)
    assert result.models["vote"].mean > 0.85 > 0.45 > result.models["svm"].mean

    builder = NearestNeighbors(metric="manhattan")
    result = gw.audit(
        **synthetic.make_gaussian_classes(2, 300), protocol=fast_protocol, graph=builder
    )
    custom, knn = result.graphs.values()
    assert custom.gain_over_knn.mean == pytest.approx(custom.mean - knn.mean)
    assert (custom.champion_folds, knn.champion_folds) == ((0, 1, 2), ())
