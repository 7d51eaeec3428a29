"""Many trials of one network at once, for a GPU: the training loop under `vmap`."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from graphworth.data.limits import get_available_memory
from graphworth.models.interface import FitResult, Hyperparameters, TrainingConfig, TrainingData
from graphworth.models.layers import Weights
from graphworth.models.network import Network
from graphworth.models.training import loop
from graphworth.models.training.batches import FullBatch
from graphworth.models.training.epochs import Objective, Unflatten
from graphworth.models.training.sparse import CooFactor
from graphworth.tasks.task import INVERSE_TEMPERATURES

ROUND_EPOCHS = 50  # finished trials are replaced at this interval
MIN_RECOMPILE_BYTES = 500e6  # idle slots smaller than this cost less than a new compilation

FitArguments = tuple[TrainingData, Hyperparameters, TrainingConfig, int]


class TrialSlot(NamedTuple):
    """One trial's arrays. A trial batch has the same structure, with a leading axis of slots."""

    state: loop.TrainingState
    batches: FullBatch
    config: loop.OptimizerConfig


def fit_vectorized(
    network: Network, trials: Sequence[FitArguments], memory_bytes: float
) -> Iterator[dict[int, FitResult]]:
    """Train `trials`, and after each round yield the results of those that ended, by index."""
    for group in _group_by_shape(network, trials):
        for ended in _train_group(group, memory_bytes):
            yield {index: loop.make_fit_result(group[index], end) for index, end in ended.items()}


def estimate_slot_bytes(weights: Weights, batches: FullBatch) -> int:
    """An upper bound for one trial's data, optimiser, activations and gradients."""
    leaves = jax.tree.leaves(batches.tiles, lambda leaf: isinstance(leaf, CooFactor))
    entry_count = sum(leaf.values.size for leaf in leaves if isinstance(leaf, CooFactor))
    widths = [len(layer["weight"]) for layer in weights]
    float_count = 4 * sum(widths) * batches.targets.shape[-1] + 3 * max(widths) * entry_count
    float_count += 2 * len(INVERSE_TEMPERATURES) * batches.validation_targets.size
    return 4 * float_count + 3 * _count_bytes(batches) + 12 * _count_bytes(weights)


def _group_by_shape(
    network: Network, trials: Sequence[FitArguments]
) -> Iterator[dict[int, loop.PreparedTrial]]:
    """Groups that one compiled program can train, prepared only as far as host memory allows."""
    groups: dict[Any, dict[int, loop.PreparedTrial]] = defaultdict(dict)
    prepared_bytes, max_bytes = 0, get_available_memory() / 32
    for index, arguments in enumerate(trials):
        trial = loop.prepare_trial(network, *arguments, is_vectorized=True)
        shapes = tuple(weight.shape for weight in jax.tree.leaves(trial.weights))
        groups[trial.objective, jax.tree.structure(trial.batches), shapes][index] = trial
        prepared_bytes += _count_bytes(trial.batches)
        if prepared_bytes > max_bytes or index == len(trials) - 1:
            while groups:
                yield groups.popitem()[1]
            prepared_bytes = 0


def _train_group(
    trials: dict[int, loop.PreparedTrial], memory_bytes: float
) -> Iterator[dict[int, loop.TrainingState]]:
    """A queued trial reuses the slot of one that ends. With an empty queue, the batch shrinks."""
    template = jax.tree.map(_make_template, *(trial.batches for trial in trials.values()))
    objective, weights, *_ = next(iter(trials.values()))
    unflatten, slot_bytes = ravel_pytree(weights)[1], estimate_slot_bytes(weights, template)

    def make_slot(index: int) -> TrialSlot:
        trial = trials[index]
        state = jax.device_get(_init_state(trial.weights, trial.config))
        return TrialSlot(state, jax.tree.map(_pad_like, trial.batches, template), trial.config)

    waiting = deque(trials)
    slot_count = int(np.clip(memory_bytes // slot_bytes, 1, len(waiting)))
    running = {slot: waiting.popleft() for slot in range(slot_count)}
    slots = jax.tree.map(lambda *arrays: np.stack(arrays), *map(make_slot, running.values()))
    slots = jax.device_put(slots)
    while running:
        state, is_running = _train_round(objective, unflatten, slots)
        slots, ended = slots._replace(state=state), {}
        for slot in set(running).difference(np.flatnonzero(np.asarray(is_running))):
            ended[running.pop(slot)] = jax.device_get(_finalize_state(unflatten, state, slot))
        for slot in list(set(range(slot_count)) - set(running))[: len(waiting)]:
            running[slot] = waiting.popleft()
            slots = _set_slot(slots, slot, make_slot(running[slot]))
        idle_bytes = (slot_count - len(running)) * slot_bytes
        if 0 < len(running) <= slot_count / 3 and idle_bytes > MIN_RECOMPILE_BYTES:
            slots = _take_slots(slots, np.array(list(running)))
            running, slot_count = dict(enumerate(running.values())), len(running)
        yield ended


@partial(jax.jit, static_argnums=(0, 1))
def _train_round(
    objective: Objective, unflatten: Unflatten, slots: TrialSlot
) -> tuple[loop.TrainingState, Any]:
    def train_slot(slot: TrialSlot) -> tuple[loop.TrainingState, Any]:
        last_epoch: Any = jnp.minimum(slot.config.epochs, slot.state.epoch + ROUND_EPOCHS - 1)
        config = slot.config._replace(epochs=last_epoch)
        state = loop.train_epochs(objective, unflatten, slot.state, slot.batches, config)
        return state, loop.should_continue(slot.config, state)

    return jax.vmap(train_slot)(slots)


@jax.jit
def _init_state(weights: Weights, config: loop.OptimizerConfig) -> loop.TrainingState:
    return loop.init_state(ravel_pytree(weights)[0], config)


@partial(jax.jit, static_argnums=0)
def _finalize_state(
    unflatten: Unflatten, states: loop.TrainingState, slot: int
) -> loop.TrainingState:
    return loop.finalize_state(_take_slots(states, slot), unflatten)


@jax.jit
def _take_slots(slots: Any, indices: Any) -> Any:
    return jax.tree.map(lambda array: array[indices], slots)


@partial(jax.jit, donate_argnums=0)
def _set_slot(slots: TrialSlot, index: int, slot: TrialSlot) -> TrialSlot:
    return jax.tree.map(lambda array, value: array.at[index].set(value), slots, slot)


def _make_template(*arrays: np.ndarray) -> np.ndarray:
    """Broadcast zeros, which take no memory, in a shape that can hold any of `arrays`."""
    shape = np.max([array.shape for array in arrays], axis=0)
    return np.broadcast_to(np.zeros((), arrays[0].dtype), shape)


def _pad_like(array: np.ndarray, template: np.ndarray) -> np.ndarray:
    """Zeros are rows without weight in the loss or the score, and entries that are skipped."""
    return np.pad(array, [(0, padding) for padding in np.subtract(template.shape, array.shape)])


def _count_bytes(tree: Any) -> int:
    return sum(array.nbytes for array in jax.tree.leaves(tree))
