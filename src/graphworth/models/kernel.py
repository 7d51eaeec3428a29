"""Ridge regression on a Gaussian kernel, which acts as a smooth nearest-neighbour vote."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.special import log_softmax

from graphworth.models.interface import (
    FitResult,
    Hyperparameters,
    Model,
    NodeData,
    Parameters,
    TrainingConfig,
    TrainingData,
)
from graphworth.neighbors.vectors import to_dense
from graphworth.tasks.task import MIN_PROBABILITY, Task
from graphworth.utils.chunks import iterate_chunks

LANDMARKS_PER_COLUMN, MIN_LANDMARKS, MAX_LANDMARKS = 16, 384, 1024
MAX_EXACT_ROWS = 1500
LLOYD_STEPS = 2
MAX_TRAINING_ROWS = 8000
MAX_VALIDATION_ROWS = 2000
BANDWIDTH_STEP, BANDWIDTH_EXPONENTS = 3.0, range(-2, 6)
PENALTY_STEP, PENALTY_EXPONENTS = 10.0, range(-3, 2)
SCORE_SCALES = 2 ** np.arange(0, 6.5, 0.5)
PREDICTION_CHUNK_SIZE = 2048


def fit_kernel(
    data: TrainingData, _: Hyperparameters, config: TrainingConfig, seed: int
) -> FitResult:
    """Descend on the validation loss, first in the bandwidth and then in the penalty."""
    rng, is_normalized, prior = np.random.default_rng(seed), data.is_sparse, data.weighted_prior
    rows = rng.permutation(data.train_rows)[:MAX_TRAINING_ROWS]
    held_out = rng.permutation(len(data.validation_rows))[:MAX_VALIDATION_ROWS]
    x, y = _prepare_rows(data.nodes.x[rows], is_normalized), data.nodes.targets.values[rows]
    landmarks = _select_landmarks(x)
    distances = _compute_squared_distances(x, landmarks)
    landmark_distances = (
        None if landmarks is x else _compute_squared_distances(landmarks, landmarks)
    )
    validation_x = _prepare_rows(data.nodes.x[data.validation_rows[held_out]], is_normalized)
    validation_distances = _compute_squared_distances(validation_x, landmarks)
    unit = 1 / max(float(np.median(distances[-200:, :200])), 1e-12)
    residuals, weights = data.task.encode_values(y).T - prior, data.class_weights[y]
    log_prior = np.log(prior.clip(MIN_PROBABILITY))

    @lru_cache(maxsize=2)
    def build_solver(gamma: float) -> Callable[[float], np.ndarray]:
        gram = None if landmark_distances is None else _apply_kernel(landmark_distances, gamma)
        return _build_ridge_solver(_apply_kernel(distances, gamma), gram, residuals, weights)

    @cache
    def fit_setting(bandwidth_exponent: int, penalty_exponent: int) -> tuple[float, Parameters]:
        gamma = unit * BANDWIDTH_STEP**bandwidth_exponent
        coefficients = build_solver(gamma)(PENALTY_STEP**penalty_exponent)
        scores = _apply_kernel(validation_distances, gamma) @ coefficients
        loss, scale = _fit_scale(scores, log_prior, data.validation_y[held_out], data.class_weights)
        return loss, {"gamma": gamma, "coefficients": scale * coefficients}

    try:
        bandwidth = _find_minimum(lambda e: fit_setting(e, 0)[0], BANDWIDTH_EXPONENTS, step=1)
        penalty = _find_minimum(lambda e: fit_setting(bandwidth, e)[0], PENALTY_EXPONENTS, step=-1)
    except linalg.LinAlgError:  # unscaled columns so large that rounding dominates the distances
        return FitResult({}, status="diverged")
    shared = {"landmarks": landmarks, "log_prior": log_prior, "is_normalized": is_normalized}
    return FitResult(fit_setting(bandwidth, penalty)[1] | shared)


def predict_kernel(
    parameters: Parameters, task: Task, nodes: NodeData, rows: np.ndarray
) -> np.ndarray:
    scores = np.empty((len(rows), task.output_count))
    for chunk in iterate_chunks(len(rows), PREDICTION_CHUNK_SIZE):
        x = _prepare_rows(nodes.x[rows[chunk]], parameters["is_normalized"])
        distances = _compute_squared_distances(x, parameters["landmarks"])
        scores[chunk] = _apply_kernel(distances, parameters["gamma"]) @ parameters["coefficients"]
    return task.apply_activation((scores + parameters["log_prior"]).T).T


def _prepare_rows(x: Any, is_normalized: bool) -> Any:
    """Float64 rows. Mostly-zero rows get unit length, so that their distance is the cosine's."""
    if not is_normalized:
        return to_dense(x).astype(np.float64)
    x = sparse.csr_array(x, dtype=np.float64)
    return sparse.diags_array(1 / np.sqrt(_sum_squares(x)).clip(1e-12)) @ x


def _select_landmarks(x: Any) -> Any:
    """The kernel's centres: `x` itself if it is small, else cluster means, or rows if sparse."""
    count = int(np.clip(LANDMARKS_PER_COLUMN * x.shape[1], MIN_LANDMARKS, MAX_LANDMARKS))
    if x.shape[0] <= max(MAX_EXACT_ROWS, 2.2 * count):
        return x
    landmarks = x[:count]
    for _ in range(0 if sparse.issparse(x) else LLOYD_STEPS):
        nearest = _compute_squared_distances(x, landmarks).argmin(axis=1)
        _, clusters, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        landmarks = sparse.csr_array((1 / sizes[clusters], (clusters, np.arange(len(x))))) @ x
    return landmarks


def _sum_squares(x: Any) -> np.ndarray:
    return (x * x).sum(axis=1)


def _compute_squared_distances(x: Any, landmarks: Any) -> np.ndarray:
    distances = to_dense(x @ (-2 * landmarks).T)
    distances += _sum_squares(x)[:, None]
    distances += _sum_squares(landmarks)
    return distances.clip(0, out=distances)


def _apply_kernel(distances: np.ndarray, gamma: float) -> np.ndarray:
    # Without the bound, products of the values would be subnormal numbers, which are slow.
    exponents = np.maximum(distances * -gamma, -30)
    return np.exp(exponents, out=exponents)


def _build_ridge_solver(
    kernel: np.ndarray, gram: np.ndarray | None, residuals: np.ndarray, weights: np.ndarray
) -> Callable[[float], np.ndarray]:
    """A map from the penalty to the coefficients.

    `kernel` is between the rows and the landmarks, and `gram` among the landmarks, or None if
    those are the rows.
    """
    if gram is None:
        system, right_side, penalized = kernel, residuals, np.diag(1 / weights)
    else:
        weighted = kernel * np.sqrt(weights)[:, None]
        system, right_side = weighted.T @ weighted, kernel.T @ (residuals * weights[:, None])
        # Duplicate landmarks would make the system singular.
        penalized = gram + 1e-3 * np.eye(len(gram))

    def solve_system(penalty: float) -> np.ndarray:
        matrix = (system + penalty * penalized).T
        factor = linalg.cho_factor(matrix, overwrite_a=True, check_finite=False)
        return linalg.cho_solve(factor, right_side, check_finite=False)

    return solve_system


def _fit_scale(
    scores: np.ndarray, log_prior: np.ndarray, y: np.ndarray, class_weights: np.ndarray
) -> tuple[float, float]:
    """The lowest log loss over `SCORE_SCALES`, and that factor from scores to logits."""
    log_probabilities = log_softmax(SCORE_SCALES[:, None, None] * scores + log_prior, axis=2)
    # One row of label smoothing keeps the factor finite when no validation row is misclassified.
    losses = -log_probabilities[:, np.arange(len(y)), y] @ class_weights[y]
    losses -= log_probabilities.mean(axis=(1, 2))
    return float(losses.min()), float(SCORE_SCALES[losses.argmin()])


def _find_minimum(compute_loss: Callable[[int], float], bounds: range, step: int) -> int:
    """A local minimum, searched from 0 in the direction `step`, and otherwise against it."""
    best = 0
    for direction in (step, -step):
        while best + direction in bounds and compute_loss(best) > compute_loss(best + direction):
            best += direction
    return best


KERNEL = Model(
    name="kernel", fit=fit_kernel, predict=predict_kernel, preprocessing=("target_encoding",)
)
