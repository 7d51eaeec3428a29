"""Complete audits of synthetic data sets whose correct verdict is known."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import synthetic_datasets as synthetic
from sklearn.metrics import f1_score

import graphworth as gw
from graphworth.graphs.builders import BUILDERS


@pytest.fixture(scope="module")
def ten_fold_protocol(fast_protocol):
    return replace(fast_protocol, folds=10, models=("linear", "trees", "graph_trees"))


@pytest.mark.parametrize(
    "make_dataset", [synthetic.make_group_mean, synthetic.make_neighbor_labels]
)
def test_informative_graph_helps_and_passes_controls(make_dataset, ten_fold_protocol):
    result = gw.audit(**make_dataset(0, 1500), protocol=ten_fold_protocol)
    assert (result.verdict, result.reason) == ("helps", None)
    assert min(result.controls.over_no_edges.low, result.controls.over_rewired.low) > 0


@pytest.mark.parametrize("model", ["gcn", "gin", "sage"])
def test_graph_network_alone_helps(model, fast_protocol, homophilous_table):
    grids = {"hidden": (16,), "layers": (2,), "learning_rate": (0.03,), "model_overrides": {}}
    protocol = replace(fast_protocol, models=("linear", "mlp", model), folds=5, epochs=80, **grids)
    result = gw.audit(**homophilous_table, protocol=protocol)
    assert (result.verdict, result.reason, result.best_graph) == ("helps", None, "edges")
    assert result.models[model].champion_folds == (0, 1, 2, 3, 4)
    assert result.models[model].versus_mlp.holm_p_value < 0.05
    assert min(result.controls.over_no_edges.low, result.controls.over_rewired.low) > 0


@pytest.mark.parametrize(
    "make_dataset",
    [synthetic.make_random_edges, synthetic.make_gaussian_classes, synthetic.make_group_effect],
)
def test_uninformative_graph_does_not_help(make_dataset, ten_fold_protocol):
    result = gw.audit(**make_dataset(0, 1500), protocol=ten_fold_protocol)
    assert result.verdict != "helps" and result.gain.mean < 0.02


def test_architecture_gain_is_inconclusive(ten_fold_protocol):
    table = synthetic.make_random_edges(0, 800)
    table["y"] = (table["table"][:, 0] * table["table"][:, 1] > 0).astype(int)
    result = gw.audit(
        **table, protocol=replace(ten_fold_protocol, models=("linear", "graph_trees"))
    )
    assert result.gain.low > 0
    assert result.verdict == "inconclusive" and "architecture" in result.reason


def test_degree_gain_is_named_in_reason(ten_fold_protocol):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    edges = rng.choice(600, (2, 3000), p=(1 + 3 * y) / (1 + 3 * y).sum())
    result = gw.audit(rng.normal(size=(600, 3)), y, edges=edges, protocol=ten_fold_protocol)
    assert result.verdict == "helps" and "Degrees alone" in result.reason


def test_missed_rare_class_is_inconclusive(ten_fold_protocol):
    table, *_ = synthetic.make_neighbor_features(0, 5000, strength=0.7, positive=0.04)
    options = {"class_weights": False, "epochs": 2, "selection": "best"}
    unweighted_protocol = replace(ten_fold_protocol, models=("trees", "graph_trees"), **options)
    result = gw.audit(**table, protocol=unweighted_protocol)
    assert result.gain.high < result.margin
    assert result.verdict == "inconclusive"


def test_shuffled_labels_score_at_chance():
    table = synthetic.make_gaussian_classes(1, 600)
    y = np.random.default_rng(0).permutation(np.arange(600) % 3)
    protocol = gw.Protocol(
        folds=3,
        inner_folds=1,
        hidden=(8,),
        k=(4,),
        epochs=30,
        model_overrides={},
        diagnostics=False,
    )
    result = gw.audit(table["table"], y, protocol=protocol, graph=list(BUILDERS), score="accuracy")
    assert result.verdict != "helps" and set(result.graphs) == set(BUILDERS)
    for scores in [*result.models.values(), *result.graphs.values()]:
        assert scores.mean == pytest.approx(1 / 3, abs=0.07)


def test_diverged_trial_is_excluded_and_diverged_side_is_inconclusive():
    table = synthetic.make_gaussian_classes(1, 600)
    protocol = gw.Protocol(
        models=("linear", "sdgn"),
        folds=3,
        hidden=(8,),
        k=(4,),
        model_overrides={},
        diagnostics=False,
    )
    result = gw.audit(**table, protocol=replace(protocol, learning_rate=(1e30, 0.01)))
    assert result.method.trials["diverged"] == 3 and "diverged" in result.warnings[-1]
    assert {chosen["learning_rate"] for chosen in result.models["sdgn"].chosen} == {0.01}
    result = gw.audit(**table, protocol=replace(protocol, learning_rate=(1e30,)))
    assert result.verdict == "inconclusive" and "diverged" in result.reason


def test_predictions_keep_row_order_and_reproduce_scores(fast_protocol):
    table = synthetic.make_gaussian_classes(2, 300)
    result = gw.audit(**table, protocol=fast_protocol)
    assert result.predictions["label"].to_list() == table["y"].tolist()
    for side in ("with_graph", "without_graph"):
        folds = result.predictions.sort("fold").partition_by("fold")
        scores = [f1_score(fold["label"], fold[side], average="macro") for fold in folds]
        assert getattr(result, side).folds == pytest.approx(scores)


def test_top_level_result_is_largest_budget(fast_protocol):
    result = gw.audit(
        **synthetic.make_gaussian_classes(2, 300), protocol=fast_protocol, labels_per_class=[30, 6]
    )
    assert [budget.labels_per_class for budget in result.budgets] == [6, 30]
    assert (result.gain, result.labels_per_class) == (result.budgets[1].gain, 30)
    assert result.method.test_to_train == pytest.approx(1 / 2)


def test_final_runs_retrain_selected_trials(fast_protocol):
    protocol = replace(fast_protocol, final_runs=2, leaves=(3, 7))
    result = gw.audit(**synthetic.make_gaussian_classes(2, 300), protocol=protocol)
    assert result.method.trials["finished"] == 3 * (1 + 2 + 2 * 2)


def test_graph_trees_generalize_to_unseen_groups(ten_fold_protocol):
    value = np.random.default_rng(0).normal(size=900)
    partners = value.reshape(-1, 2)[:, ::-1].ravel()
    table = pl.DataFrame({"pair": np.arange(900) // 2, "value": value, "y": partners > 0})
    result = gw.audit(table, target="y", link="pair", group="pair", protocol=ten_fold_protocol)
    assert result.verdict == "helps" and min(result.models["graph_trees"].folds) > 0.9
