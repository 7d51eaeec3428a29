"""`graphworth graph`: a table's graph, for another tool."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from graphworth.api.sources import parse_table_options, read_source
from graphworth.data import Dataset, Encoder, load_dataset, load_features
from graphworth.exceptions import InputError
from graphworth.graphs.builders.fitting import fit_builder
from graphworth.graphs.edges import write_edges
from graphworth.graphs.graph import Graph
from graphworth.graphs.knn_graph import knn_graph
from graphworth.utils.formatting import format_values


def export_graph(
    table: str,
    out: Path,
    *,
    builder: str,
    k: int,
    scale: bool,
    seed: int,
    distance: str,
    no_target: bool = False,
    data_dir: Path | None = None,
    **table_options: Any,
) -> tuple[Graph, Dataset]:
    """Build on all rows, encoded as an audit encodes its training rows, and write the edges."""
    # The labels are only excluded and guarded here, so numeric ones need not be real classes.
    options = replace(parse_table_options(table_options), task="classification")
    source, options = read_source(table, None, options, data_dir)
    if no_target and table_options.get("target") is not None:
        raise InputError("--target and --no-target were both given. Choose one.")
    if options.target is not None:
        dataset = load_dataset(source, None, options, order_columns=())
    elif no_target:
        dataset = load_features(source, options)
    else:
        raise InputError(
            "A graph that is built on the labels leaks them. Name their column with --target, "
            f"or pass --no-target if {source.name} has none. Its columns are "
            f"{format_values(source.names, 30)}."
        )
    if out.exists() and Path(table).exists() and out.samefile(table):
        raise InputError(f"--out would overwrite the table {table}. Choose another name.")
    x = Encoder.fit(dataset.features, scale).transform(dataset.features)
    if builder == "knn":
        graph = knn_graph(x, k, distance=distance, seed=seed)
    else:
        fitted = fit_builder(
            builder, x, dataset.targets.to_codes(), k, distance=distance, seed=seed
        )
        graph = Graph.from_scipy(fitted.kneighbors_graph())
    write_edges(graph, out, table=source, id_column=options.id)
    return graph, dataset
