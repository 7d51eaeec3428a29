"""Data and axes of the report's inline SVG charts.

Coordinates are percentages, so a chart fills any width without scaling its text.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from graphworth.evaluation.results import AuditResult, TrialSummary, format_graph_label
from graphworth.evaluation.statistics import Gain
from graphworth.tasks.metrics import METRICS

PADDING_FRACTION = 0.06  # of the data range, at each end, so that no marker lies on the border
MIN_AXIS_RANGE = 0.004
MAX_TICK_STEPS = 6


@dataclass(frozen=True)
class Axis:
    """A linear axis from `low` to `high`. `ticks` maps a value to its label."""

    low: float
    high: float
    ticks: dict[float, str]

    @classmethod
    def from_values(cls, values: Iterable[float], signed: bool = False) -> Self:
        """Create an axis that covers `values`, with ticks at round numbers.

        Args:
            values: At least one value.
            signed: Whether the values are gains, labelled with their sign. Otherwise they are
                scores, and ticks outside [0, 1] are omitted.
        """
        values = list(values)
        padding = max(PADDING_FRACTION * (max(values) - min(values)), MIN_AXIS_RANGE / 2)
        low, high = min(values) - padding, max(values) + padding
        unit = 10 ** math.floor(math.log10((high - low) / MAX_TICK_STEPS))
        step = next(m * unit for m in (1, 2, 5, 10) if (high - low) / (m * unit) <= MAX_TICK_STEPS)
        format_spec = f"{'+' * signed}.{max(0, math.ceil(-math.log10(step) - 1e-9))}f"
        ticks = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        ticks = [tick for tick in ticks if signed or -1e-9 < tick < 1 + 1e-9]
        return cls(low, high, {tick: format(tick, format_spec) if tick else "0" for tick in ticks})

    @classmethod
    def from_categories(cls, counts: list[int]) -> Self:
        """Create an axis that spaces `counts`, such as 1, 3, 10, 100, evenly at 0, 1, 2, 3."""
        return cls(-0.5, len(counts) - 0.5, {index: f"{n:,}" for index, n in enumerate(counts)})

    def to_x(self, value: float) -> str:
        return f"{(value - self.low) / (self.high - self.low):.2%}"

    def to_y(self, value: float) -> str:
        return f"{(self.high - value) / (self.high - self.low):.2%}"


@dataclass(frozen=True)
class LineChart:
    """One line per model, as (index on the x axis, score) pairs."""

    x: Axis
    y: Axis
    lines: dict[str, list[tuple[int, float]]]


def group_gains(audit: AuditResult) -> dict[str, dict[str, Gain]]:
    """Return the rows of the forest plot: gains by group title, then by label."""
    overall = {METRICS[audit.score].label: audit.gain}
    if audit.auc_gain:
        overall[METRICS["roc_auc"].label] = audit.auc_gain
    compared = audit.graphs if len(audit.graphs) > 1 else {}
    graphs = {format_graph_label(name, graph): graph for name, graph in compared.items()}
    groups = {
        "With a graph, over without": overall,
        "Each level, over the one before": _collect_level_gains(audit),
        "Each graph, over no graph": {name: graph.gain for name, graph in graphs.items()},
        "Each graph, over k-NN": {n: g.gain_over_knn for n, g in graphs.items() if g.gain_over_knn},
        "Each graph model, over the MLP": {
            name: model.versus_mlp.gain for name, model in audit.models.items() if model.versus_mlp
        },
    }
    if audit.controls:
        groups["Controls"] = {
            "real graph over no edges": audit.controls.over_no_edges,
            "real graph over random edges": audit.controls.over_rewired,
            "random edges over no graph": audit.controls.rewired_over_no_graph,
        }
    return {title: gains for title, gains in groups.items() if gains}


def _collect_level_gains(audit: AuditResult) -> dict[str, Gain]:
    features = audit.levels.get("graph_features")
    if features is None or features.gain is None or audit.network_gain is None:
        return {}
    return {"graph features": features.gain, "graph networks": audit.network_gain}


def build_gain_axis(gains: Iterable[Gain], margin: float) -> Axis:
    """Create an axis that covers zero, `margin` and the interval of each gain."""
    bounds = [bound for gain in gains for bound in (gain.low, gain.high)]
    return Axis.from_values([0, margin, *bounds], signed=True)


def build_k_charts(audit: AuditResult) -> tuple[dict[str, LineChart], float | None]:
    """Chart each model's best mean validation score against k.

    Returns:
        A chart for each graph on which several k were evaluated, and the best score of a model
        without a graph, if there is one.
    """
    best_scores: dict[str, dict[str, dict[int, float]]] = {}  # by graph, model and k
    baseline_scores = []
    select_best = max if METRICS[audit.score].greater_is_better else min
    for name, model in audit.models.items():
        for trial in model.tried:
            score = _average_validation_scores(trial)
            if score is not None and not model.uses_graph:
                baseline_scores.append(score)
            elif score is not None and (k := trial.settings.get("k")) is not None:
                line = best_scores.setdefault(trial.settings["graph"], {}).setdefault(name, {})
                line[k] = select_best(score, line.get(k, score))
    baseline = select_best(baseline_scores, default=None)
    scores = [s for lines in best_scores.values() for line in lines.values() for s in line.values()]
    charts = {}
    for graph, lines in best_scores.items():
        ks = sorted({k for line in lines.values() for k in line})
        if len(ks) > 1:
            points = {
                name: [(ks.index(k), line[k]) for k in sorted(line)] for name, line in lines.items()
            }
            y_axis = Axis.from_values(scores if baseline is None else [baseline, *scores])
            charts[graph] = LineChart(Axis.from_categories(ks), y_axis, points)
    return charts, baseline


def _average_validation_scores(trial: TrialSummary) -> float | None:
    """Return None if any fold diverged, since the mean of the other folds would be biased."""
    scores = [score for score in trial.validation if score is not None]
    return fmean(scores) if len(scores) == len(trial.validation) else None
