import pickle

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from graphworth.neighbors.index import NeighborIndex
from graphworth.neighbors.ivf import MIN_RECALL
from graphworth.neighbors.search_options import SearchOptions


@pytest.fixture(scope="module")
def clusters():
    rng = np.random.default_rng(0)
    centers = 2 * rng.normal(size=(30, 24))
    return 1e4 + centers[rng.integers(30, size=21_000)] + rng.normal(size=(21_000, 24))


def test_reported_recall_matches_queries(clusters):
    points, queries = clusters[:20_000], clusters[20_000:]
    index = NeighborIndex(points, search=SearchOptions(approximate=True))
    result = index.query(queries, 10)
    expected = NearestNeighbors(n_neighbors=10).fit(points - 1e4).kneighbors(queries - 1e4)[1]
    recall = (result.index[:, :, None] == expected[:, None]).any(axis=2).mean()
    assert MIN_RECALL <= recall < 1
    assert index.recall == pytest.approx(recall, abs=0.015)
    distances = np.linalg.norm(points[result.index] - queries[:, None], axis=2)
    np.testing.assert_allclose(result.distance, distances)
    single_result = pickle.loads(pickle.dumps(index)).query(queries[7:8], 10)
    np.testing.assert_array_equal(single_result.index, result.index[7:8])


def test_exact_fallback_on_noise():
    noise = np.random.default_rng(0).normal(size=(20_200, 60))
    index = NeighborIndex(noise[200:], search=SearchOptions(approximate=True))
    result = index.query(noise[:200], 5)
    expected = NearestNeighbors(n_neighbors=5).fit(noise[200:]).kneighbors(noise[:200])[1]
    np.testing.assert_array_equal(result.index, expected)
    assert index.recall is None
