"""The compiled loop that trains every network: Adam with early stopping."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from graphworth.models.interface import (
    FitResult,
    Hyperparameters,
    Parameters,
    Status,
    TrainingConfig,
    TrainingData,
)
from graphworth.models.layers import Weights
from graphworth.models.network import Network, NetworkInputs, pad_feature_count
from graphworth.models.training.batches import FullBatch, build_padded_batches
from graphworth.models.training.constants import PRUNING_EPOCH
from graphworth.models.training.epochs import Objective, Unflatten, run_epoch
from graphworth.models.training.sampling import MiniBatches, build_mini_batches

MIN_IMPROVEMENT = (
    1e-3  # a smaller relative decrease of the validation loss does not reset `patience`
)
COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


class OptimizerConfig(NamedTuple):
    """Passed as traced values, so that changing one compiles nothing."""

    learning_rate: float
    weight_decay: float
    epochs: int
    patience: int
    pruning_threshold: float


class TrainingState(NamedTuple):
    epoch: Any
    weights: Any
    moments: Any
    best_weights: Any
    best_error: Any
    last_improvement: Any
    early_error: Any
    is_finite: Any


class PreparedTrial(NamedTuple):
    objective: Objective
    weights: Weights
    batches: Any  # `FullBatch` or `MiniBatches`
    config: OptimizerConfig
    parameters: Parameters  # what prediction needs besides the weights


def fit_network(
    network: Network,
    data: TrainingData,
    hyperparameters: Hyperparameters,
    config: TrainingConfig,
    seed: int,
) -> FitResult:
    trial = prepare_trial(network, data, hyperparameters, config, seed)
    # A GPU's default, TensorFloat-32, would round unscaled columns to three digits.
    with jax.default_matmul_precision("highest"):
        end = _train_network(trial.objective, trial.weights, trial.batches, trial.config)
    return make_fit_result(trial, jax.device_get(end))


def prepare_trial(
    network: Network,
    data: TrainingData,
    hyperparameters: Hyperparameters,
    config: TrainingConfig,
    seed: int,
    is_vectorized: bool = False,
) -> PreparedTrial:
    rng, train_count = np.random.default_rng(seed), len(data.train_rows)
    options = {**hyperparameters, "include_self": config.include_self}
    feature_count = pad_feature_count(data.nodes.x.shape[1])
    weights = network.init(rng, feature_count, options, data.task.output_count)
    # Mini-batches are dense, and are selected only for input that suits that.
    is_sparse = not config.batch and data.is_sparse
    inputs = NetworkInputs.from_nodes(network, data.nodes, options, is_sparse)
    batches: FullBatch | MiniBatches
    if 0 < config.batch < train_count:
        batches = build_mini_batches(inputs, data, config.batch, rng)
    else:
        batches = build_padded_batches(inputs, data, is_vectorized)
    optimizer_config = OptimizerConfig(
        options["learning_rate"],
        config.penalty / train_count,  # a Gaussian prior, relative to the mean loss
        config.epochs,
        config.patience,
        config.pruning_threshold,
    )
    objective = Objective(network.forward, data.task, config.validation)
    parameters = {"options": options, "is_sparse": is_sparse}
    return PreparedTrial(objective, weights, batches, optimizer_config, parameters)


def make_fit_result(trial: PreparedTrial, end: TrainingState) -> FitResult:
    status: Status = "pruned" if _is_pruned(trial.config, end) else "finished"
    return FitResult(
        trial.parameters | {"weights": end.best_weights},
        int(end.epoch) - 1,
        status if end.is_finite else "diverged",
        float(end.early_error),
    )


@partial(jax.jit, static_argnums=0, compiler_options=COMPILER_OPTIONS)
def _train_network(
    objective: Objective, weights: Weights, batches: Any, config: OptimizerConfig
) -> TrainingState:
    # With one flat vector, the optimiser is three kernels at any depth.
    flat_weights, unflatten = ravel_pytree(weights)
    start = init_state(flat_weights, config)
    return finalize_state(train_epochs(objective, unflatten, start, batches, config), unflatten)


def init_state(weights: Any, config: OptimizerConfig) -> TrainingState:
    infinity, moments = jnp.float32(jnp.inf), _make_optimizer(config).init(weights)
    return TrainingState(0, weights, moments, weights, infinity, 0, infinity, True)


def finalize_state(end: TrainingState, unflatten: Unflatten) -> TrainingState:
    return end._replace(weights=None, moments=None, best_weights=unflatten(end.best_weights))


def train_epochs(
    objective: Objective,
    unflatten: Unflatten,
    state: TrainingState,
    batches: FullBatch | MiniBatches,
    config: OptimizerConfig,
) -> TrainingState:
    """Train from `state` while `should_continue` holds."""
    optimizer, task, validation = _make_optimizer(config), objective.task, objective.validation
    min_improvement = MIN_IMPROVEMENT if validation.select == "loss" else 0.0

    def train_epoch(state: TrainingState) -> TrainingState:
        (weights, moments), evaluated_weights, outputs = run_epoch(
            objective, unflatten, optimizer, (state.weights, state.moments), batches, state.epoch
        )
        y_true = batches.validation_targets
        output_count, row_count = y_true.shape
        outputs = outputs[: -(-row_count // outputs.shape[2])].swapaxes(0, 1)
        predictions = task.apply_activation(outputs.reshape(output_count, -1)[:, :row_count])
        error = validation.compute_error(task, y_true, predictions, batches.class_weights)
        best_error = jnp.minimum(error, state.best_error)
        has_improved = error < state.best_error * (1 - min_improvement)
        return TrainingState(
            epoch=state.epoch + 1,
            weights=weights,
            moments=moments,
            best_weights=jnp.where(error < state.best_error, evaluated_weights, state.best_weights),
            best_error=best_error,
            last_improvement=jnp.where(has_improved, state.epoch, state.last_improvement),
            early_error=jnp.where(state.epoch <= PRUNING_EPOCH, best_error, state.early_error),
            is_finite=jnp.isfinite(error + weights.sum()),
        )

    return jax.lax.while_loop(partial(should_continue, config), train_epoch, state)


def should_continue(config: OptimizerConfig, state: TrainingState) -> Any:
    is_improving = state.epoch - state.last_improvement <= config.patience
    has_epochs_left = state.epoch <= config.epochs
    return state.is_finite & is_improving & has_epochs_left & ~_is_pruned(config, state)


def _make_optimizer(config: OptimizerConfig) -> optax.GradientTransformation:
    decay = optax.add_decayed_weights(config.weight_decay)
    return optax.chain(decay, optax.adam(config.learning_rate))


def _is_pruned(config: OptimizerConfig, state: TrainingState) -> Any:
    return (state.epoch > PRUNING_EPOCH) & (state.early_error > config.pruning_threshold)
