import numpy as np
import pytest
from scipy import stats

from graphworth.evaluation.statistics import (
    FoldScores,
    adjust_holm,
    compute_paired_gain,
    compute_unpaired_p_value,
)

DIFFERENCES = [0.01, 0.02, 0, 0.01, 0.03, -0.01, 0.02, 0.01, 0, 0.01]


def test_corrected_paired_gain():
    gain = compute_paired_gain(DIFFERENCES, np.zeros(10), 1 / 9)
    assert gain.standard_error == pytest.approx(0.00530548, abs=1e-8)
    assert gain.p_value == pytest.approx(0.092092, abs=1e-6)
    assert (gain.low, gain.high) == pytest.approx(stats.t.interval(0.95, 9, 0.01, 0.00530548), 1e-5)


def test_uncorrected_and_unpaired_p_values_match_scipy():
    other = np.linspace(0, 0.01, 10)
    paired = compute_paired_gain(DIFFERENCES, other, 0).p_value
    unpaired = compute_unpaired_p_value(
        FoldScores.from_scores(DIFFERENCES), FoldScores.from_scores(other)
    )
    assert paired == pytest.approx(stats.ttest_rel(DIFFERENCES, other).pvalue)
    assert unpaired == pytest.approx(stats.ttest_ind(DIFFERENCES, other).pvalue)


def test_holm_adjustment():
    assert adjust_holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])
    assert adjust_holm([0.9, 0.6]) == [1, 1]
