import json
from dataclasses import replace
from pathlib import Path

import pytest
from synthetic_datasets import make_neighbor_labels

import graphworth as gw

WARDS = Path(__file__).parents[1] / "fixtures/format_1/wards"
TABLE = make_neighbor_labels(0, 240)


def list_key_paths(value, prefix=""):
    """The dotted path of every key in a JSON value. All items of a list share one path."""
    if isinstance(value, list):
        return {path for item in value for path in list_key_paths(item, prefix)}
    if not isinstance(value, dict):
        return set()
    children = (list_key_paths(item, f"{prefix}{key}.") for key, item in value.items())
    return {prefix + key for key in value}.union(*children)


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    """result.json of the audit that wrote the format 1 fixture."""
    out = tmp_path_factory.mktemp("run")
    options = {"link": "ward", "group": "ward", "protocol": WARDS / "protocol.toml"}
    gw.audit(WARDS / "wards.csv", target="outcome", out=out, **options)
    return json.loads((out / "result.json").read_text())


def test_format_2_fields(content):
    assert (content["format"], content["task"]) == (2, "classification")
    split = content["split"]
    assert (split["method"], split["column"], split["automatic"]) == ("group", "ward", False)
    assert (content["verdict"], content["best_graph"]) == ("helps", "link:ward")
    relation = content["graphs"]["link:ward"]["relation"]
    assert relation == {"kind": "link", "columns": ["ward"], "is_transductive": True}
    assert content["method"]["source"] == str(WARDS / "wards.csv")


def test_format_2_keeps_format_1_keys(content):
    expected = list_key_paths(json.loads((WARDS / "run/result.json").read_text()))
    assert "method.protocol.own" in expected
    assert expected - list_key_paths(content) == set()


def test_in_memory_audit_without_gain_has_no_source_or_best_graph(fast_protocol):
    result = gw.audit(TABLE["table"], TABLE["y"], protocol=fast_protocol)
    assert result.verdict != "helps"
    assert (result.best_graph, result.method.source, result.method.command) == (None, None, None)


def test_replaced_result_leaves_no_stale_edges(fast_protocol, tmp_path):
    gw.audit(**TABLE, protocol=fast_protocol, out=tmp_path)
    assert (tmp_path / "audited-edges.npz").exists()
    result = gw.audit(**TABLE | {"edges": None}, protocol=fast_protocol, out=tmp_path)
    assert gw.load(tmp_path) == result and list(result.graphs) == ["knn"]
    assert not (tmp_path / "audited-edges.npz").exists()


def test_loaded_result_refits_same_estimator(fast_protocol, tmp_path):
    result = gw.audit(**TABLE, protocol=replace(fast_protocol, folds=5), out=tmp_path)
    expected = result.best_estimator()
    estimator = gw.load(tmp_path).best_estimator(TABLE["table"], TABLE["y"])
    assert estimator.members_ == expected.members_ and expected.members[0]["model"] == "graph_trees"
    assert (estimator.transduction_ == expected.transduction_).all()


@pytest.mark.parametrize("name", ["result.json", "predictions.parquet", "audited-edges.npz"])
def test_truncated_file_is_reported(fast_protocol, tmp_path, name):
    gw.audit(**TABLE, protocol=fast_protocol, out=tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:100])
    with pytest.raises(gw.InputError, match="is damaged"):
        gw.load(tmp_path)
