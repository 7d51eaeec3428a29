"""The registry of file formats, and the dispatch of a source to its reader."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import polars as pl

from graphworth.data.io.frames import convert_in_memory_table, record_category_types
from graphworth.data.io.h5ad import convert_anndata
from graphworth.data.io.list_columns import expand_vectors
from graphworth.data.io.pandas_index import mark_stored_index
from graphworth.data.limits import get_available_memory, require_memory, require_shape
from graphworth.data.table import Table
from graphworth.data.table_options import DEFAULT_OPTIONS, TableOptions
from graphworth.data.types.cells import detect_decimal_separator
from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_values

# File suffix -> "module.function" in this package, with the signature (bytes, TableOptions) ->
# Table. A reader is imported on first use, so that only its own libraries are loaded.
READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook.read_workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet.read_parquet"),
    **dict.fromkeys((".npz", ".npy"), "npz.read_numpy"),
    ".h5ad": "h5ad.read_h5ad",
    ".arff": "arff.read_arff",
}
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UNSUPPORTED_SUFFIXES = {
    *(".pkl", ".pickle", ".joblib", ".json", ".jsonl", ".mat", ".rds", ".rdata", ".sav", ".dta"),
    *(".feather", ".h5", ".pdf", ".tar", ".tgz", ".z", ".zst", ".7z", ".numbers"),
}
CORRUPTION_ERRORS = (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def read_table(source: Any, options: TableOptions = DEFAULT_OPTIONS) -> Table:
    """Read a source into named columns.

    Args:
        source: A path, "digits", a frame, a dict of columns, an array, a sparse matrix or AnnData.
            A `Table` is returned unchanged.
        options: The reader options, such as `separator` and `missing`.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, str) and source == "digits" and not Path(source).is_file():
        table = _load_digits()
    elif isinstance(source, str | os.PathLike):
        table = _read_file(Path(source).expanduser(), options)
    elif hasattr(source, "obs_names"):
        table = convert_anndata(source)
    else:
        table = convert_in_memory_table(source)
    if not len(table):
        raise InputError(f"There are no rows or no columns in {table.name}.")
    table = expand_vectors(mark_stored_index(record_category_types(table)), options)
    require_shape(len(table), table.frame.width)
    if options.missing:
        columns = [_mask_missing_values(column, options.missing) for column in table.frame]
        table = replace(table, frame=pl.DataFrame(columns))
    decimal = options.decimal or table.decimal or detect_decimal_separator(table.frame)
    return replace(table, decimal=decimal)


def _load_digits() -> Table:
    from sklearn.datasets import load_digits

    digits = load_digits()
    columns = dict(zip(digits.feature_names, digits.data.T, strict=True))
    return Table(pl.DataFrame({**columns, "digit": digits.target}), "digits", target="digit")


def _mask_missing_values(column: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    """Set the cells that equal a token of `missing`, as text or as a number, to null."""
    tokens = pl.Series(missing).str.strip_chars().str.to_lowercase()
    text = column.cast(pl.String)
    numbers = tokens.cast(pl.Float64, strict=False).drop_nulls().to_list()
    is_missing = text.str.to_lowercase().is_in(tokens.to_list())
    is_missing |= text.cast(pl.Float64, strict=False).is_in(numbers)
    masked = pl.when(~is_missing.fill_null(False)).then(column)
    return pl.select(masked.alias(column.name)).to_series()


def _read_file(path: Path, options: TableOptions) -> Table:
    if not path.exists() or path.is_dir():
        problem = "is a directory" if path.is_dir() else "does not exist"
        raise InputError(f"'{path}' {problem}. Give the path of a table, or 'digits' for a demo.")
    try:
        inner_path, data = decompress_file(path)
        suffix = inner_path.suffix.lower()
        if suffix in UNSUPPORTED_SUFFIXES:
            raise InputError(
                f"{suffix} files are not read. Save the table as CSV, Excel, Parquet, ARFF or "
                "NPZ, or pass a frame from Python."
            )
        module, _, function = READERS.get(suffix, "delimited.read_delimited").partition(".")
        table = getattr(import_module(f"graphworth.data.io.{module}"), function)(data, options)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except UnicodeError as error:
        raise InputError(f"{path.name} cannot be decoded ({error}). Correct --encoding.") from error
    except (*CORRUPTION_ERRORS, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{path.name} cannot be read ({error}). Check that it is complete, and that its "
            "suffix matches its format."
        ) from error
    return replace(table, name=inner_path.stem)


def decompress_file(path: Path) -> tuple[Path, bytes]:
    """Return the path and contents of a file, or of the single file compressed in it."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX" not in n]
            if len(names) != 1:
                raise InputError(
                    f"The archive holds {format_values(names) or 'no file'}. Extract one table."
                )
            try:
                return Path(names[0]), _read_all(archive.open(names[0]))
            except RuntimeError as error:  # encryption, or a compression method such as Deflate64
                raise InputError(f"The archive cannot be opened ({error}). Extract it.") from error
    _require_file_fits(path.stat().st_size)
    if suffix in _OPENERS:
        return path.with_suffix(""), _read_all(_OPENERS[suffix](path))
    return path, path.read_bytes()


def _read_all(stream: IO[bytes]) -> bytes:
    data = io.BytesIO()
    with stream:
        while chunk := stream.read(2**24):
            data.write(chunk)
            _require_file_fits(data.tell())
    return data.getvalue()


def _require_file_fits(size: int) -> None:
    # Every reader needs at least about three times the size of the file.
    max_size = get_available_memory() / 3e9
    require_memory(3 * size, f"A file of up to {max_size:,.1f} GB may fit: use a sample of it.")
