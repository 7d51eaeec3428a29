"""The command line. Each command imports what it needs when it runs, so `--help` is fast."""

import sys

import typer

from graphworth.cli.audit_command import audit
from graphworth.cli.benchmark_command import benchmark
from graphworth.cli.diagnose_command import diagnose
from graphworth.cli.figures_command import figures
from graphworth.cli.graph_command import graph
from graphworth.cli.migrate_command import migrate
from graphworth.exceptions import InputError

app = typer.Typer(
    help="Is a graph worth it on this table?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (audit, diagnose, graph, benchmark, figures, migrate):
    app.command()(command)


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except MemoryError as error:
        typer.echo(f"Error: out of memory ({error}). Use a sample of the table.", err=True)
        sys.exit(2)
    except OSError as error:
        typer.echo(
            f"Error: {error}. Check the path, its permissions and the free space on the disk, "
            "then run the same command again: finished trials are kept.",
            err=True,
        )
        sys.exit(2)
