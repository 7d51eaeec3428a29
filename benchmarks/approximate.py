"""Benchmark approximate search against FAISS's IVF, on one thread. It needs faiss-cpu.

    python benchmarks/approximate.py

FAISS's probe count increases until its recall is 0.95 or it probes a third of the clusters.
"""

from functools import partial

import faiss
import numpy as np
from search import K, measure_time
from threadpoolctl import threadpool_limits

from graphworth.neighbors.index import NeighborIndex
from graphworth.neighbors.ivf import MIN_RECALL
from graphworth.neighbors.search_options import SearchOptions

ROW_COUNT, QUERY_COUNT, RECALL_QUERY_COUNT = 200_000, 16_000, 500
CLUSTER_COUNT = 1300
PEERS = {"IVF, flat": "IVF{},Flat", "IVF, fast scan": "IVF{},PQ{}x4fs,RFlat"}


def generate_datasets(rng, row_count):
    yield "normal", rng.normal(size=(row_count, 20))
    centers = 4 * rng.normal(size=(30, 20))[rng.integers(30, size=row_count)]
    yield "30 clusters", centers + rng.standard_t(3, size=(row_count, 20)) * np.logspace(0, -1, 20)
    levels = [
        np.eye(size)[np.minimum(rng.geometric(0.3, row_count), size) - 1] for size in (2, 6, 10, 30)
    ]
    yield "one-hot", np.hstack([rng.lognormal(size=(row_count, 12)) / 2, *levels])


def compute_recall(neighbors, expected):
    return (neighbors[:RECALL_QUERY_COUNT, :, None] == expected[:, None]).any(axis=1).mean()


def measure_graphworth(points, queries, expected):
    index = NeighborIndex(points, search=SearchOptions(approximate=True))
    index.query(queries[:1], K)
    seconds, neighbors = measure_time(partial(index.query, queries, K))
    return seconds / len(queries), compute_recall(neighbors.index, expected)


def measure_faiss(description, points, queries, expected):
    index = faiss.index_factory(points.shape[1], description.format(CLUSTER_COUNT, points.shape[1]))
    ivf = faiss.extract_index_ivf(index)
    ivf.cp.niter = 5
    index.train(points[: 40 * CLUSTER_COUNT])
    index.add(points)
    if isinstance(index, faiss.IndexRefine):
        index.k_factor = 4
    while compute_recall(index.search(queries[:RECALL_QUERY_COUNT], K)[1], expected) < MIN_RECALL:
        if ivf.nprobe > CLUSTER_COUNT / 3:
            break
        ivf.nprobe += 1 + ivf.nprobe // 5
    seconds, (_, neighbors) = measure_time(partial(index.search, queries[:4000], K))
    return seconds / 4000, compute_recall(neighbors, expected)


def main():
    print(f"| Table | graphworth | {' | '.join(PEERS)} |\n" + "| --- " * 4 + "|")
    for name, x in generate_datasets(np.random.default_rng(1), ROW_COUNT + QUERY_COUNT):
        points, queries = np.split(x.astype(np.float32), [ROW_COUNT])
        expected = NeighborIndex(points).query(queries[:RECALL_QUERY_COUNT], K).index
        runs = [
            measure_graphworth(points, queries, expected),
            *(measure_faiss(peer, points, queries, expected) for peer in PEERS.values()),
        ]
        print(f"| {name} |", *(f"{1e6 * seconds:.0f} ({recall:.2f}) |" for seconds, recall in runs))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
