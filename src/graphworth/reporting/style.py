"""Shared style of the Matplotlib figures, applied without changing the global rcParams."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import ArrayLike

from graphworth.utils.files import write_atomically

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GRAY = "#6B6B6B"
CCNS_LABEL = "CCNS (Euclidean distance)"
_MAX_LABELED_CLASSES, _MAX_ANNOTATED_CLASSES, _MAX_LABEL_LENGTH = 26, 7, 16


def create_figure(
    width: float, height: float, row_count: int = 1, column_count: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Create a figure with a grid of axes.

    Args:
        width, height: The size in inches.
        row_count, column_count: The shape of the grid.
        **options: Passed to `Figure.subplots`.

    Returns:
        The figure, and its axes in row-major order.
    """
    layout = ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08)
    figure = Figure(figsize=(width, height), dpi=150, layout=layout)
    panels = list(figure.subplots(row_count, column_count, squeeze=False, **options).flat)
    for axes in panels:
        axes.set_prop_cycle(color=PALETTE)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GRAY)
        axes.tick_params(which="both", color=GRAY, labelsize=9)
    return figure, panels


def save_figure(figure: Figure, directory: Path, number: int) -> list[Path]:
    """Write figure-`number` as PNG and PDF, and return the two paths."""
    paths = [directory / f"figure-{number}.{suffix}" for suffix in ("png", "pdf")]
    for path in paths:
        with write_atomically(path) as temporary_path:
            figure.savefig(temporary_path)
    return paths


def set_title(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=10, loc="left", fontweight="bold")


def add_legend(figure: Figure, axes: Axes, column_count: int = 4) -> None:
    """Add the legend of `axes` below the figure, where it cannot cover data."""
    entries = axes.get_legend_handles_labels()
    legend = figure.legend(
        *entries, loc="outside lower center", ncols=column_count, frameon=False, fontsize=9
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def truncate_label(name: str) -> str:
    """Collapse the whitespace in `name`, and truncate it to `_MAX_LABEL_LENGTH` characters."""
    name = " ".join(name.split())
    return name if len(name) <= _MAX_LABEL_LENGTH else name[: _MAX_LABEL_LENGTH - 1] + "…"


def draw_ccns_heatmaps(
    panels: Sequence[Axes], matrices: Mapping[str, ArrayLike], classes: Sequence[str]
) -> None:
    """Draw one heat map per panel, with a shared colour bar.

    Args:
        panels: One axes for each entry of `matrices`.
        matrices: CCNS matrices by title, each of shape (class_count, class_count).
        classes: Class names, in the order of the matrices.
    """
    for axes, (title, values) in zip(panels, matrices.items(), strict=True):
        image = _draw_heatmap(axes, np.asarray(values), [truncate_label(name) for name in classes])
        set_title(axes, title)
    colorbar = panels[-1].figure.colorbar(image, ax=panels, shrink=0.7, pad=0.02)
    colorbar.set_label(CCNS_LABEL, fontsize=9)
    colorbar.ax.tick_params(color=GRAY, labelsize=8)
    colorbar.ax.spines[:].set_visible(False)


def _draw_heatmap(axes: Axes, values: np.ndarray, names: list[str]) -> AxesImage:
    image = axes.imshow(values, cmap="Blues", aspect="auto", vmin=0, vmax=np.sqrt(2))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.set_xlabel("Class")
    if len(names) <= _MAX_LABELED_CLASSES:
        font: dict[str, Any] = {"parse_math": False, "fontsize": 9 if len(names) <= 12 else 6}
        rotated: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        has_long_names = max(map(len, names)) > 3
        axes.set_xticks(range(len(names)), names, **font | (rotated if has_long_names else {}))
        axes.set_yticks(range(len(names)), names, **font)
    else:
        axes.set_xlabel("Class, by index")
    if len(names) <= _MAX_ANNOTATED_CLASSES:
        size = 11 if len(names) <= 3 else 7.5
        for (row, column), value in np.ndenumerate(values):
            color = "white" if value > 0.85 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", c=color, size=size)
    return image
