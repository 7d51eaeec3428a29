"""The paper's search for a mixture in which aggregation increases class separation.

No such mixture exists (docs/theory.md has the proof). The search verifies this numerically, and
provides the data of two figures.
"""

import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from graphworth.theory import formulas
from graphworth.theory.checks import check_count, check_non_negative
from graphworth.theory.formulas import Array
from graphworth.theory.mixture import Mixture


@dataclass(frozen=True)
class SearchSetting:
    """One row of Table 4. `ccns_weight` is the paper's lambda."""

    columns: int
    components: int
    classes: int
    ccns_weight: float
    learning_rate: float = 0.01
    epochs: int = 10_000
    patience: int = 3_000

    def __post_init__(self) -> None:
        for name in ("columns", "components", "epochs", "patience"):
            check_count(name, getattr(self, name))
        check_count("classes", self.classes, 2)
        check_non_negative("ccns_weight", self.ccns_weight)
        check_non_negative("learning_rate", self.learning_rate)


TABLE_4 = tuple(
    SearchSetting(*values)
    for values in itertools.product((1, 2, 5, 10, 50), (2, 5, 10), (2, 5), (0.0, 1.0, 5.0, 10.0))
)


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The state with the lowest L_SED. A counter-example would have a negative `sed_loss`."""

    setting: SearchSetting
    mixture: Mixture
    eps: float
    k: float
    sigma: float
    sed_loss: float
    epochs: int


class _Unconstrained(NamedTuple):
    """The unconstrained parameters that Adam optimises."""

    prior: Array
    weights: Array
    means: Array
    deviations: Array
    scalars: Array  # eps, k and sigma


class _State(NamedTuple):
    epoch: Array
    params: _Unconstrained
    optimizer: optax.OptState
    best: _Unconstrained
    best_loss: Array
    best_epoch: Array


def search(
    settings: Sequence[SearchSetting] = TABLE_4,
    *,
    seed: int = 0,
    progress: Callable[[SearchResult], None] | None = None,
) -> list[SearchResult]:
    """Minimise L_SED - lambda L_CCNS for each setting, with one thread per core.

    Args:
        settings: The mixture sizes and optimiser settings.
        seed: Seed of the initial parameters.
        progress: Called with each result, in order.

    Returns:
        One result per setting.
    """
    results = []
    # Compiled code releases the GIL, and threads share the compilation cache.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for result in pool.map(partial(_search_setting, seed=seed), settings):
            results.append(result)
            if progress:
                progress(result)
    return results


def _search_setting(setting: SearchSetting, seed: int) -> SearchResult:
    shape = (setting.classes, setting.components, setting.columns)
    rng = np.random.default_rng([seed, *shape, round(1000 * setting.ccns_weight)])
    initial = _Unconstrained(
        prior=np.zeros(shape[:1]),
        weights=rng.normal(size=shape[:2]),
        means=rng.normal(size=shape),
        deviations=rng.normal(0, 0.5, shape),
        scalars=rng.uniform([0, 0, 0], [2, 10, 2]),
    )
    with jax.enable_x64():  # thread-local
        hyperparameters = float(setting.ccns_weight), float(setting.learning_rate)
        p, (eps, k, sigma), loss, epochs = jax.device_get(
            _train(initial, *hyperparameters, setting.epochs, setting.patience)
        )
    mixture = Mixture(np.exp(p.log_prior), np.exp(p.log_weights), p.means, p.variances)
    return SearchResult(
        setting, mixture, float(eps), float(k), float(sigma), float(loss), int(epochs)
    )


def _apply_constraints(params: _Unconstrained) -> tuple[formulas.Parameters, Array]:
    """Return the mixture and (eps, k, sigma). Lower bounds keep densities finite and k >= 1."""
    p = formulas.Parameters(
        jax.nn.log_softmax(params.prior),
        jax.nn.log_softmax(params.weights),
        params.means,
        (jax.nn.softplus(params.deviations) + 1e-3) ** 2,
    )
    return p, jax.nn.softplus(params.scalars) + jnp.array([1e-3, 1, 1e-3])


def _compute_loss(params: _Unconstrained, ccns_weight: Array) -> tuple[Array, Array]:
    """Return the objective and L_SED, both summed over unordered pairs of classes."""
    p, (eps, k, sigma) = _apply_constraints(params)
    embedded = formulas.add_noise(p, sigma**2 / k)
    sed_loss = jnp.sum(jnp.exp(formulas.log_sed(p)) - jnp.exp(formulas.log_sed(embedded))) / 2

    def compute_ccns() -> Array:
        fractions = formulas.normalize_masses(formulas.log_expected_mass(p, eps))
        return jnp.sum(formulas.compute_distances(fractions)) / 2

    # The cube masses dominate the cost of an epoch, and have weight 0 in a quarter of Table 4.
    ccns_loss = jax.lax.cond(ccns_weight > 0, compute_ccns, lambda: 0.0)
    return sed_loss - ccns_weight * ccns_loss, sed_loss


@jax.jit
def _train(
    initial: _Unconstrained,
    ccns_weight: Array,
    learning_rate: Array,
    epochs: Array,
    patience: Array,
) -> tuple[formulas.Parameters, Array, Array, Array]:
    adam = optax.adam(learning_rate)

    def should_continue(state: _State) -> Array:
        return (state.epoch < epochs) & (state.epoch - state.best_epoch <= patience)

    def train_epoch(state: _State) -> _State:
        gradient, loss = jax.grad(_compute_loss, has_aux=True)(state.params, ccns_weight)
        updates, optimizer = adam.update(gradient, state.optimizer)
        best = jax.tree.map(
            partial(jnp.where, loss < state.best_loss),
            (state.params, loss, state.epoch),
            (state.best, state.best_loss, state.best_epoch),
        )
        params = optax.apply_updates(state.params, updates)
        return _State(state.epoch + 1, params, optimizer, *best)

    initial_state = _State(0, initial, adam.init(initial), initial, jnp.inf, 0)
    final = jax.lax.while_loop(should_continue, train_epoch, initial_state)
    return *_apply_constraints(final.best), final.best_loss, final.epoch
