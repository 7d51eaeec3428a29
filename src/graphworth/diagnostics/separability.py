"""Cross-validated linear separability of the classes, before and after neighbour aggregation."""

import numpy as np

from graphworth.diagnostics.records import Separability
from graphworth.graphs.builders.fitting import build_fold_edges
from graphworth.neighbors.vectors import Matrix
from graphworth.tasks.targets import UNLABELED_CODE

_SHRINKAGE = 1e-3


def measure_separability(
    X: Matrix,
    points: np.ndarray,
    y: np.ndarray,
    fold_ids: np.ndarray,
    ks: list[int],
    *,
    distance: str,
    seed: int,
) -> list[Separability]:
    """Score a linear discriminant on rows, on their neighbours' mean, and on the mean of both.

    In each fold, every row aggregates from training rows only.

    Args:
        X: Features for the neighbour search, shape (row_count, feature_count).
        points: Dense features to aggregate and classify, shape (row_count, dimension_count).
        y: Class indices, shape (row_count,). Every class must occur.
        fold_ids: Fold index of each row, shape (row_count,).
        ks: Neighbour counts. Each is capped at the fold's training row count minus 1.
        distance: "euclidean" or "cosine".
        seed: Seed of the neighbour search.

    Returns:
        One record for each of `ks`.
    """
    row_correct = np.zeros(len(y))
    neighbor_correct, combined_correct = np.zeros((2, len(ks), len(y)))
    for fold in np.unique(fold_ids):
        is_test, train_rows = fold_ids == fold, np.flatnonzero(fold_ids != fold)
        fold_ks = [min(k, len(train_rows) - 1) for k in ks]
        labels = np.where(is_test, UNLABELED_CODE, y)
        edges = build_fold_edges(
            "knn", X, labels, train_rows, fold_ks, distance=distance, seed=seed
        )
        row_correct[is_test] = _evaluate_lda(points, y, is_test)
        for index, k in enumerate(fold_ks):
            sums = (edges.by_k[k] != 0) @ points
            neighbor_correct[index, is_test] = _evaluate_lda(sums / k, y, is_test)
            combined_correct[index, is_test] = _evaluate_lda((points + sums) / (k + 1), y, is_test)

    class_sizes = np.bincount(y)
    weights = 1 / (len(class_sizes) * class_sizes[y])
    results = []
    for neighbor, combined in zip(neighbor_correct, combined_correct, strict=True):
        change = combined - row_correct
        standard_error = np.linalg.norm(weights * (change - weights @ change))
        scores = (weights @ correct for correct in (row_correct, neighbor, combined))
        results.append(Separability(*map(float, (*scores, standard_error))))
    return results


def _evaluate_lda(points: np.ndarray, y: np.ndarray, is_test: np.ndarray) -> np.ndarray:
    """Fit a linear discriminant with equal priors on the rows outside the mask `is_test`.

    Returns:
        Whether each test row is classified correctly, shape (test_row_count,).
    """
    train = points[~is_test]
    classes, codes, class_sizes = np.unique(y[~is_test], return_inverse=True, return_counts=True)
    means = (codes == np.arange(len(classes))[:, None]) @ train / class_sizes[:, None]
    residuals = train - means[codes]
    covariance = residuals.T @ residuals / len(train)
    covariance += np.diag(_SHRINKAGE * np.where(np.ptp(train, axis=0) > 0, train.var(axis=0), 1))
    coefficients = np.linalg.solve(covariance, means.T)
    scores = points[is_test] @ coefficients - (means.T * coefficients).sum(axis=0) / 2
    return classes[scores.argmax(axis=1)] == y[is_test]
