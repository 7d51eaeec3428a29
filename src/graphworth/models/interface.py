"""What a model declares, what it is given and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from graphworth.data.encoding import ColumnLayout
from graphworth.graphs.adjacency import Adjacency
from graphworth.tasks.metrics import METRICS, Metric
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Task

Status = Literal["finished", "pruned", "diverged"]
Preprocessing = Literal["target_encoding", "neighbor_features", "log_counts"]
Hyperparameters = Mapping[str, Any]
Parameters = dict[str, Any]  # a model's fitted values, in types that `utils.archive` can store

MAX_SPARSE_DENSITY = 0.04  # above this fraction of non-zero cells, a dense product is faster


@dataclass(frozen=True)
class NodeData:
    """Encoded rows, shape (row_count, feature_count), with their training labels and graph."""

    x: Any  # float32, dense or CSR
    targets: Targets
    graph: Adjacency | None = None


@dataclass(frozen=True)
class TrainingData:
    """A model's input for one fold. It contains no test labels."""

    nodes: NodeData
    task: Task
    validation_rows: np.ndarray
    validation_y: np.ndarray
    class_weights: np.ndarray
    class_frequencies: np.ndarray | None = None  # of the table, which a label budget does not have
    recall: float | None = None  # of the graph's neighbour search, if that was approximate
    layout: ColumnLayout = field(default_factory=dict)  # of a dense `nodes.x`

    @property
    def train_rows(self) -> np.ndarray:
        return self.nodes.targets.labeled_rows

    @property
    def is_sparse(self) -> bool:
        """Decided on training rows, so that other rows cannot change even the rounding."""
        return is_sparse_enough(self.nodes.x[self.train_rows[:1000]])

    @property
    def weighted_prior(self) -> np.ndarray:
        """The class frequencies that the weighted training loss implies."""
        mass = self.task.predict_dummy(self.nodes.targets) * self.class_weights
        return mass / mass.sum()

    def get_training_set(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """The features, labels and sample weights of the training rows."""
        y = self.nodes.targets.labeled_values
        return self.nodes.x[self.train_rows], y, self.class_weights[y]


@dataclass(frozen=True)
class ValidationConfig:
    """The criterion that stops training and ranks trials."""

    select: Literal["loss", "score"] = "loss"
    metric: Metric = METRICS["macro_f1"]

    def compute_error(self, task: Task, y_true: Any, predictions: Any, weights: Any) -> Any:
        """Lower is better. The arrays have shape (output_count, row_count); NumPy or JAX."""
        if self.select == "score":
            return self.metric.to_error(self.metric.compute(y_true, predictions))
        return task.compute_validation_loss(y_true, predictions, weights)

    def evaluate_predictions(self, data: TrainingData, predictions: np.ndarray) -> float:
        """The error of predictions for the validation rows, shape (row_count, output_count)."""
        y_true = data.task.encode_values(data.validation_y)
        return float(
            self.compute_error(data.task, y_true, predictions.T.copy(), data.class_weights)
        )


@dataclass(frozen=True)
class TrainingConfig:
    """The options that are the same for all of a model's hyperparameters."""

    validation: ValidationConfig = ValidationConfig()
    epochs: int = 300
    patience: int = 20
    penalty: float = 1.0
    include_self: bool = True
    batch: int = 0  # rows in a network's step; 0 is all of them
    pruning_threshold: float = np.inf


@dataclass(frozen=True)
class FitResult:
    parameters: Parameters
    epochs: int = 0
    status: Status = "finished"
    early_error: float | None = None  # the validation error at the pruning epoch


@dataclass(frozen=True)
class Hyperparameter:
    """It becomes a protocol key and an estimator parameter.

    Attributes:
        value_type: A type or a `Literal`.
        default: The estimators' value.
        grid: The values of the `default` preset, if other than `default` alone.
        bounds: Keywords of `msgspec.Meta`, such as `ge`.
    """

    name: str
    value_type: Any
    default: Any
    grid: tuple[Any, ...] = ()
    bounds: Mapping[str, Any] = field(default_factory=dict)

    @property
    def annotation(self) -> Any:
        return Annotated[self.value_type, Meta(**self.bounds)] if self.bounds else self.value_type


# The graph's parameter, which is searched for every model that uses one. 0 is no edges.
NEIGHBOR_COUNT = Hyperparameter("k", int, 5, grid=(10, 3), bounds={"ge": 0})


@dataclass(frozen=True, kw_only=True)
class Model:
    """A registry entry. Its module imports slow libraries only inside `fit` and `predict`.

    Attributes:
        fit: Called with the data, the hyperparameters, the configuration and a seed.
        predict: Called with the parameters, the task, the nodes and row indices; returns an array
            of shape (len(rows), output_count).
        search_space: The hyperparameters.
        default_grids: Grids of the `default` preset that differ from the shared ones.
        uses_graph: Whether its input includes a graph.
        preprocessing: The columns that the pipeline appends to its input. "log_counts" puts the
            neighbours' labels and the degree on a logarithmic scale, without missing values.
        network: The architecture, if its trials can be vectorized on a GPU.
        user_component: The user's object that defines it, if there is one.
        version: Increase it when results change, so that stored trials are not reused.
    """

    name: str
    fit: Callable[[TrainingData, Hyperparameters, TrainingConfig, int], FitResult]
    predict: Callable[[Parameters, Task, NodeData, np.ndarray], np.ndarray]
    search_space: tuple[Hyperparameter, ...] = ()
    default_grids: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    uses_graph: bool = False
    preprocessing: tuple[Preprocessing, ...] = ()
    network: Any = None
    user_component: Any = None
    version: int = 1

    @property
    def level(self) -> int:
        """1 without a graph, 2 on graph features, 3 for a graph network or a user's function."""
        if not self.uses_graph:
            return 1
        return 2 if self.network is None and self.user_component is None else 3

    @property
    def search_parameters(self) -> dict[str, Hyperparameter]:
        """The search space and, with a graph, k."""
        return {p.name: p for p in self.search_space + (NEIGHBOR_COUNT,) * self.uses_graph}


def is_sparse_enough(x: Any) -> bool:
    return bool((x != 0).sum() < MAX_SPARSE_DENSITY * np.prod(x.shape))
