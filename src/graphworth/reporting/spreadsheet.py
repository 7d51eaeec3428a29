"""Tables for a spreadsheet, in which text stays text."""

import polars as pl

FORMULA_PREFIX = r"^\s*[=+\-@]"  # a spreadsheet evaluates such a cell, unless it is a number


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would take for a formula."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(FORMULA_PREFIX) & ~text.str.contains(r"^[+-]?\d+(\.\d+)?$")
    return frame.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
