"""Edge lists in text: comment lines, the separator and networkx's attribute dictionaries."""

import csv
import re
from dataclasses import replace
from itertools import islice, zip_longest

import polars as pl

from graphworth.data.io.delimited import read_delimited
from graphworth.data.io.layout import SAMPLE_ROW_COUNT
from graphworth.data.table import Table, deduplicate_names
from graphworth.data.table_options import SEPARATOR_ALIASES, TableOptions
from graphworth.exceptions import InputError
from graphworth.graphs.io.columns import extract_edge_list, find_name_pairs, is_attribute_name
from graphworth.graphs.io.edge_list import EdgeList, EdgeOptions
from graphworth.graphs.io.header import split_header
from graphworth.graphs.io.networkx_formats import parse_networkx_edge_list
from graphworth.graphs.io.node_ids import NodeIndex

_SEPARATORS = ("\t", ",", ";", "|", " ")
_COMMENT_LINE = re.compile(r"\n *[#%](?:[ \t#%].*)?(?=\n|\Z)")
_KONECT_HEADER = re.compile(r"\s*% *(sym|asym|bip)\b")
_ATTRIBUTE_DICTIONARY = re.compile(r"[ \t,;|]\{('.*)?\}\s*$")
_MAX_SCORED_COLUMNS = 10


def parse_edge_text(text: str, name: str, nodes: NodeIndex, options: EdgeOptions) -> EdgeList:
    """Parse a text file with one edge per line. `name` appears in error messages."""
    comments, body = _split_comments(text, nodes)
    lines = [line[0] for line in islice(re.finditer(r"\S.*", body), SAMPLE_ROW_COUNT)]
    if not lines:
        raise InputError(f"No edge is listed in {name}. Check the file.")
    konect_header = _KONECT_HEADER.match(comments)
    if konect_header and konect_header[1] == "bip":
        raise InputError(
            f"{name} is a bipartite KONECT network, whose two columns number different node sets. "
            "Write the edges with ids of the table instead."
        )
    if options.separator is None:
        separator = _detect_separator(lines, nodes)
    else:
        separator = SEPARATOR_ALIASES.get(options.separator, options.separator)
    if len(separator) > 1:
        body, separator = body.replace(separator, "\t"), "\t"

    if all(map(_ATTRIBUTE_DICTIONARY.search, lines)):
        return parse_networkx_edge_list(body, name, separator, options.weight)
    table = _split_cells(body, name, separator)
    table = split_header(table, nodes, is_edge_list_format=separator == " " or bool(comments))
    if not table.named:
        table = _apply_comment_header(table, comments, separator)
    edges = extract_edge_list(table, nodes, options.weight)
    if konect_header and not any((column == "0").any() for column in (edges.source, edges.target)):
        return replace(edges, index_base=1)
    return edges


def _split_comments(text: str, nodes: NodeIndex) -> tuple[str, str]:
    """The leading comment lines, and the text with all comments blanked to keep line numbers."""
    # A marker with no space after it may start an id, as in a hashtag.
    starts = [
        rf"{marker}(?![^\s{marker}])"
        if any(ids.keys.str.starts_with(marker).any() for ids in nodes.pooled_ids)
        else marker
        for marker in "#%"
    ]
    # A header may name its index column "#".
    leading = re.match(rf"(?:\s*(?!#[,;|])(?:{'|'.join(starts)}).*)*", text)
    comments = leading[0] if leading else ""
    body = "\n" * comments.count("\n") + text[len(comments) :]
    if "#" in body or "%" in body:
        body = _COMMENT_LINE.sub("\n", body)
    return comments, body


def _detect_separator(lines: list[str], nodes: NodeIndex) -> str:
    """The separator that yields the most known ids, so that punctuation inside ids is kept."""
    line_counts = {candidate: sum(candidate in line for line in lines) for candidate in _SEPARATORS}
    frequent = [candidate for candidate, count in line_counts.items() if count >= len(lines) / 2]
    if any("\t" in line for line in lines) and " " not in frequent:
        frequent.append(" ")  # Any run of spaces and tabs.
    if len(frequent) < 2:
        return max(_SEPARATORS, key=line_counts.__getitem__)

    def compute_score(separator: str) -> float:
        spaced = [" ".join(line.split()) for line in lines] if separator == " " else lines
        rows = csv.reader(spaced, delimiter=separator, skipinitialspace=True)
        columns = islice(zip_longest(*rows, fillvalue=""), _MAX_SCORED_COLUMNS)
        cells = (pl.Series(column).str.strip_chars() for column in columns)
        fractions = sorted(map(nodes.compute_match_fraction, cells))
        # Both endpoints must match: half of a split id may be a row number by chance.
        return fractions[-2] if len(fractions) > 1 else 0.0

    return max(frequent, key=compute_score)


def _split_cells(body: str, name: str, separator: str) -> Table:
    if separator == " " and " # " in body:
        body = re.sub(r" # .*", "", body)
    options = TableOptions(separator=separator, header=False, encoding="utf-8")
    try:
        return replace(read_delimited(body.encode(), options), name=name)
    except InputError as error:
        # The table reader's remedies are options of the node table.
        cause = str(error).split(". ")[0].rstrip(".")
        raise InputError(
            f"{name}: {cause}. Correct the file, or pass --edge-separator if {separator!r} does "
            "not separate its cells."
        ) from error


def _apply_comment_header(table: Table, comments: str, separator: str) -> Table:
    """Name the columns after a comment such as `# source target time`, if it names each one."""
    for comment in reversed(comments.splitlines()):
        content = comment.strip().lstrip("#%").strip()
        for cells in (content.split(separator), re.split(r"[\s,;|]+", content)):
            names = deduplicate_names(cells)
            if len(names) != table.frame.width or any(map(str.isdecimal, names)):
                continue
            if find_name_pairs(names) or is_attribute_name(names[-1]):
                frame = table.frame.rename(dict(zip(table.frame.columns, names, strict=True)))
                return replace(table, frame=frame, named=True)
    return table
