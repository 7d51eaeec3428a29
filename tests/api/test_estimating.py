from dataclasses import replace

from synthetic_datasets import make_gaussian_classes

import graphworth as gw
from graphworth.api.estimating import format_estimates
from graphworth.evaluation.cost import Estimate


def test_trial_count_equals_audit(fast_protocol):
    grids = {"hidden": (4,), "layers": (1,), "k": (2, 3), "model_overrides": {}}
    protocol = replace(fast_protocol, models=("linear", "sdgn"), final_runs=1, **grids)
    options = make_gaussian_classes(0, 120) | {"protocol": protocol, "jobs": 1}
    estimate = gw.estimate(**options)
    assert estimate.trials == sum(gw.audit(**options).method.trials.values()) == 3 * (2 + 3)
    assert estimate.jobs == 1 and estimate.low_seconds <= estimate.high_seconds


def test_estimates_are_summed():
    text = format_estimates({"a": Estimate(6, 1, 2, 3), "b": Estimate(4, 2, 5, 9)}, as_json=False)
    assert "In all: 10 trials, about 7 s to 12 s on 2 workers" in text
