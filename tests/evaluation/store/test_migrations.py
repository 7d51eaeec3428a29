import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import graphworth as gw

FIXTURES = Path(__file__).parents[2] / "fixtures/format_1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
RUN_NAMES = ["knn", "edges", "link_time", "budgets"]


def select_stored_keys(value, stored):
    """`value` without the keys, at any depth, that `stored` lacks."""
    if isinstance(stored, dict):
        return {key: select_stored_keys(value[key], item) for key, item in stored.items()}
    if isinstance(stored, list):
        return [select_stored_keys(*pair) for pair in zip(value, stored, strict=True)]
    return value


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


@pytest.fixture
def old_run(tmp_path):
    return shutil.copytree(FIXTURES / "runs/edges", tmp_path / "run")


@pytest.fixture
def run_audit(old_run, fast_protocol):
    def run(**changes):
        options = {"target": "y", "edges": FIXTURES / "edges.csv", "id": "name", "directed": True}
        return gw.audit(
            FIXTURES / "table.csv", protocol=fast_protocol, out=old_run, jobs=1, **options | changes
        )

    return run


@pytest.mark.parametrize("name", [*(f"runs/{name}" for name in RUN_NAMES), "wards/run"])
def test_run_opens_with_every_stored_value(name):
    directory = FIXTURES / name
    stored, result = json.loads((directory / "result.json").read_text()), gw.load(directory)
    assert select_stored_keys(result.to_dict(), stored) == stored
    assert result.predictions.equals(pl.read_parquet(directory / "predictions.parquet"))
    assert stored["data"]["name"] in result.to_html()


@pytest.mark.parametrize("name", RUN_NAMES)
def test_best_estimator_predicts_the_same_labels(name, monkeypatch):
    monkeypatch.chdir(FIXTURES)  # the recorded path of the table is relative
    model = gw.load(f"runs/{name}").best_estimator()
    options = {"edges": "new_edges.csv"} if name == "edges" else {}
    labels = model.predict(pl.read_csv("new_table.csv").drop("y"), **options)
    assert labels.tolist() == EXPECTED[f"best_{name}"]["labels"]


def test_best_estimator_applies_the_recorded_group_and_link():
    model = gw.load(FIXTURES / "wards/run").best_estimator(FIXTURES / "wards/wards.csv")
    assert model.group == "ward" and model.classes_.tolist() == ["no", "yes"]


def test_audit_of_the_same_data_moves_the_run(old_run, run_audit):
    files, expected = read_files(old_run), gw.load(old_run).to_dict()
    assert run_audit().format == gw.load(old_run).format == 2
    assert read_files(old_run / "format-1") == files
    assert gw.load(old_run / "format-1").to_dict() == expected


def test_interrupted_move_is_completed(old_run, run_audit):
    files = read_files(old_run)
    (old_run / "format-1").mkdir()
    (old_run / "result.json").rename(old_run / "format-1/result.json")
    run_audit()
    assert read_files(old_run / "format-1") == files


def test_audit_of_other_data_leaves_the_run_unchanged(old_run, run_audit):
    files = read_files(old_run)
    with pytest.raises(gw.InputError, match="other data"):
        run_audit(drop="a")
    assert read_files(old_run) == files and not (old_run / "format-1").exists()


def test_moved_run_is_not_overwritten(old_run, run_audit):
    files = read_files(old_run)
    shutil.copytree(FIXTURES / "runs/knn", old_run / "format-1")
    with pytest.raises(gw.InputError, match="both hold a format 1 run"):
        run_audit()
    assert read_files(old_run) == files
    assert read_files(old_run / "format-1") == read_files(FIXTURES / "runs/knn")
