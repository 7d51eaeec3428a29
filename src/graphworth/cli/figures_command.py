"""The `figures` command."""

from pathlib import Path
from typing import Annotated

import typer


def figures(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The directory for the PNG and PDF files.")
    ],
    full: Annotated[
        bool, typer.Option("--full", help="Search all 120 settings of Table 4.")
    ] = False,
) -> None:
    """Recompute Figures 1 to 6 of the paper."""
    from graphworth.paper.figures import write_figures

    for path in write_figures(out, full=full, progress=lambda line: typer.echo(line, err=True)):
        typer.echo(path)
