"""The kind of prediction: its outputs, loss, strata and dummy predictor.

Arrays of outputs have shape (output_count, row_count), like the networks' activations.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from graphworth.tasks.metrics import Metric
from graphworth.tasks.targets import Targets

MIN_PROBABILITY = 1e-7
INVERSE_TEMPERATURES = 2 ** np.linspace(-2, 1.5, 12, dtype=np.float32)


@dataclass(frozen=True)
class Task(ABC):
    """It is hashable, so that the training loop can be compiled for it."""

    name: ClassVar[str]
    output_count: int

    @abstractmethod
    def encode_values(self, values: Any) -> Any:
        """Label values, shape (row_count,), as ideal predictions. NumPy or JAX."""

    @abstractmethod
    def apply_activation(self, outputs: Any) -> Any:
        """A network's raw outputs as predictions. NumPy or JAX."""

    @abstractmethod
    def compute_training_loss(self, weighted_targets: Any, outputs: Any) -> Any:
        """The loss of raw outputs, given encoded labels times each row's weight. JAX."""

    @abstractmethod
    def compute_validation_loss(self, y_true: Any, predictions: Any, weights: Any) -> Any:
        """The loss that stops training and ranks trials. NumPy or JAX."""

    @abstractmethod
    def compute_weights(self, targets: Targets, metric: Metric | None) -> np.ndarray:
        """A training weight for each output, suited to `metric`; uniform for None."""

    @abstractmethod
    def get_strata(self, targets: Targets) -> Targets:
        """The discrete labels that a split must balance."""

    @abstractmethod
    def predict_dummy(self, targets: Targets) -> np.ndarray:
        """The best constant prediction, shape (output_count,)."""

    def encode_targets(self, targets: Targets) -> np.ndarray:
        """`encode_values`, with zeros for the unlabelled rows."""
        return self.encode_values(targets.values) * targets.mask


@dataclass(frozen=True)
class Classification(Task):
    """One output for each class. Predictions are probabilities."""

    name = "classification"

    def encode_values(self, values: Any) -> Any:
        return (values == np.arange(self.output_count)[:, None]).astype(float)

    def apply_activation(self, outputs: Any) -> Any:
        exponentials = outputs.__array_namespace__().exp(outputs - outputs.max(axis=0))
        return exponentials / exponentials.sum(axis=0)

    def compute_training_loss(self, weighted_targets: Any, outputs: Any) -> Any:
        from jax.nn import log_softmax  # only processes that train networks load JAX

        return -(weighted_targets * log_softmax(outputs, axis=0)).sum()

    def compute_validation_loss(self, y_true: Any, predictions: Any, weights: Any) -> Any:
        """The cross-entropy at the best temperature.

        At a fixed temperature, a network would stop as soon as it became overconfident, and
        different models would be ranked by their calibration.
        """
        xp = predictions.__array_namespace__()
        logits = xp.log((predictions / predictions.max(axis=0)).clip(MIN_PROBABILITY))
        weighted = y_true * weights[:, None]
        normalizers = xp.log(xp.exp(INVERSE_TEMPERATURES[:, None, None] * logits).sum(axis=1))
        losses = (
            normalizers @ weighted.sum(axis=0) - INVERSE_TEMPERATURES * (weighted * logits).sum()
        )
        return losses.min() / weighted.sum()

    def compute_weights(self, targets: Targets, metric: Metric | None) -> np.ndarray:
        counts = np.bincount(targets.labeled_values, minlength=self.output_count)
        weights = np.maximum(counts, 1.0) ** -(metric.class_weight_exponent if metric else 0.0)
        return weights / weights[targets.labeled_values].mean()

    def get_strata(self, targets: Targets) -> Targets:
        return targets

    def predict_dummy(self, targets: Targets) -> np.ndarray:
        counts = np.bincount(targets.labeled_values, minlength=self.output_count)
        return counts / counts.sum()


TASKS = {task.name: task for task in (Classification,)}
