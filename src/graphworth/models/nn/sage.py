"""GraphSAGE, which weights a row and its neighbours separately and so can ignore either."""

from itertools import pairwise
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
    sample_uniform,
)
from graphworth.models.network import Network
from graphworth.models.network_models import AGGREGATION, make_network_model


def init_weights(
    rng: np.random.Generator, feature_count: int, options: Hyperparameters, output_count: int
) -> Weights:
    widths = [feature_count, *[options["hidden"]] * (options["layers"] - 1), output_count]
    return [
        init_linear(rng, inputs, outputs)
        | {"neighbors": sample_uniform(rng, inputs**-0.5, outputs, inputs)}
        for inputs, outputs in pairwise(widths)
    ]


def forward(weights: Weights, batch: GraphBatch) -> Any:
    for layer in weights:
        h = apply_linear(layer, batch.node_features) + batch.project_aggregate(layer["neighbors"])
        batch = batch.with_features(relu(h))
    return h


_NETWORK = Network(init_weights, forward, make_sum_or_mean_operator, uses_root_features=True)
SAGE = make_network_model("sage", _NETWORK, AGGREGATION)
