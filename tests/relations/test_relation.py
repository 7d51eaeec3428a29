"""The contract of every kind of relation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from graphworth.relations.builder import BuilderRelation
from graphworth.relations.edge_set import EdgeRelation
from graphworth.relations.links import LinkRelation
from graphworth.relations.relation import FoldInput, GraphOptions, NodeTable

RELATIONS = [BuilderRelation(), EdgeRelation(), LinkRelation(columns=["ward"])]
OPTIONS = GraphOptions(ks=(4,))


@pytest.fixture
def nodes():
    """Every given edge has an earlier row as its source."""
    rng = np.random.default_rng(0)
    x, links = rng.normal(size=(300, 3)).astype(np.float32), {"ward": rng.integers(40, size=300)}
    edges = sparse.csr_array(np.tril(rng.random((300, 300)) < 0.03, -1).astype(np.float32))
    return replace(NodeTable.from_features(x, links), edges={"edges": edges})


def to_dense(graphs):
    (graph,) = graphs.by_k.values()
    return graph.to_scipy().toarray() > 0


@pytest.mark.parametrize("has_time", [False, True])
@pytest.mark.parametrize("relation", RELATIONS, ids=lambda relation: relation.kind)
def test_control_preserves_degrees_and_time_order(nodes, relation, has_time):
    nodes = replace(nodes, time=np.arange(300.0) if has_time else None)
    fold = FoldInput(nodes, np.arange(200), np.arange(200, 240), OPTIONS)
    original = to_dense(relation.build_graphs(fold))
    control = to_dense(relation.build_random_graphs(fold))
    np.testing.assert_array_equal(control.sum(axis=1), original.sum(axis=1))
    assert control[original].mean() < 0.4
    assert np.triu(control).any() != has_time


@pytest.mark.parametrize("relation", RELATIONS, ids=lambda relation: relation.kind)
def test_new_rows_match_test_rows(nodes, relation):
    (codes,), (edges,) = nodes.links.values(), nodes.edges.values()
    old = NodeTable.from_features(nodes.x[:290], {"ward": codes[:290]})
    new = NodeTable.from_features(nodes.x[290:], {"ward": codes[290:]})
    fitted = relation.fit(replace(old, edges={"edges": edges[:290, :290]}), OPTIONS)
    sources, graph = fitted.transform(replace(new, edges=nodes.edges), hop_count=1)
    actual = np.zeros((10, 300), bool)
    actual[:, np.r_[sources, 290:300]] = graph.to_scipy().toarray()[-10:] > 0
    expected = to_dense(relation.build_graphs(FoldInput(nodes, np.arange(290), options=OPTIONS)))
    assert actual.any()
    np.testing.assert_array_equal(actual, expected[290:])
