"""networkx graphs, and the formats that networkx parses: GraphML, GML, Pajek and edge lists."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import ParseError

import polars as pl

from graphworth.data.io.frames import to_series
from graphworth.data.table import normalize_name
from graphworth.exceptions import InputError
from graphworth.graphs.io.columns import parse_weights
from graphworth.graphs.io.edge_list import EdgeList
from graphworth.graphs.io.node_ids import NodeIndex
from graphworth.utils.formatting import format_values


def convert_networkx_graph(
    graph: Any, name: str, weight: str | None, labels: dict[Any, Any] | None = None
) -> EdgeList:
    """List the edges of a networkx graph, in both directions if it is undirected.

    Args:
        graph: A graph of any networkx class.
        name: Name of the input, for error messages.
        weight: The edge attribute with the weights; None for `weight`, if any edge has it.
        labels: The id of each node; by default the node itself.
    """
    labels = labels or {node: node for node in graph}
    edges = list(graph.edges(data=True))
    if not graph.is_directed():
        edges += [(target, source, attributes) for source, target, attributes in edges]
    keys = list(dict.fromkeys(key for *_, attributes in edges for key in attributes))
    expected = "weight" if weight is None else weight
    matches = [key for key in keys if normalize_name(str(key)) == normalize_name(expected)]
    if weight is not None and not matches:
        raise InputError(
            f"--weight: the edges of {name} have no attribute '{weight}'. "
            f"Their attributes are: {format_values(keys) or 'none'}."
        )
    weights = None
    if matches:
        # networkx counts an edge without the attribute as weight 1.
        values = [attributes.get(matches[0], 1) for *_, attributes in edges]
        weights = parse_weights(to_series(expected, values), name, ".")
    source, target = (
        pl.Series([str(labels[edge[side]]).strip() for edge in edges], dtype=pl.String)
        for side in (0, 1)
    )
    # An isolated node 0 is no endpoint, but shows where the numbering starts.
    has_zero = any(str(label) == "0" for label in labels.values())
    return EdgeList(name, source, target, weights, index_base=0 if has_zero else None)


def parse_networkx_edge_list(text: str, name: str, separator: str, weight: str | None) -> EdgeList:
    """Parse lines such as `0 1 {'weight': 2}`."""
    import networkx as nx

    # networkx writes NumPy scalars with repr, which its own parser rejects.
    lines = re.sub(r"\bnp\.\w+\(([^()]*)\)", r"\1", text).splitlines()
    delimiter = None if separator == " " else separator
    with _report_parse_errors(name, "a networkx edge list"):
        graph = nx.parse_edgelist(lines, None, delimiter, create_using=nx.MultiDiGraph)
    if graph.number_of_edges() != sum(bool(line.strip()) for line in lines):
        raise InputError(f"Some lines of {name} have fewer than two endpoints. Correct them.")
    return convert_networkx_graph(graph, name, weight)


def parse_graphml(data: bytes, name: str, nodes: NodeIndex, weight: str | None) -> EdgeList:
    """Parse GraphML. Nodes are matched by id, or by a `name` or `label` that matches better."""
    import networkx as nx

    with _report_parse_errors(name, "GraphML"):
        graph = nx.read_graphml(io.BytesIO(data))
    for *_, attributes in graph.edges(data=True):
        attributes.update(graph.graph.get("edge_default", {}) | attributes)

    def compute_score(labels: dict[Any, Any]) -> tuple[float, bool]:
        values = pl.Series([str(label) for label in labels.values()], dtype=pl.String)
        # On a tie, text ids are stronger evidence than numbers that fit as row positions.
        return nodes.compute_match_fraction(values), not values.str.contains(r"^\d+$").all()

    choices = [{node: node for node in graph}, *_get_node_labels(graph)]
    return convert_networkx_graph(graph, name, weight, max(choices, key=compute_score))


def parse_gml(text: str, name: str, weight: str | None) -> EdgeList:
    """Parse GML. Nodes are matched by `label`, else by `name`, else by `id`."""
    import networkx as nx

    # networkx rejects repeated edges unless the file declares a multigraph.
    if not re.search(r"\bmultigraph\s+1\b", text):
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    with _report_parse_errors(name, "GML"):
        graph = nx.parse_gml(text, label=None)
    return convert_networkx_graph(graph, name, weight, next(iter(_get_node_labels(graph)), None))


def parse_pajek(text: str, name: str, nodes: NodeIndex, weight: str | None) -> EdgeList:
    """Parse Pajek. Vertices are matched by label or, without usable labels, numbered from 1."""
    import networkx as nx

    # networkx takes an apostrophe for a quote, which in Pajek it is not.
    text = re.sub(r"""("[^"\n]*")|'""", lambda match: match[1] or "\\'", text)
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "%"]
    starts = [index for index, line in enumerate(lines) if line[0] == "*"]
    sections = [lines[start:end] for start, end in pairwise([*starts, len(lines)])]
    graph = nx.MultiDiGraph()
    with _report_parse_errors(name, "Pajek"):
        vertices = next(part for part in sections if part[0].lower().startswith("*vertices"))
        vertex_count = int(vertices[0].split()[1])
        if len(vertices) == 1 and vertex_count <= nodes.row_count:
            # The format makes vertex lines optional, but networkx requires them.
            vertices = vertices + [f"{i} {i}" for i in range(1, vertex_count + 1)]
        # networkx applies the direction of the first section to all, so each is parsed alone.
        for section in sections:
            keyword = section[0].split()[0].lower()
            if keyword.endswith("list"):  # networkx would read each list as one weighted edge.
                raise ValueError(f"{section[0]} is not supported; use *Arcs or *Edges")
            if keyword in ("*arcs", "*edges", "*matrix"):
                part = nx.parse_pajek(vertices + section).to_directed()
                graph.add_nodes_from(part.nodes(data=True))
                graph.add_edges_from(part.edges(data=True))
        numbers = nx.get_node_attributes(graph, "id")
        if len(graph) != vertex_count or not all(map(str.isdecimal, numbers.values())):
            raise ValueError(f"it must define {vertex_count:,} vertices with distinct labels")
    has_default_labels = all(label == number for label, number in numbers.items())
    has_text_ids = any(ids.integers is None for ids in nodes.id_columns)
    has_text_labels = not any(map(str.isdecimal, graph))
    if has_default_labels or (has_text_labels and not has_text_ids):
        # Vertex numbers can be values of a given id column only if that column counts the rows.
        is_positional = nodes.given is not None and nodes.given.range_start is None
        edges = convert_networkx_graph(graph, name, weight, numbers)
        return replace(edges, index_base=1, is_positional=is_positional)
    return convert_networkx_graph(graph, name, weight)


def _get_node_labels(graph: Any) -> list[dict[Any, Any]]:
    """The node attributes `label` and `name`, each only if it is distinct for every node."""
    choices = [dict(graph.nodes(data=attribute)) for attribute in ("label", "name")]
    return [
        labels
        for labels in choices
        if len({str(label) for label in labels.values() if label is not None}) == len(graph)
    ]


@contextmanager
def _report_parse_errors(name: str, format_name: str) -> Iterator[None]:
    import networkx as nx

    # On malformed input, the parsers raise whatever their failing statement does.
    builtin_errors = (ValueError, TypeError, LookupError, AttributeError, StopIteration)
    try:
        yield
    except (nx.NetworkXException, ParseError, *builtin_errors) as error:
        raise InputError(
            f"{name} cannot be read as {format_name} ({str(error) or 'it is incomplete'}). "
            "Correct the file, or export the edges as CSV."
        ) from error
