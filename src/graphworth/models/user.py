"""The user's own models: a scikit-learn classifier, or a function that is given the graph."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.graphs.graph import Graph
from graphworth.models.interface import (
    FitResult,
    Hyperparameters,
    Model,
    NodeData,
    Parameters,
    TrainingConfig,
    TrainingData,
)
from graphworth.tasks.task import Task


@dataclass(frozen=True)
class GraphFold:
    """The argument of a user's graph model, which returns probabilities for all rows.

    Attributes:
        X: Features encoded on the training rows, shape (row_count, feature_count), float32, dense
            or CSR.
        y: Class indices, and -1 outside `train`, shape (row_count,).
        graph: The fold's graph.
        train: Indices of the training rows.
        validation: Indices of the validation rows.
        class_weights: The weights of the built-in models' loss, shape (class_count,).
        seed: The trial's seed.
        validation_y: Class indices of the rows in `validation`.
    """

    X: Any
    y: np.ndarray
    graph: Graph
    train: np.ndarray
    validation: np.ndarray
    class_weights: np.ndarray
    seed: int
    validation_y: np.ndarray


def wrap_classifier(name: str, classifier: Any) -> Model:
    if not hasattr(classifier, "fit"):
        raise InputError(f"The model {name!r} needs a fit method; got {classifier!r}.")
    return Model(
        name=name,
        fit=partial(_fit_classifier, classifier),
        predict=_predict_classifier,
        preprocessing=("target_encoding",),
        user_component=classifier,
    )


def wrap_graph_function(name: str, function: Callable[[GraphFold], Any]) -> Model:
    if not callable(function):
        raise InputError(f"The model {name!r} needs a __call__ method; got {function!r}.")
    return Model(
        name=name,
        fit=partial(_call_function, function),
        predict=_select_probabilities,
        uses_graph=True,
        user_component=function,
    )


def _fit_classifier(
    classifier: Any, data: TrainingData, _: Hyperparameters, __: TrainingConfig, seed: int
) -> FitResult:
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    estimator = clone(classifier)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    x, y, sample_weights = data.get_training_set()
    is_weighted = has_fit_parameter(estimator, "sample_weight")
    options = {"sample_weight": sample_weights} if is_weighted else {}
    estimator.fit(_densify_if_required(estimator, x), y, **options)
    # For an estimator without sample weights, the class weights multiply its odds instead.
    return FitResult({"estimator": estimator, "odds": 1.0 if is_weighted else data.class_weights})


def _predict_classifier(
    parameters: Parameters, task: Task, nodes: NodeData, rows: np.ndarray
) -> np.ndarray:
    estimator = parameters["estimator"]
    x = _densify_if_required(estimator, nodes.x[rows].astype(np.float64))
    if hasattr(estimator, "predict_proba"):
        scores = estimator.predict_proba(x)
    elif hasattr(estimator, "decision_function"):
        margins = estimator.decision_function(x)
        logits = margins.T if margins.ndim == 2 else np.stack([np.zeros_like(margins), margins])
        scores = task.apply_activation(logits).T
    else:
        scores = estimator.predict(x)[:, None] == estimator.classes_
    probabilities = np.zeros((len(rows), task.output_count))
    probabilities[:, estimator.classes_] = np.where(scores.any(axis=1, keepdims=True), scores, 1)
    probabilities *= parameters["odds"]
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def _call_function(
    function: Callable[[GraphFold], Any],
    data: TrainingData,
    _: Hyperparameters,
    __: TrainingConfig,
    seed: int,
) -> FitResult:
    nodes = data.nodes
    assert nodes.graph is not None
    fold = GraphFold(
        X=nodes.x,
        y=nodes.targets.to_codes(),
        graph=Graph.from_scipy(nodes.graph.to_scipy()),
        train=data.train_rows,
        validation=data.validation_rows,
        class_weights=data.class_weights,
        seed=seed,
        validation_y=data.validation_y.copy(),
    )
    scores = np.asarray(function(fold), dtype=np.float64)
    shape = (len(nodes.targets), data.task.output_count)
    if scores.shape != shape or (scores < 0).any() or (scores > 1 + 1e-6).any():
        raise InputError(
            f"A graph model must return probabilities of shape {shape}; got shape {scores.shape}, "
            f"from {scores.min():.3g} to {scores.max():.3g}. Apply a softmax to the logits of all "
            "rows."
        )
    totals = scores.sum(axis=1, keepdims=True)
    if not totals[data.validation_rows].any():
        return FitResult({}, status="diverged")
    # A row of zeros, such as the votes of no neighbours, is replaced by the prior.
    prior = np.tile(data.weighted_prior, (len(scores), 1))
    return FitResult({"probabilities": np.divide(scores, totals, out=prior, where=totals != 0)})


def _select_probabilities(
    parameters: Parameters, _: Task, __: NodeData, rows: np.ndarray
) -> np.ndarray:
    return parameters["probabilities"][rows]


def _densify_if_required(estimator: Any, x: Any) -> Any:
    from sklearn.utils import get_tags

    return x.toarray() if sparse.issparse(x) and not get_tags(estimator).input_tags.sparse else x
