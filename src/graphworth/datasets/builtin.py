"""Reading of a built-in data set as a `Table`, with the columns that the paper used."""

from dataclasses import replace

import polars as pl

from graphworth.data.dataset import Dataset
from graphworth.data.io.arff import read_arff
from graphworth.data.io.delimited import read_delimited
from graphworth.data.io.readers import read_table
from graphworth.data.selection import resolve_columns
from graphworth.data.table import Table
from graphworth.data.table_options import TableOptions
from graphworth.datasets.catalog import DatasetSource
from graphworth.datasets.download import DataDirectory, read_files
from graphworth.datasets.planetoid import read_nodes
from graphworth.exceptions import InputError


def read_builtin(
    source: DatasetSource, options: TableOptions, data_dir: DataDirectory
) -> tuple[Table, TableOptions]:
    """Read a built-in data set, downloading it if necessary.

    Args:
        source: An entry of `DATASETS`.
        options: The user's options.
        data_dir: See `read_files`.

    Returns:
        The table, and the resolved options with the paper's unused columns added to `drop`.
    """
    files = read_files(source, data_dir)
    if source.is_citation_network:
        x, targets = read_nodes(files)
        if options.target not in (None, source.target, "-1"):
            raise InputError(
                f"{source.name}'s only labels are '{source.target}'. Leave out --target."
            )
        labels = pl.Series(source.target, targets.values).set(pl.Series(~targets.mask), None)
        table = read_table(x).append_annotations([labels])
    else:
        frames = [_read_frame(source, name, data) for name, data in files.items()]
        table = replace(read_table(pl.concat(frames), options), is_text=True)
    table = replace(table, name=source.name, target=source.target)
    options = resolve_columns(table, options)
    features = [*options.keep, *options.numeric, *options.categorical, *options.date, *options.link]
    assigned = {*features, options.target, options.group, options.time, options.id}
    unused = [name for name in source.dropped if name not in assigned]
    return table, replace(options, drop=(*options.drop, *unused))


def annotate_builtin(source: DatasetSource, dataset: Dataset) -> Dataset:
    """Attribute the dropped columns to the paper, and warn if its random split is optimistic."""
    dropped, warnings = dict(dataset.schema.dropped), dataset.warnings
    split_columns = (dataset.group, dataset.split.column)
    for name in source.dropped:
        if name in dataset.schema.options.drop and name not in split_columns:
            dropped[name] = "as in the paper"
    if source.dependent_split and dataset.split.method == "stratified":
        option, column = source.dependent_split
        warnings += (
            f"Rows are split at random, as in the paper, so rows that are close in '{column}' fall "
            f"on both sides and all scores are optimistic. --{option} {column} is stricter.",
        )
    return replace(dataset, schema=replace(dataset.schema, dropped=dropped), warnings=warnings)


def _read_frame(source: DatasetSource, name: str, data: bytes) -> pl.DataFrame:
    read = read_arff if name.endswith(".arff") else read_delimited
    frame = read(data, TableOptions(header=not source.columns, separator=",")).frame
    if source.columns:
        return frame.rename(dict(zip(frame.columns, source.columns, strict=True)))
    # Each of Occupancy's files numbers its own rows.
    return frame.drop("Unnamed: 0", strict=False)
