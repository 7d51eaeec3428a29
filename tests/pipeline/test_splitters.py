from dataclasses import replace

import numpy as np
import pytest

from graphworth.data.loading import load_unguarded_dataset
from graphworth.exceptions import InputError
from graphworth.pipeline.splitters import split_folds
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Classification


def make_labels(seed):
    return np.random.default_rng(seed).choice([-1, 0, 1, 2], 500, p=[0.1, 0.6, 0.25, 0.05])


def make_splits(y, group_ids=None, time=None, seed=0, **options):
    dataset = load_unguarded_dataset(np.arange(len(y))[:, None], None, ())
    dataset = replace(dataset, targets=Targets.from_codes(y), group_ids=group_ids, time=time)
    task = Classification(y.max() + 1)
    return split_folds(dataset, task, fold_count=10, validation=0.1, seed=seed, **options)


@pytest.mark.parametrize("seed", range(5))
def test_folds_are_stratified_partition(seed):
    y = make_labels(seed)
    splits, labeled_rows = make_splits(y, seed=seed), list(np.flatnonzero(y >= 0))
    assert sorted(np.concatenate([s.test for s in splits])) == labeled_rows
    assert np.ptp([np.bincount(y[s.test]) for s in splits], axis=0).max() <= 1
    for s in splits:
        assert sorted(np.r_[s.train, s.validation, s.test]) == labeled_rows
        assert set(s.fit) >= set(s.train) and not set(s.fit) & {*s.validation, *s.test}
        expected_counts = 0.1 * np.bincount(y[np.r_[s.train, s.validation]])
        assert np.abs(np.bincount(y[s.validation]) - expected_counts).max() <= 1


def test_seed_determines_folds():
    tests = [make_splits(make_labels(0), seed=seed)[0].test.tolist() for seed in (0, 0, 1)]
    assert tests[0] == tests[1] != tests[2]


@pytest.mark.parametrize("budget", [None, 6])
@pytest.mark.parametrize("has_time", [False, True])
def test_groups_are_not_split(budget, has_time):
    y, group_ids = make_labels(1), np.sort(np.random.default_rng(1).integers(150, size=500))
    time = np.arange(500.0) if has_time else None
    for s in make_splits(y, group_ids, time, labels_per_class=budget):
        parts = [set(group_ids[rows]) for rows in (s.fit, s.validation, s.test)]
        assert sum(map(len, parts)) == len(set.union(*parts))


def test_single_class_groups_give_both_classes():
    group_ids = np.repeat(np.arange(60), np.random.default_rng(0).geometric(0.05, 60))
    y = (group_ids % 3 == 0).astype(int)
    assert all(set(y[s.test]) == set(y[s.validation]) == {0, 1} for s in make_splits(y, group_ids))


def test_time_order():
    time = np.random.default_rng(0).integers(200, size=500).astype(float)
    splits = make_splits(make_labels(0), None, time)
    for s in splits:
        assert time[s.fit].max() < time[s.validation].min()
        assert time[s.validation].max() < time[s.test].min()
    test_rows = np.concatenate([s.test for s in splits])
    assert len(set(test_rows)) == len(test_rows)


def test_label_budget():
    """A third of the budget validates, and the other training rows become unlabelled."""
    y = make_labels(2)
    for limited, full in zip(make_splits(y, labels_per_class=15), make_splits(y), strict=True):
        assert list(np.bincount(y[limited.train])) == [10, 10, 10]
        assert list(np.bincount(y[limited.validation])) == [5, 5, 5]
        assert list(limited.test) == list(full.test)
        assert limited.test_to_train == full.test_to_train
        assert set(limited.fit) >= set(full.train) - set(limited.validation)


def test_too_few_groups():
    with pytest.raises(InputError, match="fewer folds"):
        make_splits(make_labels(0), np.arange(500) % 4)
