import numpy as np
import pytest
from scipy import sparse

from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import NodeData, TrainingData
from graphworth.models.registry import HYPERPARAMETERS
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Classification


@pytest.fixture
def make_data():
    """A fold whose graph has uneven degrees and isolated rows. The last 20% are test rows."""

    def generate_data(row_count=120, feature_count=6, density=1.0, is_weighted=False, seed=0):
        rng, shape = np.random.default_rng(seed), (row_count, feature_count)
        x = rng.normal(size=shape) * (rng.random(shape) < density)
        logits = x @ rng.normal(size=(feature_count, 3)) + 0.3 * rng.normal(size=(row_count, 3))
        y = logits.argmax(axis=1)
        edges = sparse.random_array((row_count,) * 2, density=2.5 / row_count, rng=rng).tolil()
        edges.setdiag(0)
        graph = Adjacency.from_edges(edges.tocsr() if is_weighted else edges.tocsr() > 0)
        train, validation, _ = np.split(np.arange(row_count), np.array([6, 8]) * row_count // 10)
        x = x.astype(np.float32) if density == 1 else sparse.csr_matrix(x, dtype=np.float32)
        nodes = NodeData(x, Targets.from_codes(y).restrict_to(train), graph)
        return TrainingData(nodes, Classification(3), validation, y[validation], np.ones(3))

    return generate_data


@pytest.fixture
def make_options():
    """The default hyperparameters and `include_self`, with overrides."""
    defaults = {name: parameter.default for name, parameter in HYPERPARAMETERS.items()}
    return lambda **overrides: defaults | {"include_self": True} | overrides
