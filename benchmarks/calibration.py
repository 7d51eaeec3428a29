"""How often a default audit is right on synthetic tables whose answer is known.

python benchmarks/calibration.py RESULTS.jsonl [--seeds 10] [--shard 0 2] [--summary]

Each audit appends one line to RESULTS.jsonl, so a run resumes, and several shards can share a file.
Seeds below `FIRST_SEED` were used in designing the verdict.
"""

import argparse
import itertools
import json
from collections import Counter
from pathlib import Path

import numpy as np
from calibration_suites import GAIN_SUITES, NULL_SUITES, SUITES, sample_case

import graphworth as gw

FIRST_SEED = 1000
ROW_COUNTS = (500, 1000, 3000)
VERDICTS = ("helps", "inconclusive", "no-gain", "hurts")
PROTOCOL = gw.Protocol(diagnostics=False)


def run_case(suite, row_count, seed, jobs):
    case = sample_case(suite, row_count, seed)
    result = gw.audit(**case.get_audit_options(), protocol=PROTOCOL, seed=seed, jobs=jobs)
    record = {"case": [suite, row_count, seed], "verdict": result.verdict}
    record |= {name: getattr(result.gain, name) for name in ("mean", "low", "high")}
    if suite in GAIN_SUITES:
        record["reference_gain"] = case.compute_reference_gain()
    # An estimator has no label budget.
    if case.labels_per_class is None:
        baseline, with_graph = (
            case.score_model(fit_level(case, result.levels[name], seed))
            for name in ("baseline", "graph_networks")
        )
        record["fresh_gain"] = with_graph - baseline
    return record


def fit_level(case, level, seed):
    """The audit's procedure on the whole table. `best_estimator` would omit the small weights."""
    options = case.get_audit_options()
    members = [{"model": member.model, **member.settings} for member in level.members]
    model = gw.GraphClassifier("ensemble", members=members, link=options["link"], random_state=seed)
    return model.fit(options["table"], options["y"], edges=options.get("edges"))


def read_records(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def print_summary(records):
    headings = ["Tables", "Mean gain", "Fresh gain", *VERDICTS, "Covered", "Narrowest"]
    print(f"| Suites | Rows | {' | '.join(headings)} |\n| --- |" + " ---: |" * 10)
    groups = [("null", NULL_SUITES, [size]) for size in ROW_COUNTS]
    groups += [("gain", GAIN_SUITES, [size]) for size in ROW_COUNTS]
    groups += [(suite, [suite], ROW_COUNTS) for suite in SUITES] + [("all", SUITES, ROW_COUNTS)]
    for label, suites, sizes in groups:
        if group := [r for r in records if r["case"][0] in suites and r["case"][1] in sizes]:
            cells = [label, f"{sizes[0]:,}" if len(sizes) == 1 else "all", *summarize_group(group)]
            print("|", " | ".join(map(str, cells)), "|")


def summarize_group(records):
    verdicts = Counter(record["verdict"] for record in records)
    deployed = [record for record in records if "fresh_gain" in record]
    covered_count = sum(r["low"] <= r["fresh_gain"] <= r["high"] for r in deployed)
    return [
        len(records),
        f"{np.mean([record['mean'] for record in records]):+.3f}",
        f"{np.mean([record['fresh_gain'] for record in deployed]):+.3f}" if deployed else "",
        *(verdicts[verdict] for verdict in VERDICTS),
        f"{covered_count} of {len(deployed)}" if deployed else "",
        f"± {min(record['high'] - record['mean'] for record in records):.4f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=10, help="tables for each suite and size")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--suites", nargs="+", default=SUITES, choices=SUITES)
    parser.add_argument("--rows", nargs="+", type=int, default=ROW_COUNTS, choices=ROW_COUNTS)
    parser.add_argument("--shard", nargs=2, type=int, default=(0, 1), metavar=("INDEX", "COUNT"))
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--summary", action="store_true", help="run nothing")
    options = parser.parse_args()
    seeds, (index, count) = (
        range(options.first_seed, options.first_seed + options.seeds),
        options.shard,
    )
    cases = [] if options.summary else list(itertools.product(seeds, options.suites, options.rows))
    finished = [record["case"] for record in read_records(options.results)]
    for seed, suite, row_count in cases[index::count]:
        if [suite, row_count, seed] not in finished:
            record = run_case(suite, row_count, seed, options.jobs)
            with options.results.open("a") as file:
                print(json.dumps(record), file=file)
    print_summary(read_records(options.results))


if __name__ == "__main__":
    main()
