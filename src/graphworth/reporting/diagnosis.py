"""Terminal output of a diagnosis."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from graphworth.diagnostics.records import Diagnosis, GraphDiagnosis

CellValue = float | int | str | None


def print_diagnosis(diagnosis: Diagnosis, console: Console) -> None:
    """Print each section's table by k and its interpretation. Names are not parsed as markup."""
    size = f"{diagnosis.rows:,} rows, {len(diagnosis.classes)} classes"
    heading = f"Neighbourhoods of {diagnosis.name}: {size}, {diagnosis.distance} distance"
    console.print(Text(heading, "bold"))
    for note in diagnosis.notes:
        console.print(Text(note, "dim"))
    sections = (
        ("Neighbour class distributions (CCNS)", _get_ccns_cells, ("ccns", "prediction")),
        ("Homophily", _get_homophily_cells, ("homophily",)),
        ("Graph structure", _get_structure_cells, ()),
        ("Neighbour classes as the neighbourhood grows", None, ("curves",)),
        ("Separability (balanced accuracy)", _get_separability_cells, ("separability",)),
    )
    for title, get_cells, topics in sections:
        console.print(Text(f"\n{title}", "bold"))
        if get_cells:
            rows = [{"k": graph.k} | get_cells(graph) for graph in diagnosis.graphs]
            console.print(_build_table(rows))
        for topic in topics:
            console.print(Text(("\n" if get_cells else "") + diagnosis.readings[topic]))


def _get_ccns_cells(graph: GraphDiagnosis) -> dict[str, CellValue]:
    return {
        "within": graph.within,
        "(predicted)": graph.predicted_within,
        "between": graph.between,
        "(predicted) ": graph.predicted_between,  # the trailing space makes the key unique
        "mean error": graph.prediction_error,
        "trusted": "yes" if graph.trusted else "no",
    }


def _get_homophily_cells(graph: GraphDiagnosis) -> dict[str, CellValue]:
    return {
        "edge": graph.homophily.edge,
        "node": graph.homophily.node,
        "class-insensitive": graph.homophily.class_insensitive,
        "adjusted": graph.homophily.adjusted,
        "informativeness": graph.homophily.label_informativeness,
    }


def _get_structure_cells(graph: GraphDiagnosis) -> dict[str, CellValue]:
    return {
        "radius": graph.radius,
        "max out-degree": graph.hubs.most_readers,
        "rows with out-degree 0": graph.hubs.unread,
        "components": graph.components.count,
    }


def _get_separability_cells(graph: GraphDiagnosis) -> dict[str, CellValue]:
    return {
        "row alone": graph.separability.before,
        "neighbours' mean": graph.separability.neighbors,
        "mean of row and neighbours": graph.separability.with_row,
    }


def _build_table(rows: list[dict[str, CellValue]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim")
    for header in rows[0]:
        table.add_column(header.strip(), justify="right")
    for row in rows:
        table.add_row(*map(_format_cell, row.values()))
    return table


def _format_cell(value: CellValue) -> str:
    if isinstance(value, str | None):
        return value or "undefined"
    return f"{value:.3f}" if isinstance(value, float) else f"{value:,}"
