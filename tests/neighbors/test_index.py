import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info, threadpool_limits

from graphworth.exceptions import InputError
from graphworth.graphs.knn_graph import knn_graph
from graphworth.graphs.measures import homophily
from graphworth.neighbors import brute_force, symmetric
from graphworth.neighbors import index as index_module
from graphworth.neighbors.brute_force import BruteForceIndex
from graphworth.neighbors.index import NeighborIndex
from graphworth.neighbors.kd_tree import KdTreeIndex
from graphworth.neighbors.symmetric import SymmetricIndex
from graphworth.neighbors.temporal import TemporalIndex
from graphworth.neighbors.vectors import choose_distance, to_dense

DATASETS = {
    "one column": lambda rng: rng.normal(size=(400, 1)),
    "narrow": lambda rng: rng.normal(size=(700, 3)),
    "wide": lambda rng: rng.normal(size=(400, 150)).astype(np.float32),
    "lattice": lambda rng: rng.integers(3, size=(500, 4)),
    "wide lattice": lambda rng: rng.integers(2, size=(500, 9)),
    "one-hot": lambda rng: np.c_[
        rng.normal(size=(500, 2)), np.eye(40)[rng.geometric(0.2, 500) % 40]
    ],
    "words": lambda rng: sparse.csr_array(rng.poisson(0.01, (400, 300))),
    "common words": lambda rng: sparse.csr_matrix(rng.poisson(1 / np.arange(1, 301), (400, 300))),
    "titles": lambda rng: sparse.csr_array(rng.poisson(0.002, (400, 900))),
    "signed words": lambda rng: sparse.csr_array(
        rng.poisson(0.005, (400, 300)) * rng.normal(size=300)
    ),
    "far clusters": lambda rng: (
        rng.normal(size=(400, 140)) + 1.7e9 * rng.integers(2, size=(400, 1))
    ),
    "outliers": lambda rng: rng.standard_cauchy((500, 12)) ** 5,
    "tiny": lambda rng: rng.normal(size=(400, 12)) * 1e-60,
    "huge": lambda rng: rng.normal(size=(400, 12)) * 1e60,
}


def compute_all_distances(A, B, distance):
    return np.nan_to_num(cdist(to_dense(A), to_dense(B), distance), nan=1.0)


def assert_nearest(result, distances, distance):
    """Compare `result` with the full matrix `distances`, in which excluded pairs are infinite."""
    tolerances = {"rtol": 1e-10, "atol": 1e-13 if distance == "cosine" else 0}
    expected = np.sort(distances, axis=1)[:, : result.index.shape[1]]
    actual = np.where(result.index < 0, np.inf, np.take_along_axis(distances, result.index, axis=1))
    np.testing.assert_allclose(result.distance, expected, **tolerances)
    np.testing.assert_allclose(actual, expected, **tolerances)
    ordered = np.sort(result.index, axis=1)
    assert ((ordered[:, 1:] > ordered[:, :-1]) | (ordered[:, 1:] < 0)).all()


def get_sources(graph):
    return graph.edge_index[0].reshape(graph.n_nodes, -1)


@pytest.fixture(params=DATASETS)
def table(request):
    return DATASETS[request.param](np.random.default_rng(0))


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_matches_cdist(table, distance):
    index = NeighborIndex(table[:-50], distance)
    indexed_distances = compute_all_distances(table[:-50], table[:-50], distance)
    np.fill_diagonal(indexed_distances, np.inf)
    assert_nearest(index.find_neighbors(7), indexed_distances, distance)
    query_distances = compute_all_distances(table[-50:], table[:-50], distance)
    assert_nearest(index.query(table[-50:], 7), query_distances, distance)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_invariant_to_batch_k_and_storage(table, distance):
    index = NeighborIndex(table[:-50], distance)
    batched = index.query(table[-50:], 8).index
    for row in range(0, 50, 7):
        assert (index.query(table[-50:][[row]], 3).index == batched[row, :3]).all()
    converted = to_dense(table) if sparse.issparse(table) else sparse.csr_array(table)
    assert (
        NeighborIndex(converted[:-50], distance).find_neighbors(3).index
        == index.find_neighbors(8).index[:, :3]
    ).all()


@pytest.mark.parametrize("name", ["narrow", "lattice", "wide lattice", "one-hot"])
def test_kd_tree_matches_brute_force(name, monkeypatch):
    X = DATASETS[name](np.random.default_rng(1))
    graphs = []
    for backend in (KdTreeIndex, BruteForceIndex):
        monkeypatch.setattr(
            index_module, "_select_backend", lambda points, *_, backend=backend: backend(points)
        )
        graphs.append(knn_graph(X, 6).edge_index)
    assert (graphs[0] == graphs[1]).all()


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("rank", [1, 4, 12])  # estimated radius too small: often, rarely, never
def test_symmetric_matches_brute_force(table, distance, rank, monkeypatch):
    X = to_dense(table)
    X = np.r_[X, X[:20], np.zeros_like(X[:3])]
    monkeypatch.setattr(index_module, "_MAX_TREE_COLUMNS", np.inf)  # so that words stay dense
    monkeypatch.setattr(symmetric, "_TILE_SIZE", 64)
    monkeypatch.setattr(
        SymmetricIndex,
        "_plan_sample",
        lambda self, _: (200, rank) if len(self._points) > 200 else None,
    )
    graphs = []
    for backend in (SymmetricIndex, BruteForceIndex):
        monkeypatch.setattr(
            index_module, "_select_backend", lambda points, *_, backend=backend: backend(points)
        )
        graphs.append(knn_graph(X, 6, distance))
    assert (graphs[0].edge_index == graphs[1].edge_index).all()
    assert (graphs[0].distance == graphs[1].distance).all()


def test_symmetric_fallback_is_rare(monkeypatch):
    X, fallback_counts = np.random.default_rng(0).normal(size=(6000, 100)), []
    monkeypatch.setattr(
        SymmetricIndex,
        "find_nearest",
        lambda *args: fallback_counts.append(len(args[1])) or BruteForceIndex.find_nearest(*args),
    )
    result = get_sources(knn_graph(X, 5))
    assert sum(fallback_counts) < 120
    assert (result[::50] == np.argsort(cdist(X[::50], X))[:, 1:6]).all()


@pytest.mark.parametrize("columns", [2, 100])
def test_invariant_to_thread_count(columns):
    X = np.random.default_rng(0).normal(size=(4000, columns)).round(1)
    with threadpool_limits(1):
        single_threaded = knn_graph(X, 5).edge_index
    with threadpool_limits(2), ThreadPoolExecutor(2) as executor:
        before = threadpool_info()
        for graph in executor.map(knn_graph, [X, X]):
            assert (graph.edge_index == single_threaded).all()
        assert threadpool_info() == before


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", ["narrow", "lattice", "words"])
@pytest.mark.parametrize("time_kind", ["distinct", "days", "drift"])
def test_temporal_index_matches_cdist(name, distance, time_kind):
    rng = np.random.default_rng(2)
    X = DATASETS[name](rng)
    n = X.shape[0]
    time = {
        "distinct": rng.random(n),
        "days": rng.integers(5, size=n) * 1.0,
        "drift": to_dense(X)[:, 0] * 1.0,
    }[time_kind]
    distances = compute_all_distances(X, X[:-50], distance)
    distances[time[:-50] >= time[:, None]] = np.inf
    index = TemporalIndex(X[:-50], time[:-50], distance, 0)
    assert_nearest(index.find_neighbors(5), distances[:-50], distance)
    result = index.query(X[-50:], time[-50:], 5)
    assert_nearest(result, distances[-50:], distance)
    assert (index.query(X[-1:], time[-1:], 2).index == result.index[-1, :2]).all()


def test_query_overflows_float32():
    X = np.random.default_rng(0).normal(size=(300, 20))
    queries = np.r_[X[:1] * 1e8, X[:1] * 1e60]
    result = NeighborIndex(X).query(queries, 3)
    assert_nearest(result, cdist(queries, X), "euclidean")


def test_extreme_value_keeps_candidates_few(monkeypatch):
    X, pair_counts = np.random.default_rng(0).normal(size=(1000, 150)), []
    X[0, 0] = 9.97e36
    compute_distances = brute_force.compute_pair_distances
    monkeypatch.setattr(
        brute_force,
        "compute_pair_distances",
        lambda *args: pair_counts.append(len(args[2])) or compute_distances(*args),
    )
    assert (get_sources(knn_graph(X, 3))[1:] == np.argsort(cdist(X, X))[1:, 1:4]).all()
    assert 0 < sum(pair_counts) < 10 * len(X)


def test_duplicates_are_neighbors():
    graph = knn_graph(np.ones((5, 2)), 2)
    assert graph.n_edges == 10
    assert (graph.edge_index[0] != graph.edge_index[1]).all()
    assert (graph.distance == 0).all()
    assert get_sources(knn_graph([[0, 0], [-0.0, 0], [5, 5], [9, 1]], 1))[:2, 0].tolist() == [1, 0]


@pytest.mark.parametrize("padding", [0, 20, 200])
def test_large_offset_precision(padding):
    X = np.c_[[0, 1, 3, 7], np.zeros((4, padding))] + 1.7e9
    assert get_sources(knn_graph(X, 1))[:, 0].tolist() == [1, 0, 1, 2]


def test_duplicate_ties_are_seeded():
    X, y = np.zeros((1000, 3)), np.repeat([0, 1], 500)
    graph = knn_graph(X, 5)
    assert homophily(graph, y).edge == pytest.approx(0.5, abs=0.04)
    assert (np.bincount(graph.edge_index[0]) == 5).all()
    assert (knn_graph(X, 5).edge_index == graph.edge_index).all()
    assert (knn_graph(X, 5, seed=1).edge_index != graph.edge_index).any()


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_distance_ties_create_no_hubs(distance):
    lengths = np.random.default_rng(0).random(400) + 1 if distance == "cosine" else np.ones(400)
    X = sparse.kron(sparse.diags_array(lengths), [[0.3, 0.7, 0.1]])
    graph = knn_graph(X, 5, distance)
    assert homophily(graph, np.repeat([0, 1], 200)).edge == pytest.approx(0.5, abs=0.05)
    assert np.bincount(graph.edge_index[0]).max() < 20


def test_queries_spread_over_duplicates():
    queries = np.random.default_rng(0).normal(size=(500, 2))
    assert np.bincount(NeighborIndex(np.zeros((500, 2))).query(queries, 5).index.ravel()).max() < 20


def test_in_degree_is_k():
    assert knn_graph([[0], [1], [3]], 1).edge_index.tolist() == [[1, 0, 1], [0, 1, 2]]


def test_cosine_neighbors():
    graph = knn_graph([[1, 1], [1, -1], [-1, 1], [-1, -1]], 2, "cosine")
    assert np.sort(get_sources(graph)).tolist() == [[1, 2], [0, 3], [0, 3], [1, 2]]


def test_zero_row_cosine_distance():
    graph = knn_graph([[0, 0], [0, 0], [1, 0], [1, 1]], 3, "cosine")
    assert (graph.distance[(graph.edge_index < 2).any(axis=0)] == 1).all()
    assert (knn_graph(np.zeros((4, 2)), 2, "cosine").distance == 1).all()


@pytest.mark.parametrize("columns", [2, 30])
def test_large_k(columns):
    X = np.random.default_rng(0).normal(size=(2048, columns))
    assert (get_sources(knn_graph(X, 101))[:64] == np.argsort(cdist(X[:64], X))[:, 1:102]).all()


@pytest.mark.parametrize("columns", [2, 20])
def test_memory_is_subquadratic(columns):
    X = np.random.default_rng(0).normal(size=(10_000, columns))
    X[:3000] = 0
    tracemalloc.start()
    knn_graph(X, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 4


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.array([[0, 1], [1, np.nan]], np.float32), {}, "Column 1 contains nan"),
        (sparse.csr_array([[0, 0, 1], [0, 0, np.inf]]), {}, "Column 2 contains inf"),
        (pd.DataFrame({"a": [1, 2], "age": [1, -np.inf]}), {}, "Column 'age'"),
        (pl.DataFrame({"a": [1, 2], "age": [1, None]}), {}, "Column 'age'"),
        (pd.DataFrame({"a": [1, 2], "town": ["x", "y"]}), {}, "column 'town'"),
        (pl.DataFrame({"a": [1, 2], "town": ["x", "y"]}), {}, "column 'town'"),
        ([1, 2, 3], {}, "reshape"),
        (np.zeros((0, 2)), {}, "no rows"),
        (np.eye(3), {"k": 6}, "largest k is 2"),
        (np.eye(3), {"k": 0}, "at least 1"),
        (np.eye(3), {"k": 1.5}, "an integer"),
        (np.eye(3), {"distance": "manhattan"}, "euclidean or cosine"),
        (np.eye(3), {"seed": -1}, "seed"),
    ],
)
def test_invalid_input(X, options, message):
    with pytest.raises(InputError, match=message):
        knn_graph(X, **{"k": 1} | options)


def test_choose_distance():
    rng = np.random.default_rng(0)
    words = rng.poisson(np.r_[9, np.full(499, 0.05)], (200, 500))
    assert choose_distance(words) == choose_distance(sparse.csr_array(words)) == "cosine"
    assert choose_distance(DATASETS["one-hot"](rng)) == "euclidean"
    assert choose_distance(DATASETS["wide"](rng)) == "euclidean"


def test_knn_imports_are_lazy():
    code = (
        "import sys, numpy as np; from graphworth.graphs.builders.fitting import fit_builder;"
        "fit_builder('knn', np.eye(9), None, 2).build_edges();"
        "print(sorted({'sklearn', 'polars', 'torch', 'jax'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
