"""NumPy's .npy and .npz files."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphworth.data.io.frames import convert_in_memory_table, to_series
from graphworth.data.table import Table
from graphworth.data.table_options import TableOptions
from graphworth.exceptions import InputError
from graphworth.utils.formatting import format_values

_MATRIX_KEYS = ("x", "features", "attr", "data")
_LABEL_KEYS = ("y", "labels", "label", "target")
_CSR_PARTS = ("data", "indices", "indptr", "shape")


def read_numpy(data: bytes, options: TableOptions) -> Table:
    """Read an NPY array, or an NPZ with features, labels and an optional `has_label` mask."""
    try:
        contents = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(contents, np.ndarray):
            return convert_in_memory_table(contents)
        arrays = dict(contents)
    except ValueError as error:
        raise InputError(
            "The file is damaged or holds pickled objects, which are never loaded because they "
            "can run code. Save plain arrays, with text labels as y.astype(str)."
        ) from error
    keys = {key.lower(): key for key in arrays}
    table = convert_in_memory_table(_read_matrix(data, arrays, keys))
    label_key = next((keys[key] for key in _LABEL_KEYS if key in keys), None)
    columns = {
        key: to_series(key, array.ravel())
        for key, array in arrays.items()
        if array.shape in ((len(table),), (len(table), 1))
        and key.rpartition("_")[2] not in _CSR_PARTS
    }
    if label_key is not None and label_key not in columns:
        raise InputError(
            f"'{label_key}' must hold one label for each of the {len(table):,} rows; "
            f"its shape is {arrays[label_key].shape}."
        )
    if label_key is not None and "has_label" in columns:
        has_label = columns.pop("has_label").cast(pl.Boolean)
        columns[label_key] = columns[label_key].set(~has_label, None)
    return replace(table.append_annotations(list(columns.values())), target=label_key)


def _read_matrix(data: bytes, arrays: dict[str, np.ndarray], keys: dict[str, str]) -> Any:
    if "format" in arrays and "shape" in arrays:
        return sparse.load_npz(io.BytesIO(data))
    for prefix in (*(f"{key}_" for key in _MATRIX_KEYS), ""):
        if all(prefix + part in keys for part in _CSR_PARTS):
            *parts, shape = (arrays[keys[prefix + part]] for part in _CSR_PARTS)
            return sparse.csr_matrix(tuple(parts), shape=tuple(shape))
    for key in _MATRIX_KEYS:
        if key in keys:
            return arrays[keys[key]]
    raise InputError(
        "An NPZ file needs features in 'x', or in 'x_data', 'x_indices', 'x_indptr' and "
        f"'x_shape', and labels in 'y'. This one has {format_values(arrays)}."
    )
