import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import NearestNeighbors
from synthetic_datasets import make_neighbor_labels

import graphworth as gw


def test_all_models_survive_saving(make_people, tmp_path):
    (X, y), (X_new, y_new) = make_people(200), make_people(100, seed=1)
    model = gw.GraphClassifier("ensemble", hidden=8, epochs=30, inner_folds=1, random_state=0)
    model.fit(X, y).save(tmp_path)
    loaded = gw.load_model(tmp_path)
    assert sum(member["weight"] for member in loaded.members_) == pytest.approx(1)
    assert {member["level"] for member in loaded.members_} == {1, 2, 3}
    np.testing.assert_array_equal(loaded.predict_proba(X_new), model.predict_proba(X_new))
    assert loaded.score(X_new, y_new) > 0.85


def test_members_use_their_own_graphs_and_label_unlabeled_rows(tmp_path):
    X, y, edges = make_neighbor_labels(0, 400).values()
    members = [
        "linear",
        {"model": "graph_linear", "graph": "edges"},
        {"model": "graph_linear", "graph": lambda k: NearestNeighbors(n_neighbors=k), "k": 3},
    ]
    model = gw.GraphClassifier("ensemble", members=members, inner_folds=2, random_state=0)
    model.fit(X, np.where(np.arange(400) < 50, np.nan, y), edges=edges).save(tmp_path)
    assert model.members_[1]["graph"] == "edges" and model.members_[1]["weight"] > 0.5
    assert np.mean(model.transduction_[:50] == y[:50]) > 0.85
    new_edges = [np.flatnonzero(y == 2)[-5:], np.full(5, 400)]
    assert gw.load_model(tmp_path).predict(X[:1], edges=new_edges) == [2]
    with pytest.raises(gw.InputError, match="fitted on edges"):
        model.predict(X[:1])
    with pytest.raises(gw.InputError, match="graph is 'edges'"):
        clone(model).fit(X, y)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "at least one"),
        (["tree"], "got 'tree'"),
        ([{"model": "trees", "leafs": 3}], "leaves"),
        ([{"model": "trees", "leaves": 1}], "leaves must be"),
    ],
)
def test_invalid_members(make_noise, members, message):
    with pytest.raises(gw.InputError, match=message):
        gw.GraphClassifier("ensemble", members=members).fit(*make_noise(60))


def test_diverged_member_gets_no_weight(make_people):
    members = ["linear", {"model": "mlp", "hidden": 8, "learning_rate": 1e30}]
    model = gw.GraphClassifier("ensemble", members=members, inner_folds=1, random_state=0)
    assert [member["weight"] for member in model.fit(*make_people(200)).members_] == [1, 0]


def test_key_encoding_reaches_new_rows_after_loading(tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.integers(150, size=1200)
    X, y = {"shop": [f"s{code}" for code in codes], "noise": rng.normal(size=1200)}, codes % 2
    model = gw.GraphClassifier("ensemble", members=["linear", "trees"], random_state=0)
    model.fit(X, y).save(tmp_path)
    new = {"shop": ["s10", "s11", "unseen", None], "noise": np.zeros(4)}
    probabilities = gw.load_model(tmp_path).predict_proba(new)[:, 1]
    assert probabilities[0] < 0.1 and probabilities[1] > 0.9
    assert probabilities[2] == probabilities[3]
