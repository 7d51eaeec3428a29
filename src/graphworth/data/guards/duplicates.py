"""Group ids for rows that must stay in one fold: rows of one group, and exact duplicates."""

import numpy as np
from scipy import sparse

from graphworth.data.features import Features
from graphworth.tasks.targets import Targets
from graphworth.utils.chunks import iterate_chunks
from graphworth.utils.formatting import format_count

_FOLD_FRACTION = 0.1


def can_split_groups(codes: np.ndarray, targets: Targets, min_group_count: int) -> bool:
    """Whether groups have several rows, and are small and numerous enough to form folds.

    Args:
        codes: The group code of each row, or -1 for none, shape (row_count,).
        targets: Only labelled rows count, and each class must be in at least 3 groups.
        min_group_count: The minimum number of groups.
    """
    mask = (codes >= 0) & targets.mask
    sizes = np.bincount(codes[mask], minlength=1)
    if np.count_nonzero(sizes) < min_group_count or mask.sum() < targets.mask.sum() / 2:
        return False
    class_count = targets.values.max() + 1
    pairs = np.unique(codes[mask] * class_count + targets.values[mask])
    groups_per_class = np.bincount(pairs % class_count, minlength=class_count)
    return bool(1 < sizes.max() <= mask.sum() / 4 and groups_per_class.min() >= 3)


def assign_group_ids(
    features: Features, targets: Targets, group_codes: np.ndarray | None, group_duplicates: bool
) -> tuple[np.ndarray | None, list[str]]:
    """Assign equal ids to rows that must stay in one fold.

    Args:
        features: The features in which duplicates are equal.
        targets: Only labelled rows are tested for duplicates.
        group_codes: Codes of the group column, -1 if missing, shape (row_count,).
        group_duplicates: Whether duplicate rows share an id, which can merge groups.

    Returns:
        The group ids, shape (row_count,), or None if any split is valid; and warnings.
    """
    group_ids = None if group_codes is None else _renumber_groups(group_codes)
    if not group_duplicates:
        return group_ids, []
    rows = targets.labeled_rows
    _, codes, sizes = np.unique(_hash_rows(features)[rows], return_inverse=True, return_counts=True)
    fold_size = max(2, _FOLD_FRACTION * len(rows))
    is_duplicate = (sizes[codes] > 1) & (sizes[codes] <= fold_size)
    if not is_duplicate.any() or _are_duplicates_expected(features.select_rows(rows)):
        return group_ids, []
    duplicate_codes = np.full(len(targets), -1)
    duplicate_codes[rows[is_duplicate]] = codes[is_duplicate]
    merged_ids = _renumber_groups(duplicate_codes)
    count = format_count(int(is_duplicate.sum()) - len(np.unique(codes[is_duplicate])), "row")
    if group_ids is not None:
        merged_ids = _merge_groups(group_ids, merged_ids)
        if merged_ids.max() == group_ids.max():
            return group_ids, []
        if np.bincount(merged_ids).max() > np.bincount(group_ids).max() + fold_size:
            return group_ids, [
                f"Exact duplicates of another row ({count}) connect too many groups to stay in one "
                "fold, so only the groups do."
            ]
    return merged_ids, [
        f"Exact duplicates of another row stay in one fold with it ({count}), so that no test row "
        "is also a training row. --split-copies turns this off."
    ]


def _renumber_groups(codes: np.ndarray) -> np.ndarray:
    """Number groups by first row, independently of their names. Each -1 is a separate group."""
    keys = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[inverse]


def _merge_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the finest grouping that splits no group of `first` or `second`."""
    from scipy.sparse.csgraph import connected_components

    size = len(first)
    graph = sparse.coo_matrix((np.ones(size), (first, size + second)), shape=(2 * size, 2 * size))
    return _renumber_groups(connected_components(graph, directed=False)[1][first])


def _hash_rows(features: Features) -> np.ndarray:
    """Return uint64 hashes, shape (row_count,). Two distinct rows collide about once in 10^19."""
    numeric = features.numeric
    hashes = np.zeros(len(features), dtype=np.uint64)
    if not isinstance(numeric, np.ndarray):
        sums = np.append(np.uint64(0), _hash_cells(numeric.data, numeric.indices).cumsum())
        hashes += sums[numeric.indptr[1:]] - sums[numeric.indptr[:-1]]
    for offset, matrix in ((0, numeric), (numeric.shape[1], features.categorical)):
        if isinstance(matrix, np.ndarray):
            columns = offset + np.arange(matrix.shape[1])
            for rows in iterate_chunks(len(matrix), 2048):
                hashes[rows] += _hash_cells(matrix[rows], columns).sum(axis=1)
    return hashes


def _hash_cells(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Apply the SplitMix64 finalizer to each value's bits, salted with its column index."""
    salt = (columns.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
    bits = values.astype(np.float64).view(np.uint64) + salt
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _are_duplicates_expected(features: Features) -> bool:
    """Whether independent columns with these value frequencies would often give duplicates."""
    duplicates_per_row = float(len(features) - 1)
    numeric_columns = features.numeric.T
    if not isinstance(numeric_columns, np.ndarray):
        numeric_columns = (column.toarray() for column in numeric_columns.tocsr())
    for columns in (features.categorical.T, numeric_columns):
        for column in columns:
            frequencies = np.unique(column, return_counts=True)[1] / len(features)
            duplicates_per_row *= float(frequencies @ frequencies)
            if duplicates_per_row < 0.05:
                return False
    return True
