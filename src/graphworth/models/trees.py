"""Gradient-boosted trees, on a row alone or with a summary of its neighbours."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from graphworth.data.encoding import restore_native_columns
from graphworth.models.interface import (
    FitResult,
    Hyperparameter,
    Hyperparameters,
    Model,
    NodeData,
    Parameters,
    TrainingConfig,
    TrainingData,
)
from graphworth.tasks.task import Task
from graphworth.utils.imports import import_lightgbm

MIN_STOPPING_ROUNDS, MAX_STOPPING_ROUNDS = 15, 60
MIN_ROUNDS = 40


@dataclass(frozen=True)
class BoostingConfig:
    """A LightGBM setting.

    Attributes:
        leaves: None takes the hyperparameter of that name.
        column_factor: A tree samples this many times the square root of the column count.
        has_random_thresholds: Whether each column offers one random split, which is smoother.
        max_tree_count: Bounds the rounds where each has a tree for each of many classes.
    """

    learning_rate: float = 0.15
    leaves: int | None = None
    max_min_leaf_size: int = 20
    column_factor: float = 2
    max_bin: int = 63
    has_random_thresholds: bool = False
    max_tree_count: int | None = 1200


def fit_trees(
    boosting: BoostingConfig,
    data: TrainingData,
    hyperparameters: Hyperparameters,
    config: TrainingConfig,
    seed: int,
) -> FitResult:
    lightgbm, class_count = import_lightgbm(), data.task.output_count
    x, y, sample_weights = data.get_training_set()
    x, categorical = restore_native_columns(x, data.layout)
    min_leaf_size = int(np.clip(len(y) // (5 * class_count), 2, boosting.max_min_leaf_size))
    # LightGBM samples only among the columns that it can split on.
    usable_column_count = np.sum((x != 0).sum(axis=0) >= min_leaf_size)
    column_fraction = min(1.0, boosting.column_factor / np.sqrt(max(usable_column_count, 1)))
    trees_per_round = 1 if class_count == 2 else class_count
    # Enough rounds that a single useful column is almost certainly sampled before stopping.
    stopping_rounds = 6 / (column_fraction * trees_per_round)
    options = {
        "objective": "binary" if class_count == 2 else "multiclass",
        "num_class": trees_per_round,
        "learning_rate": boosting.learning_rate,
        "num_leaves": boosting.leaves or hyperparameters["leaves"],
        "max_bin": boosting.max_bin,
        "extra_trees": boosting.has_random_thresholds,
        "min_data_per_group": min_leaf_size,
        "feature_fraction": column_fraction,
        "min_data_in_leaf": min_leaf_size,
        "lambda_l2": 1.0,
        "early_stopping_round": int(
            np.clip(stopping_rounds, MIN_STOPPING_ROUNDS, MAX_STOPPING_ROUNDS)
        ),
        "early_stopping_min_delta": 5e-4,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        # Columns this dense are seldom mutually exclusive, so bundling them only costs time.
        "enable_bundle": not (sparse.issparse(x) and x.nnz > 0.015 * np.prod(x.shape)),
        "verbosity": -1,
    }
    train = lightgbm.Dataset(x, y, weight=sample_weights, categorical_feature=categorical)
    del x  # LightGBM frees its input once the columns are binned
    validation = train.create_valid(
        restore_native_columns(data.nodes.x[data.validation_rows], data.layout)[0],
        data.validation_y,
        weight=data.class_weights[data.validation_y],
    )
    round_count = config.epochs
    if boosting.max_tree_count:
        round_count = min(round_count, max(boosting.max_tree_count // trees_per_round, MIN_ROUNDS))
    booster = lightgbm.train(options, train, round_count, valid_sets=[validation])
    return FitResult({"booster": booster, "layout": data.layout}, booster.current_iteration())


def predict_trees(parameters: Parameters, _: Task, nodes: NodeData, rows: np.ndarray) -> np.ndarray:
    x = restore_native_columns(nodes.x[rows], parameters["layout"])[0]
    predictions = np.asarray(parameters["booster"].predict(x))
    return np.c_[1 - predictions, predictions] if predictions.ndim == 1 else predictions


TREES = Model(
    name="trees",
    fit=partial(fit_trees, BoostingConfig(max_tree_count=None)),
    predict=predict_trees,
    search_space=(Hyperparameter("leaves", int, 15, bounds={"ge": 2, "le": 4096}),),
    preprocessing=("target_encoding",),
)
SHALLOW_TREES = replace(
    TREES,
    name="shallow_trees",
    fit=partial(fit_trees, BoostingConfig(0.3, leaves=5, max_min_leaf_size=10, max_bin=255)),
    search_space=(),
)
DEEP_TREES = replace(
    TREES,
    name="deep_trees",
    fit=partial(fit_trees, BoostingConfig(0.2, 31, 5, column_factor=3, has_random_thresholds=True)),
    search_space=(),
    preprocessing=(),
)
GRAPH_TREES = replace(
    TREES,
    name="graph_trees",
    default_grids={"k": (10,)},
    uses_graph=True,
    preprocessing=("neighbor_features",),
)
