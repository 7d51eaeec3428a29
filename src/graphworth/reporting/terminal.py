"""Terminal output of an audit. Strings are wrapped in `Text`, so names are not parsed as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from graphworth.data import Dataset
from graphworth.evaluation.recommendation import recommend_ensemble
from graphworth.evaluation.results import LEVEL_LABELS, AuditResult, format_graph_label
from graphworth.evaluation.statistics import Gain
from graphworth.evaluation.verdict import format_interval
from graphworth.pipeline.config import LARGE_ROW_COUNT
from graphworth.tasks.metrics import METRICS

VERDICT_COLORS = {"helps": "green", "hurts": "red", "no-gain": "blue", "inconclusive": "yellow"}
MAX_NAMES = 12


def print_dataset(dataset: Dataset, console: Console) -> None:
    """Print the row count and the role of each column."""
    data = dataset.get_summary()
    unlabeled = f" ({data['unlabelled']:,} without a label)" if data["unlabelled"] else ""
    console.print(Text(f"{data['name']}: {data['rows']:,} rows{unlabeled}", "bold"))
    roles = {
        "target": [f"{data['target']}, with {len(data['classes'])} classes"]
        * bool(data["classes"]),
        **{role: data[role] for role in ("numeric", "categorical", "date")},
        "dropped": [f"{name} ({reason})" for name, reason in data["dropped"].items()],
        **{role: [data[role]] if data[role] else [] for role in ("group", "time")},
        "link": data["links"],
    }
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for role, names in roles.items():
        suffix = f" and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
        if names:
            grid.add_row(role, Text(", ".join(names[:MAX_NAMES]) + suffix))
    if dataset.split.automatic:
        grid.add_row("split", Text(dataset.split.reason))
    for warning in dataset.warnings:
        grid.add_row("note", Text(warning))
    console.print(grid, "")


def print_audit(audit: AuditResult, console: Console) -> None:
    """Print the verdict, the gains, the tables of models, graphs and budgets, and warnings."""
    score = METRICS[audit.score].label
    verdict = Text(audit.verdict, f"bold {VERDICT_COLORS[audit.verdict]}")
    console.print(Text.assemble(verdict, ": ", audit.sentence))
    if audit.reason:
        console.print(Text(audit.reason))
    gains = {f"Gain in {score}": audit.gain}
    if audit.network_gain and "graph_features" in audit.levels:
        gains["Of that, from graph networks"] = audit.network_gain
    if audit.auc_gain and audit.score != "roc_auc":
        gains["Gain in ROC AUC"] = audit.auc_gain
    if audit.controls:
        gains["Over the same models, no edges"] = audit.controls.over_no_edges
        gains["Over the same models, random edges"] = audit.controls.over_rewired
    for label, gain in gains.items():
        console.print(Text(f"{label}: {format_interval(gain)}"))
    if audit.levels:
        console.print("", _tabulate_levels(audit))

    models = create_table("Model", "Graph", score, "Best in", "Gain over mlp", "p (Holm)")
    # The unpaired test is shown for the paper's protocol, the only preset without guards.
    show_unpaired = not audit.method.protocol["guards"]
    if show_unpaired:
        models.add_column("p (unpaired)", overflow="fold")
    for name, model in audit.models.items():
        versus = model.versus_mlp
        cells = [name, "yes" if model.uses_graph else "no", f"{model.mean:.3f} ± {model.std:.3f}"]
        cells += [f"{len(model.champion_folds)}/{len(model.folds)}"]
        cells += [format_gain(versus.gain), f"{versus.holm_p_value:.3f}"] if versus else []
        cells += [f"{versus.unpaired_p_value:.3f}"] if versus and show_unpaired else []
        models.add_row(*map(Text, cells))
    console.print("", models)

    if len(audit.graphs) > 1:
        graphs = create_table("Graph", score, "Gain over no graph", "Gain over knn")
        for name, graph in audit.graphs.items():
            cells = [format_graph_label(name, graph), f"{graph.mean:.3f}"]
            cells += map(format_gain, (graph.gain, graph.gain_over_knn))
            graphs.add_row(*map(Text, cells))
        console.print("", graphs)
    if audit.budgets:
        budgets = create_table("Labels per class", "No graph", "Graph", "Gain", "Verdict")
        for budget in audit.budgets:
            scores = [f"{side.mean:.3f}" for side in (budget.without_graph, budget.with_graph)]
            budgets.add_row(
                str(budget.labels_per_class), *scores, format_gain(budget.gain), budget.verdict
            )
        console.print("", budgets)
    if audit.split:
        console.print(Text(f"\nSplit: {audit.split.method}. {audit.split.reason}"))
    for warning in [*_describe_approximations(audit), *audit.warnings]:
        console.print(Text.assemble("\n", ("Note: ", "yellow"), warning))


def _tabulate_levels(audit: AuditResult) -> Table:
    table = create_table("Ensemble", METRICS[audit.score].label, "Largest weights", "")
    recommended = recommend_ensemble(audit).level
    for name, level in audit.levels.items():
        weights = ", ".join(f"{member.model} {member.weight:.0%}" for member in level.members[:2])
        cells = [LEVEL_LABELS[name], f"{level.mean:.3f} ± {level.std:.3f}", weights]
        table.add_row(*map(Text, [*cells, "use this" * (name == recommended)]))
    return table


def _describe_approximations(audit: AuditResult) -> list[str]:
    """Return a note on the folds, mini-batches and approximate search used for a large table."""
    metadata, approximations = audit.method, []
    if metadata.protocol["batch"]:
        approximations.append(f"mini-batches of {metadata.protocol['batch']:,} rows")
    if metadata.recall is not None:
        approximations.append(f"approximate neighbours (recall {metadata.recall:.3f})")
    if not approximations and audit.data["rows"] <= LARGE_ROW_COUNT:
        return []
    folds, used = f"{metadata.protocol['folds']} folds", " and ".join(approximations)
    return [f"The {folds} used {used}." if approximations else f"There were {folds}."]


def create_table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def format_gain(gain: Gain | None) -> str:
    """Format the mean ± half the width of its interval, or an empty string for None."""
    return f"{gain.mean:+.3f} ± {gain.high - gain.mean:.3f}" if gain else ""
