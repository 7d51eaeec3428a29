"""The training, validation and test rows of each fold."""

from dataclasses import dataclass, replace

import numpy as np

from graphworth.data.dataset import Dataset, RowOrder
from graphworth.exceptions import InputError
from graphworth.pipeline.config import MAX_INNER_FOLDS
from graphworth.pipeline.holdout import (
    assign_stratified_folds,
    assign_time_folds,
    exclude_overlapping_groups,
    split_validation,
)
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Task

TIME_TEST_FRACTION = 0.5  # the earlier half is never tested, so that every fold has training rows


@dataclass(frozen=True)
class Split:
    """Row indices.

    Attributes:
        fit: The training rows, labelled or not, on which the encoder and the graphs are fitted.
        train: The rows of `fit` whose labels are used.
        validation: Labelled rows that stop training and select hyperparameters.
        test: Labelled rows that are only scored.
        test_to_train: The ratio of the outer split, whatever the label budget.
    """

    fit: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    test_to_train: float


def split_folds(
    dataset: Dataset,
    task: Task,
    *,
    fold_count: int,
    validation: float,
    seed: int,
    labels_per_class: int | None = None,
    repeat: int = 0,
) -> list[Split]:
    """Stratified folds that keep each group whole.

    With `dataset.time` they are successively later windows, and with `dataset.order` contiguous
    ranges. `validation` is the fraction of each fold's other rows that is held out. Each `repeat`
    has another random partition.
    """
    strata, group_ids = task.get_strata(dataset.targets), _get_group_ids(dataset)
    time, order = dataset.time, dataset.order
    if labels_per_class:
        smallest = np.bincount(strata.labeled_values).min() * (1 - 1 / fold_count)
        validation = max(validation, min(1 / 3, 0.5 * labels_per_class / smallest))
    fractions = np.full(fold_count, 1 / fold_count)
    if order is not None:
        fold_ids = assign_time_folds(strata, order.positions, fractions)
    elif time is not None:
        fractions = np.r_[1 - TIME_TEST_FRACTION, TIME_TEST_FRACTION * fractions]
        fold_ids = assign_time_folds(strata, time, fractions) - 1
    else:
        # Not the bare seed's stream, from which the user may have drawn the table itself.
        rng = np.random.default_rng([seed, 703, repeat])
        fold_ids = assign_stratified_folds(strata, group_ids, fractions, rng)
        _fill_empty_folds(fold_ids, group_ids, fold_count)

    splits = []
    for fold in range(fold_count):
        rng = np.random.default_rng([seed, 704, repeat * fold_count + fold])
        test = np.flatnonzero((fold_ids == fold) & strata.mask)
        rest = np.flatnonzero(fold_ids != fold if time is None else fold_ids < fold)
        rest = exclude_overlapping_groups(rest, test, group_ids)
        _require_rows(len(test) and strata.mask[rest].any(), fold, "test or training rows", time)
        if order is None:
            fit, held_out = split_validation(rest, strata, group_ids, time, validation, rng)
        else:
            rest = _exclude_gap(rest, test, order)
            # Counting from the test range makes each fold validate on the range before its own.
            rotated = (order.positions - order.positions[test].max()) % 1
            fit, held_out = split_validation(rest, strata, group_ids, rotated, validation, rng)
            fit = _exclude_gap(fit, held_out, order)
        split = Split(
            fit, fit[strata.mask[fit]], held_out, test, len(test) / strata.mask[rest].sum()
        )
        if labels_per_class:
            split = _apply_label_budget(split, strata, labels_per_class, rng)
        if labels_per_class and time is None and order is None:
            split = replace(
                split, fit=exclude_overlapping_groups(rest, split.validation, group_ids)
            )
        _require_rows(len(split.validation), fold, "validation rows", time)
        _require_rows(
            len(np.unique(strata.values[split.train])) > 1, fold, "second training class", time
        )
        splits.append(split)
    return splits


def split_for_deployment(dataset: Dataset, task: Task, validation: float, seed: int) -> Split:
    """A split of the whole table into training and validation rows, with no test rows."""
    strata, rows = task.get_strata(dataset.targets), np.arange(len(dataset.targets))
    # However small the table, its largest class must give one row.
    fraction = max(validation, min(1 / np.bincount(strata.labeled_values).max(), 0.5))
    order = dataset.time if dataset.order is None else dataset.order.positions
    rng = np.random.default_rng(seed)
    fit, held_out = split_validation(rows, strata, _get_group_ids(dataset), order, fraction, rng)
    class_count = len(np.unique(strata[fit].labeled_values))
    if not len(held_out) or class_count < 2:
        raise InputError(
            f"Cannot split {len(rows):,} rows with validation={validation}: the training split has "
            f"{class_count} classes (minimum 2) and the validation split has {len(held_out)} rows "
            "(minimum 1). Add rows, groups or distinct times, or change `validation`."
        )
    return Split(fit, fit[strata.mask[fit]], held_out, rows[:0], 0.0)


def split_inner_folds(
    dataset: Dataset, task: Task, split: Split, count: int, validation: float, seed: int
) -> list[Split]:
    """Up to `count` versions of `split` with disjoint validation rows, and the same test rows.

    Rows in an order, and rows too few to partition, have only `split` itself.
    """
    if count == 1 or dataset.is_ordered:
        return [split]
    strata, group_ids = task.get_strata(dataset.targets), _get_group_ids(dataset)
    rows, labeled = (
        np.union1d(split.fit, split.validation),
        np.union1d(split.train, split.validation),
    )
    # A label budget holds out more than `validation`.
    fraction = max(
        validation, len(split.validation) / len(labeled), 1 / max(count, MAX_INNER_FOLDS)
    )
    part_count = round(1 / fraction)
    rng, fractions = np.random.default_rng([seed, 705]), np.full(part_count, 1 / part_count)
    part_ids = assign_stratified_folds(strata[labeled], group_ids[labeled], fractions, rng)
    splits, class_count = [], len(np.unique(strata.values[labeled]))
    for part in range(min(count, part_count)):
        held_out = labeled[part_ids == part]
        fit = exclude_overlapping_groups(rows, held_out, group_ids)
        train = np.intersect1d(fit, labeled)
        if not len(held_out) or len(np.unique(strata.values[train])) < class_count:
            return [split]
        splits.append(replace(split, fit=fit, train=train, validation=held_out))
    return splits


def _get_group_ids(dataset: Dataset) -> np.ndarray:
    return np.arange(len(dataset.targets)) if dataset.group_ids is None else dataset.group_ids


def _fill_empty_folds(fold_ids: np.ndarray, group_ids: np.ndarray, fold_count: int) -> None:
    """Stratifying a few groups of one class each can leave folds empty; move a group into each."""
    for fold in np.setdiff1d(np.arange(fold_count), fold_ids):
        first_rows = np.unique(group_ids, return_index=True)[1]
        group_counts = np.bincount(fold_ids[first_rows])
        if group_counts.max() > 1:
            fold_ids[group_ids == group_ids[np.argmax(fold_ids == group_counts.argmax())]] = fold


def _exclude_gap(rows: np.ndarray, held_out: np.ndarray, order: RowOrder) -> np.ndarray:
    """The `rows` whose position is more than `order.gap` from that of every held-out row."""
    positions, held_positions = order.positions[rows], np.sort(order.positions[held_out])
    low, high = (np.searchsorted(held_positions, positions + s * order.gap) for s in (-1, 1))
    return rows[low == high]


def _apply_label_budget(
    split: Split, strata: Targets, labels_per_class: int, rng: np.random.Generator
) -> Split:
    def sample_classes(rows: np.ndarray, count: int) -> np.ndarray:
        rows = rng.permutation(rows)
        samples = [rows[strata.values[rows] == c][:count] for c in range(strata.values.max() + 1)]
        return np.sort(np.concatenate(samples))

    validation_count = max(1, round(labels_per_class / 3))
    return replace(
        split,
        train=sample_classes(split.train, labels_per_class - validation_count),
        validation=sample_classes(split.validation, validation_count),
    )


def _require_rows(condition: object, fold: int, missing: str, time: np.ndarray | None) -> None:
    if not condition:
        cause = (
            "the table has too few rows or groups"
            if time is None
            else "there are too few times, a class comes only late, or groups span all times"
        )
        raise InputError(
            f"Fold {fold + 1} would have no {missing}: {cause}. Ask for fewer folds in a protocol "
            "file (folds = 3), choose another --group or --time, or pass --no-auto-split."
        )
