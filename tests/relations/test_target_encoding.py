import numpy as np
import pytest

from graphworth.relations.target_encoding import estimate_key_effect
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Classification


@pytest.mark.parametrize(("prior_row_count", "class_count"), [(2, 2), (10, 2), (6, 4)])
def test_recovers_the_dirichlet_prior(prior_row_count, class_count):
    rng = np.random.default_rng(0)
    codes = rng.integers(2000, size=20_000)
    risks = rng.dirichlet(np.full(class_count, prior_row_count / class_count), 2000)
    y = rng.multinomial(1, risks[codes]).argmax(axis=1)
    effect = estimate_key_effect(codes, Targets.from_codes(y), Classification(class_count))
    assert effect.is_significant
    assert effect.prior_row_count == pytest.approx(prior_row_count, rel=0.15)


@pytest.mark.parametrize("level_count", [20, 300, 100_000])
def test_random_key_is_seldom_significant(level_count):
    rng, task = np.random.default_rng(0), Classification(2)
    targets = Targets.from_codes((np.arange(600) % 3 == 0).astype(int))
    keys = rng.integers(level_count, size=(100, 600))
    assert sum(estimate_key_effect(key, targets, task).is_significant for key in keys) <= 5
