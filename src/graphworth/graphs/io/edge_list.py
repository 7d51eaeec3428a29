"""Edges whose endpoints are not yet joined to rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from graphworth.exceptions import InputError


@dataclass(frozen=True)
class EdgeOptions:
    """The values of --weight, --index-base and --edge-separator."""

    weight: str | None = None
    index_base: int | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        if self.index_base not in (None, 0, 1):
            raise InputError(f"--index-base must be 0 or 1; got {self.index_base!r}.")
        separator = self.separator
        if separator is not None and (
            not isinstance(separator, str) or not separator or set(separator) & set('"\r\n')
        ):
            raise InputError(
                "--edge-separator must be 'tab', 'space' or text without a double quote or a "
                f"line break; got {separator!r}."
            )


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Edges with the unresolved endpoint values of the input.

    Attributes:
        name: Name of the input, for error messages.
        source: Source endpoints, shape (edge_count,).
        target: Target endpoints, shape (edge_count,).
        weight: Edge weights, shape (edge_count,), or None.
        distance: Edge lengths, shape (edge_count,), or None.
        index_base: The first node number, if the format specifies it.
        is_positional: Whether the input declares its endpoints to be row positions.
        resembles_export: Whether the columns and the edge order are those of `write_edges`.
    """

    name: str
    source: pl.Series
    target: pl.Series
    weight: np.ndarray | None = None
    distance: np.ndarray | None = None
    index_base: int | None = None
    is_positional: bool = False
    resembles_export: bool = False
