"""Benchmark exact neighbour search against scikit-learn, cKDTree and FAISS, and time CCNS.

    pip install faiss-cpu
    python benchmarks/search.py [--threads 1]

Times are seconds, the best of a few runs, for each row's 10 nearest other rows. cKDTree and FAISS
use all threads, and scikit-learn uses its default.
"""

import argparse
import platform
import time
from functools import partial

import faiss
import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from graphworth.graphs.knn_graph import knn_graph
from graphworth.graphs.measures import ccns

K = 10
PROBE_QUERY_COUNT = 200  # queries from which a peer's time is estimated
MAX_SLOWDOWN = 3  # a peer with a larger estimated time ratio is not run in full


def generate_datasets(rng):
    def draw_normal(row_count, column_count):
        return rng.standard_normal((row_count, column_count), np.float32)

    for row_count, column_count in [
        (10_000, 2),
        (100_000, 2),
        (100_000, 3),
        (100_000, 5),
        (30_000, 8),
        (20_000, 16),
    ]:
        yield "normal", draw_normal(row_count, column_count)
    for row_count, column_count in [(20_000, 40), (10_000, 166), (7_000, 617), (3_300, 3_703)]:
        yield "normal", draw_normal(row_count, column_count)
    yield (
        "3 factors",
        draw_normal(100_000, 3) @ draw_normal(3, 16) + 0.01 * draw_normal(100_000, 16),
    )
    yield "unscaled", draw_normal(30_000, 16) * np.logspace(-3, 5, 16, dtype=np.float32)
    levels = [
        np.minimum(rng.geometric(0.35, 30_000), limit) - 1 for limit in (2, 5, 6, 7, 9, 15, 16)
    ]
    one_hot = [np.eye(level.max() + 1, dtype=np.float32)[level] for level in levels]
    yield "one-hot", np.hstack([draw_normal(30_000, 6), *one_hot])
    yield "words", (rng.random((3_300, 3_703)) < 0.009).astype(np.float32)


def fit_sklearn(X):
    if (X == 0).mean() > 0.95:
        X = sparse.csr_array(X)
    model = NearestNeighbors(n_neighbors=K + 1).fit(X)
    return lambda rows: model.kneighbors(X[rows])


def fit_tree(X):
    tree = cKDTree(X)
    return lambda rows: tree.query(X[rows], K + 1, workers=faiss.omp_get_max_threads())


def fit_faiss(X):
    # Otherwise the few probe queries would take a slower code path than the full search.
    faiss.cvar.distance_compute_blas_threshold = 1
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return lambda rows: index.search(X[rows], K + 1)


PEERS = {"scikit-learn": fit_sklearn, "cKDTree": fit_tree, "FAISS flat": fit_faiss}


def measure_time(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def measure_best_time(function):
    times = [measure_time(function)[0]]
    while len(times) < 3 or sum(times) < 1.5:
        times.append(measure_time(function)[0])
    return min(times)


def measure_peer_time(fit, X, reference_seconds):
    """Return the peer's time in seconds, and whether it is extrapolated."""
    fit_seconds, search = measure_time(partial(fit, X))
    estimate = (
        fit_seconds
        + measure_time(partial(search, slice(PROBE_QUERY_COUNT)))[0] * len(X) / PROBE_QUERY_COUNT
    )
    if estimate > max(MAX_SLOWDOWN * reference_seconds, 4):
        return estimate, True
    return measure_best_time(lambda: fit(X)(slice(None))), False


def main(thread_count):
    rng = np.random.default_rng(0)
    print(f"{platform.machine()}, threads: {thread_count}")
    print(f"~ marks an estimate from {PROBE_QUERY_COUNT} queries\n")
    columns = ["Table", "Shape", "graphworth", *PEERS, "Best peer / ours", "scikit-learn / ours"]
    print("| " + " | ".join(columns) + " |\n" + "| --- " * len(columns) + "|")
    for name, X in generate_datasets(rng):
        graphworth_seconds = measure_best_time(partial(knn_graph, X, K))
        peers = [measure_peer_time(fit, X, graphworth_seconds) for fit in PEERS.values()]
        cells = [name, f"{X.shape[0]:,} x {X.shape[1]:,}", f"{graphworth_seconds:.3f}"]
        cells += [f"{'~' * is_estimate}{seconds:.3f}" for seconds, is_estimate in peers]
        cells += [
            f"{min(peers)[0] / graphworth_seconds:.2f}",
            f"{peers[0][0] / graphworth_seconds:.2f}",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)

    y = rng.integers(5, size=1_000_000)
    graph = knn_graph(rng.standard_normal((len(y), 2)) + y[:, None], K)
    seconds = measure_best_time(partial(ccns, graph, y))
    print(f"\nCCNS of {len(y):,} rows, k = {K}, 5 classes: {seconds:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    thread_count = parser.parse_args().threads
    with threadpool_limits(thread_count):
        main(thread_count)
