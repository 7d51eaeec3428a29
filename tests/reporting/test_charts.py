from dataclasses import replace
from types import SimpleNamespace

import pytest

from graphworth.evaluation.results import TrialSummary
from graphworth.reporting.charts import Axis, build_k_charts
from graphworth.tasks.metrics import METRICS


def test_k_chart_excludes_diverged_trials():
    points = [(10, (0.5, 0.7)), (10, (0.75, 0.75)), (3, (0.25, 0.75)), (3, (0.9, None))]
    trials = [TrialSummary(settings={"k": k, "graph": "knn"}, validation=v) for k, v in points]
    models = {"gcn": SimpleNamespace(uses_graph=True, tried=trials)}
    charts, _ = build_k_charts(SimpleNamespace(models=models, score="accuracy"))
    assert charts["knn"].x.ticks == {0: "3", 1: "10"}
    assert charts["knn"].lines == {"gcn": [(0, 0.5), (1, 0.75)]}


def test_k_chart_shows_the_minimum_of_a_loss(monkeypatch):
    monkeypatch.setitem(METRICS, "loss", replace(METRICS["accuracy"], greater_is_better=False))
    points = [(3, (0.25,)), (3, (0.5,)), (10, (0.75,)), (10, (0.5,))]
    trials = [TrialSummary(settings={"k": k, "graph": "knn"}, validation=v) for k, v in points]
    models = {
        "gcn": SimpleNamespace(uses_graph=True, tried=trials),
        "mlp": SimpleNamespace(uses_graph=False, tried=trials),
    }
    charts, baseline = build_k_charts(SimpleNamespace(models=models, score="loss"))
    assert charts["knn"].lines == {"gcn": [(0, 0.25), (1, 0.5)]}
    assert baseline == 0.25


@pytest.mark.parametrize(
    ("values", "signed", "expected_labels"),
    [
        ([-0.013, 0.03], True, ["-0.01", "0", "+0.01", "+0.02", "+0.03"]),
        ([0.0, 1.0], False, ["0", "0.2", "0.4", "0.6", "0.8", "1.0"]),
        ([1.0, 1.0], False, ["0.998", "0.999", "1.000"]),
    ],
)
def test_axis_tick_labels(values, signed, expected_labels):
    assert list(Axis.from_values(values, signed).ticks.values()) == expected_labels
