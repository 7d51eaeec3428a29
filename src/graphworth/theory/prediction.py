"""The CCNS of a k-NN graph, predicted from a mixture with no neighbour search."""

from collections.abc import Sequence

import numpy as np

from graphworth.graphs.graph import Graph
from graphworth.graphs.measures import ccns
from graphworth.theory import formulas
from graphworth.theory.balls import GRID_SIZE, compute_ball_masses, diagonalize_components
from graphworth.theory.checks import check_count, check_neighbor_count
from graphworth.theory.mixture import Mixture
from graphworth.utils.chunks import iterate_chunks


def predict_ccns(
    m: Mixture, k: int, n_rows: int, seed: int = 0, *, samples: int | None = None
) -> np.ndarray:
    """Predict the Euclidean CCNS of the k-NN graph of a sample from a mixture.

    Args:
        m: A mixture with diagonal or full covariances.
        k: Number of neighbours, from 1 to `n_rows` - 1.
        n_rows: Number of nodes in the graph.
        seed: Random seed.
        samples: Monte Carlo points per class. The default is 10,000 in total, and at least 50 per
            class.

    Returns:
        The CCNS, shape (C, C).
    """
    return predict_ccns_many(m, [k], n_rows, seed, samples=samples)[0]


def predict_ccns_many(
    m: Mixture, ks: Sequence[int], n_rows: int, seed: int = 0, *, samples: int | None = None
) -> np.ndarray:
    """Compute `predict_ccns` for several k from one sample. Returns shape (len(ks), C, C)."""
    samples = max(10_000 // m.n_classes, 50) if samples is None else samples
    check_count("samples", samples, 2)
    for k in ks:
        check_neighbor_count(k, n_rows)
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(m.n_classes), samples)
    components = diagonalize_components(m)
    membership = np.eye(m.n_classes)[components.classes]
    counts = np.empty((len(ks), len(y), m.n_classes), dtype=np.int32)
    for chunk in iterate_chunks(len(y), min(512, 2**21 / (len(membership) * GRID_SIZE))):
        curves = compute_ball_masses(components, m.sample_given(y[chunk], rng))
        for k_index, k in enumerate(ks):
            # The mass of the ball through neighbour k + 1 is Beta(k + 1, n_rows - 1 - k).
            # Conditional on that ball, the k rows inside it are independent samples from it.
            inside, outside = rng.gamma([k + 1, n_rows - 1 - k], size=(len(y[chunk]), 2)).T
            radius = curves.find_log_squared_radius(inside / (inside + outside))
            fractions = formulas.normalize_masses(curves.compute_log_masses(radius)) @ membership
            fractions /= fractions.sum(axis=1, keepdims=True)
            counts[k_index, chunk] = rng.multinomial(k, fractions)
    return np.array([_compute_ccns_from_counts(class_counts, y) for class_counts in counts])


def _compute_ccns_from_counts(counts: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Compute the CCNS of a multigraph with the neighbour class `counts`, shape (n, C)."""
    _, representatives = np.unique(y, return_index=True)
    targets, classes = np.nonzero(counts)
    edges = np.repeat([representatives[classes], targets], counts[targets, classes], axis=1)
    return ccns(Graph(edges, len(y)), y)
