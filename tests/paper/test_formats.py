import csv
import io

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from graphworth.paper.formats import print_benchmark, to_csv, to_latex, to_markdown
from graphworth.paper.summary import (
    BenchmarkSummary,
    compare_across_datasets,
)

MARKUP_NAMES = ["<script>", "[bold]", "$x_$", "=1+1", "a&b", "a|b", "*a*", "\\end", "&amp;"]


def make_summary(datasets):
    return BenchmarkSummary(
        score="macro_f1", datasets=datasets, across=compare_across_datasets(list(datasets.values()))
    )


def render_terminal(summary):
    console = Console(file=io.StringIO(), width=80)
    print_benchmark(summary, console)
    return console.file.getvalue()


def test_rows_fit_80_columns(make_dataset_summary):
    text = render_terminal(make_summary({"occupancy": make_dataset_summary(0.1, ["graph_trees"])}))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "occupancy graph_trees 0.612 ± 0.021* 0.55 ± 0.02 61.2 ± 2.1* 55.0 ± 2.0" in lines
    assert "occupancy graph_trees +0.100 ± 0.100 0.250 0.125" in lines
    assert "occupancy inconclusive +0.100 ± 0.100 0.612 linear 0.55 sdgn 1,234" in lines


@pytest.mark.parametrize("name", MARKUP_NAMES)
def test_terminal_and_markdown_escaping(name, make_dataset_summary):
    summary = make_summary({name: make_dataset_summary(0.1, [name])})
    assert f"{name} {name} 0.612" in " ".join(render_terminal(summary).split())
    tokens = MarkdownIt().enable("table").parse(to_markdown(summary))
    cell_index = next(i for i, token in enumerate(tokens) if token.type == "td_open")
    assert [(part.type, part.content) for part in tokens[cell_index + 1].children] == [
        ("text", name)
    ]


def test_latex_and_csv_escaping(make_dataset_summary):
    summary = make_summary({name: make_dataset_summary(0.1) for name in MARKUP_NAMES})
    cells = {line.split(" & ")[0] for line in to_latex(summary).splitlines()}
    assert {r"\$x\_\$", r"a\&b", "{[}bold{]}", r"\textbackslash{}end", "{*}a{*}"} <= cells
    records = list(csv.DictReader(io.StringIO(to_csv(summary))))
    assert [r["dataset"] for r in records] == [n.replace("=", "'=") for n in MARKUP_NAMES]
    assert (records[0]["f1"], records[0]["published_f1"]) == ("0.612", "0.55")
