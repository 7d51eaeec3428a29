"""Fitting one model on one fold, and evaluating it on the held-out rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphworth.models.interface import (
    FitResult,
    Hyperparameters,
    Model,
    NodeData,
    Parameters,
    Status,
    TrainingConfig,
    TrainingData,
)
from graphworth.pipeline.calibration import fit_probability_scale
from graphworth.relations.graph_features import append_neighbor_features
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Task


@dataclass(frozen=True)
class TrialResult:
    """A fit's outcome. Everything but `status`, `epochs` and `recall` is None if it diverged.

    Attributes:
        error: The validation error.
        score: The validation score.
        early_error: The validation error at the pruning epoch.
        recall: The graph's, which a resumed run may not build again.
        probability_scale: See `fit_probability_scale`.
        validation_predictions: Class-weighted float32 probabilities, shape (rows, class_count).
        test_predictions: The same for the test rows, if the trial is scored on them.
    """

    status: Status
    epochs: int
    error: float | None = None
    score: float | None = None
    early_error: float | None = None
    recall: float | None = None
    probability_scale: tuple[float, ...] | None = None
    validation_predictions: Any = None
    test_predictions: Any = None

    def drop_predictions(self) -> "TrialResult":
        return replace(self, validation_predictions=None, test_predictions=None)


def preprocess_nodes(model: Model, task: Task, nodes: NodeData, use_labels: bool) -> NodeData:
    """Append the neighbour features if `model` declares them."""
    if "neighbor_features" not in model.preprocessing or nodes.graph is None:
        return nodes
    targets = nodes.targets if use_labels else Targets.make_unlabeled(len(nodes.targets))
    log_counts = "log_counts" in model.preprocessing
    x = append_neighbor_features(nodes.x, targets, nodes.graph, task, log_counts=log_counts)
    return replace(nodes, x=x)


def has_labeled_neighbors(data: TrainingData) -> bool:
    """Held-out groups have none, and a model must then not learn to rely on neighbours' labels."""
    graph = data.nodes.graph
    return graph is not None and bool((graph @ data.nodes.targets.mask)[data.validation_rows].any())


def fit_model(
    model: Model,
    data: TrainingData,
    hyperparameters: Hyperparameters,
    config: TrainingConfig,
    seed: int,
    test_rows: np.ndarray | None = None,
) -> tuple[Parameters, TrialResult]:
    """Preprocess, fit and evaluate. An audit's trials and the estimators both call this."""
    if "neighbor_features" in model.preprocessing:
        nodes = preprocess_nodes(model, data.task, data.nodes, has_labeled_neighbors(data))
        data = replace(data, nodes=nodes)
    fit = model.fit(data, hyperparameters, config, seed)
    return fit.parameters, evaluate_model(model, fit, data, config, test_rows)


def evaluate_model(
    model: Model,
    fit: FitResult,
    data: TrainingData,
    config: TrainingConfig,
    test_rows: np.ndarray | None,
) -> TrialResult:
    """Score `fit` on the validation rows of the preprocessed `data`, and predict `test_rows`."""
    rows = data.validation_rows if test_rows is None else np.r_[data.validation_rows, test_rows]
    predictions = None
    if fit.status != "diverged":
        predictions = model.predict(fit.parameters, data.task, data.nodes, rows)
    if predictions is None or not np.isfinite(predictions).all():
        return TrialResult("diverged", fit.epochs, recall=data.recall)
    validation, test = np.split(predictions, [len(data.validation_rows)])
    y_true = data.task.encode_values(data.validation_y)
    return TrialResult(
        fit.status,
        fit.epochs,
        config.validation.evaluate_predictions(data, validation),
        float(config.validation.metric.compute(y_true, validation.T)),
        fit.early_error,
        data.recall,
        fit_probability_scale(data, validation),
        validation.astype(np.float32),
        None if test_rows is None else test.astype(np.float32),
    )
