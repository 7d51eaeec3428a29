"""The options for reading a table."""

from dataclasses import dataclass

from graphworth.exceptions import InputError

SEPARATOR_ALIASES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Column roles, guard switches and reader options. docs/tables.md explains each field."""

    target: str | None = None
    task: str = "auto"
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    link: tuple[str, ...] = ()
    id: str | None = None

    guards: bool = True
    allow_leaks: bool = False
    no_auto_group: bool = False
    no_auto_split: bool = False
    split_copies: bool = False
    min_class_rows: int = 1

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    date_format: str | None = None

    def __post_init__(self) -> None:
        # Python callers may pass one name, a list of names, or a position such as target=-1.
        for name in ("drop", "keep", "numeric", "categorical", "date", "link", "missing"):
            value = getattr(self, name)
            values = [value] if isinstance(value, str | int | float) else value
            object.__setattr__(self, name, () if values is None else tuple(map(str, values)))
        for name in ("target", "group", "time", "id", "sheet"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)))
        if self.separator in SEPARATOR_ALIASES:
            object.__setattr__(self, "separator", SEPARATOR_ALIASES[self.separator])
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(
                f"--separator must be one character, 'tab' or 'space'; got {self.separator!r}."
            )
        try:
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except LookupError as error:
            raise InputError(
                f"--encoding must be a name like utf-8 or cp1251; got {self.encoding!r}."
            ) from error
        if self.task not in ("auto", "classification"):
            raise InputError(f"--task must be 'auto' or 'classification'; got {self.task!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ','; got {self.decimal!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"--skip-rows must be 0 or more; got {self.skip_rows}.")


DEFAULT_OPTIONS = TableOptions()
