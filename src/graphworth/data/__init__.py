"""Table readers, type inference, guards and feature encoding.

The modules of this package import each other by their full paths, never from here.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphworth.data.dataset import Dataset
from graphworth.data.encoding import Encoder
from graphworth.data.features import Features
from graphworth.data.schema import Schema
from graphworth.data.table_options import TableOptions

if TYPE_CHECKING:
    from graphworth.data.io.readers import read_table
    from graphworth.data.loading import load_dataset, load_features

__all__ = ["Dataset", "Encoder", "Features", "Schema", "TableOptions"]
__all__ += ["load_dataset", "load_features", "read_table"]


def __getattr__(name: str) -> Any:
    # Worker processes only unpickle and encode, so the names that need Polars are imported lazily.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("graphworth.data.loading"), name)
