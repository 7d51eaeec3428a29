"""Predictions against real graphs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from graphworth import theory
from graphworth.graphs.knn_graph import knn_graph
from graphworth.graphs.measures import ccns
from graphworth.theory import Mixture
from graphworth.theory.balls import compute_ball_masses, diagonalize_components


@pytest.mark.parametrize("columns", [1, 3, 50, 3703])
def test_ball_mass_matches_noncentral_chi_square(columns):
    mixture = Mixture([1], [[1]], np.zeros((1, 1, columns)), np.full((1, 1, columns), 4.0))
    x, _ = mixture.sample(20)
    curves = compute_ball_masses(diagonalize_components(mixture), x)
    for mass in (1e-6, 1e-3, 0.5):
        squared = 4 * stats.ncx2.ppf(mass, columns, (x**2).sum(axis=1) / 4)
        assert_allclose(curves.compute_log_masses(np.log(squared)), np.log(mass), atol=0.25)


@pytest.mark.parametrize(("columns", "k"), [(1, 1), (5, 25), (50, 5)])
def test_prediction_matches_knn_graph(columns, k):
    mixture = Mixture.random(3, 2, columns, seed=3)
    X, y = mixture.sample(8000)
    assert np.abs(theory.predict_ccns(mixture, k, 8000) - ccns(knn_graph(X, k), y)).mean() < 0.02


def test_complete_graph_follows_prior():
    predicted = theory.predict_ccns(Mixture.random(2, 2, 3), 399, 400, samples=200)
    assert predicted.max() < 0.06


def test_closed_form_can_exceed_ccns():
    mixture = Mixture([0.5] * 2, [[0.8, 0.2]] * 2, [[[0], [-5]], [[0], [5]]], [[[1], [1e-4]]] * 2)
    X, y = mixture.sample(10_000)
    observed = ccns(knn_graph(X, 25), y)[0, 1]
    assert theory.ccns_jensen_bound(mixture, 0.01)[0, 1] < observed < 0.4
    assert theory.ccns_closed_form(mixture, 0.01)[0, 1] == pytest.approx(1.07, abs=0.01)
