"""Graph file formats and graph objects of other libraries."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from graphworth.data import read_table
from graphworth.exceptions import InputError
from graphworth.graphs.edges import join_edges, read_edges

# Row 0 is isolated, so only the format can determine the index base.
EXPECTED = [[0, 0, 0, 0], [0, 0, 2.5, 0], [0, 2.5, 0, 1], [0, 0, 1, 0]]
WRITERS = {"graphml": nx.write_graphml, "gml": nx.write_gml, "net": nx.write_pajek}


def to_matrix(graph):
    return graph.to_scipy().toarray().tolist()


def build_networkx_graph(ids):
    graph = nx.Graph()
    graph.add_nodes_from(sorted(ids))
    graph.add_edge(ids[1], ids[2], weight=2.5)
    graph.add_edge(ids[2], ids[3])
    return graph


@pytest.mark.parametrize("ids", [["dee", "O'Neil", "a b", "cy"], [0, 3, 1, 2], [4, 2, 1, 3]])
@pytest.mark.parametrize("suffix", [None, "graphml", "gml", "net", "graphml.gz"])
def test_node_names_are_ids(tmp_path, ids, suffix):
    source = build_networkx_graph(ids)
    if suffix:
        path = tmp_path / f"graph.{suffix}"
        WRITERS[suffix.removesuffix(".gz")](source, path)
        source = path
    table = read_table({"x": [0.5, 0.1, 0.2, 0.7], "node": ids})
    graph, id_column = join_edges(source, table, id_column=None, target=None)
    assert (to_matrix(graph), id_column) == (EXPECTED, "node")
    assert to_matrix(read_edges(source, 4, ids=ids)) == EXPECTED


def test_networkx_direction():
    assert read_edges(nx.DiGraph([(0, 1)]), 2, directed=True).edge_index.tolist() == [[0], [1]]
    assert read_edges(nx.Graph([(0, 1)]), 2, directed=True).n_edges == 2


def test_pajek_sections_keep_their_direction(tmp_path):
    (tmp_path / "a.net").write_text("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n")
    graph = read_edges(tmp_path / "a.net", 3, directed=True)
    assert to_matrix(graph) == [[0, 0, 0], [1, 0, 1], [0, 1, 0]]
    with_ids = read_edges(tmp_path / "a.net", 3, ids=["c", "a", "b"], directed=True)
    assert to_matrix(with_ids) == to_matrix(graph)


def test_graphml_name_attribute(tmp_path):
    ids = ["dee", "bo", "ann", "cy"]
    graph = nx.convert_node_labels_to_integers(build_networkx_graph(ids), label_attribute="name")
    nx.write_graphml(graph, tmp_path / "graph.graphml")
    table = read_table({"person": ids})
    joined, _ = join_edges(tmp_path / "graph.graphml", table, id_column=None, target=None)
    assert to_matrix(joined) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.net", "*Vertices 4\n*Edges\n2 3 2.5\n3 4\n"),
        (
            "a.net",
            '% x\n% y\n*Vertices 4\n1 "v1"\n2 "v2"\n3 "v3"\n4 "v4"\n*Arcs\n2 3 2.5\n3 4 1\n',
        ),
        ("a.txt", "%%MatrixMarket matrix coordinate real symmetric\n4 4 2\n3 2 2.5\n4 3 1\n"),
        (
            "a.gml",
            "graph [ node [ id 0 ] node [ id 1 ] node [ id 2 ] node [ id 3 ]\n"
            "edge [ source 1 target 2 weight 2.5 ]" + " edge [ source 2 target 3 ]" * 2 + " ]",
        ),
    ],
)
def test_format_determines_index_base(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    table = read_table({"id": range(4)})
    assert to_matrix(read_edges(tmp_path / name, 4)) == EXPECTED
    assert to_matrix(join_edges(tmp_path / name, table, id_column=None, target=None)[0]) == EXPECTED


@pytest.mark.parametrize("convert", [sparse.coo_array, np.asarray])
def test_matrix_market_matches_the_matrix(tmp_path, convert):
    matrix = np.tril(EXPECTED)
    io.mmwrite(tmp_path / "a.mtx", convert(matrix))
    (tmp_path / "a.mtx.gz").write_bytes(gzip.compress((tmp_path / "a.mtx").read_bytes()))
    for name in ("a.mtx", "a.mtx.gz"):
        assert to_matrix(read_edges(tmp_path / name, 4, directed=True)) == matrix.tolist()


def test_pyg_data():
    torch = pytest.importorskip("torch")
    data_class = pytest.importorskip("torch_geometric.data").Data
    edge_index, weight = torch.tensor([[1, 2], [2, 3]]), torch.tensor([2.5, 1], requires_grad=True)
    data = data_class(edge_index=edge_index, edge_weight=weight)
    assert to_matrix(read_edges(data, 4)) == EXPECTED
    assert read_edges(data, 5).n_nodes == 5
    data = data_class(x=torch.zeros(4, 1), edge_index=edge_index, edge_attr=weight[:, None])
    assert to_matrix(read_edges(data, 4, weight="edge_attr")) == EXPECTED
    with pytest.raises(InputError, match="table has 5"):
        read_edges(data, 5)


def test_dict_of_columns_and_one_based_array():
    columns = {"source": [1, 2], "target": np.array([2, 3]), "weight": pd.Series([2.5, 1])}
    assert to_matrix(read_edges(columns, 4, index_base=0)) == EXPECTED
    assert read_edges([[1], [4]], 4, index_base=1, directed=True).edge_index.tolist() == [[0], [3]]


@pytest.mark.parametrize(
    "edge_set",
    ["calls.csv", [[0, 1], [1, 2]], np.eye(2), pd.DataFrame([[0, 1]]), nx.path_graph(3)],
)
@pytest.mark.parametrize("names", ["a", "ab"])
def test_dict_of_edge_sets_lists_the_valid_forms(edge_set, names):
    with pytest.raises(InputError, match=r"one edge set: .*dict of columns.*networkx.*keys 'a'"):
        read_edges(dict.fromkeys(names, edge_set), 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("%%MatrixMarket matrix coordinate pattern general\n4 4 2\n1 2\n", "as Matrix Market"),
        ("*Vertices 4\n*Edgeslist\n1 2 3\n", "Edgeslist"),
        ("*Vertices 2\n1 ann\n2 ann\n*Edges\n1 2\n", "distinct labels"),
        ("*Vertices 4\n*Edges\n1 9\n", "as Pajek"),
    ],
)
def test_invalid_structure(tmp_path, text, message):
    (tmp_path / "graph.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_edges(tmp_path / "graph.txt", 4)


@pytest.mark.parametrize("suffix", ["graphml", "gml", "mtx"])
def test_content_of_another_format(tmp_path, suffix):
    path = tmp_path / f"graph.{suffix}"
    path.write_text("0,1\n1,2\n")
    with pytest.raises(InputError, match=f"graph.{suffix} cannot be read as"):
        read_edges(path, 4)


def test_npz_with_corrupt_compressed_data(tmp_path):
    path = tmp_path / "edges.npz"
    np.savez_compressed(path, edge_index=[[0], [1]])
    data = bytearray(path.read_bytes())
    # The data follows a 30-byte header, the name and the extra field. 0xFF is no valid block type.
    data[30 + data[26] + data[28]] = 0xFF
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"edges\.npz cannot be read as edges"):
        read_edges(path, 2)
