"""Partitions of rows that preserve the class fractions and keep related rows together."""

import numpy as np

from graphworth.tasks.targets import Targets


def split_validation(
    rows: np.ndarray,
    strata: Targets,
    group_ids: np.ndarray,
    time: np.ndarray | None,
    fraction: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Split `rows` into rows to fit on and labelled validation rows: with `time`, the latest."""
    fractions = np.array([1 - fraction, fraction])
    if time is None:
        is_held_out = assign_stratified_folds(strata[rows], group_ids[rows], fractions, rng) == 1
        if not is_held_out.any():
            is_held_out = _select_one_group_per_class(strata[rows], group_ids[rows], rng)
    else:
        is_held_out = assign_time_folds(strata[rows], time[rows], fractions) == 1
    validation = rows[is_held_out & strata.mask[rows]]
    return exclude_overlapping_groups(rows[~is_held_out], validation, group_ids), validation


def assign_stratified_folds(
    strata: Targets, group_ids: np.ndarray, fold_fractions: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Assign each row to a fold, stratified, without splitting a group.

    scikit-learn's StratifiedGroupKFold takes a Python step for each group and fold, and a table
    with a few duplicates has nearly as many groups as rows.

    Args:
        strata: The classes. The unlabelled rows are one more stratum.
        group_ids: Group index of each row, shape (row_count,).
        fold_fractions: Expected fraction of rows in each fold; sums to 1.
        rng: Generator that shuffles the groups.

    Returns:
        Fold indices, shape (row_count,).
    """
    _, y, totals = np.unique(strata.to_codes(), return_inverse=True, return_counts=True)
    _, groups, sizes = np.unique(group_ids, return_inverse=True, return_counts=True)
    fold_ids, counts = np.empty(len(y), np.int64), np.zeros((len(fold_fractions), len(totals)))

    by_group, starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes
    large_groups = rng.permutation(np.flatnonzero(sizes > 1))
    for group in large_groups[np.argsort(-sizes[large_groups], kind="stable")]:
        rows = by_group[starts[group] : starts[group] + sizes[group]]
        added = np.bincount(y[rows], minlength=len(totals))
        fold = np.argmin((counts + added / 2) @ (added / totals**2) / fold_fractions)
        fold_ids[rows] = fold
        counts[fold] += added

    single_rows = rng.permutation(np.flatnonzero(sizes[groups] == 1))
    for label in range(len(totals)):
        rows = single_rows[y[single_rows] == label]
        # Each row goes to the least filled fold; a tie, to the one with the fewest rows.
        tie_breaks = 1e-9 * counts.sum(axis=1, keepdims=True)
        fill_levels = counts[:, [label]] + np.arange(len(rows)) + 0.5 + tie_breaks
        slots = np.argsort(fill_levels / fold_fractions[:, None], axis=None, kind="stable")
        fold_ids[rows] = slots[: len(rows)] // max(len(rows), 1)
        counts[:, label] += np.bincount(fold_ids[rows], minlength=len(fold_fractions))
    return fold_ids


def assign_time_folds(strata: Targets, time: np.ndarray, fold_fractions: np.ndarray) -> np.ndarray:
    """Assign rows to consecutive windows, weighting each by its class's inverse frequency.

    Rows with the same time stay in one window.
    """
    weights = strata.mask / np.bincount(strata.values, strata.mask).clip(1)[strata.values]
    _, time_ids = np.unique(time, return_inverse=True)
    mass = np.bincount(time_ids, weights) / weights.sum()
    return np.searchsorted(np.cumsum(fold_fractions)[:-1], np.cumsum(mass) - mass / 2)[time_ids]


def exclude_overlapping_groups(
    rows: np.ndarray, held_out: np.ndarray, group_ids: np.ndarray
) -> np.ndarray:
    return rows[~np.isin(group_ids[rows], group_ids[held_out])]


def _select_one_group_per_class(
    strata: Targets, group_ids: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A row mask, for when every group exceeds the validation fraction. A class keeps two."""
    labeled_groups, y = group_ids[strata.mask], strata.labeled_values
    candidates = (np.unique(labeled_groups[y == label]) for label in np.unique(y))
    return np.isin(group_ids, [rng.choice(ids) for ids in candidates if len(ids) > 2])
