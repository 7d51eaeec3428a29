"""Excel and OpenDocument workbooks."""

from dataclasses import replace

import fastexcel
import polars as pl

from graphworth.data.io.layout import SAMPLE_ROW_COUNT, count_title_rows, extract_table
from graphworth.data.table import Table, normalize_name
from graphworth.data.table_options import TableOptions
from graphworth.data.types.cells import detect_decimal_separator, strip_cells
from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_values


def read_workbook(data: bytes, options: TableOptions) -> Table:
    """Read the sheet `options.sheet`, or else the largest one that has the target column."""
    try:
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        if options.sheet is not None:
            names = [n for n in names if normalize_name(n) == normalize_name(options.sheet)]
        if not names:
            raise InputError(
                f"--sheet: there is no sheet '{options.sheet}'. "
                f"The sheets are {format_values(book.sheet_names, 30)}."
            )
        grids = {name: _read_sheet(book, name, options.skip_rows) for name in names}
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"The workbook cannot be opened ({str(error).splitlines()[0]}). Save it again "
            "without a password; if it is text, rename it to .csv."
        ) from error
    sheet = _choose_sheet(grids, options.target)
    grid = grids[sheet]
    if grid.is_empty():
        raise InputError(f"Sheet '{sheet}' holds no rows.")
    head = grid.head(SAMPLE_ROW_COUNT).rows()
    title_count = count_title_rows(head) if options.skip_rows is None else 0
    table = extract_table(grid[title_count:], head[:title_count], options)
    warnings = table.warnings
    if any(other.height > 10 and other.width > 1 for other in grids.values() if other is not grid):
        warnings += (f"Read sheet '{sheet}' of {format_values(grids)}; --sheet chooses another.",)
    return replace(table, warnings=warnings, decimal=detect_decimal_separator(table.frame))


def _choose_sheet(grids: dict[str, pl.DataFrame], target: str | None) -> str:
    def get_priority(name: str) -> tuple[bool, int]:
        grid = grids[name]
        cells = {normalize_name(cell) for row in grid.head(10).rows() for cell in row if cell}
        return grid.width > 2 and normalize_name(target or "") in cells, grid.height * grid.width

    return max(grids, key=get_priority)


def _read_sheet(book: fastexcel.ExcelReader, name: str, skip_rows: int | None) -> pl.DataFrame:
    """Read a sheet as text, without blank rows. fastexcel's type inference would lose cells."""
    text = book.load_sheet(name, header_row=None, skip_rows=skip_rows, dtypes="string").to_polars()
    if text.is_empty():
        return text
    # fastexcel's text has at most nine decimals, so the numbers are read a second time.
    exact = book.load_sheet(name, header_row=None, skip_rows=skip_rows, dtypes="float").to_polars()
    columns = []
    for cells, numbers in zip(text, exact, strict=True):
        parsed = cells.cast(pl.Float64, strict=False)
        is_rounded = (parsed.is_finite() & (parsed != numbers)).fill_null(False)
        columns.append(numbers.cast(pl.String).zip_with(is_rounded, strip_cells(cells)))
    return pl.DataFrame(columns).filter(pl.any_horizontal(pl.all().is_not_null()))
