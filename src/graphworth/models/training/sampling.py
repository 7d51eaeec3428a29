"""Mini-batches, each gathered with its sampled neighbourhood inside the compiled loop."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy import sparse

from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import TrainingData
from graphworth.models.layers import GraphBatch
from graphworth.models.network import NetworkInputs, pad_size
from graphworth.models.training.constants import MAX_EPOCH_ROWS, MIN_EPOCHS_PER_PASS

MAX_FANOUT = 32  # after the first layer, a row with more sources trains on a sample of them


class NeighborTable(NamedTuple):
    """The same number of sources for every row, shape (row_count, fanout). Padding has weight 0."""

    sources: Any
    weights: Any


@dataclass(frozen=True)
class SampledAdjacency:
    """The operator on rows in levels, where each level holds the sources of the previous one.

    A repeated source is stored twice, so shapes are fixed and nothing is scattered. The last level
    has no sources, and no layer needs them.
    """

    weights: list[Any]  # (fanout, level size) for each level but the last

    def __rmatmul__(self, h: Any) -> Any:
        start, sums = self.weights[0].shape[1], []
        for weights in self.weights:
            sources = h[:, start : start + weights.size].reshape(len(h), *weights.shape)
            sums.append((sources * weights).sum(axis=1))
            start += weights.size
        return jnp.concatenate([*sums, jnp.zeros((len(h), weights.size))], axis=1)


class MiniBatches(NamedTuple):
    node_features: Any  # (row_count, feature_count)
    aggregated: Any
    neighbors: NeighborTable | None
    hops: tuple[None, ...]  # one element for each hop, which makes their count a compiled shape
    train_rows: Any  # (epochs per pass, steps, batch size)
    train_y: Any
    validation_rows: Any  # (steps, batch size)
    validation_targets: Any  # (output_count, steps * batch size)
    class_weights: Any

    def gather_batch(self, rows: Any) -> GraphBatch:
        """The input for `rows`, followed by their sampled sources."""
        levels, weights = [rows], []
        for _ in self.hops:
            assert self.neighbors is not None
            weights.append(self.neighbors.weights[levels[-1]].T)
            levels.append(self.neighbors.sources[levels[-1]].T.ravel())
        rows = jnp.concatenate(levels)
        root, aggregated = (
            x if x is None else x[rows].T for x in (self.node_features, self.aggregated)
        )
        return GraphBatch(root, ((SampledAdjacency(weights),),) if weights else (), aggregated)


def build_mini_batches(
    inputs: NetworkInputs, data: TrainingData, batch_size: int, rng: np.random.Generator
) -> MiniBatches:
    train_rows = rng.permutation(data.train_rows)
    indices = rng.permutation(len(data.validation_rows))
    # A regular sample of the rows sorted by class preserves the fraction of a rare class.
    indices = indices[np.argsort(data.validation_y[indices], kind="stable")]
    indices = indices[:: -(-len(indices) // MAX_EPOCH_ROWS)]
    padded_count = pad_size(len(train_rows))
    epochs_per_pass = max(MIN_EPOCHS_PER_PASS, padded_count // MAX_EPOCH_ROWS + 1)
    step_count = padded_count // (epochs_per_pass * batch_size) + 1
    # The first rows are repeated to fill the last batches.
    train_rows = np.resize(train_rows, (epochs_per_pass, step_count, batch_size))
    padding = (0, pad_size(len(indices)) // batch_size * batch_size + batch_size - len(indices))
    validation_targets = data.task.encode_values(data.validation_y[indices])
    operator = inputs.operator if inputs.hop_count else None
    return MiniBatches(
        inputs.node_features,
        inputs.aggregated,
        sample_neighbors(operator, rng) if operator else None,
        (None,) * inputs.hop_count,
        train_rows.astype(np.int32),
        data.nodes.targets.values[train_rows].astype(np.int32),
        np.pad(data.validation_rows[indices], padding).reshape(-1, batch_size).astype(np.int32),
        np.pad(validation_targets, ((0, 0), padding)).astype(np.float32),
        data.class_weights.astype(np.float32),
    )


def sample_neighbors(operator: Adjacency, rng: np.random.Generator) -> NeighborTable:
    """Exact for a row with at most `MAX_FANOUT` sources, and unbiased for the others."""
    edges = _sample_entries(operator.direct, rng)
    if operator.has_groups:
        edges = _sample_entries(
            edges + operator.joins @ _sample_entries(operator.members, rng), rng
        )
    counts = np.diff(edges.indptr)
    is_used = np.arange(max(counts.max(), 1)) < counts[:, None]
    table = NeighborTable(np.zeros(is_used.shape, np.int32), np.zeros(is_used.shape, np.float32))
    table.sources[is_used], table.weights[is_used] = edges.indices, edges.data
    return table


def _sample_entries(matrix: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """At most `MAX_FANOUT` entries of each row, scaled to preserve its expected sum."""
    counts = np.diff(matrix.indptr)
    if counts.max() <= MAX_FANOUT:
        return matrix
    rows = np.repeat(np.arange(len(counts)), counts)
    shuffled = np.argsort(rows + rng.random(len(rows)))
    selected = shuffled[np.arange(len(rows)) - matrix.indptr[rows] < MAX_FANOUT]
    values = matrix.data[selected] * (counts / MAX_FANOUT).clip(1)[rows[selected]]
    return sparse.csr_array(
        (values, (rows[selected], matrix.indices[selected])), shape=matrix.shape
    )
