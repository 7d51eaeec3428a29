import csv
import json
import shlex
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import graphworth as gw

FAST_PROTOCOL = (
    'models = ["linear", "graph_trees"]\n'
    "folds = 3\ninner_folds = 1\nepochs = 20\ndiagnostics = false\n"
)
SUPERVISED_BUILDER = """
from sklearn.neighbors import NearestNeighbors

class SupervisedNeighbors(NearestNeighbors):
    def fit(self, X, y):
        return super().fit(X + 100 * y[:, None])

def build(k):
    return SupervisedNeighbors(n_neighbors=k)
"""
CLASSES = ["=1+1", "[bold]", "-1"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    y = np.arange(150) % 3
    columns = {"[red]a": y + rng.normal(size=150), "b": rng.normal(size=150), "same": "x"}
    columns["rare"] = ["yes"] * 2 + ["no"] * 148
    pl.DataFrame(columns | {"kind": np.take(CLASSES, y)}).write_csv("my table.csv")
    (tmp_path / "fast.toml").write_text(FAST_PROTOCOL)
    (tmp_path / "large_k.toml").write_text(FAST_PROTOCOL + "k = [500]")
    return tmp_path


AUDIT = ["audit", "my table.csv", "--target", "kind", "--protocol", "fast.toml"]


def test_json_directory_and_python_agree_for_any_jobs(command, working_directory):
    status, stdout, stderr = command(*AUDIT, "--json", "--out", "run", "--jobs", 1, "--seed", 3)
    content = json.loads(stdout)
    assert status == 0 and "6/6 trials" in stderr
    assert (
        content
        == json.loads((working_directory / "run/result.json").read_text())
        == gw.load("run").to_dict()
    )
    result = gw.audit("my table.csv", target="kind", protocol="fast.toml", seed=3, jobs=2)
    assert result.to_dict() == content
    assert content["format"] == 2 and content["data"]["dropped"] == {"same": "constant"}
    assert {"mean", "std", "folds"} <= set(content["models"]["linear"])
    assert (
        json.loads(command(*shlex.split(content["method"]["command"])[1:], "--json")[1]) == content
    )


def test_markup_and_formulas_are_escaped(command, working_directory):
    status, stdout, stderr = command(*AUDIT)
    (run,) = (working_directory / "runs").iterdir()
    assert status == 0 and gw.load(run).sentence in " ".join(stdout.split())
    assert "[red]a" in stderr
    with (run / "predictions.csv").open() as file:
        assert {row["label"] for row in csv.DictReader(file)} == {"'=1+1", "[bold]", "-1"}
    assert set(gw.load(run).predictions["label"]) == set(CLASSES)


def test_default_output_directory_is_resumed(command, working_directory):
    command(*AUDIT)
    assert "(6 resumed)" in command(*AUDIT)[2]
    assert (
        command(*AUDIT, "--seed", 1)[0] == 0
        and len(list((working_directory / "runs").iterdir())) == 2
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", "absent.csv", "--target", "kind"], "absent.csv"),
        (["audit", "my table.csv"], "--target"),
        ([*AUDIT, "--target", "kinds"], "'kind'"),
        ([*AUDIT, "--target", "same"], "class"),
        ([*AUDIT, "--target", "rare"], "rows"),
        ([*AUDIT, "--protocol", "large_k.toml"], "k can be at most 90"),
        ([*AUDIT, "--protocol", "absent.toml"], "neither a file"),
        ([*AUDIT, "--graph", "nn"], "Choose from knn"),
        ([*AUDIT, "--edges", "absent.csv"], "absent.csv"),
        ([*AUDIT, "--labels-per-class", 1], "2 or more"),
        ([*AUDIT, "--jobs", 0], "1 or more"),
        ([*AUDIT, "--margin", -1], "--margin"),
        ([*AUDIT, "--out", "fast.toml"], "is a file"),
        (["graph", "my table.csv", "--no-target", "--k", 150, "--out", "e.csv"], "149"),
        (["graph", "my table.csv", "--no-target", "--out", "my table.csv"], "overwrite"),
        (
            ["graph", "my table.csv", "--no-target", "--graph", "forest", "--out", "e.csv"],
            "--target",
        ),
    ],
)
def test_invalid_input_exits_with_2_and_names_cause(command, working_directory, arguments, message):
    status, stdout, stderr = command(*arguments)
    assert (status, stdout) == (2, "") and message in stderr
    assert not (working_directory / "runs").exists()


def test_forest_graph_uses_builtin_labels(command):
    status, stdout, _ = command("graph", "digits", "--graph", "forest", "--k", 2, "--out", "e.csv")
    assert status == 0 and "3,594 edges" in stdout


def test_user_builder_receives_npz_labels(command, working_directory, monkeypatch):
    monkeypatch.syspath_prepend(working_directory)
    (working_directory / "by_label.py").write_text(SUPERVISED_BUILDER)
    y = np.arange(60) % 3
    np.savez("t.npz", X=np.random.default_rng(0).normal(size=(60, 2)), y=y)
    assert command("graph", "t.npz", "--graph", "by_label:build", "--out", "e.npz")[0] == 0
    source, target = y[np.load("e.npz")["edge_index"]]
    assert len(source) == 300 and (source == target).all()


def test_graph_writes_nearest_neighbors_of_scaled_table(command):
    options = ["--target", "kind", "--drop", "rare", "--k", 2, "--out", "edges.parquet"]
    assert command("graph", "my table.csv", *options)[0] == 0
    x = pl.read_csv("my table.csv").select("[red]a", "b").to_numpy()
    distances = np.linalg.norm((x[:, None] - x) / x.std(axis=0), axis=2)
    nearest = {(n, row) for row in range(150) for n in distances[row].argsort()[1:3]}
    assert set(pl.read_parquet("edges.parquet").select("source", "target").rows()) == nearest


@pytest.mark.parametrize("arguments", [["--help"], ["audit", "--help"]])
def test_help_loads_no_numerical_library(arguments):
    python = [sys.executable, "-X", "importtime", "-m", "graphworth"]
    process = subprocess.run([*python, *arguments], capture_output=True, text=True, check=True)
    modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "Usage" in process.stdout and "typer" in modules
    assert not modules & {"numpy", "polars", "scipy"}
