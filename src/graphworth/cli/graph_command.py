"""The `graph` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from graphworth.cli.parameters import COLUMNS, DATA, GENERAL, READING, Table, add_option_groups


@add_option_groups(GENERAL, COLUMNS, READING, DATA)
def graph(
    table: Table,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .parquet or .npz file.")],
    k: Annotated[int, typer.Option("--k", metavar="N", help="Neighbours per row.")] = 5,
    builder: Annotated[str, typer.Option("--graph", metavar="NAME", help="As in audit.")] = "knn",
    no_target: Annotated[
        bool, typer.Option("--no-target", help="The table has no column of labels.")
    ] = False,
    scale: Annotated[bool, typer.Option(help="Standardise continuous columns.")] = True,
    **options: Any,
) -> None:
    """Write a table's graph as a list of edges. It needs --target or --no-target."""
    from rich.console import Console

    from graphworth.api.graph_export import export_graph
    from graphworth.reporting.terminal import print_dataset

    options |= {"no_target": no_target, "scale": scale}
    result, dataset = export_graph(table, out, builder=builder, k=k, **options)
    print_dataset(dataset, Console(stderr=True))
    typer.echo(f"Wrote {result.n_edges:,} edges on {result.n_nodes:,} rows to {out}.")
