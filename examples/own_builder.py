"""Put a new graph construction in the benchmark, beside k-NN."""

from sklearn.neighbors import NearestNeighbors

import graphworth as gw


def manhattan(k):
    return NearestNeighbors(n_neighbors=k, metric="manhattan")


# Name no data set, and add protocol="paper", for the paper's own table with this graph in it.
summary = gw.benchmark(["digits"], graph=["knn", manhattan], out="runs/manhattan")
print(summary.to_markdown())
print(summary.results["digits"].graphs["manhattan"].gain_over_knn)
