"""The paper's MLP, and its sDGN: the same MLP on the mean of a row and its neighbours."""

from itertools import pairwise
from typing import Any

import numpy as np

from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import Hyperparameters
from graphworth.models.layers import GraphBatch, Weights, apply_linear, init_linear, relu
from graphworth.models.network import Network
from graphworth.models.network_models import make_network_model


def init_weights(
    rng: np.random.Generator, feature_count: int, options: Hyperparameters, output_count: int
) -> Weights:
    # The paper's "layers" counts the maps between hidden layers, so there is one more layer.
    widths = [feature_count, *[options["hidden"]] * (options["layers"] + 1), output_count]
    return [init_linear(rng, *shape) for shape in pairwise(widths)]


def forward(weights: Weights, batch: GraphBatch) -> Any:
    first, *rest = weights
    h = batch.project_aggregate(first["weight"]) + first["bias"]
    for layer in rest:
        h = apply_linear(layer, relu(h))
    return h


def make_mean_operator(graph: Adjacency, options: Hyperparameters) -> Adjacency:
    """Without `include_self`, this is exactly Eq. 9."""
    return (graph.with_self_loops() if options["include_self"] else graph).normalize_rows()


MLP = make_network_model("mlp", Network(init_weights, forward), layers=(1, 2))
_SDGN_NETWORK = Network(init_weights, forward, make_mean_operator, aggregates_once=True)
SDGN = make_network_model("sdgn", _SDGN_NETWORK, layers=(1,))
