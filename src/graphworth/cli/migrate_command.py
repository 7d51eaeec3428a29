"""The `migrate` command."""

from pathlib import Path
from typing import Annotated

import typer


def migrate(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL.joblib",
            exists=True,
            dir_okay=False,
            help="A joblib or pickle file. It is not changed.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The model directory to write.")
    ],
) -> None:
    """Convert a model that graphworth 0.1 saved with joblib into a model directory.

    This unpickles the file, which can run any code. Use it only on files that you trust.
    """
    from graphworth.pipeline.joblib_migration import migrate_joblib_file

    path = migrate_joblib_file(file, out.expanduser())
    if path.is_dir():
        typer.echo(f"Wrote {path}. Open it with graphworth.load_model.")
    else:
        typer.echo(
            f"Wrote {path}. Open it with joblib.load: {file} is not a single GraphClassifier or "
            "NeighborFeatures, so it cannot be a model directory. The estimators in it are "
            "converted for this version of graphworth."
        )
