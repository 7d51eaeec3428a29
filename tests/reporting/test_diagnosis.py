import io

from rich.console import Console

from graphworth.reporting.diagnosis import print_diagnosis


def test_print_verbatim_within_80_columns(diagnosis):
    console = Console(file=io.StringIO(), width=80)
    print_diagnosis(diagnosis, console)
    text = console.file.getvalue()
    assert "…" not in text
    assert "[/b].csv" in text
    assert all(paragraph in " ".join(text.split()) for paragraph in diagnosis.readings.values())
    assert all(f"{graph.predicted_between:.3f}" in text for graph in diagnosis.graphs)
