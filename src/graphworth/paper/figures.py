"""Figures 1 to 6 of the paper, recomputed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle
from matplotlib.ticker import MaxNLocator

from graphworth import theory
from graphworth.exceptions import InputError
from graphworth.graphs.knn_graph import knn_graph
from graphworth.graphs.measures import ccns
from graphworth.paper.examples import PRIORS, make_overlapping_mixture, make_separated_mixture
from graphworth.reporting import style
from graphworth.reporting.style import GRAY, PALETTE, create_figure, set_title

# Every lambda and feature count of Table 4, restricted to the mixtures that train quickly.
REDUCED_SETTINGS = tuple(
    replace(setting, epochs=2_000, patience=600)
    for setting in theory.TABLE_4
    if setting.classes == 2 and (setting.components == 2 or setting.columns <= 2)
)
ROW_COUNT = 10_000
EPS = 0.1


def write_figures(
    output_directory: Path, *, full: bool = False, progress: Callable[[str], None] = lambda _: None
) -> list[Path]:
    """Write figure-1 to figure-6 as PNG and PDF.

    Args:
        output_directory: Created if it does not exist.
        full: Whether to search all settings of Table 4, instead of `REDUCED_SETTINGS`.
        progress: Called with a status line after each search and each figure.

    Returns:
        The paths of the files written.
    """
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create directory {output_directory}: {error.strerror}."
        ) from error
    settings = theory.TABLE_4 if full else REDUCED_SETTINGS
    results = theory.search(
        settings,
        progress=lambda r: progress(f"Searched {settings.index(r.setting) + 1} of {len(settings)}"),
    )
    figures = [plot_figure_1(), plot_figure_2(), plot_figure_3()]
    figures += [plot_figure_4(results), plot_figure_5(), plot_figure_6(results)]
    paths = []
    for number, figure in enumerate(figures, start=1):
        paths += style.save_figure(figure, output_directory, number)
        progress(f"Wrote Figure {number}")
    return paths


def plot_figure_1() -> Figure:
    """Plot the graphical model, and the probability mass of each class around one point."""
    figure, (diagram, axes) = create_figure(9, 3.4, column_count=2, width_ratios=(2, 3))
    nodes = (("$C$", "class", 0, 1.3), ("$M$", "component", 0, 0), ("$X_f$", "column", 1.6, 0.65))
    for symbol, name, x, y in nodes:
        diagram.add_patch(Circle((x, y), 0.27, fc="0.82" if x else "white", ec="black"))
        diagram.text(x, y, symbol, ha="center", va="center", size=14)
        diagram.text(x, y + (0.42 if y else -0.42), name, ha="center", va="center", c=GRAY, size=9)
    for ends in (((0, 1.02), (0, 0.28)), ((0.26, 1.2), (1.34, 0.75)), ((0.26, 0.1), (1.34, 0.55))):
        diagram.add_patch(
            FancyArrowPatch(*ends, arrowstyle="-|>", mutation_scale=14, color="black")
        )
    diagram.add_patch(Rectangle((1.05, 0), 1.1, 1.3, fill=False, ec=GRAY))
    diagram.text(1.6, 0.15, "$f = 1, …, D$", ha="center", va="center", size=9)
    diagram.set(xlim=(-0.6, 2.4), ylim=(-0.6, 1.9), aspect="equal")
    diagram.axis("off")
    set_title(diagram, "The data model (shaded: observed)")

    mixture, point, eps = make_separated_mixture(), 1.85, 0.5
    grid = _draw_densities(axes, mixture, -0.6, 3.9)
    axes.plot(grid, mixture.density(grid), "k:", label="all rows")
    cube = np.linspace(point - eps / 2, point + eps / 2)
    density_0, density_1 = mixture.class_density(cube).T
    axes.fill_between(cube, density_1, color=PALETTE[1], alpha=0.3, lw=0)
    axes.fill_between(cube, density_0, facecolor="none", edgecolor=PALETTE[0], hatch="/////", lw=0)
    axes.errorbar(point, 0.6, xerr=eps / 2, color="black", lw=1, capsize=3)
    axes.text(point, 0.65, r"$x_u \pm \varepsilon / 2$", ha="center")
    set_title(axes, "Each class's mass around a row")
    axes.legend(frameon=False, fontsize=9, loc="upper left", ncols=3, columnspacing=1)
    axes.set_ylim(0, 1.2)
    return figure


def plot_figure_2() -> Figure:
    """Plot Eq. 7 against the side of the cube."""
    figure, (density_axes, *panels) = create_figure(10, 3.4, column_count=3)
    _draw_densities(density_axes, make_overlapping_mixture(PRIORS[0]), 0.5, 5.2)
    density_axes.legend(frameon=False, fontsize=9)
    set_title(density_axes, "The two classes")
    eps = np.linspace(0, 11, 111)
    for axes, prior in zip(panels, PRIORS, strict=True):
        fractions = [theory.neighbor_classes(make_overlapping_mixture(prior), side) for side in eps]
        _draw_neighbor_fractions(axes, eps, np.array(fractions), prior)
        axes.set(xlabel=r"Side of the cube, $\varepsilon$", ylim=(0.15, 0.85))
    style.add_legend(figure, panels[0])
    return figure


def plot_figure_3() -> Figure:
    """Plot the SED, and Eq. 8 in the limit of a small cube, against the shift of class 0."""
    figure, (sed_axes, *panels) = create_figure(10, 3.4, column_count=3)
    shifts = np.linspace(-3, 3, 121)
    distances = [theory.sed(make_overlapping_mixture(PRIORS[0], shift))[0, 1] for shift in shifts]
    sed_axes.plot(shifts, distances, color="black")
    sed_axes.set(ylabel="SED", ylim=(0, None))
    set_title(sed_axes, "Distance between the classes")
    for axes, prior in zip(panels, PRIORS, strict=True):
        fractions = [theory.neighbor_classes(make_overlapping_mixture(prior, s), 0) for s in shifts]
        _draw_neighbor_fractions(axes, shifts, np.array(fractions), prior)
        axes.set_ylabel(r"Fraction of neighbours as $\varepsilon \to 0$")
    for axes in (sed_axes, *panels):
        axes.set_xlabel("Shift of class 0")
    style.add_legend(figure, panels[0])
    return figure


def compute_figure_4_ccns() -> dict[str, np.ndarray]:
    """Return three estimates of one CCNS matrix by panel title, each of shape (2, 2)."""
    mixture = make_separated_mixture()
    X, y = mixture.sample(ROW_COUNT)
    return {
        "(a) Closed form": theory.ccns_closed_form(mixture, EPS),
        "(b) Monte Carlo": theory.ccns_monte_carlo(mixture, EPS),
        "(c) 5-NN graph": ccns(knn_graph(X, 5), y),
    }


def plot_figure_4(results: list[theory.SearchResult]) -> Figure:
    """Plot the SED ratio of each binary search result, and three estimates of one CCNS matrix."""
    figure, (axes, *panels) = create_figure(12.5, 2.8, column_count=4, width_ratios=(1.6, 1, 1, 1))
    ks = np.geomspace(1, 500, 40)
    binary = [result for result in results if result.setting.classes == 2]
    feature_counts = sorted({result.setting.columns for result in binary})
    for color, feature_count in zip(PALETTE, feature_counts, strict=False):
        ratios = [
            [theory.sed_ratio(result.mixture, result.sigma**2 / k)[0, 1] for k in ks]
            for result in binary
            if result.setting.columns == feature_count
        ]
        lines = axes.plot(ks, np.transpose(ratios), color=color, lw=1, alpha=0.8)
        lines[0].set_label(f"D = {feature_count}")
    axes.axhline(1, color="black", ls=":", lw=1)
    axes.set(xscale="log", xlabel="Neighbours k", ylabel="SED(h) / SED(x)", xlim=(1, 500))
    axes.set_xticks([1, 10, 100, 500], ["1", "10", "100", "500"])
    axes.legend(
        frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1
    )
    set_title(axes, f"The ratio never exceeds 1 ({len(binary)} searches)")
    style.draw_ccns_heatmaps(panels, compute_figure_4_ccns(), ["0", "1"])
    return figure


def plot_figure_5() -> Figure:
    """Plot the CCNS of k-NN graphs beside the paper's estimate, and `predict_ccns` below them."""
    mixture, ks = theory.Mixture.random(5, 3, 2), (5, 25, 50, 100)
    X, y = mixture.sample(ROW_COUNT)
    figure, panels = create_figure(12, 5.4, row_count=2, column_count=5)
    panels.pop().remove()
    matrices = {f"{k}-NN graph": ccns(knn_graph(X, k), y) for k in ks}
    matrices["Monte Carlo, ε = 0.1"] = theory.ccns_monte_carlo(mixture, EPS)
    for k, predicted in zip(ks, theory.predict_ccns_many(mixture, ks, ROW_COUNT), strict=True):
        matrices[f"predict_ccns, k = {k}"] = predicted
    style.draw_ccns_heatmaps(panels, matrices, list("01234"))
    return figure


def plot_figure_6(results: list[theory.SearchResult]) -> Figure:
    """Plot histograms of the k and eps at which each search reached its lowest L_SED."""
    figure, (k_axes, eps_axes) = create_figure(8, 3, column_count=2, sharey=True)
    ks, sides = [result.k for result in results], [result.eps for result in results]
    for axes, values, name in ((k_axes, ks, "k"), (eps_axes, sides, "ε")):
        axes.hist(values, bins=15, edgecolor="white")
        axes.set_xlabel(name)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        set_title(axes, f"Learned {name}")
    k_axes.set_ylabel(f"Searches (of {len(results)})")
    return figure


def _draw_densities(axes: Axes, mixture: theory.Mixture, low: float, high: float) -> np.ndarray:
    """Draw the density of each class on [low, high], and return the x grid."""
    x = np.linspace(low, high, 400)
    for label, density in enumerate(mixture.class_density(x).T):
        axes.plot(x, density, color=PALETTE[label], label=f"class {label}")
    axes.set(xlabel="x", ylabel="Density", ylim=(0, None), xlim=(low, high))
    return x


def _draw_neighbor_fractions(
    axes: Axes, x: np.ndarray, fractions: np.ndarray, prior: tuple[float, float]
) -> None:
    """Draw `fractions`, shape (len(x), target class, source class), with `prior` dotted."""
    for target, source in np.ndindex(2, 2):
        label, fmt = f"class {source} around class {target}", "-" if source == target else "--"
        axes.plot(x, fractions[:, target, source], fmt, color=PALETTE[target], label=label)
    for probability in set(prior):
        axes.axhline(probability, color=GRAY, ls=":", lw=0.8, zorder=1)
    axes.set(ylabel="Fraction of neighbours", ylim=(-0.02, 1.02))
    set_title(axes, f"Prior {prior[0]} and {prior[1]} (dotted)")
