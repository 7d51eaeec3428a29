"""The description of an architecture, its input, and its prediction on NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import Hyperparameters, NodeData, Parameters
from graphworth.models.layers import GraphBatch, Weights
from graphworth.tasks.task import Task
from graphworth.utils.chunks import iterate_chunks

PREDICTION_CHUNK_SIZE = 4096


@dataclass(frozen=True)
class Network:
    """An architecture. Its `options` are the hyperparameters and `include_self`.

    Attributes:
        init: Maps a generator, the feature count, the options and the output count to weights.
        forward: Gives raw outputs, shape (output_count, row_count).
        make_operator: Maps the graph and the options to the aggregation matrix.
        aggregates_once: Whether only the first layer aggregates.
        uses_root_features: Whether the first layer needs a row apart from its aggregate.
    """

    init: Callable[[np.random.Generator, int, Hyperparameters, int], Weights]
    forward: Callable[[Weights, GraphBatch], Any]
    make_operator: Callable[[Adjacency, Hyperparameters], Adjacency] | None = None
    aggregates_once: bool = False
    uses_root_features: bool = False

    def predict(
        self, parameters: Parameters, task: Task, nodes: NodeData, rows: np.ndarray
    ) -> np.ndarray:
        """NumPy compiles nothing, and float64 makes the result independent of the batch size."""
        inputs = NetworkInputs.from_nodes(
            self, nodes, parameters["options"], parameters["is_sparse"]
        )
        weights = [
            {name: np.asarray(value, np.float64) for name, value in layer.items()}
            for layer in parameters["weights"]
        ]
        # Each chunk of rows from large groups would aggregate over the whole table again.
        has_groups = inputs.hop_count and inputs.operator and inputs.operator.has_groups
        outputs = [
            self.forward(weights, inputs.make_batch(rows[chunk]))[:, : len(rows[chunk])]
            for chunk in iterate_chunks(
                len(rows), len(rows) if has_groups else PREDICTION_CHUNK_SIZE
            )
        ]
        return task.apply_activation(np.concatenate(outputs, axis=1)).T


@dataclass(frozen=True)
class NetworkInputs:
    """A network's input for all rows, shape (row_count, padded feature count)."""

    node_features: Any
    aggregated: np.ndarray | None
    graph: Adjacency | None
    operator: Adjacency | None
    hop_count: int  # the aggregations that are not precomputed

    @classmethod
    def from_nodes(
        cls, network: Network, nodes: NodeData, options: Hyperparameters, is_sparse: bool
    ) -> Self:
        x, operator, hop_count = nodes.x, None, 0
        if network.make_operator and nodes.graph:
            operator = network.make_operator(nodes.graph, options)
            hop_count = 1 if network.aggregates_once else options["layers"]
        padding = pad_feature_count(x.shape[1]) - x.shape[1]
        if is_sparse:
            x = sparse.hstack([sparse.csr_array(x), sparse.csr_array((x.shape[0], padding))])
            return cls(x.tocsr(), None, nodes.graph, operator, hop_count)
        x = x.toarray() if sparse.issparse(x) else x
        x = np.pad(x, ((0, 0), (0, padding))) if padding else x
        aggregated = operator.aggregate(x) if operator else x
        root = x if network.uses_root_features else None
        return cls(root, aggregated, nodes.graph, operator, max(hop_count - 1, 0))

    def make_batch(self, rows: np.ndarray) -> GraphBatch:
        """The input for `rows`, followed by the rows that they aggregate from."""
        terms: tuple[tuple[Any, ...], ...] = ()
        if self.hop_count and self.graph and self.operator:
            rows = np.concatenate([rows, self.graph.find_neighborhood(rows, self.hop_count)])
            part = self.operator.extract_subgraph(rows)
            terms = ((part.direct.T,),) + ((part.members.T, part.joins.T),) * part.has_groups
        root, aggregated = (
            x if x is None else x[rows].T for x in (self.node_features, self.aggregated)
        )
        return GraphBatch(root, terms, aggregated)


def pad_feature_count(feature_count: int) -> int:
    """Folds differ by a few rare categories, which should not cost a compilation each."""
    return feature_count if feature_count <= 32 else pad_size(feature_count)


def pad_size(size: int) -> int:
    """Round up by at most about 6% to a multiple of 16, so that folds share compiled shapes."""
    step = max(16, 1 << max(size.bit_length() - 5, 0))
    return -(-size // step) * step
