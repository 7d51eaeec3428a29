import numpy as np
import pytest
from numpy.testing import assert_allclose

from graphworth import theory
from graphworth.theory import Mixture


def test_neighbor_classes_limits(mixture):
    for eps in (0, 1e-9, 0.5, 30, np.inf):
        assert_allclose(theory.neighbor_classes(mixture, eps).sum(axis=1), 1, 1e-12)
    assert_allclose(
        theory.neighbor_classes(mixture, 1e-9), theory.neighbor_classes(mixture, 0), 1e-10
    )
    assert_allclose(
        theory.neighbor_classes(mixture, 1e4), theory.neighbor_classes(mixture, np.inf), 1e-10
    )
    assert_allclose(theory.posterior_mass(mixture, mixture.means[0, 0], np.inf), [mixture.prior])
    assert not theory.expected_mass(mixture, 0).any()


def test_permutation_and_shift_invariance(mixture):
    order = np.roll(np.arange(mixture.n_classes), 1)
    transformed = Mixture(
        mixture.prior[order],
        mixture.weights[order],
        mixture.means[order] + 1e3,
        mixture.variances[order],
    )
    for measure in (theory.expected_mass, theory.ccns_closed_form, theory.sed):
        assert_allclose(
            measure(transformed, 0.4), measure(mixture, 0.4)[np.ix_(order, order)], 1e-9
        )


def test_jensen_bound(mixture):
    estimate = theory.ccns_estimate(mixture, 0.3, samples=100)
    assert (estimate.jensen_bound <= estimate.mean + 1e-12).all()


def test_standard_error_matches_seed_deviation():
    mixture = Mixture.random(2, 2, 2)
    runs = [theory.ccns_estimate(mixture, 0, seed, samples=200) for seed in range(150)]
    deviation = np.std([run.mean for run in runs], axis=0)
    assert_allclose(np.mean([run.standard_error for run in runs], axis=0), deviation, 0.2)


def test_suggest_eps_contains_k_rows():
    mixture = Mixture.random(3, 2, 3)
    X, _ = mixture.sample(1000)
    inside = np.abs(X[:, None] - X).max(axis=-1) < theory.suggest_eps(mixture, 10, 1000) / 2
    assert inside.sum(axis=1).mean() - 1 == pytest.approx(10, rel=0.12)
