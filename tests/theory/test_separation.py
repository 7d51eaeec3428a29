import numpy as np
from numpy.testing import assert_allclose

from graphworth import theory


def test_sed_ratio_increases_with_k(mixture):
    pairs = np.triu_indices(mixture.n_classes, 1)
    ratios = np.array([theory.sed_ratio(mixture, 0.5 / k)[pairs] for k in (1, 2, 10, 500, 1e9)])
    assert (np.diff(ratios, axis=0) > 0).all()
    assert (ratios < 1).all()
    assert_allclose(ratios[-1], 1, 1e-6)


def test_layer_noise_is_additive(mixture):
    assert_allclose(theory.sed(theory.embedding(mixture, 0.1, layers=3)), theory.sed(mixture, 0.3))
