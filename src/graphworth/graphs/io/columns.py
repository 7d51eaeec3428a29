"""Selecting the endpoint, weight and distance columns of an edge table."""

import re
from collections.abc import Sequence
from itertools import permutations

import numpy as np
import polars as pl

from graphworth.data.table import Table, normalize_name
from graphworth.data.types.cells import parse_numbers
from graphworth.exceptions import InputError
from graphworth.graphs.graph import format_examples
from graphworth.graphs.io.edge_list import EdgeList
from graphworth.graphs.io.node_ids import NodeIndex, is_identifier_name, is_pandas_index_name
from graphworth.utils.formatting import format_values

ENDPOINT_COLUMNS = ("source", "target")
POSITION_COLUMNS = ("source_row", "target_row")
VALUE_COLUMNS = ("weight", "distance")
# With fewer edges, counts of distinct values do not indicate a column's role.
MIN_ROWS_FOR_STATISTICS = 10

_STANDARD_PAIRS = (POSITION_COLUMNS, ENDPOINT_COLUMNS, ("from", "to"), ("src", "dst"))
_PAIRED_WORDS = {
    *(("source", "target"), ("source", "destination"), ("from", "to"), ("start", "end")),
    *(("src", "dst"), ("src", "dest"), ("src", "tgt"), ("src", "trg"), ("head", "tail")),
    *(("origin", "destination"), ("origin", "dest"), ("sender", "receiver"), ("row", "col")),
    *(("a", "b"), ("u", "v"), ("i", "j"), ("1", "2")),
}
_ATTRIBUTE_NAME = re.compile(
    r"(.* )?(weight|distance|type|kind|relation|sign|time|timestamp|date|year|month|day|since"
    r"|count|amount|value|score|rating|duration|length|cost)s?"
    r"|(edge|link|relationship) ?(id|index|no|number|key|label)?|eid"
)
_INDEX_NAMES = ("id", "index", "idx")
_GENERATED_NAME = re.compile(r"(column_)?\d+")

Pair = tuple[str, str]


def extract_edge_list(table: Table, nodes: NodeIndex, weight: str | None) -> EdgeList:
    """Select the endpoint and attribute columns of an edge table.

    Args:
        table: One edge per row.
        nodes: The ids against which candidate endpoint columns are matched.
        weight: The value of --weight.
    """
    frame = table.frame
    names = [name for name in frame.columns if not is_pandas_index_name(name)]
    index_names = [name for name in names if name in table.index_names]
    names = [name for name in names if name not in index_names]
    is_unnamed = len(names) > 1 and all(map(_GENERATED_NAME.fullmatch, names))
    # A named pandas index may hold an endpoint, and comes first, as in the frame's CSV.
    names = names if is_unnamed else index_names + names
    by_key = {normalize_name(name): name for name in reversed(names)}
    weight = by_key.get("weight") if weight is None else table.find_column(str(weight), "--weight")
    names = [name for name in names if name != weight]
    if len(names) < 2:
        raise InputError(
            f"{table.name} needs a column for each endpoint of an edge; it has only "
            f"{format_values(frame.columns)}. If the cells were not split, pass --edge-separator."
        )
    source, target = _select_endpoints(table, names, nodes, is_unnamed)

    weights = None if weight is None else parse_weights(frame[weight], table.name, table.decimal)
    # The endpoints may follow an index column.
    if weight is None and is_unnamed and names[-3:-1] == [source, target] and len(names) <= 4:
        numbers, _ = parse_numbers(frame[names[-1]], table.decimal)
        if 2 * np.isnan(numbers).sum() <= len(numbers):
            weights = parse_weights(frame[names[-1]], table.name, table.decimal)
    distances = None
    if "distance" in by_key:
        numbers, _ = parse_numbers(frame[by_key["distance"]], table.decimal)
        distances = numbers if (numbers >= 0).all() else None
    is_positional = _split_words(source) == _split_words(POSITION_COLUMNS[0])
    return EdgeList(
        table.name,
        frame[source],
        frame[target],
        weights,
        distances,
        index_base=0 if is_positional else None,
        is_positional=is_positional,
        resembles_export=_resembles_export(frame),
    )


def parse_weights(column: pl.Series, input_name: str, decimal: str | None) -> np.ndarray:
    """Weights as float64, shape (edge_count,). Each must be a finite number of at least 0."""
    weights, _ = parse_numbers(column, decimal)
    if (is_invalid := ~(weights >= 0)).any():
        cells = column.cast(pl.String).filter(is_invalid).fill_null("").to_numpy()
        raise InputError(
            f"Each weight in column '{column.name}' of {input_name} must be a number of at least "
            f"0, got {format_examples(cells)}. Correct those cells or, to ignore the column, "
            "give it a name other than weight."
        )
    return weights


def find_standard_pair(names: Sequence[str]) -> Pair | None:
    """The columns named source and target, from and to, or src and dst, in any letter case."""
    by_words = {_split_words(name): name for name in reversed(names)}
    for pair in _STANDARD_PAIRS:
        source, target = map(_split_words, pair)
        if source in by_words and target in by_words:
            return by_words[source], by_words[target]
    return None


def find_name_pairs(names: Sequence[str]) -> list[Pair]:
    """Names that differ in one paired word, such as `from_id` and `to_id`, or `n1` and `n2`."""
    pairs = []
    for source, target in permutations(names, 2):
        words = _split_words(source), _split_words(target)
        differences = [pair for pair in zip(*words, strict=False) if pair[0] != pair[1]]
        is_aligned = len(words[0]) == len(words[1]) and len(differences) == 1
        if is_aligned and differences[0] in _PAIRED_WORDS:
            pairs.append((source, target))
    return pairs


def is_attribute_name(name: str) -> bool:
    """Whether a name is that of an edge attribute, such as `timestamp` or `edge_id`."""
    return bool(_ATTRIBUTE_NAME.fullmatch(" ".join(_split_words(name))))


def _split_words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", normalize_name(spaced)))


def _select_endpoints(table: Table, names: list[str], nodes: NodeIndex, is_unnamed: bool) -> Pair:
    """The source and target columns: by their names, else by which columns contain nodes."""
    frame = table.frame
    standard_pair = find_standard_pair(names)
    # `from` and `to` may also be the dates between which an edge is valid.
    if standard_pair and nodes.compute_match_fraction(frame[standard_pair[0]]) > 0:
        return standard_pair
    if standard_pair and normalize_name(standard_pair[0]) != "from":
        return standard_pair
    if standard_pair is None:
        _reject_matrix(table, len(names), nodes.row_count, is_unnamed)
    if len(remaining := [name for name in names if not is_attribute_name(name)]) >= 2:
        names = remaining
    fractions = {name: nodes.compute_match_fraction(frame[name]) for name in names}
    matching = [name for name in names if fractions[name] > 0]
    # If neither leading column matches, the join reports their values as unknown ids.
    if len(matching) < 2 or matching[0] not in names[:2]:
        named_pairs = [] if is_unnamed else find_name_pairs(names)
        return standard_pair or next(iter(named_pairs), (names[0], names[1]))

    counts = {name: frame[name].n_unique() for name in matching} if matching[2:] else {}
    repeat_counts = [count for count in counts.values() if count < frame.height]
    for pair in [] if is_unnamed else find_name_pairs(matching):
        # A pair with few distinct values, such as age_a and age_b, describes the endpoints.
        if not counts or 2 * max(counts[name] for name in pair) >= max(repeat_counts, default=0):
            return pair
    if matching[2:] and _is_edge_index(table, matching[:3], fractions, counts, nodes, is_unnamed):
        matching = matching[1:]
    # After the first column, a unique `id` identifies the edge.
    edge_ids = [name for name in matching[1:] if normalize_name(name) in _INDEX_NAMES]
    if edge_ids and matching[2:] and counts[edge_ids[0]] == frame.height:
        matching.remove(edge_ids[0])
    source, target, *others = matching
    alternatives = [
        name
        for name in others
        if fractions[name] == 1 and 2 * counts[name] > min(counts[source], counts[target])
    ]
    if is_unnamed and frame.width <= 4:
        # The third column is a weight by convention, unless the first may be an edge index.
        alternatives = alternatives if counts.get(source) == frame.height else []
    else:
        alternatives = [name for name in alternatives if normalize_name(name) not in _INDEX_NAMES]
    if alternatives and frame.height >= MIN_ROWS_FOR_STATISTICS:
        raise InputError(
            f"Columns {format_values([source, target, *alternatives])} of {table.name} can each "
            "be an endpoint. Name the two endpoint columns source and target in a header."
        )
    return source, target


def _is_edge_index(
    table: Table,
    names: list[str],
    fractions: dict[str, float],
    counts: dict[str, int],
    nodes: NodeIndex,
    is_unnamed: bool,
) -> bool:
    """Whether the first of three columns identifies edges, so the other two are the endpoints."""
    first, second, third = names
    edge_count = table.frame.height
    if counts[first] < edge_count or fractions[third] < fractions[first]:
        return False
    numbers = table.frame[first].cast(pl.String).cast(pl.Int64, strict=False)
    is_increasing = not numbers.has_nulls() and numbers.is_sorted()
    if edge_count > nodes.row_count and (is_increasing or edge_count >= MIN_ROWS_FOR_STATISTICS):
        return True
    # With one edge for each node, as in a tree, the source is unique too.
    is_one_edge_per_node = edge_count >= max(nodes.row_count - 1, MIN_ROWS_FOR_STATISTICS)
    if is_unnamed or is_one_edge_per_node or 4 * counts[third] < counts[second]:
        return False
    if normalize_name(first) in _INDEX_NAMES:
        return True
    is_node_column = is_identifier_name(first) and is_identifier_name(second)
    is_node_column &= not is_identifier_name(third)
    return is_increasing and edge_count >= MIN_ROWS_FOR_STATISTICS and not is_node_column


def _reject_matrix(table: Table, column_count: int, row_count: int, is_unnamed: bool) -> None:
    """Reject matrix layouts, whose first two columns would be misread as endpoints."""
    height = table.frame.height
    is_adjacency = column_count > 3 and {column_count, height} <= {row_count, row_count + 1}
    is_transposed = is_unnamed and column_count > 4 and (height <= 2 or column_count == row_count)
    if is_adjacency or is_transposed:
        raise InputError(
            f"{table.name} has {height:,} rows and {column_count:,} columns, like "
            f"{'an adjacency matrix' if is_adjacency else 'a (2, E) edge_index'}. Write one edge "
            "per row under the header source,target, or save the graph as NPZ or Matrix Market."
        )


def _resembles_export(frame: pl.DataFrame) -> bool:
    """Whether the layout is that of `graphworth graph`: its columns, ordered by target."""
    names = frame.columns
    if tuple(names[:2]) != ENDPOINT_COLUMNS or not names[2:] or set(names[2:]) - {*VALUE_COLUMNS}:
        return False
    source, target = (c.cast(pl.String).cast(pl.Int64, strict=False) for c in frame[:, :2])
    return not target.has_nulls() and target.is_sorted() and not source.is_sorted()
