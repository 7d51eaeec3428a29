"""The types of a table's columns, from which new rows are converted to the same features."""

from dataclasses import dataclass
from typing import Literal

from graphworth.data.table_options import TableOptions

ColumnKind = Literal["numeric", "categorical", "date"]


@dataclass(frozen=True)
class Column:
    """The description of a feature column.

    Attributes:
        name: The column's name in the table.
        kind: The column's type.
        levels: The sorted categories. A category's code is its index.
        date_format: The strftime format that parsed a date column of text.
        units: The units, currencies or percent sign that the numbers were written with.
    """

    name: str
    kind: ColumnKind
    levels: tuple[str, ...] = ()
    date_format: str | None = None
    units: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schema:
    """The description of a training table.

    Attributes:
        names: All column names, except index levels and annotations that are not features.
        target: The name of the target column.
        columns: The feature columns.
        dates: The names of the date columns, whether or not they are features.
        dropped: The drop reason of each other column that is not a feature.
        sparse: Whether `Features.numeric` is a CSR matrix.
        decimal: The decimal separator, if one was given or detected.
        options: The options that the table was read with, with column names resolved.
    """

    names: tuple[str, ...]
    target: str | None
    columns: tuple[Column, ...]
    dates: tuple[str, ...]
    dropped: dict[str, str]
    sparse: bool
    decimal: str | None
    options: TableOptions

    @property
    def numeric(self) -> tuple[str, ...]:
        """The names of the columns of `Features.numeric`."""
        return tuple(column.name for column in self.columns if column.kind != "categorical")

    @property
    def categorical(self) -> tuple[str, ...]:
        """The names of the columns of `Features.categorical`."""
        return tuple(column.name for column in self.columns if column.kind == "categorical")
