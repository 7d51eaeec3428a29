import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_ind
from sklearn.metrics import f1_score
from typer.testing import CliRunner

import graphworth as gw
from graphworth.api import benchmarking
from graphworth.cli import app

FAST_PROTOCOL = """
models = ["linear", "graph_trees"]
folds = 2
selection = "best"
inner_folds = 1
epochs = 3
k = [2, 4]
diagnostics = false
"""
PAPER_PROTOCOL = """
base = "paper"
models = ["mlp", "sdgn"]
folds = 3
epochs = 3
hidden = [4]
layers = [1]
learning_rate = [0.1]
k = [2]
final_runs = 0
"""


def make_table(seed):
    x = np.random.default_rng(seed).normal(size=(120, 3))
    return pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "kind": x.sum(axis=1) > 0})


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fast.toml").write_text(FAST_PROTOCOL)
    (tmp_path / "paper.toml").write_text(PAPER_PROTOCOL)
    make_table(0).write_csv("one.csv")
    make_table(1).write_csv("two.csv")
    return tmp_path


def invoke_cli(line, protocol="fast.toml"):
    arguments = [*line.split(), "--target", "kind", "--protocol", protocol, "--jobs", "1"]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_command_writes_outputs_and_resumes_with_added_dataset(working_directory):
    first = json.loads(invoke_cli("benchmark one.csv --json").stdout)
    second = invoke_cli("benchmark one.csv two.csv --json")
    summary = json.loads(second.stdout)
    assert "(6 resumed)" in second.stderr
    assert summary["datasets"]["one"] == first["datasets"]["one"]

    (out,) = (working_directory / "runs").iterdir()
    assert json.loads((out / "benchmark.json").read_text()) == summary
    assert {"table.md", "table.tex", "table.csv"} <= {path.name for path in out.iterdir()}
    assert (out / "figure-7.png").read_bytes().startswith(b"\x89PNG")
    assert (out / "figure-10.pdf").read_bytes().startswith(b"%PDF")
    folds = gw.load(out / "two").predictions.partition_by("fold")
    f1 = np.mean([f1_score(f["label"], f["without_graph"], average="macro") for f in folds])
    assert summary["datasets"]["two"]["models"]["linear"]["macro_f1"]["mean"] == pytest.approx(f1)


def test_builtin_keeps_target_and_has_published_scores(shared):
    options = {"protocol": "fast.toml", "data_dir": shared / "data", "jobs": 1}
    summary = gw.benchmark(
        {"builtin": "abalone", "abalone": make_table(0)}, target="kind", **options
    )
    assert summary.results["builtin"].data["target"] == "Sex"
    assert summary.datasets["builtin"].paper_best.macro_f1 == 0.55
    assert summary.datasets["abalone"].paper_best is None


def test_paper_protocol_prints_unpaired_p_value(working_directory):
    stdout = invoke_cli("audit one.csv --out run", "paper.toml").stdout
    models = gw.load("run").models
    p_value = ttest_ind(models["sdgn"].folds, models["mlp"].folds).pvalue
    assert "p (unpaired)" in stdout
    assert (
        next(row for row in stdout.splitlines() if row.startswith("sdgn")).split()[-1]
        == f"{p_value:.3f}"
    )


@pytest.mark.parametrize(
    ("last_dataset", "message"),
    [
        ("abalon", "Did you mean 'abalone'"),
        ("missing.csv", "does not exist"),
        ("cora", "has no ind"),
    ],
)
def test_invalid_last_dataset_fails_before_training(working_directory, last_dataset, message):
    with pytest.raises(gw.InputError, match=message):
        gw.benchmark(
            ["one.csv", last_dataset], target="kind", data_dir=working_directory, out="out"
        )
    assert not (working_directory / "out").exists()


def test_equal_file_names_get_distinct_directories(working_directory):
    (working_directory / "other").mkdir()
    make_table(2).write_csv("other/One.csv")
    options = {"target": "kind", "protocol": "fast.toml", "jobs": 1, "out": "out"}
    summary = gw.benchmark(["one.csv", "other/One.csv"], **options)
    hashes = [
        gw.load(working_directory / "out" / name).method.data_hash for name in ("one", "one-1")
    ]
    assert hashes == [result.method.data_hash for result in summary.results.values()]
    assert len(set(hashes)) == 2


def test_seconds_accumulate_across_invocations(working_directory, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    options = {"target": "kind", "protocol": "fast.toml", "jobs": 1, "out": "out"}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(benchmarking, "monotonic", iter([0, 500]).__next__)
        patch.setattr(benchmarking, "run_audit", raise_interrupt)
        gw.benchmark("one.csv", **options)
    monkeypatch.setattr(benchmarking, "monotonic", iter([1000, 1020]).__next__)
    assert gw.benchmark("one.csv", **options).datasets["one"].seconds == 520


def test_in_memory_table_requires_name():
    with pytest.raises(gw.InputError, match="a name"):
        gw.benchmark(make_table(0), target="kind")


@pytest.mark.parametrize(
    ("line", "trial_count"), [("audit one.csv", 6), ("benchmark one.csv two.csv", 12)]
)
def test_dry_run_counts_trials_and_writes_nothing(working_directory, line, trial_count):
    before = set(working_directory.iterdir())
    summary = json.loads(invoke_cli(f"{line} --dry-run --json").stdout)
    assert summary["trials"] == trial_count
    assert summary["low_seconds"] <= summary["high_seconds"]
    assert set(working_directory.iterdir()) == before
