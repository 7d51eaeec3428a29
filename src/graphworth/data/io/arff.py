"""Weka's ARFF, dense and sparse. SciPy's reader fails on strings, sparse rows and accents."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from graphworth.data.io.delimited import open_text
from graphworth.data.limits import require_rows_fit, require_shape
from graphworth.data.table import Table, deduplicate_names
from graphworth.data.table_options import TableOptions
from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_count

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*")
_ENTRY = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_WEIGHT = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
# As in Weka's tokenizer: a quote opens only at the start of a token, and % starts a comment.
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,%{{}}]+")


def read_arff(data: bytes, options: TableOptions) -> Table:
    """Read an ARFF file. Nominal attributes are categorical even if they are digits."""
    numbered_lines = enumerate(map(str.strip, open_text(data, options.encoding)), start=1)
    lines = ((number, line) for number, line in numbered_lines if line and line[0] != "%")
    names, declarations = _parse_attributes(lines)
    line_count = data.count(b"\n")
    require_shape(line_count - len(names), len(names))
    require_rows_fit(line_count, 48 * len(names))
    # A sparse row omits zeros, and the zero of a nominal attribute is its first level.
    zeros = [_get_first_level(text) if text[0] == "{" else "0" for text in declarations]
    rows = []
    weighted_row_count = 0
    for number, line in lines:
        needs_tokenizer = "'" in line or '"' in line or "%" in line or "{" in line
        row = [] if needs_tokenizer else line.split(",")
        if len(row) != len(names) or not row[-1]:
            row, weight = _parse_row(line, zeros)
            weighted_row_count += weight != 1
        if len(row) != len(names):
            raise InputError(
                f"The row on line {number} has {format_count(len(row), 'cell')}, and the file "
                f"declares {format_count(len(names), 'attribute')}. Correct that line."
            )
        rows.append(row)
    cells = np.array(rows, dtype=object).reshape(len(rows), len(names))
    columns = []
    for name, text, values in zip(deduplicate_names(names), declarations, cells.T, strict=True):
        column = pl.Series(name, values.tolist(), dtype=pl.String).str.strip_chars()
        column = column.set(column == "?", None)
        columns.append(column.cast(pl.Categorical) if text[0] == "{" else column)
    warning = f"Instance weights ({format_count(weighted_row_count, 'row')}) are ignored."
    warnings = (warning,) if weighted_row_count else ()
    return Table(pl.DataFrame(columns), decimal=".", warnings=warnings, is_text=True)


def _parse_row(line: str, zeros: list[str]) -> tuple[list[str], float]:
    """Split a data line into its cells and its instance weight.

    Args:
        line: A dense or sparse row, with an optional `{weight}` and an optional `% comment`.
        zeros: The value of each attribute where a sparse row omits it.
    """
    is_plain_sparse_row = line.rfind("{") == 0 and "%" not in line
    tokens = [] if is_plain_sparse_row else _TOKEN.findall(line)
    content, weight = line, 1.0
    if tokens and tokens[-1][0] == "%":
        content = line.removesuffix(tokens.pop())
    if len(tokens) > 3 and tokens[-3::2] == ["{", "}"] and _WEIGHT.fullmatch(tokens[-2]):
        content, weight = content[: content.rindex("{")].rstrip(", \t"), float(tokens[-2])
        del tokens[-3:]
    if line[0] == "{":
        row = zeros.copy()
        for index, cell in _ENTRY.findall(content):
            start = int(index)
            row[start : start + 1] = [_unquote_cell(cell)]
        return row, weight
    if len(tokens) != len(zeros):
        # Weka rejects an empty cell, and a space or % outside quotes, but commas are unambiguous.
        for text in (content, line):
            if len(cells := _CELL.findall(text)) == len(zeros):
                return list(map(_unquote_cell, cells)), weight
    return list(map(_unquote_cell, tokens)), weight


def _get_first_level(declaration: str) -> str:
    return _unquote_cell(_TOKEN.findall(declaration + "}")[1])


def _parse_attributes(lines: Iterator[tuple[int, str]]) -> tuple[list[str], list[str]]:
    """Return the attribute names and type declarations, and advance `lines` to the first row."""
    names: list[str] = []
    declarations: list[str] = []
    for _, line in lines:
        if line.lower().startswith("@data") and names:
            return names, declarations
        if match := _ATTRIBUTE.match(line):
            names.append(_unquote_cell(match[1]))
            declarations.append(match[2])
    raise InputError("An ARFF file needs @attribute lines and then @data. If it is CSV, rename it.")


def _unquote_cell(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if "\\" in cell else cell[1:-1]
