"""The graph isomorphism network, whose output layer takes the output of every layer."""

from typing import Any

import numpy as np

from graphworth.models.interface import Hyperparameters
from graphworth.models.layers import (
    GraphBatch,
    Weights,
    apply_linear,
    init_linear,
    make_sum_or_mean_operator,
    relu,
)
from graphworth.models.network import Network
from graphworth.models.network_models import AGGREGATION, make_network_model


def init_weights(
    rng: np.random.Generator, feature_count: int, options: Hyperparameters, output_count: int
) -> Weights:
    """Two linear maps for each layer, then the output layer."""
    hidden, weights = options["hidden"], []
    for inputs in [feature_count, *[hidden] * (options["layers"] - 1)]:
        weights.append(init_linear(rng, inputs, hidden) | {"epsilon": np.ones((), np.float32)})
        weights.append(init_linear(rng, hidden, hidden))
    return [*weights, init_linear(rng, options["layers"] * hidden, output_count)]


def forward(weights: Weights, batch: GraphBatch) -> Any:
    *body, output = weights
    logits = output["bias"]
    for depth, (first, second) in enumerate(zip(body[::2], body[1::2], strict=True)):
        if batch.is_sparse:
            projected = batch.with_features(first["weight"] @ batch.node_features)
            h = _combine_root_and_neighbors(first["epsilon"], projected) + first["bias"]
        else:
            h = apply_linear(first, _combine_root_and_neighbors(first["epsilon"], batch))
        h = relu(apply_linear(second, relu(h)))
        # Slicing the output weights avoids concatenating the layers' outputs.
        logits = logits + output["weight"][:, depth * len(h) : (depth + 1) * len(h)] @ h
        batch = batch.with_features(h)
    return logits


def _combine_root_and_neighbors(epsilon: Any, batch: GraphBatch) -> Any:
    return (1 + epsilon) * batch.node_features + batch.aggregate()


_NETWORK = Network(init_weights, forward, make_sum_or_mean_operator, uses_root_features=True)
GIN = make_network_model("gin", _NETWORK, AGGREGATION, layers=(1,))
