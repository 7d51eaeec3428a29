"""Measure and predict the k-NN graphs of a data set, without training a network."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from graphworth import theory
from graphworth.data import Dataset, Encoder
from graphworth.diagnostics.interpretation import MAX_TRUSTED_ERROR, interpret_measures
from graphworth.diagnostics.records import ClassCurves, Diagnosis, GraphDiagnosis, Separability
from graphworth.diagnostics.separability import measure_separability
from graphworth.exceptions import InputError
from graphworth.graphs.graph import Graph
from graphworth.graphs.knn_graph import knn_graph
from graphworth.graphs.measures import ccns, components, homophily, hubs
from graphworth.neighbors.index import check_k
from graphworth.neighbors.vectors import Matrix, choose_distance, to_dense
from graphworth.theory.checks import check_count
from graphworth.utils.formatting import format_count

DEFAULT_KS = (1, 5, 10, 25)
_MAX_CLASSES = 100
_MAX_DIMENSIONS = 64  # for the mixture and the classifier; graphs use every feature


@dataclass(frozen=True)
class SamplingBudget:
    """Limits on the cost of a diagnosis."""

    max_rows: int
    max_search_cost: float  # row count squared, times stored values per row
    component_count: int  # mixture components, summed over the classes
    sample_count: int  # Monte Carlo samples, summed over the classes
    fold_count: int
    eps_count: int


_FULL_BUDGET = SamplingBudget(25_000, 2e11, 80, 6_000, fold_count=5, eps_count=25)
_QUICK_BUDGET = SamplingBudget(3_500, 6e9, 24, 2_000, fold_count=3, eps_count=13)


def diagnose(
    dataset: Dataset,
    *,
    ks: Iterable[int] = DEFAULT_KS,
    distance: str = "auto",
    seed: int = 0,
    quick: bool = False,
) -> Diagnosis:
    """Measure the k-NN graph for each k, and predict its CCNS from a Gaussian mixture.

    Args:
        dataset: The data set. Only labelled rows are used.
        ks: Neighbour counts. A k that is not below the row count is skipped, with a note.
        distance: "euclidean", "cosine", or "auto" to choose from the features.
        seed: Seed of the row sample, the folds and the mixtures.
        quick: Whether to use the smaller sampling budget.

    Returns:
        The measures, in ascending order of k, and their interpretations.
    """
    check_count("seed", seed, 0)
    budget = _QUICK_BUDGET if quick else _FULL_BUDGET
    rng = np.random.default_rng(seed)
    rows, notes = _sample_rows(dataset, budget, rng)
    ks, k_notes = _select_ks(ks, len(rows))
    class_indices, y = np.unique(dataset.targets.values[rows], return_inverse=True)
    classes = [str(dataset.classes[index]) for index in class_indices]
    features = dataset.features.select_rows(rows)
    X = Encoder.fit(features).transform(features)
    distance = choose_distance(X) if distance == "auto" else distance
    max_k_graph = knn_graph(X, ks[-1], distance, seed)

    # Cosine neighbours are the Euclidean neighbours of unit vectors.
    points = _reduce_dimensions(normalize(X) if distance == "cosine" else X, seed)
    if points.shape[1] < X.shape[1]:
        notes.append(
            f"The mixture and the classifier use the {points.shape[1]} leading directions of the "
            f"{X.shape[1]:,} columns. The graphs use all columns."
        )
    fold_ids = _assign_folds(dataset, rows, budget.fold_count, rng)
    scores = measure_separability(X, points, y, fold_ids, ks, distance=distance, seed=seed)
    max_components = int(np.clip(budget.component_count // len(classes), 1, 12))
    fit_mixture = partial(theory.Mixture.fit, points, y, max_components=max_components, seed=seed)
    with threadpool_limits(1):  # BLAS threads slow down these small matrix products
        mixture, diagonal_mixture = fit_mixture(covariance="full"), fit_mixture()
        sample_count = budget.sample_count // len(classes)
        predictions = theory.predict_ccns_many(mixture, ks, len(y), seed, samples=sample_count)
    graphs = list(map(partial(_measure_graph, max_k_graph, y), ks, predictions, scores))
    curves = _compute_curves(diagonal_mixture, ks[(len(ks) - 1) // 2], len(y), budget.eps_count)
    return Diagnosis(
        name=dataset.name,
        rows=len(y),
        columns=X.shape[1],
        classes=classes,
        distance=distance,
        seed=int(seed),
        mixture_columns=mixture.n_columns,
        mixture_components=np.count_nonzero(mixture.weights, axis=1).tolist(),
        graphs=graphs,
        curves=curves,
        readings=interpret_measures(graphs, curves, classes),
        notes=notes + k_notes,
    )


def _sample_rows(
    dataset: Dataset, budget: SamplingBudget, rng: np.random.Generator
) -> tuple[np.ndarray, list[str]]:
    """Draw a stratified sample of the labelled rows that fits `budget`.

    Returns:
        Sorted row indices, and notes on the rows that were excluded.
    """
    notes, labels = [], dataset.targets.to_codes()
    sizes = np.bincount(dataset.targets.labeled_values)
    if (class_count := np.count_nonzero(sizes)) < 2 or sizes.sum() < 4:
        raise InputError(
            "A diagnosis needs at least 2 classes and 4 labelled rows, but the target has "
            f"{class_count} and {sizes.sum()}."
        )
    if unlabeled_count := len(labels) - int(sizes.sum()):
        notes.append(f"Excluded for a missing label: {format_count(unlabeled_count, 'row')}.")
    largest_classes = np.argsort(-sizes, kind="stable")[:_MAX_CLASSES]
    if class_count > _MAX_CLASSES:
        notes.append(f"Only the {_MAX_CLASSES} largest of the {len(sizes):,} classes are used.")

    features, row_count = dataset.features, int(sizes[largest_classes].sum())
    row_cost = max(features.numeric.size / len(labels) + 10 * features.categorical.shape[1], 1)
    fraction = min(budget.max_rows, math.sqrt(budget.max_search_cost / row_cost)) / row_count
    class_samples = [
        rng.permutation(np.flatnonzero(labels == c))[: max(2, math.ceil(fraction * sizes[c]))]
        for c in largest_classes
    ]
    rows = np.sort(np.concatenate(class_samples))
    if len(rows) < row_count:
        notes.append(
            f"This is a random sample of {len(rows):,} of {row_count:,} rows. "
            "In the whole table, neighbours are closer together."
        )
    return rows, notes


def _select_ks(ks: Iterable[int], row_count: int) -> tuple[list[int], list[str]]:
    """Return the sorted, distinct `ks` below `row_count`, and a note for each other one."""
    ks = list(ks)
    if not ks:
        raise InputError("ks is empty. Pass at least one neighbour count.")
    for k in ks:
        check_count("k", k)
    check_k(min(ks), row_count)
    notes = [f"k = {k} is skipped: there are {row_count:,} rows." for k in ks if k >= row_count]
    return sorted({int(k) for k in ks if k < row_count}), notes


def _reduce_dimensions(X: Matrix, seed: int) -> np.ndarray:
    """Project `X` on its leading singular vectors if it has more than `_MAX_DIMENSIONS` columns.

    Returns:
        Dense, centred float64 points, shape (row_count, dimension_count).
    """
    if X.shape[1] > _MAX_DIMENSIONS:
        # Centring would densify a sparse matrix, so only its empty columns are dropped.
        X = X - X.mean(axis=0) if isinstance(X, np.ndarray) else X[:, np.union1d(X.indices, [0])]
        rank = min(_MAX_DIMENSIONS, *X.shape)
        _, singular_values, directions = randomized_svd(X, rank, n_iter=3, random_state=seed)
        X = X @ directions[singular_values >= 1e-5 * singular_values[0]].T  # above float32 noise
    points = to_dense(X).astype(np.float64)
    return points - points.mean(axis=0)


def _assign_folds(
    dataset: Dataset, rows: np.ndarray, fold_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a random fold index for each of `rows`.

    Groups are not split, unless that leaves a fold with fewer than 2 training rows.
    """
    if dataset.group_ids is not None:
        _, group_ids = np.unique(dataset.group_ids[rows], return_inverse=True)
        fold_ids = rng.permutation(group_ids.max() + 1)[group_ids] % fold_count
        if len(rows) - np.bincount(fold_ids).max() >= 2:
            return fold_ids
    return rng.permutation(len(rows)) % fold_count


def _measure_graph(
    max_k_graph: Graph, y: np.ndarray, k: int, predicted: np.ndarray, scores: Separability
) -> GraphDiagnosis:
    """Measure the k-NN subgraph of `max_k_graph`, and compare its CCNS with `predicted`."""
    # The edges of each target node are sorted by distance, so one search serves every k.
    graph = Graph(max_k_graph.edge_index.reshape(2, len(y), -1)[..., :k].reshape(2, -1), len(y))
    measured = ccns(graph, y)
    is_diagonal = np.eye(len(measured), dtype=bool)
    error = float(np.abs(measured - predicted).mean())
    return GraphDiagnosis(
        k=k,
        radius=float(np.median(np.asarray(max_k_graph.distance).reshape(len(y), -1)[:, k - 1])),
        ccns=measured.tolist(),
        predicted_ccns=predicted.tolist(),
        cosine_ccns=ccns(graph, y, "cosine").tolist(),
        within=float(measured[is_diagonal].mean()),
        between=float(measured[~is_diagonal].mean()),
        predicted_within=float(predicted[is_diagonal].mean()),
        predicted_between=float(predicted[~is_diagonal].mean()),
        prediction_error=error,
        trusted=error <= MAX_TRUSTED_ERROR,
        homophily=homophily(graph, y),
        hubs=hubs(graph),
        components=components(graph),
        separability=scores,
    )


def _compute_curves(mixture: theory.Mixture, k: int, row_count: int, eps_count: int) -> ClassCurves:
    """Evaluate Eq. 7 at `eps_count` log-spaced sides, up to one that covers the whole mixture."""
    # A cube that contained all other rows would be infinite.
    suggested = theory.suggest_eps(mixture, k, max(row_count, k + 2))
    extent = np.ptp(mixture.means, axis=(0, 1)) + 2 * np.sqrt(mixture.variances.max(axis=(0, 1)))
    eps = np.geomspace(suggested / 4, max(2 * extent.max(), 4 * suggested), eps_count).tolist()
    fractions = np.transpose([theory.neighbor_classes(mixture, side).diagonal() for side in eps])
    return ClassCurves(eps, fractions.tolist(), mixture.prior.tolist(), k, suggested)
