"""The levels of a pandas index as columns of a table."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from graphworth.data.table import Table, deduplicate_names, normalize_name
from graphworth.data.types.dates import is_date_column

_STORED_LEVEL_NAME = re.compile(r"__index_level_\d+__")


def append_index(table: Table, levels: Sequence[pl.Series]) -> Table:
    """Append index levels to `table`, except those that are named like one of its columns.

    Args:
        table: The table without its index.
        levels: One column per index level. An unnamed level has the name "", and becomes "index".
    """
    if not levels:
        return table
    column_names = set(map(normalize_name, table.names))
    levels = [level for level in levels if normalize_name(level.name) not in column_names]
    names = deduplicate_names([*table.names, *(level.name or "index" for level in levels)])
    index_names = tuple(names[len(table.names) :])
    frame = pl.DataFrame([*table.frame, *map(pl.Series.alias, levels, index_names)])
    return replace(table, frame=frame, index_names=index_names)


def mark_stored_index(table: Table) -> Table:
    """Mark the columns in which Arrow stores an unnamed index, such as `__index_level_0__`.

    They are index columns, and also annotations unless they hold dates.
    """
    names = [name for name in table.frame.columns if _STORED_LEVEL_NAME.fullmatch(name)]
    row_labels = [name for name in names if not is_date_column(table.frame[name])]
    return replace(
        table,
        index_names=tuple(dict.fromkeys([*table.index_names, *names])),
        annotations=(*table.annotations, *row_labels),
    )
