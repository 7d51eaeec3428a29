"""How often the automatic split prevents a false `helps`, and how often it is chosen needlessly.

python benchmarks/dependence.py [--seeds 20] [--generator SCRIPT]

`--generator` names a script, called with a directory and a seed, that writes series.csv,
series_dated.csv and devices.csv. It replaces the generators of dependent_tables.py.
"""

import argparse
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from dependent_tables import make_devices, make_independent, make_series

import graphworth as gw
from graphworth.api.auditing import prepare_audit

PROTOCOL = gw.Protocol(models=("linear", "trees", "sdgn", "graph_trees"), diagnostics=False)
NAMES = ("series", "series_dated", "devices")
FIRST_SEED = 1000  # the tests use smaller seeds


def make_tables(seed, generator):
    if generator is None:
        series = make_series(seed)
        dated = series.assign(date=pd.date_range("2020-01-01", periods=len(series)))
        return [series, dated.sample(frac=1, random_state=seed), make_devices(seed)]
    with TemporaryDirectory() as directory:
        subprocess.run([sys.executable, generator, directory, str(seed)], check=True)
        return [pd.read_csv(Path(directory, f"{name}.csv")) for name in NAMES]


def format_counts(values):
    return ", ".join(f"{count} {value}" for value, count in Counter(values).most_common())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--generator")
    options = parser.parse_args()

    for sort_keys in ([], ["y"], ["x0"], ["region"], ["y", "x0"], ["region", "age"]):
        seeds = FIRST_SEED + options.seeds * len(sort_keys) + np.arange(options.seeds)
        tables = (make_independent(seed).sort_values(sort_keys) for seed in seeds)
        methods = [prepare_audit(table, target="y").plan.dataset.split.method for table in tables]
        print(f"Independent rows, sorted by {sort_keys}: {format_counts(methods)}", flush=True)

    results = defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
        for name, table in zip(NAMES, make_tables(seed, options.generator), strict=True):
            for is_random in (False, True):
                result = gw.audit(table, target="y", protocol=PROTOCOL, no_auto_split=is_random)
                results[name, is_random].append(result)
    print("\n| Table | Split | Verdicts | Mean macro F1 with a graph |\n| --- | --- | --- | ---: |")
    for (name, _), audits in results.items():
        splits = format_counts(audit.split.method for audit in audits)
        verdicts = format_counts(audit.verdict for audit in audits)
        score = np.mean([audit.with_graph.mean for audit in audits])
        print(f"| {name} | {splits} | {verdicts} | {score:.2f} |")


main()
