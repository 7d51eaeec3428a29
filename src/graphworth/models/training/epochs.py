"""One epoch of Adam, on the full batch or on mini-batches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from graphworth.models.interface import ValidationConfig
from graphworth.models.layers import GraphBatch, Weights
from graphworth.models.training.batches import FullBatch
from graphworth.models.training.sampling import MiniBatches
from graphworth.tasks.task import Task

Unflatten = Callable[[Any], Weights]
OptimizerState = tuple[Any, Any]  # flat weights, and Adam's moments


@dataclass(frozen=True)
class Objective:
    """The static part of training: the loop is compiled once for each value."""

    forward: Callable[[Weights, GraphBatch], Any]
    task: Task
    validation: ValidationConfig

    def compute_loss(self, weights: Weights, batch: GraphBatch, targets: Any) -> tuple[Any, Any]:
        """The batch's part of the loss, and the outputs for the rows that have `targets`."""
        outputs = self.forward(weights, batch)[:, : targets.shape[1]]
        return self.task.compute_training_loss(targets, outputs), outputs


class EpochResult(NamedTuple):
    state: OptimizerState
    evaluated_weights: Any  # the flat weights that gave `outputs`
    outputs: Any  # (tile_count, output_count, rows), with the validation rows first


def run_epoch(
    objective: Objective,
    unflatten: Unflatten,
    optimizer: optax.GradientTransformation,
    start: OptimizerState,
    batches: FullBatch | MiniBatches,
    epoch: Any,
) -> EpochResult:
    compute_gradient = jax.grad(objective.compute_loss, has_aux=True)

    def apply_gradient(state: OptimizerState, gradient: Weights) -> OptimizerState:
        updates, moments = optimizer.update(ravel_pytree(gradient)[0], state[1], state[0])
        return state[0] + updates, moments

    if isinstance(batches, FullBatch):
        weights = unflatten(start[0])

        def add_tile(total: Weights, tile: tuple[GraphBatch, Any]) -> tuple[Weights, Any]:
            gradient, outputs = compute_gradient(weights, *tile)
            return jax.tree.map(jnp.add, total, gradient), outputs

        # The validation rows are part of the training pass, so they evaluate the weights before
        # this step and need no pass of their own.
        zeros = jax.tree.map(jnp.zeros_like, weights)
        total, outputs = jax.lax.scan(add_tile, zeros, (batches.tiles, batches.targets))
        return EpochResult(apply_gradient(start, total), start[0], outputs)

    def take_step(carry: tuple[OptimizerState, Any], step: tuple[Any, Any]) -> tuple[Any, None]:
        (state, weight_sum), (rows, y) = carry, step
        targets = objective.task.encode_values(y) * batches.class_weights[:, None] / len(y)
        gradient, _ = compute_gradient(unflatten(state[0]), batches.gather_batch(rows), targets)
        state = apply_gradient(state, gradient)
        return (state, weight_sum + state[0]), None

    part = epoch % len(batches.train_rows)
    steps = (batches.train_rows[part], batches.train_y[part])
    (end, weight_sum), _ = jax.lax.scan(take_step, (start, jnp.zeros_like(start[0])), steps)
    # The epoch's mean weights are evaluated, as they lack the noise of a single step.
    mean = weight_sum / len(steps[0])
    mean_weights = unflatten(mean)
    outputs = jax.lax.map(
        lambda rows: objective.forward(mean_weights, batches.gather_batch(rows))[:, : len(rows)],
        batches.validation_rows,
    )
    return EpochResult(end, mean, outputs)
