"""The ensemble without a graph beside AutoGluon's default preset, on the same folds and cores.

python benchmarks/baseline.py [NAME]... [--peer-cache FILE]

It needs `pip install "autogluon.tabular[lightgbm,catboost,xgboost]"`, and $GRAPHWORTH_DATA or a
connection. graphworth's time is that of an audit with the baseline's models and, since an audit
needs a graph model, `graph_linear`. Both sides are timed with their libraries already imported.
"""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from real_datasets import sample_dataset
from sklearn.metrics import f1_score

import graphworth as gw
from graphworth.api.auditing import prepare_audit
from graphworth.models.registry import MODELS

NAMES = ("abalone", "adult", "drybean", "egrid", "musk", "waveform")
ROW_COUNT = 5400
BASELINE_MODELS = [name for name, model in MODELS.items() if not model.uses_graph]
PROTOCOL = gw.Protocol(models=(*BASELINE_MODELS, "graph_linear"), folds=3, diagnostics=False)


def run_peer(table):
    """AutoGluon's macro F1 and seconds in each of the audit's folds."""
    from autogluon.tabular import TabularPredictor

    plan = prepare_audit(**table, protocol=PROTOCOL).plan
    features, y = plan.dataset.features, plan.dataset.targets.values
    frame = pd.DataFrame(features.numeric).add_prefix("numeric_")
    for index, codes in enumerate(features.categorical.T):
        frame[f"categorical_{index}"] = pd.Series(codes).where(codes >= 0).astype("category")
    frame["label"] = y
    folds = []
    for split, *_ in plan.splits[None]:
        with TemporaryDirectory() as directory:
            start = time.perf_counter()
            predictor = TabularPredictor(
                "label", eval_metric="f1_macro", path=directory, verbosity=0
            )
            predictor.fit(frame.drop(split.test))
            predictions = predictor.predict(frame.iloc[split.test].drop(columns="label"))
            seconds = time.perf_counter() - start
        folds.append([f1_score(y[split.test], predictions, average="macro"), seconds])
    return folds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--peer-cache", type=Path, help="a JSON file of AutoGluon's results")
    options = parser.parse_args()
    cache = options.peer_cache
    peer = json.loads(cache.read_text()) if cache and cache.exists() else {}
    print("| Table | AutoGluon | `without_graph` | Difference | AutoGluon, s | graphworth, s |")
    print("| --- |" + " ---: |" * 5)
    rows = []
    gw.audit(**sample_dataset("egrid", 200, seed=0), protocol=PROTOCOL)  # starts the workers
    for name in options.names:
        table = sample_dataset(name, ROW_COUNT, seed=0) | {"no_auto_split": True}
        if name not in peer:
            peer[name] = run_peer(table)
            if cache:
                cache.write_text(json.dumps(peer))
        start = time.perf_counter()
        score = gw.audit(**table, protocol=PROTOCOL).without_graph.mean
        seconds = time.perf_counter() - start
        peer_scores, peer_seconds = np.transpose(peer[name])
        rows.append([peer_scores.mean(), score, peer_seconds.sum(), seconds])
        print_row(name, *rows[-1])
    print_row("mean", *np.mean(rows, axis=0))


def print_row(name, peer_score, score, peer_seconds, seconds):
    scores = f"{peer_score:.4f} | {score:.4f} | {score - peer_score:+.4f}"
    print(f"| {name} | {scores} | {peer_seconds:.0f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
