import numpy as np
import pytest

from graphworth.relations.links import RECENT_ROW_COUNT, link_earlier_rows, link_rows, shuffle_links


@pytest.mark.parametrize("seed", range(5))
def test_link_matches_dense_pairs(seed):
    rng = np.random.default_rng(seed)
    values, is_source = rng.integers(-1, 12, size=40), rng.random(40) < 0.7
    pairs = (values[:, None] == values) & (values >= 0) & is_source & ~np.eye(40, dtype=bool)
    graph, x = link_rows(values, np.flatnonzero(is_source)), rng.normal(size=(40, 3))
    np.testing.assert_array_equal(graph.to_scipy().toarray(), pairs)
    assert graph.to_scipy().nnz == pairs.sum()
    means = pairs @ x / pairs.sum(axis=1, keepdims=True).clip(1)
    np.testing.assert_allclose(graph.normalize_rows() @ x, means, atol=1e-12)
    assert set(graph.find_neighborhood(np.array([0]), 1)) == set(np.flatnonzero(pairs[0]))


def test_large_group_uses_linear_space():
    row_count = 100_000
    graph = link_rows(np.zeros(row_count, dtype=int), np.arange(row_count))
    assert graph.direct.nnz + graph.joins.nnz + graph.members.nnz == 3 * row_count
    assert (graph.compute_degrees() == row_count - 1).all()


def test_sources_are_latest_earlier_rows():
    rng = np.random.default_rng(0)
    values, time = rng.integers(-1, 3, size=300), rng.integers(90, size=300).astype(float)
    edges = link_earlier_rows(values, time, np.arange(300), np.arange(0)).to_scipy().toarray() > 0
    allowed = (values[:, None] == values) & (values >= 0) & (time < time[:, None])
    assert not (edges & ~allowed).any()
    for sources, candidates in zip(edges, allowed, strict=True):
        assert sorted(time[sources]) == sorted(time[candidates])[-RECENT_ROW_COUNT:]


def test_shuffle_preserves_degrees():
    rng = np.random.default_rng(0)
    values, sources = rng.integers(-1, 60, size=400), np.arange(300)
    before = link_rows(values, sources).to_scipy()
    after = link_rows(shuffle_links(values, sources, seed=0), sources).to_scipy()
    np.testing.assert_array_equal(before.sum(axis=1), after.sum(axis=1))
    np.testing.assert_array_equal(before[sources].sum(axis=0), after[sources].sum(axis=0))
    assert before.multiply(after).sum() < 0.5 * before.sum()
