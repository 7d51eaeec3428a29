"""Extremely randomised trees. They are kept as arrays, so a saved model needs no scikit-learn."""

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
from graphworth.neighbors.vectors import to_dense
from graphworth.tasks.task import Task
from graphworth.utils.chunks import iterate_chunks

MAX_TRAINING_ROWS = 20_000
MAX_LEAVES = 2000
MIN_TREE_COUNT, MAX_TREE_COUNT = 24, 48
CELL_BUDGET = 1e6  # trees times rows times candidate columns
PREDICTION_CHUNK_CELLS = 2**17


def fit_extra_trees(
    data: TrainingData, _: Hyperparameters, config: TrainingConfig, seed: int
) -> FitResult:
    from sklearn.ensemble import ExtraTreesClassifier

    rows = np.random.default_rng(seed).permutation(data.train_rows)[:MAX_TRAINING_ROWS]
    x, y = data.nodes.x[rows], data.nodes.targets.values[rows]
    column_count = x.shape[1]
    candidate_count = max(round(column_count**0.5), min(-(-column_count // 2), 10))
    tree_count = CELL_BUDGET / (len(rows) * candidate_count)
    forest = ExtraTreesClassifier(
        int(np.clip(tree_count, MIN_TREE_COUNT, MAX_TREE_COUNT)),
        max_features=candidate_count,
        min_samples_split=max(4, 3 * len(rows) // MAX_LEAVES),
        random_state=seed,
    )
    forest.fit(sparse.csc_matrix(x) if data.is_sparse else to_dense(x), y, data.class_weights[y])
    return FitResult(export_forest(forest, data.task) | {"prior": data.weighted_prior})


def export_forest(forest: Any, task: Task) -> Parameters:
    """The nodes of all trees in one set of arrays. A leaf's feature is negative."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees])
    children = [
        np.c_[tree.children_left, tree.children_right] + root
        for tree, root in zip(trees, roots, strict=False)
    ]
    values = np.zeros((roots[-1], task.output_count), np.float32)
    values[:, forest.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
    return {
        "roots": roots[:-1],
        "children": np.concatenate(children).astype(np.int32),
        "features": np.concatenate([tree.feature for tree in trees]).astype(np.int32),
        "thresholds": np.concatenate([tree.threshold for tree in trees]),
        "values": values,
    }


def predict_extra_trees(
    parameters: Parameters, task: Task, nodes: NodeData, rows: np.ndarray
) -> np.ndarray:
    """The prior counts as one more tree, so that no class has probability 0."""
    tree_count, sums = len(parameters["roots"]), np.empty((len(rows), task.output_count))
    chunk_size = PREDICTION_CHUNK_CELLS // max(tree_count, nodes.x.shape[1] // 32) + 1
    for chunk in iterate_chunks(len(rows), chunk_size):
        leaves = _find_leaves(parameters, to_dense(nodes.x[rows[chunk]]))
        sums[chunk] = parameters["values"].take(leaves, axis=0).sum(axis=0, dtype=np.float64)
    return (sums + parameters["prior"]) / (tree_count + 1)


def _find_leaves(parameters: Parameters, x: np.ndarray) -> np.ndarray:
    """Node indices, shape (tree_count, row_count)."""
    roots, features = parameters["roots"], parameters["features"]
    children, cells = parameters["children"].ravel(), x.ravel()
    positions = roots.repeat(len(x))
    row_starts = np.tile(np.arange(len(x)) * x.shape[1], len(roots))
    active = np.flatnonzero(features.take(positions) >= 0)
    while len(active):
        current = positions.take(active)
        values = cells.take(row_starts.take(active) + features.take(current))
        following = children.take(2 * current + (values > parameters["thresholds"].take(current)))
        positions[active] = following
        active = active[features.take(following) >= 0]
    return positions.reshape(len(roots), len(x))


EXTRA_TREES = Model(
    name="extra_trees",
    fit=fit_extra_trees,
    predict=predict_extra_trees,
    preprocessing=("target_encoding",),
)
