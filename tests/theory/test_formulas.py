"""The closed forms against quadrature, and their gradients against finite differences."""

import json
import subprocess
import sys

import jax
import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from graphworth import theory
from graphworth.theory import Mixture, counterexample, formulas


def test_reference_values(shared):
    reference = json.loads((shared / "reference/theory.json").read_text())
    mixture = Mixture(**reference["model"])
    for case in reference["log_posterior_mass"]:
        mass = theory.posterior_mass(mixture, case["x"], case["eps"], log=True)
        assert_allclose(mass, [case["value"]], rtol=0, atol=1e-11)
    for name in ("expected_mass", "neighbor_classes"):
        assert_allclose(
            getattr(theory, name)(mixture, reference[name]["eps"]), reference[name]["value"], 1e-12
        )
    for case in reference["sed"]:
        value = theory.sed(mixture, case["noise_variance"])[tuple(case["classes"])]
        assert_allclose(value, case["value"], 1e-12)


@pytest.mark.parametrize("x", [0, 0.5, -3, 30, -100])
def test_interval_mass_precision(x):
    mixture = Mixture([1], [[1]], [[[0]]], [[[1]]])
    for eps in np.geomspace(1e-12, 1e3, 46):
        with mpmath.workdps(60):
            center, half = mpmath.mpf(-abs(x)), mpmath.mpf(eps) / 2
            expected = mpmath.log(mpmath.ncdf(center + half) - mpmath.ncdf(center - half))
        assert_allclose(theory.posterior_mass(mixture, x, eps, log=True), float(expected), 0, 2e-10)


def test_matches_quadrature():
    mixture = Mixture.random(3, 2, 1, seed=1)
    x = np.linspace(-20, 20, 4001)
    density = (mixture.weights * stats.norm.pdf(x[:, None, None], *get_moments(mixture))).sum(-1)
    endpoints = [
        stats.norm.cdf(x[:, None, None] + half, *get_moments(mixture)) for half in (0.35, -0.35)
    ]
    mass = mixture.prior * (mixture.weights * (endpoints[0] - endpoints[1])).sum(-1)
    assert_allclose(mixture.class_density(x), density, 1e-10)
    expected = integrate.trapezoid(density[:, :, None] * mass[:, None], x, axis=0)
    assert_allclose(theory.expected_mass(mixture, 0.7), expected, 1e-10)
    sed = integrate.trapezoid((density[:, :, None] - density[:, None]) ** 2, x, axis=0)
    assert_allclose(theory.sed(mixture), sed, 1e-10)


def get_moments(mixture):
    return mixture.means[..., 0], np.sqrt(mixture.variances[..., 0])


def test_rotation_invariance():
    mixture = Mixture.random(3, 2, 4)
    rotation = stats.ortho_group.rvs(4, random_state=0)
    rotated = Mixture(
        mixture.prior,
        mixture.weights,
        mixture.means @ rotation,
        rotation.T * mixture.variances[:, :, None] @ rotation,
    )
    x, _ = mixture.sample(5)
    assert_allclose(rotated.density(x @ rotation), mixture.density(x), 1e-10)
    assert_allclose(theory.sed(rotated, 0.3), theory.sed(mixture, 0.3), 1e-10)
    assert_allclose(theory.neighbor_classes(rotated, 0), theory.neighbor_classes(mixture, 0), 1e-10)
    assert_allclose(
        theory.predict_ccns(rotated, 5, 1000), theory.predict_ccns(mixture, 5, 1000), atol=0.04
    )


def test_sed_ratio_under_underflow():
    columns = 3703
    means = np.stack([np.zeros((1, columns)), np.full((1, columns), 0.02)])
    mixture = Mixture([0.5, 0.5], [[1], [1]], means, np.ones_like(means))

    def compute_log_sed(variance):
        separation = -np.expm1(-columns * 0.02**2 / (4 * variance))
        return np.log(2 * separation) - columns / 2 * np.log(4 * np.pi * variance)

    assert theory.sed(mixture)[0, 1] == 0
    assert_allclose(
        theory.sed_ratio(mixture, 0.01)[0, 1],
        np.exp(compute_log_sed(1.01) - compute_log_sed(1)),
        1e-9,
    )
    assert_allclose(
        theory.neighbor_classes(mixture, 1e-9), theory.neighbor_classes(mixture, 0), 1e-9
    )


def test_gradients_match_finite_differences():
    p = Mixture.random(2, 2, 2).parameters
    x = np.array([[0.3, 0.4], [60, -45]])

    def compute_objective(p, eps):
        fractions = formulas.normalize_masses(formulas.log_expected_mass(p, eps))
        ccns_term = formulas.compute_distances(fractions)
        mass_term = formulas.log_posterior_mass(p, x, eps)
        return (
            ccns_term.sum()
            + 1e-3 * mass_term.sum()
            + formulas.log_sed(formulas.add_noise(p, 0.1))[0, 1]
        )

    gradient = jax.jit(jax.grad(compute_objective))
    rng = np.random.default_rng(0)
    for eps in (1e-9, 0.7):
        with jax.enable_x64():
            gradients = jax.device_get(gradient(p, eps))
        for name, values in p._asdict().items():
            step = 1e-6 * rng.normal(size=values.shape)
            up, down = (
                compute_objective(p._replace(**{name: values + s}), eps) for s in (step, -step)
            )
            assert_allclose((getattr(gradients, name) * step).sum(), (up - down) / 2, 1e-5)


def test_import_preserves_jax_precision():
    code = "import graphworth.theory, jax; print(jax.config.jax_enable_x64)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("shape", [(2, 2, 1), (5, 10, 50)])
def test_search_gradient_matches_finite_differences(shape):
    rng = np.random.default_rng(0)
    sizes = (shape[:1], shape[:2], shape, shape, (3,))
    parameters = counterexample._Unconstrained(*(rng.normal(0, 0.2, size) for size in sizes))
    step = counterexample._Unconstrained(*(rng.normal(0, 1e-6, size) for size in sizes))
    value_and_grad = jax.jit(jax.value_and_grad(counterexample._compute_loss, has_aux=True))
    endpoints = [jax.tree.map(op, parameters, step) for op in (np.add, np.subtract)]
    with jax.enable_x64():
        up, down = (float(value_and_grad(end, 1.0)[0][0]) for end in endpoints)
        gradients = jax.device_get(value_and_grad(parameters, 1.0)[1])
    assert_allclose(sum(map(np.vdot, gradients, step)), (up - down) / 2, 1e-5)
