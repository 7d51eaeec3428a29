"""Full batches for the compiled loop, padded to few shapes because each shape is compiled."""

from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from graphworth.models.interface import TrainingData
from graphworth.models.layers import GraphBatch
from graphworth.models.network import NetworkInputs, pad_size
from graphworth.models.training.sparse import CooFactor, CsrFactor

TILE_ROWS = 512  # a tile's activations fit in one core's cache
MAX_UNTILED_ROWS = 2048  # up to this size, tiles save less time than they take to compile
ENTRIES_PER_ROW = 16  # capacity for every usual k, so that all of them share one shape

jax.tree_util.register_dataclass(GraphBatch)


class FullBatch(NamedTuple):
    """Tiles of rows on a leading axis. The validation rows come first."""

    tiles: GraphBatch
    targets: np.ndarray  # (tile_count, output_count, rows): encoded labels times their loss weight
    validation_targets: np.ndarray  # (output_count, validation rows)
    class_weights: np.ndarray


def build_padded_batches(
    inputs: NetworkInputs, data: TrainingData, is_vectorized: bool = False
) -> FullBatch:
    """`is_vectorized` is for `vmap` on a GPU, which needs one tile and COO products."""
    train_rows, validation_rows = data.train_rows, data.validation_rows
    rows = np.concatenate([validation_rows, train_rows])
    batch = inputs.make_batch(rows)
    row_count = (batch.aggregated if batch.node_features is None else batch.node_features).shape[1]
    is_tiled = row_count > MAX_UNTILED_ROWS and not batch.operator and batch.aggregated is not None
    tile_count = -(-row_count // TILE_ROWS) if is_tiled and not is_vectorized else 1
    tile_size = pad_size(-(-row_count // tile_count))

    def split_tiles(x: Any) -> Any:
        if sparse.issparse(x):
            return pad_factor(x, x.shape[0], tile_size)
        padded = np.zeros((len(x), tile_count * tile_size), np.float32)
        padded[:, : x.shape[1]] = x
        return np.ascontiguousarray(padded.reshape(len(x), tile_count, tile_size).swapaxes(0, 1))

    def pad_factor(matrix: Any, *shape: int) -> Any:
        padded: CooFactor | CsrFactor
        if is_vectorized:
            padded = CooFactor.from_scipy(matrix, shape[1], pad_size(matrix.nnz + 1))
        else:
            capacity = 1 << max(matrix.nnz, ENTRIES_PER_ROW * tile_size).bit_length()
            padded = CsrFactor.from_scipy(matrix, (shape[0], shape[1]), capacity)
        return jax.tree.map(lambda part: part[None], padded)

    def pad_product(factors: tuple[Any, ...]) -> tuple[Any, ...]:
        sizes = [tile_size, *(matrix.shape[1] for matrix in factors[:-1]), tile_size]
        return tuple(pad_factor(matrix, *sizes[i : i + 2]) for i, matrix in enumerate(factors))

    # The validation rows are unlabelled in `nodes`, so they have no weight in the loss.
    labels = data.nodes.targets[rows]
    targets = data.task.encode_targets(labels) * data.class_weights[:, None] / len(train_rows)
    padding = min(pad_size(len(validation_rows)), tile_count * tile_size) - len(validation_rows)
    validation_targets = np.pad(data.task.encode_values(data.validation_y), ((0, 0), (0, padding)))
    root, aggregated = jax.tree.map(split_tiles, (batch.node_features, batch.aggregated))
    return FullBatch(
        GraphBatch(root, tuple(map(pad_product, batch.operator)), aggregated),
        split_tiles(targets),
        validation_targets.astype(np.float32),
        data.class_weights.astype(np.float32),
    )
