"""CSV, TSV and other delimited text."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TextIO

import charset_normalizer
import clevercsv
import numpy as np
import polars as pl

from graphworth.data.io.layout import (
    SAMPLE_ROW_COUNT,
    count_title_rows,
    extract_table,
    is_comment,
    is_footnote,
    is_word,
)
from graphworth.data.io.libsvm import is_libsvm, read_libsvm
from graphworth.data.limits import require_rows_fit, require_shape
from graphworth.data.table import Table
from graphworth.data.table_options import TableOptions
from graphworth.data.types.cells import detect_decimal_separator, make_decimal_error, strip_cells
from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_count

# With more candidates, the detector misclassifies Windows-1252 and even UTF-8.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "cp1252"]
_BATCH_CHARACTERS = 2**23
_END_SENTINEL = "\0end of file"


@dataclass(frozen=True)
class RowBatch:
    """The non-blank rows of consecutive lines, as one flat series of cells.

    Attributes:
        cells: The cells of all rows, null if empty, followed by one null.
        starts: The index in `cells` of each row's first cell, shape (row_count,).
        widths: The number of cells in each row, shape (row_count,).
        line_numbers: The line on which each row starts, shape (row_count,).
    """

    cells: pl.Series
    starts: np.ndarray
    widths: np.ndarray
    line_numbers: np.ndarray

    def get_row(self, i: int) -> list[str | None]:
        return self.cells.slice(self.starts[i], self.widths[i]).to_list()

    def take_rows(self, rows: np.ndarray | slice) -> "RowBatch":
        return RowBatch(self.cells, self.starts[rows], self.widths[rows], self.line_numbers[rows])

    def count_values(self, start: int) -> np.ndarray:
        """Count the non-null cells of each row from column index `start` on."""
        counts = np.append(0, self.cells.is_not_null().to_numpy().cumsum())
        first_indices = self.starts + np.minimum(start, self.widths)
        return counts[self.starts + self.widths] - counts[first_indices]

    def to_grid(self, width: int) -> pl.DataFrame:
        """Return the rows as `width` columns. A shorter row is padded with nulls."""
        null_index = len(self.cells) - 1
        indices = (np.where(j < self.widths, self.starts + j, null_index) for j in range(width))
        return pl.DataFrame({str(j): self.cells.gather(rows) for j, rows in enumerate(indices)})


def open_text(data: bytes, encoding: str | None) -> TextIO:
    """Decode `data` as a text stream. If `encoding` is None, it is detected."""
    if encoding is None:
        best = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
        if best is None:
            raise InputError(
                "The file is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding, as in "
                "--encoding cp1251, or save it as UTF-8 CSV, Excel or Parquet."
            )
        encoding = best.encoding
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig" if is_utf8 else encoding)


def read_delimited(data: bytes, options: TableOptions) -> Table:
    """Read a text file, which is delimited or, if its first lines match, in libsvm format."""
    text = open_text(data, options.encoding)
    skip_count = options.skip_rows or 0
    head_lines = list(islice(text, skip_count, skip_count + SAMPLE_ROW_COUNT))
    text.seek(0)
    if options.separator is None and is_libsvm(head_lines):
        return read_libsvm("".join(islice(text, skip_count, None)), options)
    separator, quote = _detect_dialect(head_lines, options.separator)
    batches = _split_rows(islice(text, skip_count, None), separator, quote, skip_count + 1)
    first = next(batches, None)
    if first is None:
        raise InputError("The file holds no rows.")
    head = [first.get_row(i) for i in range(min(SAMPLE_ROW_COUNT, len(first.starts)))]
    title_count = count_title_rows(head) if options.skip_rows is None else 0
    header, body = head[title_count], first.take_rows(slice(title_count + 1, None))
    width = Counter(map(len, [*head[title_count + 1 :], header])).most_common(1)[0][0]
    is_one_name_short = len(header) == width - 1 and all(map(is_word, header))
    if is_one_name_short and body.count_values(width - 1).any():
        header = [None, *header]  # R writes no header cell for the row names
    elif len(header) != width:
        if any(header[width:]) or body.count_values(len(header)).any():
            raise _make_width_error(first.line_numbers[title_count], len(header), width, separator)
        width = min(width, len(header))  # only the header, or only the rows, end in a separator
    line_count = data.count(b"\n")
    require_shape(line_count - SAMPLE_ROW_COUNT, width)  # a few lines may be titles
    require_rows_fit(line_count, 48 * width + 2 * len(data) / max(line_count, 1))

    grids = [pl.DataFrame({str(j): [header[j]] for j in range(width)}).cast(pl.String)]
    for batch in chain([body], batches):
        is_ragged = (batch.widths < width) | (batch.count_values(width) > 0)
        is_skipped = np.zeros_like(is_ragged)
        for i in np.flatnonzero(is_ragged).tolist():
            row = batch.get_row(i)
            is_skipped[i] = is_comment(row)
            if not is_skipped[i] and not (is_ragged[i:].all() and is_footnote([*row, None])):
                raise _make_width_error(batch.line_numbers[i], len(row), width, separator)
        grids.append(batch.take_rows(~is_skipped).to_grid(width))
    table = extract_table(pl.concat(grids, rechunk=True), head[:title_count], options)
    return replace(table, decimal=options.decimal or _infer_decimal(table.frame, separator))


def _infer_decimal(frame: pl.DataFrame, separator: str) -> str | None:
    if decimal := detect_decimal_separator(frame):
        return decimal
    if separator == ";":
        # Locales that separate cells with semicolons write 1234 as 1.234.
        for column in frame.head(SAMPLE_ROW_COUNT):
            ambiguous = column.filter(column.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$"))
            if len(ambiguous):
                raise make_decimal_error(column.name, ambiguous[0])
    # In comma-separated text, a quoted "1,234" is 1234.
    return "." if separator == "," else None


def _make_width_error(line: int, cell_count: int, width: int, separator: str) -> InputError:
    return InputError(
        f"The row on line {line} has {format_count(cell_count, 'cell')}, and the others have "
        f"{width}. Correct that line. If {separator!r} is not the separator, pass --separator; "
        "if the table starts further down, pass --skip-rows."
    )


def _detect_dialect(lines: list[str], separator: str | None) -> tuple[str, str]:
    """Return the separator and the quote character."""
    lines = [line[:1000].strip(" \n") for line in lines if line.strip() and line[0] != "#"][:40]
    # Unrestricted, the detector prefers spaces, or no separator, to a dialect with one ragged row.
    frequent = [sep for sep in ",;\t|" if sum(sep in line for line in lines) > len(lines) / 3]
    candidates = [separator] if separator else frequent or [" "]
    dialect = clevercsv.Detector().detect("\n".join(lines).replace("\0", ""), delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        return max(candidates, key=lambda sep: sum(sep in line for line in lines)), '"'
    return dialect.delimiter, "'" if dialect.quotechar == "'" else '"'


def _split_rows(text: Iterator[str], separator: str, quote: str, line: int) -> Iterator[RowBatch]:
    """Split lines into batches of rows. `line` is the number of the first line."""
    batch_size = SAMPLE_ROW_COUNT * 10
    while lines := list(islice(text, batch_size)):
        batch_size = max(batch_size, _BATCH_CHARACTERS * len(lines) // sum(map(len, lines)))
        if separator == " ":
            lines = [raw.strip().replace("\t", " ") + "\n" for raw in lines]
        series = pl.Series(lines)
        if separator == " " or series.str.contains(quote, literal=True).any():
            cells, widths, ends = _split_quoted(lines, text, separator, quote, line)
        else:
            parts = series.str.split(separator)
            cells, widths = parts.explode(), parts.list.len().to_numpy().astype(int)
            ends = np.arange(1, len(lines) + 1)
        # The empty cell at the end is what `RowBatch.to_grid` pads with.
        cells = strip_cells(cells.append(pl.Series([""])).rechunk())
        rows = RowBatch(cells, widths.cumsum() - widths, widths, line + np.append(0, ends[:-1]))
        line += int(ends[-1])
        rows = rows.take_rows(rows.count_values(0) > 0)
        if len(rows.starts):
            yield rows


def _split_quoted(
    lines: list[str], rest: Iterator[str], separator: str, quote: str, line: int
) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """Split lines that may contain quotes. A quoted cell can continue into `rest`.

    Returns:
        The flat cells, the width of each row, and the number of lines consumed after each row.
    """
    csv.field_size_limit(2**31 - 1)
    all_lines = chain(lines, rest, [_END_SENTINEL])
    reader = csv.reader(all_lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    cells: list[str] = []
    widths, ends = [], [0]
    for row in reader:
        cells += row
        widths.append(len(row))
        ends.append(reader.line_num)
        if reader.line_num >= len(lines):
            break
    if cells and cells[-1].endswith(_END_SENTINEL):
        raise InputError(
            f"The row on line {line + ends[-2]} opens a quote ({quote}) that is never closed. "
            "Correct that line."
        )
    return pl.Series(cells, dtype=pl.String), np.array(widths), np.array(ends[1:])
