from types import SimpleNamespace

import pytest

from graphworth.evaluation.results import TrialSummary
from graphworth.paper.settings_figures import plot_hyperparameters


@pytest.fixture
def figures():
    trials = [
        TrialSummary(settings={"k": 1, "graph": "knn"}, validation=(0.1, 0.2, 0.9)),
        TrialSummary(settings={"k": 5, "graph": "knn"}, validation=(0.6, None, 0.8)),
        TrialSummary(settings={"graph": "edges"}, validation=(0.0, 0.0, 0.0)),
    ]
    models = {
        "linear": SimpleNamespace(tried=[TrialSummary(settings={}, validation=(0.5,) * 3)]),
        "$y_$": SimpleNamespace(tried=trials, chosen=[{"k": 5}, {"k": 1}, {"k": 5}]),
    }
    return dict(plot_hyperparameters({"$x_$": SimpleNamespace(models=models, score="macro_f1")}))


def test_skip_unused_hyperparameters(figures):
    assert list(figures) == [7, 10]


def test_selection_counts_with_mathtext_names(figures):
    figures[7].draw_without_rendering()
    (axes,) = figures[7].axes
    ticks = [label.get_text() for label in axes.get_xticklabels()]
    heights = [bar.get_height() for bar in axes.patches]
    assert dict(zip(ticks, heights, strict=True)) == {"1": 1, "5": 2}


def test_boxes_exclude_diverged_trials(figures):
    (axes,) = figures[10].axes
    medians = [
        line.get_ydata()[0]
        for line in axes.lines
        if line.get_color() == "black" and line.get_linestyle() == "-"
    ]
    assert medians == pytest.approx([0.2, 0.7])
