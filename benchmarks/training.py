"""Milliseconds per epoch against PyTorch Geometric, on one core, for the paper's networks.

python benchmarks/training.py [--rows 4177] [--columns 8] [--classes 3] [--epochs 100]
"""

import argparse
import itertools
import os
import time
import warnings

from graphworth.execution.local import WORKER_ENVIRONMENT

os.environ.update(WORKER_ENVIRONMENT)

import jax
import numpy as np
import peers
import torch

import graphworth as gw
from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import NodeData, TrainingConfig, TrainingData, ValidationConfig
from graphworth.models.registry import MODELS
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Classification


def measure_seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure_product_rate():
    """GFLOP/s of a large float32 product, by the fastest of NumPy, PyTorch and JAX."""
    a = np.random.default_rng(0).normal(size=(1536, 1536)).astype(np.float32)
    t, j = torch.from_numpy(a), jax.numpy.asarray(a)
    products = [lambda: a @ a, lambda: t @ t, lambda: (j @ j).block_until_ready()]
    return 2 * len(a) ** 3 / min(measure_seconds(f) for f in products for _ in range(4)) / 1e9


def count_product_flops(network, row_count, feature_count):
    """Forward, weight gradient and, past the first layer, input gradient. Aggregation is free."""
    matrices = [w for w in network.parameters() if w.ndim == 2]
    return 2 * row_count * (3 * sum(w.numel() for w in matrices) - feature_count * len(matrices[0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in [("rows", 4177), ("columns", 8), ("classes", 3), ("epochs", 100)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")

    rng = np.random.default_rng(0)
    x = rng.normal(size=(arguments.rows, arguments.columns)).astype(np.float32)
    y = (x @ rng.normal(size=(arguments.columns, arguments.classes))).argmax(axis=1)
    validation, train = np.split(np.arange(arguments.rows), [arguments.rows // 10])
    graph = gw.knn_graph(x, k=5)
    nodes = NodeData(
        x, Targets.from_codes(y).restrict_to(train), Adjacency.from_edges(graph.to_scipy())
    )
    task = Classification(arguments.classes)
    data = TrainingData(nodes, task, validation, y[validation], np.ones(arguments.classes))
    config = TrainingConfig(
        ValidationConfig("score"), arguments.epochs, arguments.epochs + 1, penalty=0.0
    )
    edge_list = torch.from_numpy(graph.edge_index)
    ones = torch.ones(graph.n_edges)
    matrix = torch.sparse_coo_tensor(edge_list.flip(0), ones, (arguments.rows,) * 2).to_sparse_csr()
    features, *labels = map(torch.from_numpy, (x, y, train, validation))

    def measure_peer(loop, network, edges):
        loop(network, features, edges, *labels, 2)
        return measure_seconds(loop, network, features, edges, *labels, arguments.epochs)

    print("| Model | Usual loop | Lean loop | graphworth | x usual | x lean | GFLOP/s |")
    print("| --- |" + " ---: |" * 6)
    ratios, compile_seconds = {}, []
    for name, hidden, layers in itertools.product(
        ["mlp", "sdgn", "gcn", "gin"], [32, 64, 128], [1, 2, 3]
    ):
        network_class, shape = (
            peers.NETWORKS[name],
            (arguments.columns, hidden, layers, arguments.classes, "sum"),
        )
        cached = {"cached": True} if name in ("sdgn", "gcn") else {}
        usual = measure_peer(peers.run_usual_loop, network_class(*shape), edge_list)
        edge_formats = [edge_list, matrix] if name in ("gcn", "gin") else [edge_list]
        lean = min(
            measure_peer(peers.run_lean_loop, network_class(*shape, **cached), edges)
            for edges in edge_formats
        )
        options = {"hidden": hidden, "layers": layers, "learning_rate": 0.01, "aggregation": "sum"}
        cold, warm = (measure_seconds(MODELS[name].fit, data, options, config, 0) for _ in range(2))
        compile_seconds.append(cold - warm)
        ratios.setdefault(name, []).append((usual / warm, lean / warm))
        rate = (
            count_product_flops(network_class(*shape), arguments.rows, arguments.columns)
            * arguments.epochs
            / warm
            / 1e9
        )
        times = " | ".join(f"{1000 * t / arguments.epochs:.2f}" for t in (usual, lean, warm))
        speedups = f"{usual / warm:.1f} | {lean / warm:.1f}"
        print(f"| {name} {hidden} x {layers} | {times} | {speedups} | {rate:.0f} |", flush=True)

    for name, pairs in {**ratios, "all": np.concatenate(list(ratios.values()))}.items():
        usual, lean = np.exp(np.log(pairs).mean(axis=0))
        print(f"Geometric mean, {name}: {usual:.1f}x the usual loop, {lean:.1f}x the lean loop")
    print(f"Compilation, once for each shape: at most {max(compile_seconds):.1f} s")
    print(f"Matrix products on this core: {measure_product_rate():.0f} GFLOP/s")


main()
