import jax
import numpy as np
import pytest

from graphworth.models.interface import TrainingConfig
from graphworth.models.network import NetworkInputs
from graphworth.models.registry import MODELS
from graphworth.models.training.loop import prepare_trial
from graphworth.models.training.sampling import (
    MAX_FANOUT,
    MiniBatches,
    build_mini_batches,
    sample_neighbors,
)
from graphworth.pipeline.trials import fit_model
from graphworth.relations.links import link_rows


@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("name", ["mlp", "sdgn", "gcn", "gin", "sage"])
def test_batch_logits_match_full_graph(make_data, make_options, name, layers):
    data, rng = make_data(is_weighted=True), np.random.default_rng(0)
    network, options = MODELS[name].network, make_options(hidden=8, layers=layers)
    weights = network.init(rng, 6, options, 3)
    inputs = NetworkInputs.from_nodes(network, data.nodes, options, False)
    batches = build_mini_batches(inputs, data, 16, rng)
    rows = batches.train_rows[1, 0]
    logits = jax.jit(lambda batches: network.forward(weights, batches.gather_batch(rows)))(batches)
    expected = network.forward(weights, inputs.make_batch(np.arange(120)))
    np.testing.assert_allclose(logits[:, :16], expected[:, rows], atol=1e-5)


def test_pass_covers_exactly_training_rows(make_data, make_options):
    data = make_data(3000)
    inputs = NetworkInputs.from_nodes(MODELS["mlp"].network, data.nodes, make_options(), False)
    batches = build_mini_batches(inputs, data, 32, np.random.default_rng(0))
    np.testing.assert_array_equal(np.unique(batches.train_rows), data.train_rows)
    np.testing.assert_array_equal(batches.train_y, data.nodes.targets.values[batches.train_rows])


def test_sparse_fold_uses_configured_batches(make_data, make_options):
    data = make_data()
    data.nodes.x[1:] = 0
    assert data.is_sparse
    trial = prepare_trial(MODELS["mlp"].network, data, make_options(), TrainingConfig(batch=16), 0)
    assert isinstance(trial.batches, MiniBatches)


def test_neighbor_sampling_is_unbiased():
    rng = np.random.default_rng(0)
    values, x = np.r_[np.zeros(150, int), np.arange(50) // 5 + 1], rng.normal(1, 1, size=200)
    operator = link_rows(values, np.arange(180)).normalize_rows()
    tables = [sample_neighbors(operator, rng) for _ in range(300)]
    sums = np.array([(x[table.sources] * table.weights).sum(axis=1) for table in tables])
    assert tables[0].sources.shape == (200, MAX_FANOUT)
    np.testing.assert_allclose(sums.mean(axis=0), operator @ x, atol=0.05)
    np.testing.assert_allclose(sums[0, 150:], (operator @ x)[150:], atol=1e-6)


def test_mini_batch_error_is_near_full_batch(make_data, make_options):
    data, options = make_data(3000), make_options(hidden=16)
    full_error, mini_error = (
        fit_model(MODELS["sage"], data, options, TrainingConfig(batch=batch), 0)[1].error
        for batch in (0, 32)
    )
    assert mini_error < 1.1 * full_error
