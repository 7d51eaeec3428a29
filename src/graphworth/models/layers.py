"""Building blocks. Activations have shape (width, row_count), which multiplies fastest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import Hyperparameters

Layer = dict[str, Any]
Weights = list[Layer]


@dataclass(frozen=True)
class GraphBatch:
    """The input of a layer.

    Attributes:
        node_features: Shape (width, row_count), dense or sparse. None if only `aggregated` is used.
        operator: The transposed aggregation matrix, as a sum of products of factors.
        aggregated: The first aggregation, which needs no weights and so can be precomputed.
    """

    node_features: Any
    operator: tuple[tuple[Any, ...], ...] = ()
    aggregated: Any = None

    @property
    def is_sparse(self) -> bool:
        return not hasattr(self.node_features, "__array_namespace__")

    def aggregate(self) -> Any:
        if self.aggregated is not None:
            return self.aggregated
        terms = []
        for factors in self.operator:
            term = self.node_features
            for factor in factors:
                term = term @ factor
            terms.append(term)
        return sum(terms[1:], terms[0]) if terms else self.node_features

    def project_aggregate(self, weight: Any) -> Any:
        """`weight @ self.aggregate()`, aggregating on the narrower side of the product."""
        if self.aggregated is None and (self.is_sparse or len(weight) < len(self.node_features)):
            return self.with_features(weight @ self.node_features).aggregate()
        return weight @ self.aggregate()

    def with_features(self, node_features: Any) -> "GraphBatch":
        return GraphBatch(node_features, self.operator)


def relu(h: Any) -> Any:
    return h.__array_namespace__().where(h <= 0, 0, h)


def apply_linear(layer: Layer, h: Any) -> Any:
    return layer["weight"] @ h + layer["bias"]


def sample_uniform(rng: np.random.Generator, bound: float, *shape: int) -> np.ndarray:
    return rng.uniform(-bound, bound, shape).astype(np.float32)


def init_linear(rng: np.random.Generator, input_width: int, output_width: int) -> Layer:
    """The initialisation of PyTorch's `Linear`."""
    bound = input_width**-0.5
    weight = sample_uniform(rng, bound, output_width, input_width)
    return {"weight": weight, "bias": sample_uniform(rng, bound, output_width, 1)}


def make_sum_or_mean_operator(graph: Adjacency, options: Hyperparameters) -> Adjacency:
    return graph if options["aggregation"] == "sum" else graph.normalize_rows()
