"""Headers, column roles, comments and separators of edge tables."""

import gzip

import numpy as np
import pandas as pd
import pytest

from graphworth.exceptions import InputError
from graphworth.graphs.edges import read_edges

ROW_COUNT = 200
RNG = np.random.default_rng(0)
PAIRS = np.array(
    [(7, 0), *dict.fromkeys(map(tuple, RNG.integers(2, ROW_COUNT - 1, (500, 2)).tolist()))]
)
PAIRS = PAIRS[PAIRS[:, 0] != PAIRS[:, 1]]
EDGES = pd.DataFrame(PAIRS, columns=["source", "target"])
FLAGS = RNG.integers(0, 2, len(PAIRS))


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, row_count=ROW_COUNT, **options):
        (tmp_path / "edges.txt").write_text(text)
        return read_edges(tmp_path / "edges.txt", row_count, directed=True, **options)

    return read_text


def assert_edges(graph, pairs, weights=None):
    actual = list(map(tuple, graph.edge_index.T.tolist()))
    expected = list(map(tuple, np.asarray(pairs).tolist()))
    assert sorted(actual) == sorted(expected)
    if weights is None:
        assert graph.weight is None
    else:
        actual_weights = dict(zip(actual, graph.weight, strict=True))
        assert actual_weights == pytest.approx(dict(zip(expected, weights, strict=True)))


@pytest.mark.parametrize("edge_count", [150, len(PAIRS)])
@pytest.mark.parametrize("index_name", ["edge_id", "id", "index", "call", None])
@pytest.mark.parametrize("names", [["node_a", "node_b"], ["caller", "callee"], [0, 1]])
def test_index_column_is_ignored(read_text, edge_count, index_name, names):
    frame = EDGES.head(edge_count).set_axis(names, axis=1).rename_axis(index_name)
    assert_edges(read_text(frame.to_csv()), PAIRS[:edge_count])
    assert_edges(read_edges(frame, ROW_COUNT, directed=True), PAIRS[:edge_count])


def test_headerless_index_column(read_text):
    assert_edges(read_text(EDGES.to_csv(header=False)), PAIRS)
    with pytest.raises(InputError, match="can each be an endpoint"):
        read_text(EDGES.head(150).to_csv(header=False))


def test_unique_source_is_endpoint(read_text):
    pairs = np.column_stack([np.arange(1, ROW_COUNT), np.arange(ROW_COUNT - 1) // 2])
    frame = pd.DataFrame(pairs, columns=["id", "parent"]).assign(depth=FLAGS[: len(pairs)] + 1)
    assert_edges(read_text(frame.to_csv(index=False)), pairs)
    assert_edges(read_text(frame.to_csv(index=False, header=False)), pairs, frame["depth"])


@pytest.mark.parametrize("names", [["source", "target"], ["caller", "callee"]])
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("edge_type", FLAGS),
        ("timestamp", 1_600_000_000 + FLAGS),
        ("id", np.arange(len(PAIRS))),
        ("channel", "calls"),
        ("since", "2021-03-04"),
        ("distance", "far"),
    ],
)
def test_other_columns_are_ignored(read_text, names, position, name, values):
    frame = EDGES.set_axis(names, axis=1)
    frame.insert(position, name, values)
    assert_edges(read_text(frame.to_csv(index=False)), PAIRS)


@pytest.mark.parametrize(
    "text",
    [
        "Source,Target,Type\n2,0,Directed\n1,2,Directed\n",
        "source,target,relation,since\n2,0,calls,2021-03-04\n1,2,calls,2021-03-04\n",
        "to_id,from_id\n0,2\n2,1\n",
        "a,b,from,to\n2,0,2020-01-01,2021-01-01\n1,2,2020-01-01,2021-01-01\n",
        "2,0,calls\n1,2,pays\n",
        "# source target time\n2 0 5\n1 2 0\n",
        "# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n2\t0\n1\t2\n",
        "#target,source\n0,2\n2,1\n",
        "#,source,target\n1,2,0\n2,1,2\n",
        "% a comment\n2 0 # first\n% another\n1 2\n",
        "2 0 {}\n1 2 {}\n",
        "% asym unweighted\n% 2 3 3\n3 1 \n2 3 \n",
        "% asym posweighted\n3 1\t4\t1600000000\n2 3\t1\t1600000001\n",
        "2.000000000000000000e+00 0.000000000000000000e+00\n1e+00 2e0\n",
    ],
)
def test_unweighted_layouts(read_text, text):
    assert_edges(read_text(text, 3), [(2, 0), (1, 2)])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("# source target\n2 0 2.5\n1 2 1\n", {}),
        ("# source,target\n2,0,2.5\n1,2,1\n", {}),
        ("# a citation graph\n2 0 2.5\n1 2 1\n", {}),
        ("2 0 2,5\n1 2 1\n", {}),
        ("2 0 {'weight': 2.5, 'kind': 'a b'}\n1 2 {}\n", {}),
        ("2,0,{'weight': np.float64(2.5)}\n1,2,{'weight': 1}\n", {}),
        ("2 0 {'calls': 2.5}\n1 2 {'calls': 1}\n", {"weight": "calls"}),
        ("a,b,weight,calls\n2,0,9,2.5\n1,2,9,1\n", {"weight": "Calls"}),
        ("2 0 7 2.5\n1 2 7 1\n", {"weight": "3"}),
        ("2::0::2.5\n1::2::1\n", {"separator": "::"}),
        (",0,1,2\n0,2,0,2.5\n1,1,2,1\n", {}),
    ],
)
def test_weighted_layouts(read_text, text, options):
    assert_edges(read_text(text, 3, **options), [(2, 0), (1, 2)], [2.5, 1])


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_default_header_is_ambiguous(read_text, separator):
    with pytest.raises(InputError, match="default header that pandas writes"):
        read_text(pd.DataFrame(PAIRS).to_csv(index=False, sep=separator))


def test_default_header_disambiguated_by_data(read_text):
    ids = np.arange(ROW_COUNT) + 1000
    assert_edges(read_text(pd.DataFrame(ids[PAIRS]).to_csv(index=False), ids=ids), PAIRS)
    weighted = pd.DataFrame(PAIRS).assign(**{"2": FLAGS + 0.5})
    assert_edges(read_text(weighted.to_csv(index=False)), PAIRS, FLAGS + 0.5)
    assert_edges(read_text("0,1\n1,2\n2,3\n"), [(0, 1), (1, 2), (2, 3)])
    assert_edges(read_text("0 1\n0 5\n3 9\n"), [(0, 1), (0, 5), (3, 9)])


def test_scientific_notation(read_text):
    assert_edges(read_text("from,to\n0,1e+05\n99999,3\n", 100_001), [(0, 100_000), (99_999, 3)])
    assert_edges(read_text("100000,x\n", 2, ids=["x", "1e+05"]), [(1, 0)])
    assert_edges(read_text("12e3,12000\n", 2, ids=["12000", "12e3"]), [(1, 0)])


@pytest.mark.parametrize("separator", [",", "\t", " ", "|"])
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("pattern", ["a:{}", "x-y;{}", "O'Neil{}", "#tag{}", "%{}", "{0};{0}"])
def test_punctuation_in_ids(read_text, separator, header, pattern):
    ids = np.array([pattern.format(index) for index in range(ROW_COUNT)])
    rows = [["payer", "payee"]] * header + ids[PAIRS].tolist()
    assert_edges(read_text("\n".join(map(separator.join, rows)), ids=ids), PAIRS)


def test_separator_option_overrides_detection(read_text):
    ids = ["a", "b c", "a,b", "c"]
    assert_edges(read_text("a,b c\n", 4, ids=ids), [(0, 1)])
    assert_edges(read_text("a,b c\n", 4, ids=ids, separator="space"), [(2, 3)])


def test_compressed_file(tmp_path):
    text = "% comment\n" + EDGES.to_csv(index=False, header=False, sep=" ")
    (tmp_path / "edges.txt.gz").write_bytes(gzip.compress(text.encode()))
    assert_edges(read_edges(tmp_path / "edges.txt.gz", ROW_COUNT, directed=True), PAIRS)


def test_three_node_columns_are_ambiguous(read_text):
    frame = EDGES.set_axis(["buyer", "seller"], axis=1).assign(broker=PAIRS[::-1, 0])
    with pytest.raises(InputError, match="'buyer', 'seller', 'broker'"):
        read_text(frame.to_csv(index=False))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("0,0,1,0\n0,0,1,1\n1,1,0,0\n0,1,0,0\n", {}, "adjacency matrix"),
        ("0,2,1,3,2,1\n1,3,2,0,1,3\n", {}, "edge_index"),
        ("% bip unweighted\n1 1\n1 2\n", {}, "bipartite"),
        ("# comment\n0,2\n1,2\n1,2,3\n3,0\n", {}, r"line 4 .*--edge-separator"),
        ("a,b\n0,1\n", {"weight": "calls"}, "--weight"),
        ("a,b\n0,1\n", {"index_base": 2}, "0 or 1"),
        ("a,b\n0,1\n", {"separator": ""}, "--edge-separator"),
        ("0 1 {'weight': }\n", {}, "networkx edge list"),
        ("# comment\n", {}, "No edge"),
    ],
)
def test_invalid_files(read_text, text, options, message):
    with pytest.raises(InputError, match=message):
        read_text(text, 4, **options)
