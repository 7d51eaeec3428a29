"""Options that several commands share. Each is passed on under its own name."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

Table = Annotated[str, Argument(help="A file, or the name of a built-in data set such as digits.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The directory for the results.")]
Json = Annotated[bool, Option("--json", help="Print JSON and nothing else on standard output.")]
Jobs = Annotated[
    int | None, Option(metavar="N", help="Worker processes. By default, one for each core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler's workers.")
]
Device = Annotated[
    Literal["auto", "cpu", "gpu"],
    Option(help="Where networks train. auto is a GPU if there is one."),
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Count the trials and estimate the time. Nothing is written.")
]

Group = tuple[inspect.Parameter, ...]


def _make_group(panel: str | None, *options: tuple[str, Any, Any, str | None, str]) -> Group:
    """Each option is a name, a type, a default, a metavar, and its help.

    A `panel` of None lists them with the command's own options.
    """
    return tuple(
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[
                kind,
                Option(
                    *[f"--{name.replace('_', '-')}"] * (kind is bool),
                    metavar=metavar,
                    help=text,
                    rich_help_panel=panel,
                ),
            ],
        )
        for name, kind, default, metavar, text in options
    )


Text, Texts = str | None, list[str] | None
Tasks = Literal["auto", "classification"]
Distances = Literal["auto", "euclidean", "cosine"]

GENERAL = _make_group(
    None,
    ("seed", int, 0, None, "Seeds the folds, the tie-breaking and the initial weights."),
    ("distance", Distances, "auto", None, "auto is cosine for mostly-zero input."),
)
DATA = _make_group(
    "Built-in data sets",
    ("data_dir", Path | None, None, "DIR", "Read them here, not online. Also GRAPHWORTH_DATA."),
)
COLUMNS = _make_group(
    "Columns",
    ("target", Text, None, "COLUMN", "The labels. Without a header, -1 is the last column."),
    ("task", Tasks, "auto", "NAME", "auto, or classification to take many numbers as classes."),
    ("drop", Texts, None, "COLUMN", "Leave a column out. Repeatable, like the next four."),
    ("keep", Texts, None, "COLUMN", "Keep a column that would be dropped."),
    ("numeric", Texts, None, "COLUMN", "Read a column as numbers."),
    ("categorical", Texts, None, "COLUMN", "Read a column as categories."),
    ("date", Texts, None, "COLUMN", "Read a column as dates."),
)
READING = _make_group(
    "Reading a file, where it is ambiguous",
    ("separator", Text, None, "CHARACTER", "The cell separator; also tab or space."),
    ("decimal", Text, None, "CHARACTER", "The decimal separator: a point or a comma."),
    ("header", bool | None, None, None, "Whether the first row names the columns."),
    ("skip_rows", int | None, None, "N", "Lines above the table."),
    ("sheet", Text, None, "NAME", "The sheet of a workbook."),
    ("encoding", Text, None, "NAME", "Such as cp1252."),
    ("missing", Texts, None, "TEXT", "A token for a missing value. Repeatable."),
    ("date_format", Text, None, "FORMAT", "Such as %d/%m/%Y."),
)
GUARDS = _make_group(
    "Guards",
    ("group", Text, None, "COLUMN", "Keep rows that share a value in one fold."),
    ("time", Text, None, "COLUMN", "Test only on later rows, with edges from earlier ones."),
    ("allow_leaks", bool, False, None, "Keep columns that leak the target."),
    ("no_auto_group", bool, False, None, "Do not group by a repeated identifier."),
    ("no_auto_split", bool, False, None, "Split at random even if rows depend on each other."),
    ("split_copies", bool, False, None, "Let duplicate rows fall in different folds."),
)
GRAPHS = _make_group(
    "Graphs",
    ("graph", Texts, None, "NAME", "knn, mutual, radius, gaussian, pca, forest or module:name."),
    ("edges", Text, None, "FILE", "An edge list or a graph file; for cora, also citations."),
    ("id", Text, None, "COLUMN", "The column whose values --edges uses, instead of row numbers."),
    ("weight", Text, None, "COLUMN", "The column of --edges that holds the edge weights."),
    ("index_base", int | None, None, "0|1", "The number of the first node in --edges."),
    ("edge_separator", Text, None, "TEXT", "The cell separator of --edges."),
    ("directed", bool, False, None, "Read each line of --edges as a source, then a target."),
    ("link", Texts, None, "COLUMN", "Join rows that share a value. Repeatable, like --graph."),
    ("transductive", bool, False, None, "Let held-out rows be neighbours too."),
)
TEST = _make_group(
    "The test",
    ("protocol", str, "default", "NAME|FILE", "default, thorough, paper or a TOML file."),
    ("score", str, "macro_f1", "NAME", "Such as macro_f1, accuracy, balanced_accuracy or roc_auc."),
    ("margin", float | None, None, "GAIN", "The smallest gain worth a graph; by default 0.01."),
    (
        "repeats",
        int | None,
        None,
        "N",
        "Cross-validate N times; by default more if a table is small.",
    ),
    ("labels_per_class", list[int] | None, None, "N", "Train with N labels per class. Repeatable."),
)
AUDIT = GENERAL + COLUMNS + GRAPHS + TEST + GUARDS + READING


def add_option_groups(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Let a command's `**options` stand for the options in `groups`."""

    def extend_signature(command: Any) -> Callable[..., None]:
        declared = [
            p for p in inspect.signature(command).parameters.values() if p.name != "options"
        ]
        parameters = [*declared, *(parameter for group in groups for parameter in group)]
        command.__signature__ = inspect.Signature(parameters)
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return extend_signature
