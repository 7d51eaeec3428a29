import numpy as np
import pytest
from scipy import sparse

from graphworth.graphs.adjacency import Adjacency
from graphworth.models.nn.mlp import SDGN


@pytest.mark.parametrize(("include_self", "expected"), [(True, [7, 4.5, 12]), (False, [9, 3, 0])])
def test_sdgn_include_self(include_self, expected):
    graph = Adjacency.from_edges(sparse.csr_array([[0, 1, 1], [1, 0, 0], [0, 0, 0]]))
    operator = SDGN.network.make_operator(graph, {"include_self": include_self})
    assert operator @ np.array([3.0, 6.0, 12.0]) == pytest.approx(expected)
