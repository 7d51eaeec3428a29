"""Accuracy of the CCNS prediction, and the time of the paper's search.

python benchmarks/theory.py [mixtures|tables|search] [--data-dir DIR]
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np

from graphworth import theory
from graphworth.api.sources import load_source
from graphworth.data import TableOptions
from graphworth.datasets.catalog import DATASETS
from graphworth.diagnostics.neighborhoods import diagnose
from graphworth.graphs.knn_graph import knn_graph
from graphworth.graphs.measures import ccns

ROW_COUNT = 10_000
KS = (1, 5, 25, 50)


def benchmark_mixtures(_):
    """Print the mean absolute error against k-NN graphs, for random 5-class mixtures."""
    print("| Columns | k | Paper's estimate, eps = 0.1 | `predict_ccns` | A second real graph |")
    print("| --- | --- | --- | --- | --- |")
    errors = []
    for columns in (1, 2, 5, 10, 30, 50):
        mixture = theory.Mixture.random(5, 3, columns, seed=columns)
        paper_estimate = theory.ccns_monte_carlo(mixture, 0.1, samples=1000)
        tables = [mixture.sample(ROW_COUNT, seed) for seed in (1, 2)]
        for k, predicted in zip(KS, theory.predict_ccns_many(mixture, KS, ROW_COUNT), strict=True):
            observed, replicate = (ccns(knn_graph(X, k), y) for X, y in tables)
            estimates = paper_estimate, predicted, replicate
            errors.append([np.abs(estimate - observed).mean() for estimate in estimates])
            print_row(columns, k, *errors[-1])
    mean = np.mean(errors, axis=0)
    print_row("Mean", "", *mean)
    print_row("Worst", "", *np.max(errors, axis=0))
    print(f"predict_ccns is {mean[0] / mean[1]:.0f} times closer than the paper's estimate.")


def benchmark_tables(data_dir):
    """Print the prediction error that `diagnose` reports on the paper's data sets."""
    ks = (1, 5, 25)
    print("| Data set | Mixture's columns |", " | ".join(f"k = {k}" for k in ks), "|")
    print("| --- " * (2 + len(ks)) + "|")
    for name, source in DATASETS.items():
        diagnosis = diagnose(load_source(source.name, None, TableOptions(), data_dir)[0], ks=ks)
        errors = (graph.prediction_error for graph in diagnosis.graphs)
        print_row(name, f"{diagnosis.mixture_columns} of {diagnosis.columns}", *errors)


def benchmark_search(_):
    """Time the search over all settings of Table 4."""
    start = time.perf_counter()
    results = theory.search()
    seconds = time.perf_counter() - start
    epoch_count = sum(result.epochs for result in results)
    print(f"{len(results)} settings, {epoch_count:,} epochs, {seconds:.0f} s")
    ratios = (
        theory.sed_ratio(result.mixture, result.sigma**2 / k)[
            np.triu_indices(result.setting.classes, 1)
        ].max()
        for result, k in itertools.product(results, (1, 10, 500))
    )
    print(f"Largest SED(h) / SED(x): {max(ratios):.12f}")


def print_row(*cells):
    formatted = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(formatted), "|", flush=True)


if __name__ == "__main__":
    parts = {"mixtures": benchmark_mixtures, "tables": benchmark_tables, "search": benchmark_search}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="default: all")
    parser.add_argument("--data-dir", type=Path)
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        parts[name](arguments.data_dir)
