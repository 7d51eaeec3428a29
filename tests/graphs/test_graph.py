import numpy as np
import pytest

from graphworth.exceptions import InputError
from graphworth.graphs.graph import Graph
from graphworth.graphs.knn_graph import knn_graph


def test_scipy_rows_are_targets():
    graph = Graph.from_edges([[1, 2], [0, 0]], 3, weight=[2, 3])
    assert graph.to_scipy().toarray().tolist() == [[0, 2, 3], [0, 0, 0], [0, 0, 0]]
    restored = Graph.from_scipy(graph.to_scipy())
    assert (restored.edge_index.tolist(), restored.weight.tolist()) == ([[1, 2], [0, 0]], [2, 3])


def test_zero_distance_scipy_round_trip():
    graph = knn_graph(np.ones((5, 2)), 2)
    assert graph.to_scipy().sum() == 10
    restored = Graph.from_scipy(graph.to_scipy(values="distance"), values="distance")
    assert restored.distance.tolist() == [0] * 10


def test_pyg_aggregates_from_sources():
    layers = pytest.importorskip("torch_geometric.nn")
    X = np.array([[0.0], [0.0], [3.0], [7.0]])
    data = knn_graph(X[1:], 1).to_pyg(X[1:], ["b", "a", "b"])
    assert layers.SimpleConv("mean")(data.x, data.edge_index).ravel().tolist() == [3, 0, 3]
    assert data.y.tolist() == [1, 0, 1]
    data = knn_graph(X, 1).to_pyg(X)
    assert data.edge_distance.tolist() == [0, 0, 3, 4]
    assert layers.GCNConv(1, 2)(data.x, data.edge_index, data.edge_weight).shape == (4, 2)


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ([[0, 1], [1, 2], [2, 0]], {}, "Transpose"),
        ([[0, -1], [3, 1]], {}, "got -1, 3"),
        ([[0.5], [1]], {}, "0.5"),
        ([["a"], ["b"]], {}, "row numbers"),
        ([[0], [1]], {"weight": [-2]}, "got -2"),
        ([[0], [1]], {"weight": [1, 2]}, "each of 1 edges"),
    ],
)
def test_invalid_edges(edges, options, message):
    with pytest.raises(InputError, match=message):
        Graph.from_edges(edges, 3, **options)
