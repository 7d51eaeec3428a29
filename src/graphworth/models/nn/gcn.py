"""Kipf and Welling's graph convolutional network, with one output for each class."""

from itertools import pairwise
from typing import Any

import numpy as np

from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import Hyperparameters
from graphworth.models.layers import GraphBatch, Weights, relu, sample_uniform
from graphworth.models.network import Network
from graphworth.models.network_models import make_network_model


def init_weights(
    rng: np.random.Generator, feature_count: int, options: Hyperparameters, output_count: int
) -> Weights:
    widths = [feature_count, *[options["hidden"]] * (options["layers"] - 1), output_count]
    return [
        {
            "weight": sample_uniform(rng, (6 / (inputs + outputs)) ** 0.5, outputs, inputs),
            "bias": np.zeros((outputs, 1), np.float32),
        }
        for inputs, outputs in pairwise(widths)
    ]


def forward(weights: Weights, batch: GraphBatch) -> Any:
    for layer in weights:
        h = batch.project_aggregate(layer["weight"]) + layer["bias"]
        batch = batch.with_features(relu(h))
    return h


def make_normalized_operator(graph: Adjacency, _: Hyperparameters) -> Adjacency:
    """Degrees are in-degrees, so that a new target does not change its sources' weights."""
    looped = graph.with_self_loops()
    scale = looped.compute_degrees() ** -0.5
    return looped.scale_edges(scale, scale)


GCN = make_network_model("gcn", Network(init_weights, forward, make_normalized_operator))
