"""The libsvm (SVMlight) text format, read by scikit-learn."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from graphworth.data.io.frames import convert_in_memory_table
from graphworth.data.table import Table
from graphworth.data.table_options import TableOptions
from graphworth.exceptions import InputError

_LABEL = r"(?:[^\s:,;|]+|[\d,]+)\s+"
_PAIR = r"(?:qid|\d+):(?:[-+.\deE]+|nan|-?inf)(?:\s+|$)"
_ROW = re.compile(f"(?:{_LABEL})?(?:{_PAIR})+", re.IGNORECASE)
_FEATURE_NAME = re.compile(r"f\d+")
_SAMPLE_TOKEN_COUNT = 20


def is_libsvm(lines: Iterable[str]) -> bool:
    """Whether most of the lines that have several tokens are `label index:value ...`."""
    rows = (line[:2000].partition("#")[0].split()[:_SAMPLE_TOKEN_COUNT] for line in lines)
    matches = [bool(_ROW.fullmatch(" ".join(tokens))) for tokens in rows if len(tokens) > 1]
    return sum(matches) > len(matches) / 2


def read_libsvm(text: str, options: TableOptions) -> Table:
    """Read libsvm text as a sparse table whose column `f3` is index 3.

    The label column has the name `options.target`, or "y". Query ids are the annotation "qid".
    """
    from sklearn.datasets import load_svmlight_file

    try:
        # Only the multi-label mode accepts a row without a label.
        matrix, labels, query_ids = load_svmlight_file(
            io.BytesIO(text.encode()), multilabel=True, zero_based=True, query_id=True
        )
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"The file is in libsvm format, but cannot be read ({error}). Each row must be a "
            "numeric label, then index:value pairs in ascending order of index. If the file is "
            "delimited text, pass --separator."
        ) from error
    if row_number := next((row for row, label in enumerate(labels, 1) if len(label) > 1), None):
        raise InputError(
            f"Data row {row_number:,} has several labels, and multi-label targets are not "
            "supported. Keep one label per row."
        )
    first_index = 0 if (matrix.indices == 0).any() else 1
    table = convert_in_memory_table(matrix[:, first_index:])
    names = tuple(f"f{index}" for index in range(first_index, matrix.shape[1]))
    target = "y" if options.target in ("qid", "-1", *names) else options.target or "y"
    columns = {"qid": query_ids} if len(query_ids) == len(labels) else {}
    annotations = tuple(columns)
    columns[target] = np.array([label[0] if label else np.nan for label in labels])
    return replace(
        table,
        frame=pl.DataFrame(columns, nan_to_null=True),
        named=True,
        matrix_names=names,
        annotations=annotations,
        target=target,
        is_text=True,
        has_implicit_zeros=True,
    )


def align_libsvm(table: Table, training_names: Sequence[str]) -> Table:
    """Prepare new libsvm rows for a model that was trained on the columns `training_names`.

    If those come from libsvm too, the indices that no new row uses are added as zeros. Otherwise
    the columns are marked as unnamed, so that they are matched by position.
    """
    feature_names = [name for name in training_names if _FEATURE_NAME.fullmatch(name)]
    if not feature_names:
        return replace(table.drop_columns(table.frame.columns), named=False)
    present_names = set(table.matrix_names)
    missing_names = [name for name in feature_names if name not in present_names]
    zeros = sparse.csr_matrix((len(table), len(missing_names)))
    matrix = sparse.hstack([table.matrix, zeros], format="csr")
    return replace(table, matrix=matrix, matrix_names=(*table.matrix_names, *missing_names))
