import numpy as np
from scipy import sparse

from graphworth.graphs.rewire import rewire

SOURCES = np.arange(200)


def generate_weights(seed=0):
    rng = np.random.default_rng(seed)
    return (rng.random((300, 300)) < 0.03) * rng.random((300, 300)) * (1 - np.eye(300))


def rewire_dense(before, seed=0, **options):
    return rewire(sparse.csr_array(before), SOURCES, seed, **options).toarray()


def test_preserves_degrees_and_weights():
    before = generate_weights()
    after = rewire_dense(before)
    for part in (np.s_[:, :], np.s_[:200, :200]):
        for axis in (0, 1):
            assert ((after[part] > 0).sum(axis) == (before[part] > 0).sum(axis)).all()
    assert (np.sort(after) == np.sort(before)).all()
    assert not after.diagonal().any()
    assert (after[before > 0] > 0).mean() < 0.06
    assert (rewire_dense(before) == after).all()
    assert (rewire_dense(before, seed=1) != after).any()


def test_training_edges_are_independent():
    before, changed = generate_weights(), generate_weights(1)
    changed[:200, :200] = before[:200, :200]
    assert (rewire_dense(before)[:200, :200] == rewire_dense(changed)[:200, :200]).all()


def test_preserves_time_order():
    before = np.tril(generate_weights())
    after = rewire_dense(before, time=np.arange(300.0))
    assert not np.triu(after).any()
    assert (after[before > 0] > 0).mean() < 0.2


def test_complete_and_empty_graphs_unchanged():
    for before in (1 - np.eye(210), np.zeros((210, 210))):
        assert (rewire_dense(before) == before).all()
