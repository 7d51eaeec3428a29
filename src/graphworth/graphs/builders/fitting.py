"""Resolving a graph specification to a builder, and building the edges of one fold.

A `spec` is a built-in name, "module:name", a callable from k to a builder, or a builder instance.
"""

import pkgutil
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.graphs.builders import BUILDERS
from graphworth.graphs.builders.base import Builder
from graphworth.graphs.builders.custom import UserBuilder, is_builder
from graphworth.neighbors.search_options import EXACT_SEARCH, SearchOptions
from graphworth.neighbors.vectors import choose_distance
from graphworth.utils.imports import add_working_directory_to_path


class FoldEdges(NamedTuple):
    by_k: dict[int, sparse.csr_array]
    recall: float | None  # None if the search was exact


def get_builder_name(spec: Any) -> str:
    """Return a deterministic display name. A user builder never gets a reserved name."""
    if isinstance(spec, str) and spec in BUILDERS:
        return spec
    name = _get_user_name(spec)
    is_reserved = name in BUILDERS or name == "edges" or name.startswith("link:")
    return f"user {name}" if is_reserved else name


def _get_user_name(spec: Any) -> str:
    if isinstance(spec, str):
        return spec
    if hasattr(spec, "get_params") and not isinstance(spec, type):
        description = " ".join(repr(spec).split())
        if " at 0x" not in description:
            return description
    return getattr(spec, "__name__", type(spec).__name__)


def resolve_builder(spec: Any) -> Callable[..., Builder]:
    """Return a factory with the signature of `Builder`, or raise `InputError` for `spec`."""
    if isinstance(spec, str) and spec in BUILDERS:
        return BUILDERS[spec]
    factory = _import_builder(spec) if isinstance(spec, str) else spec
    if not (is_builder(factory) or callable(factory)):
        raise InputError(
            "A graph must be a callable from k to a builder, or a builder with fit and "
            f"kneighbors_graph; got {get_builder_name(spec)}. Pass existing edges with --edges."
        )
    return partial(UserBuilder, factory, get_builder_name(spec))


def _import_builder(spec: str) -> Any:
    if ":" not in spec:
        raise InputError(
            f"Unknown graph {spec!r}. Choose from {', '.join(BUILDERS)}, "
            "or specify a custom builder as module:name."
        )
    add_working_directory_to_path()
    try:
        return pkgutil.resolve_name(spec)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"The graph {spec!r} cannot be imported: {error}. Write it as module:name, "
            "with the module installed or in the working directory."
        ) from error


def fit_builder(
    spec: Any,
    X: Any,
    y: Any,
    ks: int | Iterable[int],
    *,
    distance: str = "euclidean",
    seed: int = 0,
    time: Any = None,
    search: SearchOptions = EXACT_SEARCH,
) -> Builder:
    """Create and fit a builder. See `Builder` for the arguments; `distance` may be "auto"."""
    distance = choose_distance(X) if distance == "auto" else distance
    return resolve_builder(spec)(ks, distance=distance, seed=seed, search=search).fit(X, y, time)


def build_fold_edges(
    spec: Any,
    X: Any,
    y: np.ndarray,
    sources: np.ndarray,
    ks: Iterable[int],
    *,
    distance: str,
    seed: int,
    time: np.ndarray | None = None,
    search: SearchOptions = EXACT_SEARCH,
) -> FoldEdges:
    """Fit a builder on the rows `sources` only, and connect all rows to them.

    Args:
        spec: The graph specification.
        X: Features of all rows, shape (row_count, column_count).
        y: Class indices, shape (row_count,); -1 for each label that must not be used.
        sources: Indices or mask of the training rows.
        ks: Neighbour counts.
        time: Times, shape (row_count,). If given, sources are strictly earlier than targets.

    Returns:
        For each k, float32 weights with targets as rows, shape (row_count, row_count), and the
        recall of the search.
    """
    ks = sorted(set(ks))
    if not ks:
        return FoldEdges({}, None)
    row_count = X.shape[0]
    sources = np.unique(np.arange(row_count)[sources])
    held_out = np.setdiff1d(np.arange(row_count), sources, assume_unique=True)
    times = (None, None) if time is None else (time[sources], time[held_out])
    builder = fit_builder(
        spec, X[sources], y[sources], ks, distance=distance, seed=seed, time=times[0], search=search
    )
    new_edges, train_edges = builder.build_edges(X[held_out], times[1]), builder.build_edges()
    recall = builder.recall
    del builder  # on a large table, its index dominates the memory use
    row_order = np.argsort(np.r_[sources, held_out])
    matrices = {}
    for k in ks:
        edges = sparse.vstack([train_edges.pop(k), new_edges.pop(k)], format="csr")[row_order]
        indices, indptr = sources[edges.indices].astype(np.int32), edges.indptr.astype(np.int32)
        matrices[k] = sparse.csr_array((edges.data, indices, indptr), shape=(row_count, row_count))
    return FoldEdges(matrices, recall)
