"""Inference of the id column and of the index base."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from graphworth.data import read_table
from graphworth.exceptions import InputError
from graphworth.graphs.edges import join_edges, write_edges
from graphworth.graphs.graph import Graph
from graphworth.graphs.knn_graph import knn_graph

ROW_COUNT = 200
RNG = np.random.default_rng(0)
POSITIONS = np.arange(ROW_COUNT)
SHUFFLED = RNG.permutation(ROW_COUNT)
FEATURES = RNG.normal(size=ROW_COUNT)
# Nodes 0 to 198 have edges, so adding 1 gives valid 0-based positions too.
ENDPOINTS = np.stack([POSITIONS[:-1], np.roll(POSITIONS[:-1], 7)])
SHUFFLED_ROWS = np.argsort(SHUFFLED)[ENDPOINTS]


def join_columns(endpoints, columns, id_column=None, **options):
    table = read_table({"x": FEATURES, **columns})
    edges = pl.DataFrame({"source": endpoints[0], "target": endpoints[1]})
    graph, name = join_edges(
        edges, table, id_column=id_column, target="y", directed=True, **options
    )
    return to_pairs(graph.edge_index), name


def to_pairs(edge_index):
    return set(zip(*edge_index.tolist(), strict=True))


@pytest.mark.parametrize("name", ["node_id", "account"])
@pytest.mark.parametrize(
    "ids", [SHUFFLED, SHUFFLED + 1, SHUFFLED * 3 + 1000, SHUFFLED.astype(str).astype(object) + "x"]
)
def test_infer_id_column(name, ids):
    assert join_columns(ids[SHUFFLED_ROWS], {name: ids}) == (to_pairs(SHUFFLED_ROWS), name)


@pytest.mark.parametrize("ids", [SHUFFLED.astype(float), [f"{i:04}" for i in SHUFFLED]])
def test_integer_ids_match_by_value(ids):
    assert join_columns(ENDPOINTS, {"code": ids}) == (to_pairs(SHUFFLED_ROWS), "code")


def test_several_candidates():
    with pytest.raises(InputError, match=r"'node_id', 'rank'.*--id"):
        join_columns(ENDPOINTS, {"rank": POSITIONS, "node_id": SHUFFLED})
    expected = (to_pairs(SHUFFLED_ROWS), "node_id")
    assert join_columns(ENDPOINTS, {"rank": POSITIONS, "node_id": SHUFFLED}, "node_id") == expected
    assert join_columns(ENDPOINTS, {"copy": SHUFFLED, "node_id": SHUFFLED}) == expected


def test_pandas_index_column(tmp_path):
    frame = pd.DataFrame({"node_id": SHUFFLED, "x": FEATURES})
    for saved, name in [(frame, "node_id"), (frame[["x"]].set_axis(SHUFFLED), "Unnamed: 0")]:
        saved.to_csv(tmp_path / "nodes.csv")
        table, edges = read_table(tmp_path / "nodes.csv"), pd.DataFrame(ENDPOINTS.T)
        graph, id_column = join_edges(edges, table, id_column=None, target=None, directed=True)
        assert (to_pairs(graph.edge_index), id_column) == (to_pairs(SHUFFLED_ROWS), name)


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"y": SHUFFLED},
        {"price": SHUFFLED + 0.5},
        {"views": RNG.integers(0, ROW_COUNT, ROW_COUNT)},
        {"income": RNG.permutation(5 * ROW_COUNT)[:ROW_COUNT]},
        {"store_id": SHUFFLED % 20},
        {"id": POSITIONS + 1},
        {"name": [f"p{i}" for i in SHUFFLED]},
    ],
)
def test_unrelated_columns_join_by_position(columns):
    assert join_columns(ENDPOINTS, columns) == (to_pairs(ENDPOINTS), None)


def test_few_endpoints_do_not_identify_a_feature():
    with pytest.raises(InputError, match="row positions or values of column 'income'"):
        join_columns(np.array([[0], [2]]), {"income": SHUFFLED * 2})


@pytest.mark.parametrize("name", ["node_id", "account"])
@pytest.mark.parametrize(
    ("value", "message"), [(None, "1 missing"), (6, "'6' repeat"), (900, "'5'")]
)
@pytest.mark.parametrize("index", [{}, {"Unnamed: 0": POSITIONS}])
def test_invalid_id_column(name, value, message, index):
    ids = [value if i == 5 else i for i in SHUFFLED.tolist()]
    with pytest.raises(InputError, match=f"column '{name}'.*{message}"):
        join_columns(ENDPOINTS, {**index, name: ids})


@pytest.mark.parametrize(
    ("columns", "rows"),
    [({}, ENDPOINTS), ({"id": POSITIONS}, ENDPOINTS), ({"id": SHUFFLED}, SHUFFLED_ROWS)],
)
def test_missing_zero_needs_index_base(columns, rows):
    with pytest.raises(InputError, match="--index-base 0 or --index-base 1"):
        join_columns(ENDPOINTS + 1, columns)
    assert join_columns(ENDPOINTS + 1, columns, index_base=1)[0] == to_pairs(rows)
    unshifted = np.argsort(columns.get("id", POSITIONS))[ENDPOINTS + 1]
    assert join_columns(ENDPOINTS + 1, columns, index_base=0)[0] == to_pairs(unshifted)


def test_shuffled_ids_from_one_with_endpoints_from_zero():
    columns = {"id": SHUFFLED + 1}
    with pytest.raises(InputError, match=r"source_row.*--id 'id' --index-base 0"):
        join_columns(ENDPOINTS, columns)
    assert join_columns(ENDPOINTS, columns, "id", index_base=0)[0] == to_pairs(SHUFFLED_ROWS)
    assert join_columns(ENDPOINTS + 1, columns, "id", index_base=0)[0] == to_pairs(SHUFFLED_ROWS)


def test_positional_inputs_ignore_id_columns():
    table = read_table({"id": SHUFFLED})
    graph = Graph.from_edges(ENDPOINTS + 1, ROW_COUNT)
    frame = {"source_row": ENDPOINTS[0] + 1, "target_row": ENDPOINTS[1] + 1}
    for source in (graph, graph.edge_index, graph.to_scipy(), frame):
        for name in (None, "id"):
            joined, id_column = join_edges(
                source, table, id_column=name, target=None, directed=True
            )
            assert (to_pairs(joined.edge_index), id_column) == (to_pairs(ENDPOINTS + 1), name)


def test_sparse_table():
    table = read_table(sparse.eye_array(ROW_COUNT))
    graph, id_column = join_edges(
        pd.DataFrame(ENDPOINTS.T), table, id_column=None, target=None, directed=True
    )
    assert (to_pairs(graph.edge_index), id_column) == (to_pairs(ENDPOINTS), None)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npz"])
@pytest.mark.parametrize("ids", [POSITIONS, POSITIONS + 1, SHUFFLED, SHUFFLED + 1])
@pytest.mark.parametrize("id_column", [None, "id"])
def test_export_round_trip(tmp_path, suffix, ids, id_column):
    table, path = read_table({"id": ids, "x": FEATURES}), tmp_path / f"graph{suffix}"
    for graph in (knn_graph(FEATURES[:, None], 3), Graph.from_edges(ENDPOINTS + 1, ROW_COUNT)):
        write_edges(graph, path, table=table, id_column=id_column)
        joined, _ = join_edges(path, table, id_column=id_column, target=None, directed=True)
        assert to_pairs(joined.edge_index) == to_pairs(graph.edge_index)


def test_export_without_position_columns(tmp_path):
    graph, path = knn_graph(FEATURES[:, None], 3), tmp_path / "graph.csv"
    write_edges(graph, path, table=read_table({"id": POSITIONS}))
    assert path.read_text().startswith("source,target,distance\n")
    table = read_table({"id": SHUFFLED})
    with pytest.raises(InputError, match="--index-base 0 for positions"):
        join_edges(path, table, id_column=None, target=None)
    joined, _ = join_edges(path, table, id_column=None, target=None, directed=True, index_base=0)
    assert to_pairs(joined.edge_index) == to_pairs(graph.edge_index)


@pytest.mark.parametrize("name", ["county", "tolokers", "twitch_de", "minesweeper"])
def test_real_graphs(shared, name):
    nodes, edges = (shared / "data" / name / f"{part}.csv.gz" for part in ("nodes", "edges"))
    graph, id_column = join_edges(
        edges, read_table(nodes), id_column=None, target=None, directed=True
    )
    ids = pd.read_csv(nodes)["id"].to_numpy()
    expected = pd.read_csv(edges).query("source != target").to_numpy().T
    assert (to_pairs(ids[graph.edge_index]), id_column) == (to_pairs(expected), "id")
