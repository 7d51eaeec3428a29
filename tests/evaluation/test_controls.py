"""Controls, graphs without edges, and neighbourhoods under a time split."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import graphworth as gw
from graphworth.api.auditing import prepare_audit


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"])
    return frame.assign(
        day=np.arange(3000) // 4,
        shop=[f"s{code}" for code in rng.integers(3, size=3000)],
        y=(frame.a * frame.b > 0).astype(int),
    )


def get_fold_graph(plan, fold_index, control=None):
    trial = replace(plan.list_grids(None, fold_index)[-1][0], control=control)
    fold = plan.make_fold_task([trial]).run(plan.dataset)
    data = plan.make_trial_task(trial).select_input(fold)
    return data.nodes.graph.to_scipy(), plan.get_split(trial)


@pytest.mark.parametrize("invalid_value", [np.nan, 0.0])
def test_diverged_control_is_inconclusive(table, fast_protocol, invalid_value):
    def ignore_graph(fold):
        model = KNeighborsClassifier().fit(fold.X[fold.train], fold.y[fold.train])
        return model.predict_proba(fold.X) * (1 if fold.graph.n_edges else invalid_value)

    protocol, models = replace(fast_protocol, models=("linear",)), {"user": ignore_graph}
    result = gw.audit(table[["a", "b", "y"]], target="y", protocol=protocol, graph_models=models)
    assert result.gain.low > 0
    assert result.verdict == "inconclusive" and "'no edges' diverged" in result.reason


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"link": "row"}, "no two rows share a value"),
        ({"link": "day", "time": "day"}, "strictly earlier"),
        ({"edges": np.arange(3000).reshape(-1, 2).T, "time": "day"}, "strictly earlier"),
        ({"link": "day", "group": "week"}, "one fold"),
    ],
)
def test_graph_without_edges_is_refused(table, options, cause):
    with pytest.raises(gw.InputError, match=f"no edge left.*{cause}"):
        prepare_audit(table.assign(row=table.index, week=table.day // 7), target="y", **options)


def test_builder_without_edges_is_refused(table, fast_protocol):
    class Empty(KNeighborsClassifier):
        def kneighbors_graph(self, X=None):
            return 0 * super().kneighbors_graph(X)

    with pytest.raises(gw.InputError, match="has no edges"):
        gw.audit(table, target="y", protocol=fast_protocol, graph=Empty())


@pytest.mark.parametrize("kind", ["knn", "link", "edges"])
def test_rewired_control_respects_time(table, kind):
    edges = np.random.default_rng(0).integers(3000, size=(2, 9000))
    options = {"knn": {}, "link": {"link": "shop"}, "edges": {"edges": edges}}[kind]
    plan = prepare_audit(table, target="y", time="day", **options).plan
    (real, _), (rewired, _) = get_fold_graph(plan, 3), get_fold_graph(plan, 3, "rewired")
    target, source = rewired.nonzero()
    assert (table.day.to_numpy()[source] < table.day.to_numpy()[target]).all()
    np.testing.assert_array_equal(rewired.sum(axis=1), real.sum(axis=1))
    assert rewired.multiply(real).nnz < 0.6 * real.nnz


@pytest.mark.parametrize("fold_index", [0, 9])
def test_validation_and_test_rows_have_similar_labeled_degrees(table, fold_index):
    plan = prepare_audit(table, target="y", time="day", link="shop").plan
    graph, split = get_fold_graph(plan, fold_index)
    labeled_counts = graph[:, split.train].sum(axis=1)
    validation, test = labeled_counts[split.validation], labeled_counts[split.test]
    assert min(validation.min(), test.min()) == 16
    assert validation.mean() == pytest.approx(test.mean(), rel=0.1)
    assert set(graph.sum(axis=1)[np.r_[split.validation, split.test]]) == {32}
