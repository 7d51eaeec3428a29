"""The nested ensembles of complete audits."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import synthetic_datasets as synthetic
from sklearn.metrics import f1_score

import graphworth as gw
from graphworth.api.auditing import prepare_audit, run_audit
from graphworth.execution.executors import ExecutionConfig
from graphworth.tasks.targets import Targets


@pytest.fixture
def vote():
    def count_votes(fold):  # local, so that it is sent to the workers by value
        known = np.eye(len(fold.class_weights))[fold.y] * (fold.y >= 0)[:, None]
        counts = fold.graph.to_scipy() @ known + 0.1
        return counts / counts.sum(axis=1, keepdims=True)

    return count_votes


@pytest.fixture(scope="module")
def protocol(fast_protocol):
    return replace(fast_protocol, models=("linear", "graph_linear"), folds=5, inner_folds=2)


def test_test_labels_change_no_prediction_of_their_fold(protocol, homophilous_table):
    request = prepare_audit(**homophilous_table, protocol=protocol)
    dataset, test = request.plan.dataset, request.plan.splits[None][0][0].test
    y = dataset.targets.to_codes()
    y[test] = 0
    altered_plan = replace(request.plan, dataset=replace(dataset, targets=Targets.from_codes(y)))
    expected, altered = (
        run_audit(replace(request, plan=plan), None, ExecutionConfig(), False).predictions[test]
        for plan in (request.plan, altered_plan)
    )
    assert altered.drop("label").equals(expected.drop("label"))


def test_gains_of_levels_add_up_and_features_suffice(protocol, homophilous_table, vote):
    result = gw.audit(**homophilous_table, protocol=protocol, graph_models={"vote": vote})
    total = np.add(result.levels["graph_features"].gain.folds, result.network_gain.folds)
    assert result.verdict == "helps" and result.gain.folds == pytest.approx(total)
    assert result.levels["baseline"].folds == result.without_graph.folds
    assert {m["model"] for m in result.best_estimator().members_} <= {"linear", "graph_linear"}
    assert result.best_estimator(level="baseline").members == [{"model": "linear"}]
    with pytest.raises(gw.InputError, match="graph_features"):
        result.best_estimator(level="features")


def test_main_graph_function_cannot_be_refitted(protocol, vote):
    table, only_linear = (
        synthetic.make_neighbor_labels(0, 300),
        replace(protocol, models=("linear",)),
    )
    result = gw.audit(**table, protocol=only_linear, graph_models={"vote": vote})
    assert result.network_gain == result.gain
    with pytest.raises(gw.InputError, match="your function 'vote'"):
        result.best_estimator()


@pytest.mark.parametrize("selection", ["ensemble", "best"])
def test_equal_predictions_leave_a_positive_width(protocol, selection):
    y = np.arange(1000) % 2
    x = np.random.default_rng(0).normal(size=(1000, 2)) + 20 * y[:, None]
    result = gw.audit(x, y, protocol=replace(protocol, selection=selection), allow_leaks=True)
    assert set(result.gain.folds) == {0} and result.verdict == "no-gain"
    assert result.gain.standard_error == pytest.approx(2**0.5 / 1000)


def test_repeats_extend_the_first_and_are_reproducible(protocol):
    table = synthetic.make_random_edges(0, 200)
    once, twice = (gw.audit(**table, protocol=protocol, repeats=count) for count in (1, 2))
    assert (
        twice.without_graph.folds[:5] == once.without_graph.folds != twice.without_graph.folds[5:]
    )
    assert twice.predictions.equals(once.predictions)
    assert twice.verdict == "inconclusive" and f"{twice.rows_needed:,} labelled" in twice.sentence


def test_weak_signal_predicts_both_classes(protocol):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 2))
    y = 0.2 * x[:, 0] + rng.normal(size=2000) > 0.6
    predictions = gw.audit(x, y, protocol=protocol).predictions
    for side in ("without_graph", "with_graph"):
        assert f1_score(y, predictions[side], average="macro") > 0.51


def test_key_helps_only_if_it_has_an_effect(protocol):
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(1500, 2)), rng.integers(150, size=1500)
    table = pl.DataFrame(x).with_columns(shop=pl.Series([f"s{code}" for code in codes]))
    for effect, low, high in [(0, -0.002, 0.002), (1, 0.06, 1)]:
        y = x[:, 0] + effect * rng.normal(size=150)[codes] + 0.5 * rng.normal(size=1500) > 0
        with_key, without = (
            gw.audit(columns, y, protocol=protocol, no_auto_split=True).without_graph.mean
            for columns in (table, table.drop("shop"))
        )
        assert low < with_key - without < high
