import numpy as np
import pytest

from graphworth.evaluation.results import Controls
from graphworth.evaluation.statistics import Gain, compute_paired_gain
from graphworth.evaluation.verdict import determine_verdict, estimate_sample_size
from graphworth.tasks.targets import Targets


def make_gain(low, high):
    return Gain((low + high) / 2, low, high, 0.0, 0.0, ())


def test_equal_scores_are_no_gain_without_nan():
    gain = compute_paired_gain(np.ones(10), np.ones(10), 1 / 9)
    assert (gain.low, gain.high, gain.p_value) == (0, 0, 1)
    assert determine_verdict(gain, 0.01, auc_gain=gain, beats_dummy=True)[:2] == ("no-gain", None)


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (-0.03, -0.001, "hurts"),
        (-0.03, 0.009, "no-gain"),
        (0.001, 0.009, "no-gain"),
        (-0.015, -0.001, "no-gain"),
        (0.001, 0.011, "inconclusive"),
        (0.001, 0.021, "helps"),
        (0.0, 0.02, "inconclusive"),
    ],
)
def test_interval_determines_verdict(low, high, verdict):
    gain = make_gain(low, high)
    assert determine_verdict(gain, 0.01, auc_gain=None, beats_dummy=True)[:2] == (verdict, None)


@pytest.mark.parametrize("gain", [make_gain(-0.02, -0.01), make_gain(0, 0)])
def test_negative_verdict_is_withheld_on_auc_gain_or_dummy_tie(gain):
    verdict, reason, _ = determine_verdict(
        gain, 0.01, auc_gain=make_gain(0.01, 0.05), beats_dummy=True
    )
    assert verdict == "inconclusive" and "ROC AUC" in reason
    verdict, reason, _ = determine_verdict(gain, 0.01, auc_gain=gain, beats_dummy=False)
    assert verdict == "inconclusive" and "dummy baseline" in reason


def test_controls_qualify_helps():
    significant, insignificant = make_gain(0.03, 0.05), make_gain(-0.01, 0.05)

    def apply_controls(no_edges, rewired):
        controls = Controls(
            over_no_edges=no_edges, over_rewired=rewired, rewired_over_no_graph=significant
        )
        return determine_verdict(
            significant, 0.01, auc_gain=None, beats_dummy=True, controls=controls
        )

    assert apply_controls(significant, significant)[:2] == ("helps", None)
    verdict, reason, _ = apply_controls(insignificant, significant)
    assert verdict == "inconclusive" and "architecture" in reason
    verdict, reason, _ = apply_controls(significant, insignificant)
    assert verdict == "helps" and "Degrees alone" in reason


@pytest.mark.parametrize(
    ("low", "high", "positive_count", "expected"),
    [
        (-0.02, 0.02, 500, (8200, None)),  # 1,000 x (1.43 x 0.02 / 0.01) ** 2
        (-0.01, 0.09, 40, (3200, 130)),  # the lower end must pass 0
        (-0.011, 0.029, 500, (33_000, None)),  # counted as half a margin from the margin
    ],
)
def test_sample_size(low, high, positive_count, expected):
    targets = Targets.from_codes((np.arange(1000) < positive_count).astype(int))
    assert estimate_sample_size(make_gain(low, high), 0.01, targets) == expected
