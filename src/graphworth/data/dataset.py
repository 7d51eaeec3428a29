"""A loaded table: its features, targets and split constraints."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy import sparse

from graphworth.data.features import Features
from graphworth.data.schema import Schema
from graphworth.tasks.targets import Targets


@dataclass(frozen=True)
class SplitMethod:
    """How rows are assigned to folds, and why: the "split" object of result.json."""

    method: Literal["stratified", "group", "time", "contiguous"]
    column: str | None  # None for a stratified split, and for folds contiguous in row order
    automatic: bool  # whether dependence between rows was detected
    reason: str


@dataclass(frozen=True, eq=False)
class RowOrder:
    """The order in which folds are contiguous."""

    positions: np.ndarray  # quantiles in (0, 1), shape (row_count,)
    gap: float  # training rows within this distance of a held-out row are excluded


@dataclass(frozen=True, eq=False)
class Dataset:
    """A loaded table. Every array has shape (row_count,) and is in the table's row order.

    Attributes:
        name: The name of the source, such as a file's stem.
        target: The name of the target column, if there is one.
        features: The feature columns, before encoding.
        targets: Indices into `classes`, with the label mask.
        classes: The class labels in sorted order.
        group_ids: Rows with equal ids must stay in one fold. None if any split is valid.
        group: The name of the group column.
        time: Float64 times; a date is seconds since 1970.
        links: For each link column, the code of each row's value, or -1 if it is missing.
        ids: Unique row ids as text, with 7.0 normalized to "7".
        schema: The description from which new rows are converted.
        warnings: Messages from the reader and the guards.
        class_values: `classes`, with the type that the source has.
        split: How rows are assigned to folds.
        order: The row order, if `split.method` is "contiguous".
        edges: The given edge sets by name. Each has shape (row_count, row_count), with a row for
            each target node and a column for each source node.
    """

    name: str
    target: str | None
    features: Features
    targets: Targets
    classes: tuple[Any, ...]
    group_ids: np.ndarray | None
    group: str | None
    time: np.ndarray | None
    links: dict[str, np.ndarray]
    ids: np.ndarray | None
    schema: Schema
    warnings: tuple[str, ...]
    class_values: tuple[Any, ...] = ()
    split: SplitMethod = SplitMethod("stratified", None, False, "No split was requested.")
    order: RowOrder | None = None
    edges: dict[str, sparse.csr_array] = field(default_factory=dict)

    @property
    def is_ordered(self) -> bool:
        """Whether folds follow a time or a row order, and so are not random."""
        return self.time is not None or self.order is not None

    def get_summary(self) -> dict[str, Any]:
        """Return the "data" object of result.json."""
        class_sizes = np.bincount(self.targets.labeled_values, minlength=len(self.classes)).tolist()
        return {
            "name": self.name,
            "target": self.target,
            "rows": len(self.targets),
            "unlabelled": len(self.targets) - sum(class_sizes),
            "classes": dict(zip(map(str, self.classes), class_sizes, strict=True)),
            "numeric": list(self.schema.numeric),
            "categorical": list(self.schema.categorical),
            "date": list(self.schema.dates),
            "dropped": dict(self.schema.dropped),
            "sparse": self.schema.sparse,
            "group": self.group,
            "blocks": None if self.group_ids is None else int(self.group_ids.max()) + 1,
            "time": self.schema.options.time,
            "links": list(self.links),
        }

    def compute_fingerprint(self) -> str:
        """Return a SHA-256 of the contents, independent of `edges`, file name and file format."""
        numeric = self.features.numeric
        arrays: list[Any] = [numeric]
        if not isinstance(numeric, np.ndarray):
            arrays = [numeric.data, numeric.indices.astype(int), numeric.indptr.astype(int)]
        arrays += [self.features.categorical, self.targets.to_codes(), self.group_ids, self.time]
        arrays += self.links.values()
        ids = None if self.ids is None else self.ids.tolist()
        shapes = [None if array is None else array.shape for array in arrays]
        columns = [(column.name, column.levels) for column in self.schema.columns]
        metadata = (self.target, self.classes, self.group, list(self.links), columns, shapes, ids)
        digest = hashlib.sha256(repr(metadata).encode())
        for array in arrays:
            if array is not None:
                digest.update(np.ascontiguousarray(array).ravel().data)
        return digest.hexdigest()
