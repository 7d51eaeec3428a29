"""Seconds of every feature, through Python and the command line, on tables of five shapes.

    python benchmarks/features.py [TABLE]...

The table is new in every run, so nothing is tuned to it. Python's times are of a first call in this
process, compiling included; a command's are of its whole process.
"""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import synthetic_datasets as synthetic
from commands import measure_command
from scipy import sparse

import graphworth as gw
from graphworth import theory
from graphworth.data import Encoder, TableOptions, load_dataset
from graphworth.graphs import measures
from graphworth.graphs.builders import BUILDERS
from graphworth.graphs.builders.fitting import fit_builder
from graphworth.models.registry import MODELS

TABLES = {
    "small": partial(synthetic.make_dense_table, row_count=500, column_count=10),
    "large": partial(synthetic.make_dense_table, row_count=60_000, column_count=12),
    "wide": partial(synthetic.make_dense_table, row_count=1_000, column_count=1_500),
    "sparse": partial(synthetic.make_bag_of_words, row_count=3_000, column_count=10_000),
    "many-class": partial(synthetic.make_many_classes, row_count=3_000, class_count=40),
}
THREE_FOLDS = "folds = 3\n"  # keeps the four audits of each table short
MIXTURE_COLUMNS = 20


def time_python_api(time_call, path, options, directory):
    dataset = time_call("read", load_dataset, path, options=TableOptions(**options))
    features, y = dataset.features, dataset.targets.values
    x = time_call("encode", lambda: Encoder.fit(features).transform(features))
    graph = time_call("knn_graph", gw.knn_graph, x, 10)
    for name in BUILDERS:
        time_call(
            f"builder {name}", lambda name=name: fit_builder(name, x, y, 10).kneighbors_graph()
        )
    time_call("ccns", gw.ccns, graph, y)
    time_call("homophily", gw.homophily, graph, y)
    time_call("hubs", measures.hubs, graph)
    time_call("components", measures.components, graph)

    narrow = x[:, :MIXTURE_COLUMNS]
    narrow = narrow.toarray() if sparse.issparse(narrow) else narrow
    mixture = time_call("Mixture.fit", theory.Mixture.fit, narrow, y)
    for formula in (theory.neighbor_classes, theory.ccns_closed_form, theory.ccns_monte_carlo):
        time_call(formula.__name__, formula, mixture, 0.5)
    time_call("predict_ccns", theory.predict_ccns, mixture, 10, len(y))
    time_call("sed", theory.sed, mixture)

    for name in MODELS:
        model = time_call(f"{name} fit", gw.GraphClassifier(name, random_state=0).fit, x, y)
        time_call(f"{name} predict 500", model.predict, x[:500])
    time_call("NeighborFeatures", gw.NeighborFeatures().fit_transform, x, y)
    time_call("diagnose", gw.diagnose, path, **options)
    run = partial(
        gw.audit, path, **options, protocol=directory / "three.toml", out=directory / "python"
    )
    time_call("audit, 3 folds", run)
    time_call("resume", run)
    result = time_call("load", gw.load, directory / "python")
    time_call("report", result.to_html)
    time_call("best_estimator", result.best_estimator)


def time_commands(time_call, path, options, directory):
    table = [
        path,
        *(argument for name, value in options.items() for argument in (f"--{name}", value)),
    ]
    for name in ("knn", "forest"):
        arguments = ["graph", *table, "--graph", name, "--k", "10", "--out", "edges.parquet"]
        time_call(f"`graph --graph {name}`", measure_command, arguments, directory)
    time_call("`diagnose`", measure_command, ["diagnose", *table], directory)
    for name in ("`audit`, 3 folds", "`audit`, resumed"):
        time_call(name, measure_command, ["audit", *table, "--protocol", "three.toml"], directory)


def time_table(name, seed):
    seconds = {}

    def time_call(feature, call, *arguments, **options):
        start = time.perf_counter()
        value = call(*arguments, **options)
        seconds[feature] = time.perf_counter() - start
        print(f"{name}: {feature} {seconds[feature]:.2f} s", file=sys.stderr)
        return value

    with TemporaryDirectory() as path_name:
        directory = Path(path_name)
        (directory / "three.toml").write_text(THREE_FOLDS)
        path, options = synthetic.write_table(directory, **TABLES[name](seed))
        time_python_api(time_call, path, options, directory)
        time_commands(time_call, path, options, directory)
    return seconds


if __name__ == "__main__":
    seed = int(np.random.default_rng().integers(1000))
    columns = {name: time_table(name, seed) for name in sys.argv[1:] or TABLES}
    print(f"Seed {seed}\n\n| Feature | {' | '.join(columns)} |\n| --- |" + " ---: |" * len(columns))
    for feature in next(iter(columns.values())):
        print(f"| {feature} |", *(f"{column[feature]:.2f} |" for column in columns.values()))
