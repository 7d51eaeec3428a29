"""Logistic regression, with its penalty chosen on the validation rows."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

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

INVERSE_PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
MIN_IMPROVEMENT = 1e-3
MAX_STEPS_WITHOUT_IMPROVEMENT = 2


def fit_linear(
    data: TrainingData, _: Hyperparameters, config: TrainingConfig, seed: int
) -> FitResult:
    """Follow the regularisation path with warm starts until the validation error stops falling."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    x, y, sample_weights = data.get_training_set()
    x = sparse.csr_array(x) if data.is_sparse else x
    estimator = LogisticRegression(max_iter=200, tol=3e-4, warm_start=True, random_state=seed)
    # scikit-learn 1.10 deprecates C in favour of alpha = 1 / C.
    has_alpha = "alpha" in estimator.get_params()
    path: list[tuple[float, Parameters]] = []
    failure_count = 0
    for inverse_penalty in INVERSE_PENALTIES:
        penalty = {"alpha": 1 / inverse_penalty} if has_alpha else {"C": inverse_penalty}
        with warnings.catch_warnings():
            # The validation error ranks a fit whether or not it converged.
            warnings.simplefilter("ignore", ConvergenceWarning)
            estimator.set_params(**penalty).fit(x, y, sample_weight=sample_weights)
        parameters = extract_parameters(estimator)
        predictions = predict_linear(parameters, data.task, data.nodes, data.validation_rows)
        error = config.validation.evaluate_predictions(data, predictions)
        is_better = all(error < previous * (1 - MIN_IMPROVEMENT) for previous, _ in path)
        failure_count = 0 if is_better else failure_count + 1
        path.append((error, parameters))
        if failure_count == MAX_STEPS_WITHOUT_IMPROVEMENT:
            break
    return FitResult(min(path, key=lambda step: step[0])[1])


def extract_parameters(estimator: Any) -> Parameters:
    """One row of coefficients for each class of a fitted `LogisticRegression`."""
    # A binary model has no row for its first class.
    padding = len(estimator.classes_) - len(estimator.coef_)
    return {
        "classes": estimator.classes_,
        "coefficients": np.pad(estimator.coef_, ((padding, 0), (0, 0))),
        "intercepts": np.pad(estimator.intercept_, (padding, 0)),
    }


def predict_linear(
    parameters: Parameters, task: Task, nodes: NodeData, rows: np.ndarray
) -> np.ndarray:
    logits = nodes.x[rows].astype(np.float64) @ parameters["coefficients"].T
    logits += parameters["intercepts"]
    predictions = np.zeros((len(rows), task.output_count))
    predictions[:, parameters["classes"]] = task.apply_activation(logits.T).T
    return predictions


LINEAR = Model(
    name="linear", fit=fit_linear, predict=predict_linear, preprocessing=("target_encoding",)
)
GRAPH_LINEAR = replace(
    LINEAR,
    name="graph_linear",
    default_grids={"k": (10,)},
    uses_graph=True,
    preprocessing=("neighbor_features", "log_counts"),
)
