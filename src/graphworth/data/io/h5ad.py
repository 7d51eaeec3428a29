"""AnnData objects and their .h5ad files."""

import io
from dataclasses import replace
from typing import Any

import polars as pl

from graphworth.data.io.frames import convert_in_memory_table
from graphworth.data.table import Table, deduplicate_names
from graphworth.data.table_options import TableOptions
from graphworth.exceptions import InputError


def read_h5ad(data: bytes, options: TableOptions) -> Table:
    """Read the contents of an .h5ad file."""
    try:
        import anndata
    except ImportError as error:
        raise InputError(".h5ad files need AnnData. Run: pip install anndata") from error
    return convert_anndata(anndata.read_h5ad(io.BytesIO(data)))


def convert_anndata(adata: Any) -> Table:
    """Convert `adata.X` to feature columns, and the columns of `adata.obs` to annotations."""
    if (matrix := adata.X) is None:
        raise InputError("The AnnData object has no X. Copy the layer to audit into X.")
    if adata.isbacked:
        matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix[:]
    table = convert_in_memory_table(matrix)
    obs = convert_in_memory_table(adata.obs.reset_index(names="obs_names", allow_duplicates=True))
    names = deduplicate_names([*obs.names, *adata.var_names])[len(obs.names) :]
    if table.matrix is None:
        table = Table(pl.DataFrame(dict(zip(names, table.frame, strict=True))))
    else:
        table = replace(table, named=True, matrix_names=tuple(names))
    return table.append_annotations(obs.frame.get_columns())
