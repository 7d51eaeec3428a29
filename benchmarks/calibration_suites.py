"""Synthetic tables with a known answer, each with a large fresh sample from its distribution.

A fresh row's neighbours are rows of the table, as a deployed model's would be.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

FRESH_ROW_COUNT = 10_000
MIN_REFERENCE_GAIN, MAX_REFERENCE_GAIN = 0.03, 0.12


@dataclass(frozen=True)
class Case:
    """Every array has the table's `row_count` rows first, and then the fresh ones.

    Attributes:
        edges: Sources and targets, shape (2, edge_count). The table's are listed once.
        wards: Codes of a link column.
        graph_features: What a well-chosen graph model adds to `x`; None if a graph adds nothing.
    """

    row_count: int
    x: np.ndarray
    y: np.ndarray
    edges: np.ndarray | None = None
    wards: np.ndarray | None = None
    graph_features: np.ndarray | None = None
    labels_per_class: int | None = None

    def get_audit_options(self) -> dict[str, Any]:
        size = self.row_count
        options = {"table": self._build_frame()[:size], "y": self.y[:size]}
        if self.edges is not None:
            options["edges"] = self.edges[:, self.edges[1] < size]
        link = () if self.wards is None else "ward"
        return options | {"link": link, "labels_per_class": self.labels_per_class}

    def score_model(self, model) -> float:
        """The macro F1 of a fitted estimator on the fresh rows."""
        size, options = self.row_count, {}
        if self.edges is not None:
            options = {"edges": self.edges[:, self.edges[1] >= size], "directed": True}
        predictions = model.predict(self._build_frame()[size:], **options)
        return f1_score(self.y[size:], predictions, average="macro")

    def compute_reference_gain(self) -> float:
        """The fresh-sample gain of logistic regression, the right model on both sides."""
        size, scores = self.row_count, []
        for x in (np.c_[self.x, self.graph_features], self.x):
            risk = LogisticRegression().fit(x[:size], self.y[:size]).decision_function(x[size:])
            predictions = risk > np.quantile(risk, 1 - self.y[:size].mean())
            scores.append(f1_score(self.y[size:], predictions, average="macro"))
        return scores[0] - scores[1]

    def _build_frame(self) -> pl.DataFrame:
        frame = pl.DataFrame(self.x)
        if self.wards is None:
            return frame
        return frame.with_columns(ward=pl.Series([f"w{ward}" for ward in self.wards]))


def _sample_features(rng, row_count, column_count):
    return rng.normal(size=(row_count + FRESH_ROW_COUNT, column_count))


def _sample_edges(rng, row_count, degree):
    inner = rng.integers(row_count, size=(2, row_count * degree // 2))
    targets = row_count + rng.integers(FRESH_ROW_COUNT, size=FRESH_ROW_COUNT * degree)
    return np.c_[inner, np.array([rng.integers(row_count, size=len(targets)), targets])]


def _sum_neighbors(edges, row_count, values):
    """The neighbours' sum of `values`, and their count."""
    sources, targets = np.c_[edges, edges[::-1, edges[1] < row_count]]
    graph = sparse.csr_array((np.ones(len(sources)), (targets, sources)), shape=(len(values),) * 2)
    return graph @ values, graph.sum(axis=1)[:, None]


def make_gaussian_classes(rng, row_count):
    """The k-NN graph is homophilous, and a linear model is optimal."""
    x, class_count = _sample_features(rng, row_count, rng.choice([4, 16])), rng.integers(2, 5)
    y = rng.integers(class_count, size=len(x))
    centers = rng.normal(size=(class_count, x.shape[1])) * rng.uniform(1.2, 2.2) / x.shape[1] ** 0.5
    return Case(row_count, x + centers[y], y)


def make_random_edges(rng, row_count):
    """A curved boundary, and edges that are independent of features and labels."""
    x = _sample_features(rng, row_count, rng.choice([4, 16]))
    signal = x[:, 0] + rng.uniform(0, 1.5) * x[:, 1] * x[:, 2] + 0.5 * x[:, 3] - rng.uniform(0, 1)
    y = signal + rng.uniform(0.3, 1) * rng.normal(size=len(x)) > 0
    return Case(row_count, x, y.astype(int), _sample_edges(rng, row_count, 5))


def make_few_labels(rng, row_count):
    return replace(make_random_edges(rng, row_count), labels_per_class=15)


def make_ward_effect(rng, row_count):
    """Each ward has its own risk, which a model without a graph can learn as well."""
    x, ward_count = _sample_features(rng, row_count, 1), row_count // rng.choice([4, 10, 25, 60])
    wards = rng.integers(ward_count, size=len(x))
    y = 1.5 * rng.normal(size=ward_count)[wards] + rng.normal(size=len(x)) > 0
    return Case(row_count, x, y.astype(int), wards=wards)


def make_checkerboard(rng, row_count):
    """Rotated squares in two of four columns, with a tenth of the labels flipped."""
    x = _sample_features(rng, row_count, 4)
    rotation = np.linalg.qr(rng.normal(size=(2, 2)))[0]
    x[:, 2:] = x[:, :2] @ rng.normal(size=(2, 2)) + 0.1 * x[:, 2:]
    y = np.sin(rng.uniform(2, 4) * x[:, :2] @ rotation).prod(axis=1) > 0
    return Case(row_count, x, (y ^ (rng.random(len(x)) < 0.1)).astype(int))


def make_clusters(rng, row_count):
    """Many small clusters, each of one random class, where a k-NN vote is strong."""
    x, cluster_count = _sample_features(rng, row_count, rng.choice([4, 16])), rng.integers(20, 80)
    clusters = rng.integers(cluster_count, size=len(x))
    centers = rng.normal(size=(cluster_count, x.shape[1])) * {4: 3.0, 16: 1.0}[x.shape[1]]
    return Case(row_count, x + centers[clusters], clusters % rng.integers(2, 4))


def make_neighbor_features(rng, row_count, positive=0.5):
    """The label depends on a row's first column and on its neighbours' mean of the second."""
    x, edges = _sample_features(rng, row_count, 4), _sample_edges(rng, row_count, 5)
    sums, degrees = _sum_neighbors(edges, row_count, x)
    means = sums / degrees.clip(1)
    risk = x[:, 0] + rng.uniform(0.5, 2) * means[:, 1] + 0.5 * rng.normal(size=len(x))
    y = risk > np.quantile(risk, 1 - positive)
    return Case(row_count, x, y.astype(int), edges, graph_features=means)


def make_neighbor_labels(rng, row_count):
    """Edges tend to join rows of one class, and the features are informative too."""
    x, edges = _sample_features(rng, row_count, 4), _sample_edges(rng, row_count, 8)
    y = rng.integers(2, size=len(x))
    x[:, 0] += rng.uniform(0.5, 1.5) * y
    is_kept = (y[edges[0]] == y[edges[1]]) | (rng.random(edges.shape[1]) < rng.uniform(0.4, 0.8))
    sums, _ = _sum_neighbors(edges[:, is_kept], row_count, np.c_[x, 2 * y - 1])
    return Case(row_count, x, y, edges[:, is_kept], graph_features=sums)


def make_ward_mean(rng, row_count):
    """The label depends on a row's first column and on the other rows of its small ward."""
    x = _sample_features(rng, row_count, 2)
    wards = rng.integers(row_count // 4, size=len(x))
    is_old = np.arange(len(x)) < row_count
    sums = np.bincount(wards, x[:, 1] * is_old)[wards] + x[:, 1] * ~is_old
    means = sums / (np.bincount(wards, is_old)[wards] + ~is_old)
    y = x[:, 0] + rng.uniform(0.5, 2.5) * means + 0.5 * rng.normal(size=len(x)) > 0
    return Case(row_count, x, y.astype(int), wards=wards, graph_features=means)


NULL_SUITES = {
    "random-edges": make_random_edges,
    "homophilous-knn": make_gaussian_classes,
    "ward-effect": make_ward_effect,
    "checkerboard": make_checkerboard,
    "clusters": make_clusters,
    "random-edges-15-labels": make_few_labels,
}
GAIN_SUITES = {
    "neighbor-features": make_neighbor_features,
    "neighbor-labels": make_neighbor_labels,
    "ward-mean": make_ward_mean,
    "rare-outcome": partial(make_neighbor_features, positive=0.04),
}
SUITES = NULL_SUITES | GAIN_SUITES


def sample_case(suite, row_count, seed):
    """For a suite with a gain, tables are drawn until the reference gain is in its range."""
    rng = np.random.default_rng([seed, row_count, list(SUITES).index(suite)])
    while True:
        case = SUITES[suite](rng, row_count)
        if suite in NULL_SUITES:
            return case
        if MIN_REFERENCE_GAIN <= case.compute_reference_gain() <= MAX_REFERENCE_GAIN:
            return case
