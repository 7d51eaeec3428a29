"""A strongly regularised MLP on piecewise-linear embeddings (Gorishniy et al., 2022)."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.models.interface import (
    FitResult,
    Hyperparameters,
    NodeData,
    Parameters,
    TrainingConfig,
    TrainingData,
)
from graphworth.models.nn.mlp import MLP
from graphworth.tasks.task import Task
from graphworth.utils.chunks import iterate_chunks

MAX_BINS = 8
MAX_EMBEDDING_WIDTH = 128
MAX_EMBEDDING_CELLS = 20_000_000  # bounds the memory on a large table
PREDICTION_CHUNK_SIZE = 65_536
MAX_QUANTILE_ROWS = 10_000
PENALTY_FACTOR = 4


def fit_embedding_mlp(
    data: TrainingData, hyperparameters: Hyperparameters, config: TrainingConfig, seed: int
) -> FitResult:
    rows = np.random.default_rng(seed).permutation(data.train_rows)[:MAX_QUANTILE_ROWS]
    width = min(MAX_EMBEDDING_WIDTH, MAX_EMBEDDING_CELLS // len(data.nodes.targets))
    bins = (
        np.empty((0, 3)) if sparse.issparse(data.nodes.x) else fit_bins(data.nodes.x[rows], width)
    )
    embedded = replace(data, nodes=replace(data.nodes, x=embed_columns(data.nodes.x, bins)))
    config = replace(config, penalty=PENALTY_FACTOR * config.penalty)
    fit = MLP.fit(embedded, hyperparameters, config, seed)
    return replace(fit, parameters=fit.parameters | {"bins": bins})


def predict_embedding_mlp(
    parameters: Parameters, task: Task, nodes: NodeData, rows: np.ndarray
) -> np.ndarray:
    predictions = []
    for chunk in iterate_chunks(len(rows), PREDICTION_CHUNK_SIZE):
        x = embed_columns(nodes.x[rows[chunk]], parameters["bins"])
        embedded = NodeData(x, nodes.targets[rows[chunk]])
        predictions.append(MLP.predict(parameters, task, embedded, np.arange(x.shape[0])))
    return np.concatenate(predictions)


def fit_bins(x: np.ndarray, max_bin_count: int) -> np.ndarray:
    """Each bin's column index, lower edge and upper edge, shape (bin_count, 3).

    The edges are quantiles of a column's rows together with its distinct values, so that a column
    with one very frequent value still has bins for the others.
    """
    levels = {j: np.unique(column) for j, column in enumerate(x.T)}
    columns = [j for j, values in levels.items() if len(values) > MAX_BINS // 2]
    bin_count = min(MAX_BINS, max_bin_count // max(len(columns), 1))
    bins = [np.empty((0, 3))]
    for j in columns if bin_count > 1 else ():
        sample = np.r_[x[:, j], levels[j].repeat(len(x) // len(levels[j]))]
        edges = np.quantile(sample, np.linspace(0, 1, bin_count + 1))
        bins.append(np.c_[np.full(bin_count, j), edges[:-1], edges[1:]])
    return np.concatenate(bins)


def embed_columns(x: Any, bins: np.ndarray) -> Any:
    """Append a ramp from -1/2 to 1/2 over each bin. A bin of zero width is a step."""
    if not len(bins):
        return x
    columns, low, high = bins.T.astype(np.float32)
    ramps = (x[:, columns.astype(int)] - low) / (high - low).clip(1e-6)
    return np.concatenate([x, ramps.clip(0, 1) - 0.5], axis=1, dtype=np.float32)


EMBEDDING_MLP = replace(
    MLP,
    name="embedding_mlp",
    fit=fit_embedding_mlp,
    predict=predict_embedding_mlp,
    default_grids={"layers": (1,)},
    network=None,
)
