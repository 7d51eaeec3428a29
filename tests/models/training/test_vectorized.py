"""Vectorized trials against the same trials trained sequentially, both on the CPU."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from graphworth.models.interface import TrainingConfig
from graphworth.models.registry import MODELS
from graphworth.models.training import vectorized
from graphworth.models.training.loop import prepare_trial
from graphworth.relations.links import link_rows


def assert_matches_sequential(model, trials, rounds):
    results = {index: result for ended in rounds for index, result in ended.items()}
    assert sorted(results) == list(range(len(trials)))
    for index, (data, *arguments) in enumerate(trials):
        actual, expected = results[index], model.fit(data, *arguments)
        assert (actual.status, actual.epochs) == (expected.status, expected.epochs)
        if expected.status != "diverged":
            inputs = data.task, data.nodes, np.arange(len(data.nodes.targets))
            predictions = [model.predict(fit.parameters, *inputs) for fit in (actual, expected)]
            np.testing.assert_allclose(*predictions, atol=1e-4)


@pytest.mark.parametrize(("name", "kind"), [("gin", "sparse"), ("sage", "linked")])
def test_different_folds_share_one_batch(make_data, make_options, name, kind):
    trials = []
    for seed, aggregation in enumerate(["sum", "mean"]):
        shape = {"feature_count": 64, "density": 0.03} if kind == "sparse" else {}
        data = make_data(seed=seed, is_weighted=True, **shape)
        if kind == "linked":
            graph = link_rows(np.random.default_rng(seed).integers(9, size=120), data.train_rows)
            data = replace(data, nodes=replace(data.nodes, graph=graph))
        options = make_options(hidden=8, aggregation=aggregation)
        trials.append((data, options, TrainingConfig(epochs=12), seed))
    rounds = list(vectorized.fit_vectorized(MODELS[name].network, trials, 1e9))
    assert len(rounds) == 1
    assert_matches_sequential(MODELS[name], trials, rounds)


def test_ended_trial_releases_slot(make_data, make_options, monkeypatch):
    large, small, options = make_data(), make_data(60), make_options(hidden=8, layers=1)
    network, config = MODELS["mlp"].network, TrainingConfig(epochs=170, patience=1000)
    trials = [
        (large, options, config, 0),
        (small, options | {"learning_rate": 1e30}, config, 1),
        (large, options, replace(config, pruning_threshold=0.0), 2),
        (small, options | {"learning_rate": 0.3}, replace(config, patience=3), 3),
        (small, options, replace(config, epochs=60), 4),
    ]
    slot_counts, train_round = [], vectorized._train_round

    def record_round(*arguments):
        slot_counts.append(len(arguments[-1].state.epoch))
        return train_round(*arguments)

    monkeypatch.setattr(vectorized, "_train_round", record_round)
    monkeypatch.setattr(vectorized, "MIN_RECOMPILE_BYTES", 0)
    first = prepare_trial(network, *trials[0], is_vectorized=True)
    memory_bytes = 3.5 * vectorized.estimate_slot_bytes(first.weights, first.batches)
    rounds = list(vectorized.fit_vectorized(network, trials, memory_bytes))
    assert [set(ended) for ended in rounds] == [{1, 2}, {3}, {4}, {0}]
    assert slot_counts == [3, 3, 3, 1]
    assert (rounds[0][1].status, rounds[0][2].status) == ("diverged", "pruned")
    assert_matches_sequential(MODELS["mlp"], trials, rounds)


def test_slot_bytes_is_upper_bound(make_data, make_options):
    objective, weights, batches, config, _ = prepare_trial(
        MODELS["gcn"].network, make_data(1000), make_options(layers=3), TrainingConfig(), 0, True
    )
    slot = vectorized.TrialSlot(vectorized._init_state(weights, config), batches, config)
    slots = jax.tree.map(lambda part: np.stack([part] * 4), slot)
    lowered = vectorized._train_round.lower(objective, ravel_pytree(weights)[1], slots)
    usage = lowered.compile().memory_analysis()
    total = usage.temp_size_in_bytes + usage.argument_size_in_bytes + usage.output_size_in_bytes
    assert total / 4 < vectorized.estimate_slot_bytes(weights, batches) < 5 * total / 4
