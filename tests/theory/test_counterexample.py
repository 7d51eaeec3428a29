import jax
from numpy.testing import assert_allclose

from graphworth import theory


def test_search_finds_no_counterexample():
    settings = [theory.SearchSetting(2, 2, 2, 1.0, epochs=epochs) for epochs in (1, 300)]
    zero_rate_setting = theory.SearchSetting(2, 2, 2, 1.0, learning_rate=0, patience=7)
    start, end, stopped = theory.search([*settings, zero_rate_setting])
    assert 0 <= end.sed_loss < start.sed_loss
    before, after = (theory.sed(end.mixture, noise)[0, 1] for noise in (0, end.sigma**2 / end.k))
    assert_allclose(end.sed_loss, before - after, 1e-9)
    assert (end.epochs, stopped.epochs) == (300, 8)
    assert not jax.config.jax_enable_x64
