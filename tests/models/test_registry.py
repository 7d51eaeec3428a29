"""Properties of the registered graph models, with their preprocessing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import TrainingConfig
from graphworth.models.registry import MODELS
from graphworth.pipeline.trials import fit_model, preprocess_nodes
from graphworth.relations.links import link_rows
from graphworth.tasks.targets import Targets


@pytest.mark.parametrize("name", ["gcn", "graph_trees"])
def test_link_matches_explicit_edges(make_data, make_options, name):
    data, values = make_data(), np.random.default_rng(0).integers(-1, 15, size=120)
    is_source = (values >= 0) & data.nodes.targets.mask
    pairs = (values[:, None] == values) & is_source & ~np.eye(120, dtype=bool)
    options, config = make_options(hidden=16), TrainingConfig(epochs=15)
    predictions = []
    for graph in link_rows(values, data.train_rows), Adjacency.from_edges(sparse.csr_array(pairs)):
        linked = replace(data, nodes=replace(data.nodes, graph=graph))
        _, result = fit_model(MODELS[name], linked, options, config, 0, np.arange(120))
        predictions.append(result.test_predictions)
    np.testing.assert_allclose(*predictions, atol=1e-4)


def test_graph_trees_ignore_root_label(make_data, make_options):
    data, model = make_data(), MODELS["graph_trees"]
    nodes = replace(data.nodes, graph=link_rows(np.arange(120) % 9, data.train_rows))
    parameters, _ = fit_model(
        model, replace(data, nodes=nodes), make_options(), TrainingConfig(), 0
    )

    def predict_row(targets, row):
        inputs = preprocess_nodes(model, data.task, replace(nodes, targets=targets), True)
        return model.predict(parameters, data.task, inputs, np.array([row]))

    for row in range(10):
        codes = nodes.targets.to_codes()
        codes[row] = (codes[row] + 1) % 3
        altered = predict_row(Targets.from_codes(codes), row)
        np.testing.assert_array_equal(altered, predict_row(nodes.targets, row))
