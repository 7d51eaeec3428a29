"""A k-nearest-neighbour vote. Without it, a k-NN graph would be credited with the same vote."""

import numpy as np

from graphworth.models.interface import (
    FitResult,
    Hyperparameters,
    Model,
    NodeData,
    Parameters,
    TrainingConfig,
    TrainingData,
)
from graphworth.neighbors.index import NeighborIndex
from graphworth.tasks.task import Task
from graphworth.utils.chunks import iterate_chunks

MAX_TRAINING_ROWS = 20_000
NEIGHBOR_COUNTS = (4, 8, 16, 32, 64)
PRIOR_ROW_COUNT = 0.25
PREDICTION_CHUNK_SIZE = 50_000


def fit_neighbor_vote(
    data: TrainingData, _: Hyperparameters, config: TrainingConfig, seed: int
) -> FitResult:
    """Choose k on the validation rows. A vote's weight falls linearly with its rank."""
    rows = np.random.default_rng(seed).permutation(data.train_rows)[:MAX_TRAINING_ROWS]
    parameters = {
        "x": data.nodes.x[rows],
        "y": data.nodes.targets.values[rows],
        "class_weights": data.class_weights,
        "prior": data.weighted_prior,
        "distance": "cosine" if data.is_sparse else "euclidean",
    }
    counts = [min(k, len(rows)) for k in NEIGHBOR_COUNTS]
    neighbors = _build_index(parameters).query(data.nodes.x[data.validation_rows], counts[-1])
    errors = [
        config.validation.evaluate_predictions(
            data, _count_votes(parameters, neighbors.index[:, :k])
        )
        for k in counts
    ]
    return FitResult(parameters | {"k": counts[int(np.argmin(errors))]})


def predict_neighbor_vote(
    parameters: Parameters, _: Task, nodes: NodeData, rows: np.ndarray
) -> np.ndarray:
    index, chunks = _build_index(parameters), iterate_chunks(len(rows), PREDICTION_CHUNK_SIZE)
    neighbors = (index.query(nodes.x[rows[chunk]], parameters["k"]).index for chunk in chunks)
    return np.concatenate([_count_votes(parameters, indices) for indices in neighbors])


def _build_index(parameters: Parameters) -> NeighborIndex:
    return NeighborIndex(parameters["x"], parameters["distance"])


def _count_votes(parameters: Parameters, neighbors: np.ndarray) -> np.ndarray:
    """Probabilities from the indices of each row's neighbours, nearest first."""
    (row_count, k), prior, y = neighbors.shape, parameters["prior"], parameters["y"][neighbors]
    weights = parameters["class_weights"][y] * (1 - np.arange(k) / k)
    cells = y + len(prior) * np.arange(row_count)[:, None]
    votes = np.bincount(cells.ravel(), weights.ravel(), row_count * len(prior))
    smoothed = votes.reshape(row_count, -1) + PRIOR_ROW_COUNT * prior
    return smoothed / smoothed.sum(axis=1, keepdims=True)


NEIGHBOR_VOTE = Model(name="neighbor_vote", fit=fit_neighbor_vote, predict=predict_neighbor_vote)
