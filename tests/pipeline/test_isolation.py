"""Test rows affect no fitted model, and each setting restricts a row's sources."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import synthetic_datasets as synthetic

import graphworth as gw
from graphworth.api.auditing import prepare_audit
from graphworth.data.features import Features
from graphworth.graphs.builders import BUILDERS
from graphworth.pipeline.trials import fit_model, preprocess_nodes
from graphworth.tasks.targets import Targets

PROTOCOL = gw.Protocol(folds=3, hidden=(8,), layers=(2,), k=(4,), epochs=15, model_overrides={})


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, 240))
    columns = {
        "a": x[0],
        "b": np.where(x[1] > 1.5, None, x[1]).tolist(),
        "day": np.arange(240) // 3,
    }
    columns["town"] = rng.choice(["x", "y", "z"], 240)
    columns["ward"] = [f"w{ward}" for ward in rng.integers(100, size=240)]
    return pl.DataFrame(columns | {"y": (x[0] + x[2] > 0).astype(int)})


def prepare_first_fold(plan, dataset):
    trials = [trial for grid in plan.list_grids(None, 0) for trial in grid]
    return plan.make_fold_task(trials).run(dataset), list(map(plan.make_trial_task, trials))


def alter_test_rows(plan):
    dataset, test = plan.dataset, plan.splits[None][0][0].test
    numeric, codes = dataset.features.numeric.copy(), dataset.features.categorical.copy()
    y = dataset.targets.to_codes()
    numeric[test], codes[test], y[test] = 1e6 * numeric[test[::-1]], 0, 1 - y[test]
    return replace(dataset, features=Features(numeric, codes), targets=Targets.from_codes(y))


@pytest.mark.parametrize(
    ("options", "models"),
    [({}, PROTOCOL.models), ({"link": "ward"}, ("linear", "graph_trees"))]
    + [({"graph": name}, ("linear", "graph_trees")) for name in BUILDERS if name != "knn"],
)
def test_fit_is_independent_of_test_rows(table, options, models):
    protocol = replace(PROTOCOL, models=models)
    plan = prepare_audit(table, target="y", protocol=protocol, **options).plan
    fold, tasks = prepare_first_fold(plan, plan.dataset)
    altered_fold, _ = prepare_first_fold(plan, alter_test_rows(plan))
    for task in tasks:
        model, inputs = task.model, [task.select_input(f) for f in (fold, altered_fold)]
        nodes = preprocess_nodes(model, plan.task, inputs[0].nodes, use_labels=True)
        fits = [fit_model(model, data, task.hyperparameters, task.config, 0)[0] for data in inputs]
        predictions = [model.predict(fit, plan.task, nodes, np.arange(240)) for fit in fits]
        np.testing.assert_array_equal(*predictions, err_msg=model.name)


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({}, "training"),
        ({"link": "ward"}, "training"),
        ({"transductive": True}, "any"),
        ({"edges": synthetic.make_random_edges(0, 240)["edges"]}, "any"),
        ({"link": "ward", "group": "ward"}, "group"),
        ({"time": "day"}, "earlier"),
        ({"time": "day", "link": "ward"}, "earlier"),
        ({"time": "day", "edges": synthetic.make_random_edges(0, 240)["edges"]}, "earlier"),
    ],
)
def test_source_rows(table, options, allowed):
    plan = prepare_audit(table, target="y", protocol=PROTOCOL, **options).plan
    (fold, tasks), split = prepare_first_fold(plan, plan.dataset), plan.splits[None][0][0]
    targets, sources = tasks[-1].select_input(fold).nodes.graph.to_scipy().nonzero()
    assert np.isin(split.test, targets).any() and (targets != sources).all()
    np.testing.assert_array_equal(fold.data.nodes.targets.labeled_rows, split.train)
    if allowed == "earlier":
        assert (table["day"][sources] < table["day"][targets]).all()
    else:
        assert np.isin(sources, split.fit).all() == (allowed == "training")
    if allowed == "group":
        assert (table["ward"][sources] == table["ward"][targets]).all()
