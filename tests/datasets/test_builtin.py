import numpy as np
import pytest
from scipy import sparse

from graphworth.api.auditing import prepare_audit
from graphworth.api.graph_export import export_graph
from graphworth.api.sources import load_source
from graphworth.data import TableOptions
from graphworth.datasets.catalog import DATASETS
from graphworth.datasets.download import read_files
from graphworth.datasets.planetoid import read_nodes
from graphworth.exceptions import InputError


@pytest.fixture
def data_directory(shared):
    return shared / "data"


def load_builtin(name, data_directory, **options):
    return load_source(name, None, TableOptions(**options), data_directory)


# Counted from the files with other tools.
@pytest.mark.parametrize(
    ("name", "numeric", "categorical", "classes"),
    [
        ("abalone", 8, 0, [1307, 1342, 1528]),
        ("adult", 6, 8, [24720, 7841]),
        ("drybean", 16, 0, [1322, 522, 1630, 3546, 1928, 2027, 2636]),
        ("egrid", 12, 0, [3620, 6380]),
        ("isolet", 617, 0, [{6: 298, 13: 299}.get(letter, 300) for letter in range(1, 27)]),
        ("musk", 166, 0, [5581, 1017]),
        ("occupancy", 5, 0, [15810, 4750]),
        ("waveform", 21, 0, [1657, 1647, 1696]),
    ],
)
def test_paper_columns(data_directory, name, numeric, categorical, classes):
    summary = load_builtin(name, data_directory, guards=False).get_summary()
    assert (len(summary["numeric"]), len(summary["categorical"])) == (numeric, categorical)
    assert list(summary["classes"].values()) == classes
    assert (summary["name"], summary["rows"]) == (name, sum(classes))


@pytest.mark.parametrize("name", ["cora", "citeseer", "pubmed"])
def test_citation_network_matches_reference(data_directory, name):
    expected = np.load(data_directory / name / f"{name}.npz")
    parts = tuple(expected[f"x_{part}"] for part in ("data", "indices", "indptr"))
    x, _ = read_nodes(read_files(DATASETS[name], data_directory))
    assert (x != sparse.csr_matrix(parts, shape=expected["x_shape"])).nnz == 0
    dataset = load_builtin(name, data_directory)
    assert np.array_equal(
        dataset.targets.to_codes(), np.where(expected["has_label"], expected["y"], -1)
    )
    dataset = load_source(name, None, TableOptions(), data_directory, edges="citations")
    (edge_set,) = dataset.edges.values()
    edges = np.transpose(edge_set.nonzero()[::-1])
    assert sorted(edges.tolist()) == sorted(expected["edge_index"].T.tolist())


def test_musk_split(data_directory):
    ungrouped = prepare_audit("musk", data_dir=data_directory, no_auto_split=True).plan.dataset
    assert ungrouped.group is None
    assert any("--group molecule" in warning for warning in ungrouped.warnings)
    grouped = prepare_audit("musk", data_dir=data_directory, group="molecule").plan.dataset
    assert len(np.unique(grouped.group_ids)) == 102
    assert grouped.schema.categorical == ()
    assert not any("--group molecule" in warning for warning in grouped.warnings)


def test_occupancy_time_split(data_directory):
    assert load_builtin("occupancy", data_directory, no_auto_split=True).time is None
    time = load_builtin("occupancy", data_directory, time="date").time
    assert np.median(np.diff(np.sort(time))) == 60


def test_keep_dropped_column(data_directory):
    assert load_builtin("egrid", data_directory).schema.dropped == {"stab": "as in the paper"}
    assert "stab" in load_builtin("egrid", data_directory, keep="stab").schema.numeric


def test_file_overrides_builtin_name(data_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "abalone").write_text("size,kind\n1.5,a\n0.2,b\n2.5,a\n0.1,b\n")
    (tmp_path / "waveform").mkdir()
    assert len(load_builtin("abalone", data_directory, target="kind", guards=False).targets) == 4
    assert len(load_builtin("waveform", data_directory).targets) == 5000


def test_export_graph(data_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHWORTH_DATA", str(data_directory))
    options = {"builder": "knn", "k": 2, "scale": True, "seed": 0, "distance": "auto"}
    graph, dataset = export_graph("abalone", tmp_path / "edges.csv", **options)
    assert graph.n_edges == 2 * 4177
    assert dataset.schema.categorical == ()


def test_invalid_name_messages(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'abalone'"):
        load_builtin("abalon", tmp_path)
    with pytest.raises(InputError, match=r"has no abalone\.data.*leave out --data-dir"):
        load_builtin("abalone", tmp_path)
    with pytest.raises(InputError, match="is for cora, citeseer, pubmed"):
        prepare_audit("digits", edges="citations")


def test_citation_network_target(data_directory):
    assert load_builtin("cora", data_directory, target="topic").target == "topic"
    with pytest.raises(InputError, match="Leave out --target"):
        load_builtin("cora", data_directory, target="year")
