"""Default audits of the built-in data sets, and of 1,000-row samples of the tabular ones.

python benchmarks/conclusiveness.py [whole] [samples] [cora] [--names NAME...] [--seeds 5]
"""

import argparse
from collections import Counter
from functools import partial

from real_datasets import TABULAR_NAMES, sample_dataset

import graphworth as gw
from graphworth.datasets.catalog import DATASETS
from graphworth.evaluation.verdict import format_interval

PARTS = ("whole", "samples", "cora")
SAMPLE_ROW_COUNT = 1000


def print_comparison(label, result, *cells):
    scores = [f"{side.mean:.3f}" for side in (result.without_graph, result.with_graph)]
    gain = format_interval(result.gain).replace("95% interval ", "")
    print("|", " | ".join([label, *scores, gain, result.verdict, *cells]), "|", flush=True)


def audit_whole_datasets(audit, names):
    for name in names:
        result = audit(name)
        best = max((m.mean, n) for n, m in result.models.items() if not m.uses_graph)
        print_comparison(name, result, f"{best[0]:.3f} {best[1]}")


def audit_samples(audit, names, seed_count):
    """Each data set gives one sample, which is audited with each seed."""
    verdicts = Counter()
    for seed in range(seed_count):
        for name in names:
            table = sample_dataset(name, SAMPLE_ROW_COUNT, seed=1000)
            result = audit(**table, seed=seed)
            verdicts[result.verdict] += 1
            print_comparison(f"{name}, seed {seed}", result, result.split.method)
    print(dict(verdicts))


def audit_cora(audit):
    result = audit("cora", edges="citations")
    print_comparison("`--edges citations`", result, format_interval(result.network_gain))
    for budget in audit("cora", labels_per_class=[6, 15, 60]).budgets:
        label = f"`--labels-per-class {budget.labels_per_class}`"
        print_comparison(label, budget, format_interval(budget.network_gain))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--names", nargs="+", default=["digits", *DATASETS])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if not set(parts := options.parts or PARTS) <= set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}")
    audit = partial(gw.audit, protocol=gw.Protocol(diagnostics=False), jobs=options.jobs)
    if "whole" in parts:
        audit_whole_datasets(audit, options.names)
    if "samples" in parts:
        audit_samples(
            audit, [name for name in options.names if name in TABULAR_NAMES], options.seeds
        )
    if "cora" in parts:
        audit_cora(audit)


if __name__ == "__main__":
    main()
