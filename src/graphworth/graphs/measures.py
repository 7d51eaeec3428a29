"""Neighbourhood measures of a graph. Edge weights are ignored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from graphworth.exceptions import InputError
from graphworth.graphs.adjacency import count_pairs
from graphworth.graphs.graph import Graph, encode_classes
from graphworth.neighbors.vectors import compute_squared_norms, hash_rows
from graphworth.utils.chunks import iterate_chunks


def ccns(graph: Graph, y: Any, metric: str = "euclidean") -> np.ndarray:
    """Compute the cross-class neighbourhood similarity (Eq. 1).

    Args:
        graph: Nodes without neighbours are excluded.
        y: Labels, shape (n_nodes,).
        metric: How two neighbour class distributions are compared: by "euclidean" distance or by
            "cosine" similarity.

    Returns:
        The mean over all pairs of a node of one class and a node of the other, shape (class_count,
        class_count), with classes in sorted order. NaN for a class in which no node has neighbours.
    """
    if metric not in ("euclidean", "cosine"):
        raise InputError(f"metric must be euclidean or cosine, got {metric!r}.")
    codes = encode_classes(y, graph.n_nodes)
    class_count = codes.max(initial=-1) + 1
    source, target = graph.edge_index
    fractions = count_pairs(target, codes[source], (graph.n_nodes, class_count))
    degree = np.bincount(target, minlength=graph.n_nodes)
    fractions.data /= np.repeat(degree, np.diff(fractions.indptr))

    # There are few distinct histograms, so compare those and weight them by their counts.
    rows = np.flatnonzero(degree)
    keys, histogram_ids = np.unique(hash_rows(fractions, seed=0)[rows], return_inverse=True)
    representatives = np.empty(len(keys), np.intp)
    representatives[histogram_ids] = rows
    histograms = fractions[representatives].toarray()
    class_counts = count_pairs(histogram_ids, codes[rows], (len(keys), class_count)).toarray()
    if metric == "cosine":
        summed = class_counts.T @ (histograms / np.sqrt(compute_squared_norms(histograms))[:, None])
        total = summed @ summed.T
    else:
        total = _sum_distances(histograms, class_counts)
    pair_counts = np.outer(class_counts.sum(axis=0), class_counts.sum(axis=0))
    return np.divide(total, pair_counts, out=np.full_like(total, np.nan), where=pair_counts > 0)


def _sum_distances(histograms: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    norms = compute_squared_norms(histograms)
    total = np.zeros((class_counts.shape[1], class_counts.shape[1]))
    for chunk in iterate_chunks(len(norms), 128):
        remaining = slice(chunk.start, None)
        squared = -2 * histograms[chunk] @ histograms[remaining].T
        squared += norms[chunk, None]
        squared += norms[remaining]
        squared[np.tril_indices(len(squared))] = 0  # each pair once
        distance = np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
        total += class_counts[chunk].T @ (distance @ class_counts[remaining])
    return total + total.T


@dataclass(frozen=True)
class Homophily:
    """Measures of how often neighbours have the same class. An undefined measure is None."""

    edge: float | None  # fraction of edges within a class
    node: float | None  # mean of that fraction over the nodes with neighbours
    class_insensitive: float | None  # Lim et al., 2021
    adjusted: float | None  # Platonov et al., 2023, on the symmetrised graph
    label_informativeness: float | None  # same source and graph as `adjusted`
    isolated: int  # number of nodes without neighbours
    undefined: dict[str, str]  # for each measure that is None, the reason


def homophily(graph: Graph, y: Any) -> Homophily:
    """Compute five homophily measures of `graph` for the labels `y`, shape (n_nodes,)."""
    codes = encode_classes(y, graph.n_nodes)
    source, target = graph.edge_index
    degree = np.bincount(target, minlength=graph.n_nodes)
    prior = np.bincount(codes) / graph.n_nodes
    values: dict[str, float] = {}
    reason = "the graph has no edges"
    if graph.n_edges:
        match_counts = np.bincount(target, codes[source] == codes[target], graph.n_nodes)
        values["edge"] = match_counts.sum() / graph.n_edges
        values["node"] = (match_counts[degree > 0] / degree[degree > 0]).mean()
        reason = "there is only one class"
        if len(prior) > 1:
            within = np.bincount(codes, match_counts) / np.maximum(np.bincount(codes, degree), 1)
            values["class_insensitive"] = np.maximum(within - prior, 0).sum() / (len(prior) - 1)
            values |= _measure_undirected(graph, codes, len(prior))
            reason = "all edges lie within one class"
    names = ("edge", "node", "class_insensitive", "adjusted", "label_informativeness")
    return Homophily(
        **{name: float(values[name]) if name in values else None for name in names},
        isolated=int((degree == 0).sum()),
        undefined={name: reason for name in names if name not in values},
    )


def _measure_undirected(graph: Graph, codes: np.ndarray, class_count: int) -> dict[str, float]:
    directed = _to_unweighted_matrix(graph)
    edges = (directed + directed.T).tocoo()
    joint = count_pairs(codes[edges.row], codes[edges.col], (class_count, class_count)) / edges.nnz
    marginal = joint.sum(axis=1)
    if np.count_nonzero(marginal) < 2:
        return {}
    expected = marginal @ marginal
    return {
        "adjusted": (joint.trace() - expected) / (1 - expected),
        "label_informativeness": 2 - entr(joint.data).sum() / entr(marginal).sum(),
    }


def _to_unweighted_matrix(graph: Graph) -> sparse.csr_array:
    return Graph(graph.edge_index, graph.n_nodes).to_scipy()


@dataclass(frozen=True)
class Hubs:
    """Statistics of the out-degree: the number of targets that aggregate from a node."""

    most_readers: int  # maximum out-degree
    top_share: float  # fraction of edges whose source is in the top 1% by out-degree
    skewness: float  # of the out-degrees; 0 if all are equal
    unread: int  # number of nodes with out-degree 0


def hubs(graph: Graph) -> Hubs:
    """Summarise the out-degree distribution of `graph`."""
    degrees = np.sort(np.bincount(graph.edge_index[0], minlength=graph.n_nodes))
    std = degrees.std()
    return Hubs(
        most_readers=int(degrees[-1]),
        top_share=float(degrees[-max(len(degrees) // 100, 1) :].sum() / max(graph.n_edges, 1)),
        skewness=float(np.mean((degrees - degrees.mean()) ** 3) / std**3) if std else 0.0,
        unread=int((degrees == 0).sum()),
    )


@dataclass(frozen=True)
class Components:
    """The weakly connected components."""

    count: int
    largest: int  # number of nodes in the largest component


def components(graph: Graph) -> Components:
    """Count the weakly connected components of `graph`."""
    count, labels = connected_components(_to_unweighted_matrix(graph), directed=False)
    return Components(int(count), int(np.bincount(labels).max()))
