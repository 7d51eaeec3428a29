import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import skew

from graphworth.exceptions import InputError
from graphworth.graphs.graph import Graph
from graphworth.graphs.measures import ccns, components, homophily, hubs


@pytest.fixture
def labeled_graph():
    """A graph with uneven degrees and isolated rows, and its labels."""
    rng = np.random.default_rng(0)
    y, edges = rng.integers(4, size=400), rng.integers(400, size=(2, 3000))
    is_kept = ((y[edges[0]] == y[edges[1]]) | (rng.random(3000) < 0.5)) & (edges[1] >= 10)
    return Graph.from_edges(edges[:, is_kept], 400), y


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_ccns_matches_all_pairs(labeled_graph, metric):
    graph, y = labeled_graph
    counts = graph.to_scipy().toarray() @ np.eye(4)[y]
    is_kept = counts.any(axis=1)
    fractions, labels = counts[is_kept] / counts[is_kept].sum(axis=1, keepdims=True), y[is_kept]
    pairs = cdist(fractions, fractions, metric)
    pairs = 1 - pairs if metric == "cosine" else pairs
    expected = [[pairs[labels == a][:, labels == b].mean() for b in range(4)] for a in range(4)]
    np.testing.assert_allclose(ccns(graph, np.array(list("abcd"))[y], metric), expected, 1e-12)


def test_ccns_isolated_class_is_nan():
    result = ccns(Graph.from_edges([[0, 1], [1, 0]], 3), ["z", "z", "a"])
    np.testing.assert_array_equal(result, [[np.nan, np.nan], [np.nan, 0]])
    assert np.isnan(ccns(Graph.from_edges([[], []], 2), [0, 1])).all()


def test_homophily_reference_values():
    result = homophily(Graph.from_edges([[1, 2, 0, 4], [0, 1, 2, 3]], 5), [0, 0, 0, 0, 1])
    assert (result.edge, result.adjusted, result.isolated) == pytest.approx((0.75, -1 / 7, 1))
    graph = Graph.from_edges([[0, 1, 2, 2, 3, 4], [1, 2, 0, 3, 4, 5]], 6)
    result = homophily(graph, [0, 0, 0, 0, 1, 1])
    assert result.label_informativeness == pytest.approx(0.251776, abs=1e-6)


def test_homophily_matches_pyg(labeled_graph):
    utils = pytest.importorskip("torch_geometric.utils")
    graph, y = labeled_graph
    data, result = graph.to_pyg(y=y), homophily(graph, y)
    edge, node, insensitive = (
        utils.homophily(data.edge_index, data.y, method=method)
        for method in ("edge", "node", "edge_insensitive")
    )
    # PyG counts a row without neighbours as 0.
    node *= graph.n_nodes / (graph.n_nodes - result.isolated)
    expected = pytest.approx((edge, node, insensitive), abs=1e-6)
    assert (result.edge, result.node, result.class_insensitive) == expected


@pytest.mark.parametrize(
    ("edges", "y", "count", "reason"),
    [
        ([[0], [1]], [7, 7, 7], 3, "only one class"),
        ([[0], [1]], [7, 7, 8], 2, "within one class"),
        ([[], []], [7, 7, 8], 5, "no edges"),
    ],
)
def test_undefined_measure_reasons(edges, y, count, reason):
    result = homophily(Graph.from_edges(edges, 3), y)
    assert len(result.undefined) == count
    assert reason in result.undefined["adjusted"]
    assert all(getattr(result, name) is None for name in result.undefined)


@pytest.mark.parametrize("y", [[0, 1], ["a", None, "b"], [0, np.nan, 1]])
def test_invalid_labels(y):
    with pytest.raises(InputError, match="label"):
        homophily(Graph.from_edges([[0], [1]], 3), y)


def test_hubs_and_components():
    graph = Graph.from_edges([[0, 0, 0, 4], [1, 2, 3, 5]], 7)
    result = hubs(graph)
    assert (result.most_readers, result.top_share, result.unread) == (3, 0.75, 5)
    assert result.skewness == pytest.approx(skew([3, 0, 0, 0, 1, 0, 0]))
    assert (components(graph).count, components(graph).largest) == (3, 4)
