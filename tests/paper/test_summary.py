import pytest

from graphworth.paper.summary import (
    OVERALL_COMPARISON,
    compare_across_datasets,
)


def test_signed_rank_exact_p_value(make_dataset_summary):
    # In 2 of the 64 sign assignments of six ranks, the negative ranks sum to at most 1.
    tests = compare_across_datasets(
        [
            make_dataset_summary(gain, ["gcn", "gin"])
            for gain in (-0.01, 0.02, 0.03, 0.04, 0.05, 0.06)
        ]
    )
    overall = tests[OVERALL_COMPARISON]
    assert (overall.wins, overall.ties, overall.losses) == (5, 0, 1)
    assert (overall.median_gain, overall.p_value) == pytest.approx((0.035, 4 / 64))
    assert tests["gin over mlp"].holm_p_value == pytest.approx(8 / 64)


def test_ties_and_single_dataset(make_dataset_summary):
    assert (
        compare_across_datasets([make_dataset_summary(0.0), make_dataset_summary(0.0)])[
            OVERALL_COMPARISON
        ].p_value
        == 1
    )
    assert compare_across_datasets([make_dataset_summary(0.1)]) == {}
