"""Detection of the titles, header, units row and footnotes in a grid of text."""

import re
from collections.abc import Sequence

import polars as pl

from graphworth.data.table import Table, deduplicate_names, make_positional_names, normalize_name
from graphworth.data.table_options import TableOptions
from graphworth.data.types.cells import MISSING_TOKENS
from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_count, format_values

SAMPLE_ROW_COUNT = 200
_NUMBER = re.compile(r"[-+\u2212($€£\s]*[.,]?\d[\d.,\s']*([eE][-+]?\d+)?[)%$€£\s]*|[-+]?inf")

Row = Sequence[str | None]


def is_number(cell: str | None) -> bool:
    """Whether a cell matches a number, with any separators, sign or currency."""
    return bool(cell and _NUMBER.fullmatch(cell))


def is_word(cell: str | None) -> bool:
    """Whether a cell is text: neither a number nor a missing value."""
    return bool(cell and not is_number(cell) and cell.lower() not in MISSING_TOKENS)


def is_comment(row: Row) -> bool:
    """Whether a row starts with a comment sign. `#12` beside other cells is a value."""
    first = row[0] or ""
    return first.startswith(("# ", "##")) or first == "#" or (first[:1] == "#" and len(row) == 1)


def count_title_rows(rows: Sequence[Row]) -> int:
    """Count the leading title rows, which start with text and fill few of the columns."""
    values = [[cell for cell in row if cell] for row in rows]
    typical_width = sorted(map(len, values))[len(rows) * 3 // 4]
    for count, cells in enumerate(values):
        is_note = is_comment(cells) and len(rows[count]) != len(rows[-1])
        is_full = len(rows[count]) >= typical_width > 1 and rows[count][-1]
        if not is_note and (is_full or len(cells) > typical_width / 2 or not is_word(cells[0])):
            break
    else:
        return 0
    # A title with commas can fill half a row. It is recognized by the header below it.
    for index in range(count + 1, min(count + 4, len(rows) - 1)):
        above = values[count:index]
        if all(len(cells) < len(values[index]) and is_word(cells[0]) for cells in above) and (
            all(map(is_word, values[index])) and any(map(is_number, values[index + 1]))
        ):
            return index
    return count


def is_footnote(row: Row) -> bool:
    """Whether a trailing row is a footnote or a row of totals."""
    cells = [cell for cell in row if cell]
    if re.fullmatch(r"(grand )?totals?:?|sum:?", cells[0], re.IGNORECASE):
        return not any(map(is_word, cells[1:]))
    return len(row) > 1 and len(cells) == 1 and is_word(cells[0]) and " " in cells[0]


def extract_table(grid: pl.DataFrame, titles: Sequence[Row], options: TableOptions) -> Table:
    """Build a table from a grid, removing footnotes, repeated headers and a row of units.

    Args:
        grid: Text cells below the titles, without blank rows.
        titles: The skipped title rows, which a warning quotes.
        options: Supplies `header`, and `target` as evidence of a header.
    """
    end = grid.height
    while end > max(2, grid.height - 10) and is_footnote(grid.row(end - 1)):
        first = grid[:, 0]
        if grid[end - 1, -1] and (first[: end - 1] == first[end - 1 : end]).any():
            break  # "Total" is a level of the first column
        end -= 1
    warnings = [
        f"Skipped {format_count(len(rows), 'line')} {side} the table: "
        f"{format_values((' '.join(filter(None, row)) for row in rows), 3)}."
        for side, rows in (("above", titles), ("below", grid[end:].rows()))
        if rows
    ]
    grid = pl.DataFrame([column for column in grid[:end] if column.count()])
    if grid.is_empty():
        raise InputError("The file holds no rows.")
    if not (_has_header(grid, options) if options.header is None else options.header):
        grid.columns = make_positional_names(grid.width)
        return Table(grid, named=False, warnings=tuple(warnings), is_text=True)
    header, body = grid.row(0), grid[1:]
    if header[-1] and (body[:, -1] == header[-1]).any():
        body = drop_header_rows(body, header)
    if _starts_with_units(body):
        units = format_values(filter(None, body.row(0)))
        warnings.append(f"Skipped a row of units below the header: {units}.")
        body = body[1:]
    # NumPy writes the header as a comment.
    body.columns = deduplicate_names([header[0] and header[0].removeprefix("# "), *header[1:]])
    return Table(body, warnings=tuple(warnings), is_text=True)


def drop_header_rows(grid: pl.DataFrame, header: Row) -> pl.DataFrame:
    """Remove every row that equals `header`, which concatenated files repeat."""
    equals_header = (pl.nth(index).eq_missing(pl.lit(cell)) for index, cell in enumerate(header))
    return grid.filter(~pl.all_horizontal(equals_header))


def _starts_with_units(body: pl.DataFrame) -> bool:
    """Whether the first row has no number or recurring word, and text above 2 or more numbers."""
    if body.height < 3 or any(map(is_number, body.row(0))):
        return False
    unit_count = 0
    for cell, column in zip(body.row(0), body[1:], strict=True):
        if is_word(cell) and (column == cell).any():
            return False
        unit_count += (is_word(cell) or cell == "-") and is_number(column[0])
    return unit_count >= 2


def _is_positional_header(first: Row, second: Row) -> bool:
    """Whether `first` is the header 0, 1, 2 that pandas writes for unnamed columns."""
    cells = [cell for cell in first if cell]
    if cells and is_word(cells[-1]):
        cells.pop()
    # A few small integers can be consecutive by chance.
    has_decimals = not (second[first.index("0")] or "").isdigit() if "0" in first else False
    return cells == make_positional_names(len(cells)) and len(cells) >= (2 if has_decimals else 6)


def _has_header(grid: pl.DataFrame, options: TableOptions) -> bool:
    """Whether the first row differs in type or in values from the rows below it."""
    first = grid.row(0)
    if grid.height == 1:
        return not any(map(is_number, first))
    if _is_positional_header(first, grid.row(1)):
        return True
    repeat_flags, header_votes = [], 0
    for cell, column in zip(first, grid[1:], strict=True):
        if is_word(cell):
            sample = column.head(SAMPLE_ROW_COUNT).drop_nulls()
            frequency = (column == cell).sum() / len(column)
            is_repeated, is_frequent = frequency > 0.001, frequency > 0.05
            number_count = sum(map(is_number, sample))
            if not is_frequent and number_count > sum(map(is_word, sample)):
                header_votes += 1
                if header_votes > 1 or sum(map(is_word, first)) > sum(map(is_number, first)):
                    return True
            if not is_frequent and normalize_name(cell) == normalize_name(options.target or ""):
                return True
            if is_repeated or sample.n_unique() <= len(sample) / 5:
                repeat_flags.append(is_repeated)
    if repeat_flags:
        return sum(repeat_flags) < len(repeat_flags) / 2
    return header_votes > 0 or not any(map(is_number, first))
