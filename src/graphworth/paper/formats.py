"""A benchmark summary as terminal text, Markdown, LaTeX and CSV, with names escaped in each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import polars as pl
from rich.console import Console
from rich.text import Text

from graphworth.paper.published import CITATION, PublishedScore
from graphworth.paper.summary import BenchmarkSummary, DatasetSummary, ModelSummary, ScoreSummary
from graphworth.reporting.spreadsheet import escape_formulas
from graphworth.reporting.terminal import create_table, format_gain
from graphworth.tasks.metrics import METRICS

_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After the backslashes that end a row, LaTeX would parse these as their arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class TextTable:
    """A table of unescaped text."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str


def print_benchmark(summary: BenchmarkSummary, console: Console) -> None:
    for index, table in enumerate(_build_tables(summary)):
        rich_table = create_table(*table.headings)
        for row in table.rows:
            rich_table.add_row(*map(Text, row))
        console.print(Text("\n" * bool(index) + table.title, "bold"), rich_table)
        console.print(Text(table.note, "dim"))


def to_markdown(summary: BenchmarkSummary) -> str:
    def format_row(cells: list[str]) -> str:
        return "| " + " | ".join(map(_escape_markdown, cells)) + " |"

    lines = []
    for table in _build_tables(summary):
        lines += [f"### {table.title}", "", format_row(table.headings)]
        lines += [format_row(["---"] * len(table.headings)), *map(format_row, table.rows)]
        lines += ["", _escape_markdown(table.note), ""]
    return "\n".join(lines)


def to_latex(summary: BenchmarkSummary) -> str:
    def format_row(cells: list[str]) -> str:
        return " & ".join(map(_escape_latex, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs, longtable}."]
    for table in _build_tables(summary):
        lines += [rf"\begin{{longtable}}{{{'l' * len(table.headings)}}}"]
        lines += [rf"\caption{{{_escape_latex(f'{table.title}. {table.note}')}}} \\", r"\toprule"]
        lines += [format_row(table.headings), r"\midrule", r"\endhead"]
        lines += [*map(format_row, table.rows), r"\bottomrule", r"\end{longtable}", ""]
    return "\n".join(lines)


def to_csv(summary: BenchmarkSummary) -> str:
    """Return one unrounded row per data set and model."""
    records = [
        {"dataset": name, "model": model} | _build_csv_record(dataset, dataset.models[model])
        for name, dataset in summary.datasets.items()
        for model in dataset.models
    ]
    return escape_formulas(pl.DataFrame(records, infer_schema_length=None)).write_csv()


def _build_csv_record(dataset: DatasetSummary, model: ModelSummary) -> dict[str, Any]:
    record: dict[str, Any] = {"distance": dataset.distance, "uses_graph": model.uses_graph}
    for metric, score in [("f1", model.macro_f1), ("accuracy", model.accuracy)]:
        record |= {
            metric: score.mean,
            f"{metric}_std": score.std,
            f"published_{metric}": score.published and score.published.mean,
            f"published_{metric}_std": score.published and score.published.std,
            f"{metric}_far": score.far,
        }
    mlp_test = model.versus_mlp
    return record | {
        "gain_over_mlp": mlp_test and mlp_test.gain.mean,
        "holm_p_value": mlp_test and mlp_test.holm_p_value,
        "unpaired_p_value": mlp_test and mlp_test.unpaired_p_value,
        "verdict": dataset.verdict,
        "gain": dataset.gain.mean,
        "gain_low": dataset.gain.low,
        "gain_high": dataset.gain.high,
        "best_f1_without_graph": dataset.best_without_graph.macro_f1,
        "best_published_f1": dataset.paper_best and dataset.paper_best.macro_f1,
        "seconds": dataset.seconds,
    }


def _build_tables(summary: BenchmarkSummary) -> Iterator[TextTable]:
    """Yield the tables that have rows, without their empty columns."""
    for build in (_tabulate_scores, _tabulate_mlp_tests, _tabulate_verdicts, _tabulate_rank_tests):
        table = build(summary)
        if table.rows:
            mask = [any(column) for column in zip(*table.rows, strict=True)]
            headings, *rows = (list(compress(row, mask)) for row in [table.headings, *table.rows])
            yield TextTable(table.title, headings, rows, table.note)


def _tabulate_scores(summary: BenchmarkSummary) -> TextTable:
    rows = []
    for name, dataset in summary.datasets.items():
        for index, (model_name, model) in enumerate(dataset.models.items()):
            scores = _format_score(model.macro_f1, 1, 3) + _format_score(model.accuracy, 100, 1)
            rows.append([name * (index == 0), model_name, *scores])
    note = "Mean ± standard deviation over the folds."
    if distances := {name: d.distance for name, d in summary.datasets.items() if d.paper_best}:
        distinct = set(distances.values())
        cosine = ", ".join(name for name in distances if distances[name] == "cosine")
        distance = f"cosine for {cosine}, else euclidean" if len(distinct) > 1 else distinct.pop()
        note += f" Paper: {CITATION}, for the same distance ({distance})."
        note += " * differs by more than two published standard deviations."
    headings = ["Data set", "Model", "Macro F1", "Paper", "Acc. %", "Paper"]
    return TextTable("Scores", headings, rows, note)


def _format_score(score: ScoreSummary, scale: int, decimals: int) -> list[str]:
    """Return the measured and the published cell, as mean ± std multiplied by `scale`."""

    def format_cell(value: ScoreSummary | PublishedScore, decimals: int) -> str:
        return f"{scale * value.mean:.{decimals}f} ± {scale * value.std:.{decimals}f}"

    published = score.published
    return [
        format_cell(score, decimals) + "*" * bool(score.far),
        format_cell(published, min(decimals, published.decimals)) if published else "",
    ]


def _tabulate_mlp_tests(summary: BenchmarkSummary) -> TextTable:
    rows = []
    for name, dataset in summary.datasets.items():
        tests = {model: m.versus_mlp for model, m in dataset.models.items() if m.versus_mlp}
        for index, (model, test) in enumerate(tests.items()):
            p_values = [f"{p:.3f}" for p in (test.holm_p_value, test.unpaired_p_value)]
            rows.append([name * (index == 0), model, format_gain(test.gain), *p_values])
    return TextTable(
        f"Gain in {METRICS[summary.score].label} over the MLP",
        ["Data set", "Model", "Gain", "p (Holm)", "p (unpaired)"],
        rows,
        "Gain ± half its 95% interval. p (Holm) is the paired test, corrected for shared training "
        "rows and for the number of models. p (unpaired) is the paper's t-test.",
    )


def _tabulate_verdicts(summary: BenchmarkSummary) -> TextTable:
    rows = []
    for name, dataset in summary.datasets.items():
        measured, published = dataset.best_without_graph, dataset.paper_best
        cells = [name, dataset.verdict, format_gain(dataset.gain)]
        cells += [f"{measured.macro_f1:.3f} {measured.model}"]
        cells += [f"{published.macro_f1:.2f} {published.model}" if published else ""]
        rows.append([*cells, f"{dataset.seconds:,.0f}"])
    return TextTable(
        "Verdicts",
        ["Data set", "Verdict", "Gain", "Best, no graph", "Paper's best", "Seconds"],
        rows,
        f"The gain in {METRICS[summary.score].label} of the side with a graph over the side "
        "without, each with the model selected on validation rows. The best is the highest mean "
        "macro F1 on the test rows.",
    )


def _tabulate_rank_tests(summary: BenchmarkSummary) -> TextTable:
    rows = []
    for name, test in summary.across.items():
        p_values = ["" if p is None else f"{p:.3f}" for p in (test.p_value, test.holm_p_value)]
        counts = f"{test.wins}/{test.ties}/{test.losses}"
        rows.append([name, f"{test.median_gain:+.3f}", counts, *p_values])
    note = "Wilcoxon's two-sided signed-rank test on the data sets' mean gains."
    if len(summary.datasets) < 6:
        note += " With fewer than 6 data sets, p cannot fall below 0.05."
    headings = ["Comparison", "Median gain", "Won/tied/lost", "p", "p (Holm)"]
    return TextTable("Across the data sets", headings, rows, note)


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.split()))


def _escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX_ESCAPES))
