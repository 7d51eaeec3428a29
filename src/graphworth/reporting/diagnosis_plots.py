"""Matplotlib figures of a diagnosis."""

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from graphworth.diagnostics.records import Diagnosis
from graphworth.reporting import style
from graphworth.reporting.style import GRAY, PALETTE


def plot_diagnosis(diagnosis: Diagnosis) -> dict[str, Figure]:
    """Return the figures in display order, keyed by their plain-text captions."""
    return {
        "CCNS for each pair of classes, measured and predicted.": _plot_ccns(diagnosis),
        "CCNS, homophily and separability as k grows.": _plot_measures_by_k(diagnosis),
        "The expected fraction of same-class rows around a row.": _plot_class_curves(diagnosis),
    }


def _plot_ccns(diagnosis: Diagnosis) -> Figure:
    graph = next(graph for graph in diagnosis.graphs if graph.k == diagnosis.curves.k)
    predicted_title = "Predicted" if graph.trusted else "Predicted (not trusted)"
    figure, panels = style.create_figure(8, 3.8, column_count=2, sharey=True)
    matrices = {f"Measured, k = {graph.k}": graph.ccns, predicted_title: graph.predicted_ccns}
    style.draw_ccns_heatmaps(panels, matrices, diagnosis.classes)
    return figure


def _plot_measures_by_k(diagnosis: Diagnosis) -> Figure:
    graphs = diagnosis.graphs
    figure, panels = style.create_figure(8, 3.8, column_count=3)
    ccns, homophily, separability = panels
    blue, red = PALETTE[:2]
    lines = (
        (ccns, "between classes", "o-", blue, [g.between for g in graphs]),
        (ccns, "between, predicted", "x--", blue, [g.predicted_between for g in graphs]),
        (ccns, "within a class", "s-", red, [g.within for g in graphs]),
        (ccns, "within, predicted", "+--", red, [g.predicted_within for g in graphs]),
        (homophily, "edge", "o-", blue, [g.homophily.edge for g in graphs]),
        (homophily, "adjusted for chance", "s-", red, [g.homophily.adjusted for g in graphs]),
        (separability, "row alone", ".-", GRAY, [g.separability.before for g in graphs]),
        (separability, "row and neighbours", "o-", blue, [g.separability.with_row for g in graphs]),
        (separability, "neighbours alone", "s-", red, [g.separability.neighbors for g in graphs]),
    )
    for axes, label, fmt, color, values in lines:
        axes.plot(values, fmt, color=color, label=label, markersize=5)  # type: ignore[arg-type]
    ccns.set(ylabel="Euclidean distance", ylim=(-0.03, 1.48))
    homophily.set_ylim(min(homophily.get_ylim()[0], 0), 1.04)
    separability.set_ylabel("Balanced accuracy")
    low, high = separability.get_ylim()
    separability.set_ylim(low - 0.03, min(high + 0.03, 1.01))  # do not magnify noise
    for axes, title in zip(panels, ("CCNS", "Homophily", "Separability"), strict=True):
        style.set_title(axes, title)
        axes.set_xticks(range(len(graphs)), [str(graph.k) for graph in graphs])
        axes.set_xlabel("Neighbours k")
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4, frameon=False, fontsize=9
        )
    return figure


def _plot_class_curves(diagnosis: Diagnosis) -> Figure:
    curves = diagnosis.curves
    figure, (axes,) = style.create_figure(8, 3.8)
    # With more classes than colours, only those with the lowest same-class fraction get a colour.
    order = sorted(range(len(curves.prior)), key=lambda c: curves.own_share[c][0])
    colored, remaining = sorted(order[: len(PALETTE)]), order[len(PALETTE) :]
    for c, color, marker in zip(colored, PALETTE, "os^Dv<>", strict=False):
        # Matplotlib hides a label that starts with an underscore.
        label = f" {style.truncate_label(diagnosis.classes[c])}"
        axes.plot(curves.eps, curves.own_share[c], color=color, marker=marker, ms=3.5, label=label)
    for c in remaining:
        label = " other classes" if c == remaining[0] else ""
        axes.plot(curves.eps, curves.own_share[c], color="0.8", lw=1, zorder=1, label=label)
    axes.axvline(curves.suggested_eps, color=GRAY, ls=":", label=f" cube for k = {curves.k}")
    axes.set(xscale="log", ylim=(0, 1.03), xlabel="Side of the cube, eps")
    axes.set_ylabel("Fraction of same-class rows")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    style.set_title(axes, "Neighbour classes, from a fitted mixture")
    style.add_legend(figure, axes, column_count=5)
    return figure
