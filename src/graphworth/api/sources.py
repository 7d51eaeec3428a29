"""From the user's arguments for a table and its edges to a `Dataset`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from graphworth.data import Dataset, TableOptions, load_dataset, read_table
from graphworth.data.selection import resolve_columns
from graphworth.data.table import Table
from graphworth.datasets.builtin import annotate_builtin, read_builtin
from graphworth.datasets.catalog import DATASETS, DatasetSource
from graphworth.datasets.download import DataDirectory, read_files
from graphworth.datasets.planetoid import read_citations
from graphworth.exceptions import InputError, require_known
from graphworth.graphs.edges import join_edges
from graphworth.relations.edge_set import make_edge_sets


def parse_table_options(values: dict[str, Any], *functions: Callable[..., Any]) -> TableOptions:
    """The keywords of `functions` are suggested too, for a name that is not a table option."""
    keywords = [name for function in functions for name in function.__kwdefaults__ or ()]
    for name in values:
        known = [field.name for field in fields(TableOptions)]
        require_known(name, known + [keyword for keyword in keywords if keyword != name], "option")
    return TableOptions(**values)


def ensure_list(value: Any) -> list[Any]:
    """A repeatable option, which Python callers may give as one value."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def is_bare_name(table: Any) -> bool:
    """Whether this is a single word that is not the name of a file."""
    return isinstance(table, str) and table.isidentifier() and not Path(table).is_file()


def get_builtin_source(table: Any) -> DatasetSource | None:
    return DATASETS.get(table) if is_bare_name(table) else None


def read_source(
    source: Any, y: Any, options: TableOptions, data_dir: DataDirectory
) -> tuple[Table, TableOptions]:
    """Read a path, a table in memory or a built-in data set, and resolve the column options."""
    if builtin := get_builtin_source(source):
        if y is not None:
            raise InputError(f"{source} has its own labels. Leave out y, or name a target column.")
        return read_builtin(builtin, options, data_dir)
    if is_bare_name(source) and not os.path.lexists(source):
        require_known(source, [*DATASETS, "digits"], "file or built-in data set")
    table = read_table(source, options)
    return table, resolve_columns(table, options)


def load_source(
    source: Any,
    y: Any,
    options: TableOptions,
    data_dir: DataDirectory = None,
    *,
    edges: Any = None,
    edge_options: Mapping[str, Any] | None = None,
    order_columns: Sequence[str | None] | None = None,
) -> Dataset:
    """Load a labelled table and its edges.

    The edges are joined first: they can determine the id column, and can explain dependence
    between rows. `edge_options` are keywords of `join_edges`.
    """
    table, options = read_source(source, y, options, data_dir)
    builtin, graph = get_builtin_source(source), None
    if is_bare_name(edges) and edges == "citations":
        if builtin is None or not builtin.is_citation_network:
            networks = ", ".join(name for name, s in DATASETS.items() if s.is_citation_network)
            raise InputError(
                f"--edges citations is for {networks}. For {table.name}, give a file of edges."
            )
        edges = read_citations(read_files(builtin, data_dir))
    if edges is not None:
        graph, id_column = join_edges(
            edges, table, id_column=options.id, target=options.target, **(edge_options or {})
        )
        options = replace(options, id=id_column)
    edge_index = None if graph is None else graph.edge_index
    dataset = load_dataset(table, y, options, edge_index=edge_index, order_columns=order_columns)
    dataset = replace(dataset, edges=make_edge_sets(graph, dataset.time))
    return annotate_builtin(builtin, dataset) if builtin else dataset
