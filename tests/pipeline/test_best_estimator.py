import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import graphworth as gw

PROTOCOL = gw.Protocol(models=("linear", "graph_trees"), folds=4, inner_folds=2, diagnostics=False)


def save_and_load(model, directory):
    model.save(directory / "model")
    return gw.load_model(directory / "model")


def test_applies_guards_and_omits_useless_graph(make_people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = make_people(300)
    table = X.assign(id=range(300), leak=y == "young", label=y)
    table.to_csv("people.csv", index=False)
    (tmp_path / "fast.toml").write_text(
        'models = ["linear", "graph_trees"]\nfolds = 4\ndiagnostics = false'
    )
    result = gw.audit("people.csv", target="label", protocol="fast.toml", out="run", jobs=1)
    best, (X_new, y_new) = result.best_estimator(), make_people(100, seed=1)
    assert result.verdict != "helps" and best.members_ == [
        {"model": "linear", "level": 1, "weight": 1}
    ]
    assert best.score(X_new, y_new) > 0.85
    loaded = save_and_load(best, tmp_path)
    refitted = [clone(model).fit(table.drop(columns="label"), y) for model in (best, loaded)]
    for other in [gw.load("run").best_estimator(), loaded, *refitted]:
        np.testing.assert_allclose(other.predict_proba(X_new), best.predict_proba(X_new), atol=1e-6)
    table[1:].to_csv("people.csv", index=False)
    with pytest.raises(gw.InputError, match="differ from those that were audited"):
        gw.load("run").best_estimator()


def test_uses_selected_edges(make_noise, tmp_path):
    X, y = make_noise(420)
    rng = np.random.default_rng(0)
    pairs = np.array([(row, rng.choice(np.flatnonzero(y == y[row]))) for row in [*range(420)] * 3])
    is_old = (pairs < 400).all(axis=1)
    table = pd.DataFrame(X, columns=["a", "b"]).assign(name=[f"n{row}" for row in range(420)])
    old, new = (pd.DataFrame("n" + pairs[rows].astype(str)) for rows in (is_old, ~is_old))
    options = {"edges": old, "id": "name", "protocol": PROTOCOL, "jobs": 1}
    assert gw.audit(table[:400], y[:400], out=tmp_path, **options).verdict == "helps"
    with pytest.raises(gw.InputError, match="does not hold its table"):
        gw.load(tmp_path).best_estimator()
    best = gw.load(tmp_path).best_estimator(table[:400], y[:400])
    for model in best, save_and_load(best, tmp_path):
        assert np.array_equal(model.predict(table[400:], edges=new), y[400:])


def test_uses_selected_link(make_wards, tmp_path):
    X, y = make_wards(ward_count=60)
    table = X.assign(side=np.arange(len(y)) % 3, label=y)
    protocol = gw.Protocol(models=("trees", "sdgn"), folds=4, inner_folds=1, diagnostics=False)
    options = {"target": "label", "link": "ward", "group": "ward", "protocol": protocol}
    result = gw.audit(table, jobs=1, **options)
    best, single = result.best_estimator(), result.best_estimator(single=True)
    assert (single.model, single.link, single.layers) == ("sdgn", ("ward",), 1)
    assert (best.members_[0]["model"], best.members_[0]["graph"]) == ("sdgn", "link:ward")
    X_new, y_new = make_wards(ward_count=60, seed=1)
    for model in (
        best,
        single,
        save_and_load(best, tmp_path),
        clone(best).fit(table.drop(columns="label"), y),
    ):
        assert model.score(X_new.assign(side=0), y_new) > 0.75


def test_uses_selected_user_classifier(make_noise, tmp_path):
    X, _ = make_noise(300)
    y, classifiers = X[:, 0] * X[:, 1] > 0, {"qda": QuadraticDiscriminantAnalysis()}
    options = {"classifiers": classifiers, "margin": 0.5, "protocol": PROTOCOL}
    result = gw.audit(X, y, out=tmp_path, jobs=1, **options)
    assert result.best_estimator(single=True).model is classifiers["qda"]
    assert result.best_estimator().members[0]["model"] is classifiers["qda"]
    with pytest.raises(gw.InputError, match="your own 'qda'"):
        gw.load(tmp_path).best_estimator(X, y)
    best = gw.load(tmp_path).best_estimator(X, y, own=classifiers)
    assert save_and_load(best, tmp_path).score(X, y) == best.score(X, y) > 0.9
