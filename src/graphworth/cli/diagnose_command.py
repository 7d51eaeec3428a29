"""The `diagnose` command."""

from typing import Annotated, Any

import typer

from graphworth.cli import parameters


@parameters.add_option_groups(
    parameters.GENERAL, parameters.COLUMNS, parameters.GUARDS, parameters.READING, parameters.DATA
)
def diagnose(
    table: parameters.Table,
    k: Annotated[
        list[int] | None,
        typer.Option("--k", metavar="N", help="Neighbours per row. Repeatable; 1, 5, 10 and 25."),
    ] = None,
    out: parameters.Out = None,
    json: parameters.Json = False,
    **options: Any,
) -> None:
    """Measure a table's neighbourhoods, in seconds and with no network trained."""
    from rich.console import Console

    from graphworth.api import diagnosing
    from graphworth.reporting.diagnosis import print_diagnosis

    result = diagnosing.diagnose(table, k=k, out=out, progress=True, **options)
    if json:
        typer.echo(diagnosing.format_json(result))
    else:
        print_diagnosis(result, Console())
    if out:
        typer.echo(f"\nReport: {out / 'diagnosis.html'}", err=json)
