"""Columns that summarise a row's neighbours, for models whose input is a single row."""

from typing import Any

import numpy as np
from scipy import sparse

from graphworth.graphs.adjacency import Adjacency
from graphworth.relations.target_encoding import compute_log_ratios
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Task


def append_neighbor_features(
    x: Any, targets: Targets, graph: Adjacency, task: Task, *, log_counts: bool = False
) -> Any:
    """Append the neighbours' mean features, their class fractions and the degree.

    The fractions are NaN for a row without a labelled neighbour. With `log_counts` they are
    replaced by `compute_log_ratios`, and the degree by its logarithm, which suits a linear model.
    """
    # Integer counts cancel exactly, so a row's own label does not affect its fractions.
    counts = graph @ task.encode_targets(targets).T
    means, degrees = graph.normalize_rows().aggregate(x), graph.compute_degrees()[:, None]
    if log_counts:
        uniform = np.full(task.output_count, 1 / task.output_count)
        ratios = compute_log_ratios(counts.clip(0), uniform, prior_row_count=task.output_count)
        return concatenate_columns(x, [means, ratios, np.log1p(degrees.clip(0))])
    totals = counts.sum(axis=1, keepdims=True)
    fractions = np.divide(counts, totals, out=np.full_like(counts, np.nan), where=totals > 0)
    return concatenate_columns(x, [means, fractions, degrees])


def concatenate_columns(x: Any, parts: list[Any]) -> Any:
    """`x` with more columns, as float32, and sparse if `x` is."""
    if sparse.issparse(x):
        blocks = list(map(sparse.csr_matrix, [x, *parts]))
        return sparse.hstack(blocks, format="csr", dtype=np.float32)
    return np.concatenate([x, *parts], axis=1, dtype=np.float32) if parts else x
