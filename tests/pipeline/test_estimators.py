import re
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import graphworth as gw
from graphworth.data.conversion import convert_rows
from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import NodeData
from graphworth.models.registry import MODELS
from graphworth.pipeline.calibration import scale_probabilities
from graphworth.pipeline.trials import preprocess_nodes
from graphworth.tasks.targets import Targets


def predict_on_full_graph(estimator, X, codes, edges, rows):
    """The reference for `predict_proba`: the fitted model on every row and every edge."""
    pipeline = estimator.pipeline_
    x = pipeline.encoder.transform(convert_rows(estimator.schema_, X))
    nodes = NodeData(x, Targets.from_codes(codes), Adjacency.from_edges(edges))
    nodes = preprocess_nodes(pipeline.model, pipeline.task, nodes, use_labels=True)
    weighted = pipeline.model.predict(pipeline.parameters, pipeline.task, nodes, rows)
    return scale_probabilities(weighted, pipeline.probability_scale)


@pytest.mark.parametrize(
    "estimator", [gw.GraphClassifier("graph_trees", k=2, epochs=20), gw.NeighborFeatures(k=2)]
)
def test_sklearn_estimator_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("name", MODELS)
def test_accuracy_and_batch_invariance(make_people, name):
    (X, y), (X_new, y_new) = make_people(300), make_people(100, seed=1)
    model = gw.GraphClassifier(name, random_state=0).fit(X, y)
    assert model.classes_.tolist() == ["old <b>", "young"]
    assert model.score(X_new, y_new) > 0.85
    single_rows = np.vstack([model.predict_proba(X_new.iloc[[row]]) for row in range(6)])
    np.testing.assert_allclose(single_rows, model.predict_proba(X_new)[:6], atol=1e-12)


@pytest.mark.parametrize("name", ["gcn", "graph_trees"])
def test_sources_are_nearest_training_rows(make_noise, name):
    (X, y), (X_new, _) = make_noise(200), make_noise(3, seed=1)
    model = gw.GraphClassifier(name, k=3, scale=False, random_state=0).fit(X, y)
    distances = cdist(np.r_[X, X_new], X)
    np.fill_diagonal(distances, np.inf)
    edges = np.zeros((203, 203))
    np.put_along_axis(edges, distances.argsort(axis=1)[:, :3], 1, axis=1)
    codes = np.r_[y, [-1] * 3]
    expected = predict_on_full_graph(model, np.r_[X, X_new], codes, edges, np.arange(200, 203))
    np.testing.assert_allclose(model.predict_proba(X_new), expected, atol=1e-6)


def test_edges_of_new_rows(make_noise):
    X, y = make_noise(203)
    pairs = np.random.default_rng(0).integers(203, size=(2, 300))
    pairs = np.c_[pairs[:, pairs[0] != pairs[1]], [[200, 201], [201, 7]]]
    is_old = (pairs < 200).all(axis=0)
    model = gw.GraphClassifier("gcn", random_state=0).fit(X[:200], y[:200], edges=pairs[:, is_old])
    edges = np.zeros((203, 203))
    edges[pairs[0], pairs[1]] = edges[pairs[1], pairs[0]] = 1
    expected = predict_on_full_graph(model, X, np.r_[y[:200], [-1] * 3], edges, np.arange(200, 203))
    actual = model.predict_proba(X[200:], edges=pairs[:, ~is_old])
    np.testing.assert_allclose(actual, expected, atol=1e-6)
    assert not np.allclose(model.predict_proba(X[200:], edges=[]), expected, atol=1e-3)
    with pytest.raises(gw.InputError, match="those of the new rows too"):
        model.predict(X[200:])


@pytest.mark.parametrize("name", ["graph_trees", "linear"])
def test_link_propagates_labels_to_new_rows(make_wards, name):
    X, y = make_wards()
    model = gw.GraphClassifier(name, link="ward", random_state=0).fit(X[:750], y[:750])
    assert model.score(X[750:], y[750:]) > 0.9
    assert np.array_equal(model.predict_proba(X[750:751]), model.predict_proba(X[750:])[:1])
    assert np.isfinite(model.predict_proba(X[:2].assign(ward=["unseen", None]))).all()


def test_rows_of_unseen_group_are_linked(make_wards):
    model = gw.GraphClassifier("sdgn", link="ward", group="ward", random_state=0)
    assert model.fit(*make_wards()).score(*make_wards(seed=1)) > 0.85


@pytest.mark.parametrize("link", [None, "ward"])
def test_time_excludes_later_sources(make_wards, link):
    X, y = make_wards()
    X["day"] = pd.date_range("2020-01-01", periods=len(X))
    model = gw.GraphClassifier("graph_trees", link=link, time="day", random_state=0).fit(X, y)
    assert model.schema_.numeric == ("load",)
    isolated = predict_on_full_graph(model, X[:5], np.full(5, -1), (5, 5), np.arange(5))
    assert np.array_equal(model.predict_proba(X[:5].assign(day="2019-12-31")), isolated)
    assert not np.allclose(model.predict_proba(X[:5].assign(day="2030-12-31")), isolated)


@pytest.mark.parametrize("name", ["graph_trees", "linear"])
def test_transduction_labels_all_rows(make_wards, name):
    X, y = make_wards()
    partial_y = np.where(np.arange(len(y)) < 750, y, None)
    model = gw.GraphClassifier(name, link="ward", random_state=0).fit(X, partial_y)
    assert model.classes_.tolist() == [False, True]
    assert np.array_equal(model.transduction_[:750], y[:750])
    assert (model.transduction_[750:] == y[750:]).mean() > 0.9


def test_grid_search_with_user_builder(make_people):
    grid = {"k": [0, 4], "graph": ["mutual", NearestNeighbors(metric="manhattan")]}
    search = GridSearchCV(gw.GraphClassifier("graph_trees", random_state=0), grid, cv=2)
    assert search.fit(*make_people(200)).cv_results_["mean_test_score"].min() > 0.75


def test_joblib_in_another_process(make_people, tmp_path):
    (X, y), (X_new, _) = make_people(300), make_people(10, seed=1)
    pipeline = make_pipeline(gw.NeighborFeatures(), LogisticRegression())
    models = [gw.GraphClassifier(random_state=0).fit(X, y), pipeline.fit(X, y)]
    joblib.dump((models, X_new), tmp_path / "in")
    code = "from joblib import *; ms, X = load('in'); dump([m.predict_proba(X) for m in ms], 'out')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert np.array_equal(joblib.load(tmp_path / "out"), [m.predict_proba(X_new) for m in models])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gat"}, "one of linear, mlp"),
        ({"k": 500}, "largest k"),
        ({"k": -1}, "k must be an integer that is at least 0; got -1."),
        (
            {"leaves": 2.5},
            "leaves must be an integer that is at least 2 and at most 4096; got 2.5.",
        ),
        ({"validation": 1}, "validation must be a number that is above 0 and below 1; got 1."),
        ({"batch": "all"}, "batch must be an integer that is at least 0, or 'auto'; got 'all'."),
        ({"scale": "no"}, "scale must be a bool; got 'no'."),
        ({"aggregation": "max"}, "aggregation must be one of mean, sum; got 'max'."),
        ({"scoring": ["accuracy"]}, "Choose from macro_f1"),
        ({"link": "twon"}, "Did you mean 'town'"),
    ],
)
def test_invalid_parameter(make_people, options, message):
    with pytest.raises(gw.InputError, match=re.escape(message)):
        gw.GraphClassifier(**options).fit(*make_people(60))


def test_parameters_after_graph_are_keyword_only():
    with pytest.raises(TypeError, match="positional"):
        gw.GraphClassifier("gcn", 5, "knn", "cosine")
