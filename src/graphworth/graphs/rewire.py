"""Degree-preserving randomisation of a graph, for the control."""

from typing import Any

import numpy as np
from scipy import sparse

_ROUND_COUNT = 12  # each round proposes one swap for every edge


def rewire(
    matrix: Any, sources: np.ndarray, seed: int, time: np.ndarray | None = None
) -> sparse.csr_array:
    """Randomise the edges, preserving every in-degree, out-degree and target's weights.

    Args:
        matrix: Edge weights with targets as rows, shape (row_count, row_count).
        sources: Indices of the training rows. Edges among them stay among them, and do not depend
            on any other edge.
        seed: Random seed.
        time: Times, shape (row_count,). If given, every new source is earlier than its target.

    Returns:
        A matrix of the same shape, without new self-loops or duplicate edges.
    """
    canonical = sparse.csr_array(matrix, copy=True)
    canonical.sum_duplicates()
    edges = canonical.tocoo()
    is_source = np.zeros(edges.shape[0], bool)
    is_source[sources] = True
    partitions = 2 * is_source[edges.row] + is_source[edges.col]
    columns = edges.col.copy()
    for partition in range(4):
        mask = partitions == partition
        rng = np.random.default_rng([seed, partition])
        columns[mask] = _swap_sources(edges.row[mask], columns[mask], len(is_source), time, rng)
    return sparse.csr_array((edges.data, (edges.row, columns)), shape=edges.shape)


def _swap_sources(
    targets: np.ndarray,
    sources: np.ndarray,
    row_count: int,
    time: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Swap the sources of random pairs of edges in place, where both new edges are valid."""
    key_offsets = targets.astype(np.int64) * row_count
    rank = None if time is None else np.argsort(np.argsort(time[targets], kind="stable"))
    for window in np.geomspace(max(len(sources), 1), min(64, max(len(sources), 1)), _ROUND_COUNT):
        if rank is None:
            pairs = rng.permutation(len(sources))[: len(sources) // 2 * 2].reshape(2, -1)
        else:
            # Edges that span a short time can swap sources only if their targets are close in time.
            order = np.argsort(rank + window * rng.random(len(sources)))
            pairs = order[: len(sources) // 2 * 2].reshape(-1, 2).T
        proposed = sources[pairs[::-1]]
        keys = np.r_[(key_offsets[pairs] + proposed).ravel(), key_offsets + sources]
        _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        is_valid = (counts[inverse[: pairs.size]] == 1).reshape(2, -1)
        is_valid &= proposed != targets[pairs]
        if time is not None:
            is_valid &= time[proposed] < time[targets[pairs]]
        is_accepted = is_valid.all(axis=0)
        sources[pairs[:, is_accepted]] = proposed[:, is_accepted]
    return sources
