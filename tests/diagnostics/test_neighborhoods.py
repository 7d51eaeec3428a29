import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.preprocessing import scale

from graphworth.data import Features, load_dataset
from graphworth.diagnostics.neighborhoods import diagnose
from graphworth.diagnostics.records import Diagnosis
from graphworth.exceptions import InputError
from graphworth.graphs.knn_graph import knn_graph
from graphworth.graphs.measures import ccns
from graphworth.tasks.targets import Targets
from graphworth.theory import Mixture


def make_dataset(X, y, group_ids=None):
    """Build a data set of exactly these values, bypassing the guards of `load_dataset`."""
    template = load_dataset(*Mixture.random(2, 1, 2).sample(100))
    features = Features(X, np.empty((len(y), 0), np.int32))
    targets, classes = Targets.from_codes(y), tuple(range(y.max() + 1))
    return replace(
        template, features=features, targets=targets, classes=classes, group_ids=group_ids
    )


def test_gaussian_mixture_diagnosis():
    X, y = Mixture.random(3, 2, 4).sample(2000)
    diagnosis = diagnose(load_dataset(X, y), ks=(10, 3))
    assert [graph.k for graph in diagnosis.graphs] == [3, 10]
    for graph in diagnosis.graphs:
        assert_allclose(graph.ccns, ccns(knn_graph(scale(X), graph.k), y), atol=1e-3)
        assert graph.trusted
    assert_allclose(np.array(diagnosis.curves.own_share)[:, -1], np.bincount(y) / 2000, atol=0.01)
    assert "no reason to use a graph" in diagnosis.readings["homophily"]
    assert diagnosis == diagnose(load_dataset(X, y), ks=(3, 10))


def test_checkerboard_prediction_untrusted():
    X = np.random.default_rng(0).uniform(0, 8, (2000, 2))
    diagnosis = diagnose(load_dataset(X, X.astype(int).sum(axis=1) % 2), ks=[5], quick=True)
    assert not diagnosis.graphs[0].trusted
    assert "Do not trust" in diagnosis.readings["prediction"]


rng = np.random.default_rng(0)
EDGE_CASES = {
    "four rows": (rng.random((4, 2)), np.array([0, 0, 1, 1]), "k = 5 is skipped"),
    "k = row_count - 1": (rng.random((6, 1)), np.arange(6) % 2, "k = 10 is skipped"),
    "singleton class": (rng.random((60, 3)), np.r_[2, np.arange(59) % 2], ""),
    "empty class": (rng.random((60, 3)), np.arange(60) % 2 * 2, ""),
    "all constant": (np.ones((60, 3)), np.arange(60) % 2, ""),
    "constant and wide": (np.zeros((60, 80)), np.arange(60) % 2, "leading directions"),
    "one-hot": (np.eye(4)[rng.integers(4, size=200)], rng.integers(2, size=200), ""),
    "low rank": (rng.random((200, 3)) @ rng.random((3, 90)), np.arange(200) % 2, "3 leading"),
    "more columns than rows": (rng.random((30, 200)), np.arange(30) % 3, "leading directions"),
    "sparse": (sparse.random(99, 900, 0.002, "csr", None, 0), np.arange(99) % 3, "leading"),
    "missing labels": (rng.random((90, 2)), np.arange(90) % 3 - 1, "label: 30 rows"),
    "120 classes": (rng.random((360, 2)), np.arange(360) % 120, "100 largest"),
    "many rows": (rng.random((20_000, 2)), np.r_[2, 2, np.arange(19_998) % 2], "random sample"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case_json_round_trip(case):
    X, y, expected_note = EDGE_CASES[case]
    diagnosis = diagnose(make_dataset(X, y), quick=True)
    assert (
        Diagnosis.from_dict(json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False)))
        == diagnosis
    )
    assert Diagnosis.from_dict(diagnosis.to_dict()) == diagnosis
    assert len(diagnosis.classes) == min(len(set(y[y >= 0])), 100)
    assert expected_note in " ".join(diagnosis.notes)


def test_folds_preserve_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    X, y = rng.normal(size=(40, 60))[groups] + rng.normal(0, 0.01, (400, 60)), groups % 2
    ungrouped, grouped = (
        diagnose(make_dataset(X, y, group_ids), ks=[3], quick=True).graphs[0].separability
        for group_ids in (None, groups)
    )
    assert grouped.before < 0.75 < 0.95 < ungrouped.before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ks": []}, "empty"),
        ({"ks": [0]}, "at least 1"),
        ({"ks": [60]}, "59"),
        ({"distance": "x"}, "cosine"),
    ],
)
def test_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        diagnose(make_dataset(*EDGE_CASES["singleton class"][:2]), **options)
