"""The baseline's models against scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier

import graphworth as gw
from graphworth.models import extra_trees, kernel, neighbor_vote
from graphworth.models.interface import NodeData
from graphworth.models.nn.embedding_mlp import embed_columns, fit_bins
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Classification

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(300, 4)).astype(np.float32), RNG.integers(3, size=300)
NEW = NodeData(RNG.normal(size=(50, 4)).astype(np.float32), Targets.make_unlabeled(50))
TASK, PRIOR = Classification(3), np.full(3, 1 / 3)


def test_exported_forest_matches_scikit_learn():
    forest = ExtraTreesClassifier(7, min_samples_split=6, random_state=0).fit(X, Y)
    parameters = extra_trees.export_forest(forest, TASK) | {"prior": PRIOR}
    predictions = extra_trees.predict_extra_trees(parameters, TASK, NEW, np.arange(50))
    np.testing.assert_allclose(predictions, (7 * forest.predict_proba(NEW.x) + PRIOR) / 8, 1e-6)


@pytest.mark.parametrize("uses_landmarks", [False, True])
def test_ridge_solver_matches_kernel_ridge(uses_landmarks):
    x, weights, residuals = X.astype(float), 1.0 + Y, np.eye(3)[Y] - PRIOR
    gram = rbf_kernel(x, gamma=0.5)
    solve = kernel._build_ridge_solver(gram, gram if uses_landmarks else None, residuals, weights)
    expected = KernelRidge(2.0, kernel="rbf", gamma=0.5).fit(x, residuals, weights).predict(x)
    np.testing.assert_allclose(gram @ solve(2.0), expected, atol=0.01 if uses_landmarks else 1e-9)


def test_vote_matches_k_neighbors_classifier():
    parameters = {"x": X, "y": Y, "class_weights": np.ones(3), "prior": PRIOR}
    parameters |= {"distance": "euclidean", "k": 4}
    predictions = neighbor_vote.predict_neighbor_vote(parameters, TASK, NEW, np.arange(50))
    peer = KNeighborsClassifier(4, weights=lambda d: np.tile([4, 3, 2, 1], (len(d), 1)))
    votes = 2.5 * peer.fit(X, Y).predict_proba(NEW.x)
    np.testing.assert_allclose(predictions, (votes + PRIOR / 4) / 2.75)


def test_embedding_spans_each_continuous_column():
    x = np.c_[X[:, 0], Y > 0].astype(np.float32)
    bins = fit_bins(x, 128)
    ramps = embed_columns(x, bins)[:, 2:] + 0.5
    assert bins[:, 0].tolist() == [0] * 8
    np.testing.assert_allclose(bins[0, 1] + ramps @ (bins[:, 2] - bins[:, 1]), x[:, 0], atol=1e-5)


@pytest.mark.parametrize("name", ["kernel", "neighbor_vote", "extra_trees", "deep_trees"])
@pytest.mark.parametrize("row_count", [600, 2500])
def test_learns_a_checkerboard(name, row_count):
    x = np.random.default_rng(0).uniform(-1, 1, (row_count + 500, 2))
    y = np.sin(2 * np.pi * x).prod(axis=1) > 0
    model = gw.GraphClassifier(name, random_state=0).fit(x[500:], y[500:])
    assert model.score(x[:500], y[:500]) > 0.8


@pytest.mark.parametrize("name", ["kernel", "neighbor_vote", "extra_trees", "graph_linear"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_duplicate_and_zero_rows(name, convert):
    y = np.arange(2000) % 2
    x = np.zeros((2000, 60))
    x[np.arange(2000), y] = np.arange(2000) % 10 > 1
    model = gw.GraphClassifier(name, random_state=0).fit(convert(x), y)
    assert model.score(convert(x[2:10]), y[2:10]) == 1
    assert np.isfinite(model.predict_proba(convert(x[:2]))).all()


def test_kernel_that_rounding_breaks_is_left_out_of_an_ensemble():
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(400, 3)), 1e8 + 10 * rng.integers(2, size=400)]
    model = gw.GraphClassifier("ensemble", members=["kernel", "trees"], scale=False, random_state=0)
    assert model.fit(x, x[:, 0] > 0).score(x, x[:, 0] > 0) > 0.95
