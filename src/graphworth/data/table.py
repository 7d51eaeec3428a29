"""The named columns of a source, before type inference."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import polars as pl
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_values


@dataclass(frozen=True, eq=False)
class Table:
    """The result of every reader.

    Attributes:
        frame: The dense columns. Cells from a text file are stripped strings, null if empty; frames
            and arrays keep their types.
        name: The name of the source, for messages.
        named: False if the source has no column names, so that they are "0", "1" and so on.
        matrix: The features of a sparse source, shape (row_count, len(matrix_names)).
        matrix_names: The names of the columns of `matrix`.
        annotations: Names of the columns that are features only on request.
        target: The name of the target column, if the format defines one.
        decimal: The decimal separator, if one was given or detected.
        warnings: Messages from the reader, such as which lines it skipped.
        index_names: Names of the columns that hold the levels of a pandas index.
        category_types: int or float, for each declared categorical with numeric categories.
        vectors: The names of the elements of each expanded list column.
        is_text: True if the source has no types, so that the cell "9" is a number.
        has_implicit_zeros: True if a column that `matrix` lacks is all zeros.
    """

    frame: pl.DataFrame
    name: str = "table"
    named: bool = True
    matrix: sparse.csr_matrix | None = None
    matrix_names: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()
    target: str | None = None
    decimal: str | None = None
    warnings: tuple[str, ...] = ()
    index_names: tuple[str, ...] = ()
    category_types: dict[str, type] = field(default_factory=dict)
    vectors: dict[str, tuple[str, ...]] = field(default_factory=dict)
    is_text: bool = False
    has_implicit_zeros: bool = False

    def __len__(self) -> int:
        return self.frame.height if self.matrix is None else self.matrix.shape[0]

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all columns, those of `matrix` first."""
        return (*self.matrix_names, *self.frame.columns)

    def find_column(self, reference: str, option: str) -> str:
        """Resolve a user's reference to the name of a column.

        Args:
            reference: A name in any letter case, or a position such as "0" or "-1".
            option: The prefix of the error message, such as "--target".
        """
        names = self.names
        if reference in names:
            return reference
        matches = [name for name in names if normalize_name(name) == normalize_name(reference)]
        if len(matches) == 1:
            return matches[0]
        if name := self._get_name_at(reference):
            if name in self.vectors:
                raise InputError(
                    f"{option}: column {reference} of {self.name} is the list column '{name}'. "
                    f"Name one element, such as '{self.vectors[name][0]}'."
                )
            return name
        suggestions = matches or difflib.get_close_matches(reference, names[:5000])
        hint = f"Did you mean {format_values(suggestions)}? " if suggestions else ""
        columns = (
            f"Its columns are {format_values(names, 30)}."
            if self.named
            else f"It has no header, so its columns are 0 to {len(names) - 1}, and -1 is the "
            "last. If its first row is a header, pass --header."
        )
        raise InputError(f"{option}: {self.name} has no column '{reference}'. {hint}{columns}")

    def find_columns(self, name: str, option: str) -> tuple[str, ...]:
        """Like `find_column`, but a list column's name or position gives all of its elements."""
        if self.vectors and name not in self.names:
            source_name = normalize_name(self._get_name_at(name) or name)
            for vector_name, element_names in self.vectors.items():
                if normalize_name(vector_name) == source_name:
                    return element_names
        return (self.find_column(name, option),)

    def drop_columns(self, names: Iterable[str]) -> "Table":
        """Return the table without the given columns of `frame`."""
        dropped = set(names)
        return replace(
            self,
            frame=self.frame.drop(dropped),
            annotations=tuple(name for name in self.annotations if name not in dropped),
            index_names=tuple(name for name in self.index_names if name not in dropped),
        )

    def append_annotations(self, columns: list[pl.Series]) -> "Table":
        """Return the table with additional columns that are features only on request."""
        annotations = (*self.annotations, *(column.name for column in columns))
        return replace(self, frame=pl.DataFrame([*self.frame, *columns]), annotations=annotations)

    def _get_name_at(self, position: str) -> str | None:
        """Return the name at `position`. A list column has one position, and the index none."""
        if not position.removeprefix("-").isdecimal():
            return None
        parents = {e: name for name, elements in self.vectors.items() for e in elements}
        names = [parents.get(n, n) for n in self.names if n not in self.index_names]
        names = list(dict.fromkeys(names))
        return names[int(position)] if -len(names) <= int(position) < len(names) else None


def normalize_name(name: str) -> str:
    """Normalize the case, Unicode form, underscores and whitespace of a column name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def deduplicate_names(cells: Iterable[object]) -> list[str]:
    """Convert header cells to unique names. Blank and repeated cells are named as in pandas."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells):
        words = unicodedata.normalize("NFC", "" if cell is None else str(cell)).split()
        name = stem = " ".join(words) or f"Unnamed: {position}"
        suffix = 0
        while name in names:
            suffix += 1
            name = f"{stem}.{suffix}"
        names[name] = None
    return list(names)


def make_positional_names(count: int) -> list[str]:
    """Return "0", "1" and so on, the names of unnamed columns."""
    return [str(position) for position in range(count)]
