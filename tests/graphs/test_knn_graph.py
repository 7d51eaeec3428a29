import numpy as np
import polars as pl
import pytest
from scipy import sparse

import graphworth as gw

RNG = np.random.default_rng(0)
WORD_COUNTS = RNG.poisson(0.2, size=(60, 50)).astype(float)
MEASUREMENTS = RNG.normal(size=(60, 4))


@pytest.mark.parametrize(
    "convert", [np.asarray, np.ndarray.tolist, pl.DataFrame, sparse.coo_matrix]
)
@pytest.mark.parametrize(("X", "distance"), [(WORD_COUNTS, "cosine"), (MEASUREMENTS, "euclidean")])
def test_auto_distance_equals_explicit_distance(convert, X, distance):
    graph, expected = gw.knn_graph(convert(X), 3, "auto"), gw.knn_graph(X, 3, distance)
    np.testing.assert_array_equal(graph.edge_index, expected.edge_index)
    np.testing.assert_array_equal(graph.distance, expected.distance)


def test_unknown_distance_lists_auto():
    with pytest.raises(gw.InputError, match="auto, euclidean or cosine, got 'cos'"):
        gw.knn_graph(MEASUREMENTS, distance="cos")
