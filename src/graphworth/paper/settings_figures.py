"""Figures 7 to 12 of the paper: selection counts and validation scores by hyperparameter value."""

import math
from collections.abc import Iterator, Mapping
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from graphworth.evaluation.results import AuditResult, ModelResult
from graphworth.reporting import style
from graphworth.tasks.metrics import METRICS

AXIS_LABELS = {"k": "Neighbours k", "layers": "Layers", "hidden": "Hidden units"}
MAX_COLUMNS = 4
GROUP_WIDTH = 0.8  # as a fraction of the distance between two x ticks

Slot = tuple[str, int, float, float]  # model name, hyperparameter value, x position, width


def write_hyperparameter_figures(audits: Mapping[str, AuditResult], output_directory: Path) -> None:
    """Write the figures of `plot_hyperparameters` as PNG and PDF."""
    for number, figure in plot_hyperparameters(audits):
        style.save_figure(figure, output_directory, number)


def plot_hyperparameters(audits: Mapping[str, AuditResult]) -> Iterator[tuple[int, Figure]]:
    """Plot the hyperparameters in `AXIS_LABELS`, skipping any that no model searches.

    Args:
        audits: Results by data set name, all under one protocol.

    Yields:
        The figure's number in the paper, and the figure, with one panel per data set.
    """
    first_audit = next(iter(audits.values()))
    models = first_audit.models
    names = [name for name in models if any(_collect_values(models[name], p) for p in AXIS_LABELS)]
    colors = dict(zip(names, cycle(style.PALETTE)))
    plot_types = [
        (7, _draw_selection_count, "Folds that selected it"),
        (10, _draw_score_box, f"Validation {METRICS[first_audit.score].label}"),
    ]
    for first_number, draw, y_label in plot_types:
        for number, (parameter, x_label) in enumerate(AXIS_LABELS.items(), first_number):
            legend = {n: colors[n] for n in names if _collect_values(models[n], parameter)}
            if not legend:
                continue
            figure, panels = _create_panels(list(audits), legend, x_label, y_label)
            for axes, audit in zip(panels, audits.values(), strict=True):
                for name, value, x, width in _arrange_slots(axes, audit, parameter):
                    draw(axes, audit.models[name], parameter, value, x, width, colors[name])
            yield number, figure


def _collect_values(model: ModelResult, parameter: str) -> set[int]:
    return {trial.settings[parameter] for trial in model.tried if parameter in trial.settings}


def _create_panels(
    titles: list[str], legend: dict[str, str], x_label: str, y_label: str
) -> tuple[Figure, list[Axes]]:
    """Create a grid with one panel per title. `legend` maps model names to colours."""
    column_count = min(len(titles), MAX_COLUMNS)
    row_count = math.ceil(len(titles) / column_count)
    figure, grid = style.create_figure(
        max(3.2 * column_count, 5), 2.3 * row_count + 0.7, row_count, column_count
    )
    panels = grid[: len(titles)]
    for axes in grid[len(titles) :]:
        axes.remove()
    for axes, title in zip(panels, titles, strict=True):
        # Matplotlib parses text between two dollar signs as mathtext.
        style.set_title(axes, style.truncate_label(title).replace("$", r"\$"))
    for axes in panels[-column_count:]:
        axes.set_xlabel(x_label)
    for axes in panels[::column_count]:
        axes.set_ylabel(y_label)
    for name, color in legend.items():
        panels[0].plot([], [], "s", color=color, label=style.truncate_label(name))
    style.add_legend(figure, panels[0], column_count=2 + 2 * column_count)
    return figure, panels


def _arrange_slots(axes: Axes, audit: AuditResult, parameter: str) -> Iterator[Slot]:
    """Label the x axis with the values of `parameter`, and yield a slot per value and model."""
    by_model = {name: _collect_values(model, parameter) for name, model in audit.models.items()}
    values = sorted(set().union(*by_model.values()))
    groups = [[name for name in by_model if value in by_model[name]] for value in values]
    width = GROUP_WIDTH / max(2, *map(len, groups))
    axes.set_xticks(range(len(values)), map(str, values))
    axes.set_xlim(-0.5, len(values) - 0.5)
    for center, (value, group) in enumerate(zip(values, groups, strict=True)):
        for index, name in enumerate(group):
            yield name, value, center + (index - (len(group) - 1) / 2) * width, 0.85 * width


def _draw_selection_count(
    axes: Axes, model: ModelResult, parameter: str, value: int, x: float, width: float, color: str
) -> None:
    count = sum(settings.get(parameter) == value for settings in model.chosen)
    axes.bar(x, count, width, color=color)
    axes.set_ylim(0, len(model.chosen))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _draw_score_box(
    axes: Axes, model: ModelResult, parameter: str, value: int, x: float, width: float, color: str
) -> None:
    trials = [trial for trial in model.tried if trial.settings.get(parameter) == value]
    axes.boxplot(
        [[score for trial in trials for score in trial.validation if score is not None]],
        positions=[x],
        widths=width,
        manage_ticks=False,
        patch_artist=True,
        showcaps=False,
        boxprops={"color": color, "facecolor": color},
        whiskerprops={"color": color},
        medianprops={"color": "black"},
        flierprops={"marker": ".", "markersize": 2, "markeredgecolor": color},
    )
