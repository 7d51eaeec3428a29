"""Planetoid's files. Most are Python 2 pickles, so pass only contents with a verified hash."""

import io
import pickle
from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.tasks.targets import Targets

_ALLOWED_GLOBALS = {
    ("__builtin__", "list"): list,
    ("collections", "defaultdict"): defaultdict,
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    # This function's module depends on the NumPy version, so it is taken from an array.
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("scipy.sparse.csr", "csr_matrix"): sparse.csr_matrix,
}


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED_GLOBALS:
            raise InputError(
                f"A Planetoid file asks for {module}.{name}, which is not allowed because it "
                "could run code. Get the file again from its source."
            )
        return _ALLOWED_GLOBALS[module, name]


def read_nodes(files: dict[str, bytes]) -> tuple[sparse.csr_matrix, Targets]:
    """Read the nodes. One that occurs only in the edges has zero features and no label.

    Returns:
        The features, shape (node_count, feature_count), and the targets.
    """
    train_x, test_x = _load_pickle(files, "allx"), _load_pickle(files, "tx")
    test_nodes = np.array(_get_file(files, "test.index").split(), dtype=np.int64)
    nodes = np.r_[np.arange(train_x.shape[0]), test_nodes]
    x = sparse.vstack([train_x, test_x], format="coo")
    shape = (nodes.max() + 1, x.shape[1])
    values, mask = np.zeros(shape[0], np.int64), np.isin(np.arange(shape[0]), nodes)
    values[nodes] = np.vstack([_load_pickle(files, "ally"), _load_pickle(files, "ty")]).argmax(
        axis=1
    )
    return sparse.csr_matrix((x.data, (nodes[x.row], x.col)), shape), Targets(values, mask)


def read_citations(files: dict[str, bytes]) -> np.ndarray:
    """Return the stored edges, shape (2, edge_count), with their duplicates and self-loops."""
    graph = _load_pickle(files, "graph")
    return np.array([(source, target) for target in graph for source in graph[target]]).T


def _get_file(files: dict[str, bytes], suffix: str) -> bytes:
    return next(data for name, data in files.items() if name.endswith(f".{suffix}"))


def _load_pickle(files: dict[str, bytes], suffix: str) -> Any:
    return _RestrictedUnpickler(io.BytesIO(_get_file(files, suffix)), encoding="latin1").load()
