from dataclasses import replace

import numpy as np
import pytest

import graphworth as gw
from graphworth.api.auditing import prepare_audit


def make_plan(row_count, positive_count, **options):
    rng = np.random.default_rng(0)
    table = {f"x{j}": rng.normal(size=row_count) for j in range(10)}
    table |= {"y": rng.permutation(row_count) < positive_count}
    table |= {"day": rng.permutation(row_count)} if "time" in options else {}
    table |= {"clinic": np.arange(row_count) // 5} if "group" in options else {}
    return prepare_audit(table, target="y", **options).plan


@pytest.mark.parametrize(
    ("row_count", "positive_count", "options", "expected"),
    [
        (300, 150, {}, (10, 2, 5)),
        (1000, 500, {}, (10, 1, 5)),
        (3000, 1500, {}, (10, 1, 2)),
        (6000, 3000, {}, (10, 1, 1)),
        (6000, 40, {}, (5, 2, 1)),
        (6000, 15, {}, (3, 3, 1)),
        (6000, 3000, {"repeats": 3}, (10, 3, 1)),
        (300, 150, {"protocol": "paper"}, (10, 1, 1)),
        (300, 150, {"protocol": gw.Protocol(folds=4)}, (4, 1, 5)),
        (300, 150, {"protocol": gw.Protocol(prune=False)}, (10, 1, 1)),
        (300, 150, {"time": "day"}, (10, 1, 1)),
        (500_001, 250_000, {"protocol": gw.Protocol(guards=False)}, (3, 1, 1)),
    ],
)
def test_auto_counts(row_count, positive_count, options, expected):
    protocol = make_plan(row_count, positive_count, **options).protocol
    assert (protocol.folds, protocol.repeats, protocol.inner_folds) == expected


def test_few_positives_are_announced_before_training(fast_protocol, capsys):
    x, y = np.random.default_rng(0).normal(size=(2000, 2)), np.arange(2000) < 30
    protocol = replace(fast_protocol, folds="auto", repeats=1)
    result = gw.audit(x, y, protocol=protocol, progress=True)
    stderr = " ".join(capsys.readouterr().err.split())
    assert stderr.index("has only 30 rows, so there are 5 folds") < stderr.index("trials")
    assert result.verdict == "inconclusive" and result.positives_needed > 30


@pytest.mark.parametrize(
    ("options", "message"),
    [({"repeats": 0}, "--repeats must be"), ({"repeats": 2, "time": "day"}, "needs random folds")],
)
def test_invalid_repeats(options, message):
    with pytest.raises(gw.InputError, match=message):
        make_plan(300, 150, **options)


@pytest.mark.parametrize("options", [{}, {"group": "clinic"}])
def test_inner_folds_partition_the_training_rows(options):
    plan = make_plan(300, 150, **options)
    groups = np.arange(300) // (5 if options else 1)
    for inner in plan.splits[None]:
        held_out = np.concatenate([inner[0].test, *(split.validation for split in inner)])
        assert sorted(held_out) == list(range(300))
        for split in inner:
            assert not np.isin(groups[split.fit], groups[np.r_[split.validation, split.test]]).any()
    assert set(plan.splits[None][0][0].test) != set(plan.splits[None][10][0].test)


def test_inner_folds_keep_a_label_budget():
    for inner in make_plan(1000, 500, labels_per_class=15).splits[15]:
        assert len({row for split in inner for row in np.r_[split.train, split.validation]}) == 30
        assert [len(split.validation) for split in inner] == [10, 10, 10]
