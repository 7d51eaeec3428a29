"""Synthetic tables with a known verdict, for the calibration and for the tests.

Each `make_*` function returns the keyword arguments of `gw.audit`.
"""

import numpy as np
import polars as pl
from scipy import sparse


def _sample_edges(rng, row_count, degree=5):
    return rng.integers(row_count, size=(2, row_count * degree // 2))


def _average_neighbors(edges, values):
    graph = sparse.coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(len(values),) * 2)
    graph = (graph + graph.T).tocsr()
    return graph @ values / graph.sum(axis=1).clip(1)


def make_gaussian_classes(seed, row_count):
    """Classes with one covariance: the k-NN graph is homophilous, and a linear model is optimal."""
    rng = np.random.default_rng(seed)
    class_count, column_count = rng.integers(2, 5), rng.integers(4, 21)
    y = rng.integers(class_count, size=row_count)
    centers = (
        rng.normal(size=(class_count, column_count)) * rng.uniform(1.2, 2.2) / np.sqrt(column_count)
    )
    return {"table": centers[y] + rng.normal(size=(row_count, column_count)), "y": y}


def make_random_edges(seed, row_count):
    """A curved boundary, and edges that are independent of features and labels."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(row_count, rng.integers(4, 21)))
    signal = x[:, 0] + rng.uniform(0, 1.5) * x[:, 1] * x[:, 2] + 0.5 * x[:, 3] - rng.uniform(0, 1)
    y = (signal + rng.uniform(0.3, 1) * rng.normal(size=row_count) > 0).astype(int)
    return {"table": x, "y": y, "edges": _sample_edges(rng, row_count)}


def make_neighbor_features(seed, row_count, strength=1.0, positive=0.5):
    """The label depends on a row's first column and on its neighbours' mean of the second.

    Also returns the scores of the optimal rules with the graph and without it.
    """
    rng = np.random.default_rng(seed)
    x, edges = rng.normal(size=(row_count, 8)), _sample_edges(rng, row_count)
    neighbor_mean = _average_neighbors(edges, x[:, 1])
    signal = x[:, 0] + strength * neighbor_mean / neighbor_mean.std()
    risk = signal + 0.5 * rng.normal(size=row_count)
    y = (risk > np.quantile(risk, 1 - positive)).astype(int)
    return {"table": x, "y": y, "edges": edges}, signal, x[:, 0]


def make_neighbor_labels(seed, row_count):
    """The features are noise, and most edges join rows of one class."""
    rng = np.random.default_rng(seed)
    y, edges = rng.integers(3, size=row_count), _sample_edges(rng, row_count, degree=18)
    is_kept = (y[edges[0]] == y[edges[1]]) | (rng.random(edges.shape[1]) < 0.1)
    return {"table": rng.normal(size=(row_count, 5)), "y": y, "edges": edges[:, is_kept]}


def _build_ward_table(rng, group, risk):
    table = {"ward": [f"w{g}" for g in group], "noise": rng.normal(size=len(group))}
    return pl.DataFrame(table | {"outcome": np.where(risk > 0, "yes", "no")})


def make_group_mean(seed, row_count):
    """The label depends on a row's dose and on the mean age of its ward, of about four rows."""
    rng = np.random.default_rng(seed)
    group, (age, dose) = (
        rng.integers(row_count // 4, size=row_count),
        rng.normal(size=(2, row_count)),
    )
    mean = np.bincount(group, age)[group] / np.bincount(group)[group]
    table = _build_ward_table(rng, group, dose + 4 * mean).with_columns(age=age, dose=dose)
    return {"table": table, "target": "outcome", "link": "ward"}


def make_group_effect(seed, row_count):
    """Each ward has its own risk, which a model without a graph can learn as well."""
    rng = np.random.default_rng(seed)
    group = rng.integers(row_count // [10, 4, 25, 60][seed % 4], size=row_count)
    table = _build_ward_table(
        rng, group, 1.5 * rng.normal(size=row_count)[group] + rng.normal(size=row_count)
    )
    return {"table": table, "target": "outcome", "link": "ward"}


def make_dense_table(seed, row_count, column_count=20, class_count=3):
    """Columns that fill every dimension, the worst case of a search, and curved boundaries."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(row_count, column_count))
    hidden = np.tanh(x @ rng.normal(size=(column_count, 16)) * 1.5 / np.sqrt(column_count))
    logits = hidden @ rng.normal(size=(16, class_count)) + rng.gumbel(size=(row_count, class_count))
    return {"table": x, "y": logits.argmax(axis=1)}


def make_bag_of_words(seed, row_count, column_count, class_count=5):
    """A bag of about 50 words a row, with class-specific word frequencies."""
    rng = np.random.default_rng(seed)
    y, rank = rng.integers(class_count, size=row_count), column_count ** rng.random((row_count, 50))
    word = (rank.astype(int) + y[:, None] * (rng.random(rank.shape) < 0.3) * 97) % column_count
    counts = (np.ones(word.size), (np.arange(row_count).repeat(50), word.ravel()))
    return {"table": sparse.csr_array(counts, shape=(row_count, column_count)).sign(), "y": y}


def make_many_classes(seed, row_count, class_count):
    rng = np.random.default_rng(seed)
    y = rng.integers(class_count, size=row_count)
    return {
        "table": rng.normal(size=(class_count, 20))[y] + rng.normal(size=(row_count, 20)),
        "y": y,
    }


def write_table(directory, table, y):
    """Write a table to a file. Return its path, and the options that name its labels."""
    if sparse.issparse(table):
        parts = {name: getattr(table, name) for name in ("data", "indices", "indptr", "shape")}
        np.savez(directory / "table.npz", **parts, format="csr", labels=y)
        return directory / "table.npz", {}
    pl.DataFrame(table).with_columns(label=y).write_csv(directory / "table.csv", float_precision=5)
    return directory / "table.csv", {"target": "label"}
