"""Which stored trials an audit reuses. Its result must always equal that of a new directory."""

import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from synthetic_datasets import make_gaussian_classes

import graphworth as gw
from graphworth.graphs.builders import BUILDERS
from graphworth.models.registry import MODELS

TABLE = make_gaussian_classes(2, 240)
EDGES, OTHER_EDGES = np.random.default_rng(0).integers(240, size=(2, 2, 900))
ALL_TRIALS = {"linear": 3, "graph_trees": 3}  # one in each fold
GRAPH_TRIALS = {"graph_trees": 3}


@pytest.fixture
def run_audit(fast_protocol):
    """Audit `TABLE`. The options include the protocol's keys."""

    def run_with_options(out=None, **options):
        changes = {key: options.pop(key) for key in vars(fast_protocol) if key in options}
        protocol = replace(fast_protocol, **changes)
        return gw.audit(**TABLE | options, protocol=protocol, out=out, jobs=1)

    return run_with_options


@pytest.fixture
def rerun_audit(run_audit, tmp_path, trained_trials):
    """Audit into `tmp_path`, compare with a new run, and return the trials that were trained."""

    def rerun_with_options(**options):
        expected = run_audit(**options)
        trained_trials.clear()
        result = run_audit(tmp_path, **options)
        assert result.to_dict() == expected.to_dict() == gw.load(tmp_path).to_dict()
        assert result.predictions.equals(expected.predictions)
        return list(trained_trials)

    return rerun_with_options


def count_by_model(trials):
    return Counter(trial.model for trial in trials)


@pytest.mark.parametrize(
    ("first", "changes", "expected"),
    [
        ({}, {}, {}),
        ({}, {"margin": 0.2}, {}),
        ({}, {"models": ("linear", "trees", "graph_trees")}, {"trees": 3}),
        ({}, {"graph": ["knn", "pca"]}, GRAPH_TRIALS),
        ({}, {"distance": "cosine"}, GRAPH_TRIALS),
        ({}, {"transductive": True}, GRAPH_TRIALS),
        ({}, {"search": "approximate"}, GRAPH_TRIALS),
        ({}, {"leaves": (4,)}, GRAPH_TRIALS),
        ({"edges": EDGES}, {"edges": OTHER_EDGES}, GRAPH_TRIALS),
        ({"edges": EDGES}, {"directed": True}, GRAPH_TRIALS),
        ({"edges": EDGES}, {"distance": "cosine"}, {}),
        ({}, {"seed": 1}, ALL_TRIALS),
        ({}, {"score": "accuracy"}, ALL_TRIALS),
        ({}, {"scale": False}, ALL_TRIALS),
        ({}, {"class_weights": False}, ALL_TRIALS),
        ({}, {"select": "score"}, ALL_TRIALS),
        ({}, {"epochs": 3}, ALL_TRIALS),
        ({}, {"validation": 0.2}, ALL_TRIALS),
        ({}, {"folds": 4}, {"linear": 4, "graph_trees": 4}),
        ({"labels_per_class": 12}, {"labels_per_class": 24}, ALL_TRIALS),
        ({"labels_per_class": 12}, {"labels_per_class": [12, 24]}, ALL_TRIALS),
    ],
    ids=lambda options: "+".join(options) or "none",
)
def test_option_retrains_only_affected_trials(
    run_audit, rerun_audit, tmp_path, first, changes, expected
):
    run_audit(tmp_path, **first)
    assert count_by_model(rerun_audit(**first | changes)) == expected


@pytest.mark.parametrize("graph", [*BUILDERS, NearestNeighbors()], ids=str)
def test_added_k_trains_only_its_trials(run_audit, rerun_audit, tmp_path, graph):
    """The features are rounded, so that tie-breaking must also be independent of the largest k."""
    options = {"table": TABLE["table"][:, :4].round(), "graph": graph, "model_overrides": {}}
    run_audit(tmp_path, k=(3,), **options)
    trials = rerun_audit(k=(3, 12), **options)
    assert {(trial.model, trial.settings["k"]) for trial in trials} == {("graph_trees", 12)}


def test_pruned_trial_is_retrained_without_pruning(run_audit, rerun_audit, tmp_path):
    options = {"models": ("linear", "sdgn"), "epochs": 60, "patience": 60, "model_overrides": {}}
    options |= {"hidden": (8,), "k": (3,), "learning_rate": (0.03, 1e-6)}
    assert run_audit(tmp_path, **options).method.trials["pruned"] > 0
    assert [t.settings["learning_rate"] for t in rerun_audit(prune=False, **options)] == [1e-6] * 3


def test_model_version_retrains_only_that_model(run_audit, rerun_audit, tmp_path, monkeypatch):
    run_audit(tmp_path)
    monkeypatch.setitem(MODELS, "linear", replace(MODELS["linear"], version=-1))
    assert count_by_model(rerun_audit()) == {"linear": 3}


@pytest.mark.parametrize(
    ("name", "value"),
    [("ALGORITHM_VERSION", -1), ("get_library_versions", lambda: {"lightgbm": "0.1"})],
)
def test_other_version_retrains_all(run_audit, rerun_audit, tmp_path, monkeypatch, name, value):
    run_audit(tmp_path)
    monkeypatch.setattr(f"graphworth.utils.versions.{name}", value)
    assert count_by_model(rerun_audit()) == ALL_TRIALS


def test_library_estimator_is_keyed_by_parameters(run_audit, rerun_audit, tmp_path):
    run_audit(tmp_path, classifiers={"bayes": GaussianNB()})
    assert not rerun_audit(classifiers={"bayes": GaussianNB()})
    trials = rerun_audit(classifiers={"bayes": GaussianNB(var_smoothing=1.0)})
    assert count_by_model(trials) == {"bayes": 3}


def test_frozen_estimator_is_not_reused(run_audit, rerun_audit, tmp_path):
    x, y = TABLE["table"], TABLE["y"]
    run_audit(tmp_path, classifiers={"frozen": FrozenEstimator(GaussianNB().fit(x, y))})
    trials = rerun_audit(classifiers={"frozen": FrozenEstimator(GaussianNB().fit(-x, y))})
    assert count_by_model(trials) == {"frozen": 3}


@pytest.mark.parametrize("kind", ["subclass", "nested function", "graph model", "builder"])
def test_user_code_is_never_stored(run_audit, rerun_audit, tmp_path, kind):
    class Subclass(GaussianNB):
        pass

    pipeline = make_pipeline(FunctionTransformer(lambda x: x), GaussianNB())
    options = {
        "subclass": {"classifiers": {"user": Subclass()}},
        "nested function": {"classifiers": {"user": pipeline}},
        "graph model": {"graph_models": {"user": lambda fold: np.full((240, 4), 0.25)}},
        "builder": {"graph": lambda k: NearestNeighbors(n_neighbors=k)},
    }[kind] | {"k": (3,)}
    run_audit(tmp_path, **options)
    trials = rerun_audit(**options)
    assert len(trials) == 3 and all(t.model == "user" or t.graph == "<lambda>" for t in trials)
    with closing(sqlite3.connect(tmp_path / "trials.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM trials").fetchone() == (6,)
