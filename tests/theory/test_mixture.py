import numpy as np
import pytest
from numpy.testing import assert_allclose

from graphworth import theory
from graphworth.exceptions import InputError
from graphworth.theory import Mixture

RAGGED = Mixture([0.3, 0.7], [[1], [0.4, 0.6]], [[[0]], [[-6], [6]]], [[[1]], [[0.5], [2]]])
VALID_ARGUMENTS = {"prior": [1], "weights": [[1]], "means": [[[0, 0]]], "variances": [[[1, 1]]]}


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_fit_recovers_mixture(covariance):
    fitted = Mixture.fit(*RAGGED.sample(8000), covariance=covariance)
    assert np.count_nonzero(fitted.weights, axis=1).tolist() == [1, 2]
    x = np.linspace(-9, 9, 50)
    assert_allclose(fitted.density(x), RAGGED.density(x), atol=0.012)


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_fit_degenerate_data(covariance):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.full(200, 0.1), np.eye(3)[rng.integers(3, size=200)], rng.random(200)])
    mixture = Mixture.fit(X, ["b"] * 199 + ["a"], covariance=covariance)
    assert_allclose(mixture.prior, [0.005, 0.995])
    assert np.isfinite(mixture.density(X, log=True)).all()
    assert np.isfinite(theory.predict_ccns(mixture, 3, 200, samples=50)).all()


def test_full_fit_is_scale_invariant():
    X, y = Mixture.random(2, 2, 8).sample(400)
    units = 10.0 ** np.array([0, 8, -8, 4, -6, 7, -7, 0])
    unscaled, scaled = (Mixture.fit(X * unit, y, covariance="full") for unit in (1, units))
    assert_allclose(scaled.means / units, unscaled.means, atol=1e-6)
    assert np.isfinite(theory.predict_ccns(scaled, 3, 400, samples=50)).all()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"prior": [0.5]}, "sum to 1"),
        ({"weights": [[1], [1]]}, "one entry for each"),
        ({"means": [[0, 0]]}, "Class 0 has"),
        ({"means": [[[0, np.nan]]]}, "finite"),
        ({"variances": [[[1, 0]]]}, "positive"),
        ({"variances": [[[[1, 2], [2, 1]]]]}, "positive"),
        ({"variances": [[[[1, 0.5], [0, 1]]]]}, "symmetric"),
    ],
)
def test_invalid_mixture(overrides, message):
    with pytest.raises(InputError, match=message):
        Mixture(**VALID_ARGUMENTS | overrides)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: theory.expected_mass(
                Mixture(**VALID_ARGUMENTS | {"variances": [[np.eye(2)]]}), 1
            ),
            "diag",
        ),
        (lambda: theory.neighbor_classes(RAGGED, -1), "at least 0"),
        (lambda: theory.posterior_mass(RAGGED, [[1, 2]], 1), r"\(n, 1\)"),
        (lambda: theory.predict_ccns(RAGGED, 5, 5), "at most 4"),
        (lambda: Mixture.fit([[0], [1]], [0, None]), "missing labels"),
    ],
)
def test_invalid_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()
