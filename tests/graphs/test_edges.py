import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.graphs.edges import read_edges, write_edges
from graphworth.graphs.graph import Graph
from graphworth.graphs.knn_graph import knn_graph

NAMES = ["ann", "bo", "cy"]
UNWEIGHTED = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
WEIGHTED = [[0, 0, 0], [2.5, 0, 0], [0, 3, 0]]


@pytest.fixture
def read_matrix(tmp_path):
    def read_matrix(text, **options):
        (tmp_path / "edges.csv").write_text(text)
        return read_edges(tmp_path / "edges.csv", 3, **options).to_scipy().toarray().tolist()

    return read_matrix


@pytest.mark.parametrize(
    ("text", "ids", "expected"),
    [
        ("0,1\n1,2\n", None, UNWEIGHTED),
        ("0 1\n1 2\n", None, UNWEIGHTED),
        ("# citations\n0\t1\n1\t2\n", None, UNWEIGHTED),
        ("a,b\n0,1\n1.0,2\n", None, UNWEIGHTED),
        ("ann,bo\nbo,cy\n", NAMES, UNWEIGHTED),
        ("payer,payee\nann,bo\nbo,cy\n", NAMES, UNWEIGHTED),
        ("30,20\n20,10\n", np.array([30.0, 20.0, 10.0]), UNWEIGHTED),
        ("007,7\n7,07\n", ["007", "7", "07"], UNWEIGHTED),
        (",a,b\n0,0,1\n1,1,2\n", None, UNWEIGHTED),
        ("Target,Source\n1,0\n2,1\n", None, UNWEIGHTED),
        ("FR,NA\nNA,US\n", ["FR", "NA", "US"], UNWEIGHTED),
        ("0,1,2.5\n1,2,3\n", None, WEIGHTED),
        ("ann,bo,2.5\nbo,cy,3\n", NAMES, WEIGHTED),
        ("a;b;weight\n0;1;2,5\n1;2;3\n", None, WEIGHTED),
        ("id,weight,from,to\n7,2.5,0,1\n8,3,1,2\n", None, WEIGHTED),
        ("0,1,1\n0,1,2.5\n1,2,3\n2,2,9\n2,0,0\n", None, WEIGHTED),
    ],
)
def test_text_files(read_matrix, text, ids, expected):
    assert read_matrix(text, ids=ids, directed=True) == expected


def test_undirected_by_default(read_matrix):
    assert read_matrix("0,1,2\n1,0,1\n1,2,3\n") == [[0, 2, 0], [2, 0, 3], [0, 3, 0]]


def test_other_source_types(tmp_path):
    frame = pl.DataFrame({"a": [0, 1], "b": [1, 2], "weight": [2.5, 3]})
    frame.write_excel(tmp_path / "edges.xlsx")
    matrix = sparse.csr_matrix(WEIGHTED)
    sparse.save_npz(tmp_path / "matrix.npz", matrix)
    files = [tmp_path / "edges.xlsx", str(tmp_path / "matrix.npz")]
    for source in [*files, frame, pd.DataFrame(frame.rows()), matrix, Graph.from_scipy(matrix)]:
        assert read_edges(source, 3, directed=True).to_scipy().toarray().tolist() == WEIGHTED
    assert (
        read_edges([[0, 1], [1, 2]], 3, directed=True).to_scipy().toarray().tolist() == UNWEIGHTED
    )


def test_tensor_source():
    torch = pytest.importorskip("torch")
    graph = read_edges(torch.tensor([[0], [2]]), 3)
    assert graph.edge_index.tolist() == [[2, 0], [0, 2]]


def test_cora(shared):
    assert read_edges(shared / "data/cora/cora.npz", 2708).n_edges == 10556


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npz"])
@pytest.mark.parametrize("weighted", [False, True])
def test_round_trip(tmp_path, suffix, weighted):
    X = np.random.default_rng(0).normal(size=(20, 2)).repeat(2, axis=0)
    graph = knn_graph(X, 3)
    if weighted:
        graph = Graph(graph.edge_index, 40, np.exp(-graph.distance), graph.distance)
    path = tmp_path / f"graph{suffix}"
    write_edges(graph, path)
    restored = read_edges(path, 40, directed=True)
    assert list(tmp_path.iterdir()) == [path]
    assert (restored.n_edges, restored.weight is not None) == (120, weighted)
    for values in ("weight", "distance"):
        assert (restored.to_scipy(values=values) != graph.to_scipy(values=values)).nnz == 0


@pytest.mark.parametrize(
    ("text", "ids", "message"),
    [
        ("1,2\n2,3\n", None, "0 to 2: '3'"),
        ("8,9\n0,1\n", None, "'8', '9'"),
        ("ann,bo\nbo,cy\n", None, "--id"),
        ("dee,bo\nann,eve\n", NAMES, "'dee', 'eve'"),
        ("0,1\n1,\n", None, "row numbers"),
        ("ann,bo\n", ["ann", "bo", "bo"], "'bo' repeat"),
        ("0,1,1\n1,2,heavy\n", None, "'heavy'"),
        ("0,1,1\n1,2,-4\n", None, "-4"),
        ("0\n1\n", None, "each end"),
        ("1,1\n", None, "No edge"),
        ("source,target\n", None, "No edge"),
    ],
)
def test_invalid_files(read_matrix, text, ids, message):
    with pytest.raises(InputError, match=message):
        read_matrix(text, ids=ids)


def test_invalid_sources_and_paths(tmp_path):
    np.savez(tmp_path / "other.npz", x=[1])
    (tmp_path / "empty.npz").touch()
    for name in ("other.npz", "empty.npz", "absent.npz"):
        with pytest.raises(InputError, match="edge_index"):
            read_edges(tmp_path / name, 3)
    with pytest.raises(InputError, match="table has 4"):
        read_edges(sparse.csr_array(UNWEIGHTED), 4)
    graph = Graph.from_edges([[0], [1]], 2)
    with pytest.raises(InputError, match="must end in"):
        write_edges(graph, tmp_path / "graph.txt")
    with pytest.raises(InputError, match="cannot be written"):
        write_edges(graph, tmp_path / "empty.npz" / "graph.csv")
