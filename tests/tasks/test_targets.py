import numpy as np

from graphworth.tasks.targets import Targets

CODES = [2, -1, 0, 1, -1]
TARGETS = Targets.from_codes(np.array(CODES))


def test_codes_round_trip():
    assert TARGETS.to_codes().tolist() == CODES
    assert TARGETS.values.tolist() == [2, 0, 0, 1, 0]
    assert TARGETS.labeled_rows.tolist() == [0, 2, 3]
    assert TARGETS.labeled_values.tolist() == [2, 0, 1]


def test_indexing():
    assert TARGETS[np.array([4, 0])].to_codes().tolist() == [-1, 2]
    assert len(TARGETS[1:]) == 4


def test_restrict_to_erases_hidden_values():
    restricted = TARGETS.restrict_to(np.array([1, 3]))
    assert restricted.to_codes().tolist() == [-1, -1, -1, 1, -1]
    assert restricted.values.tolist() == [0, 0, 0, 1, 0]
    assert TARGETS.to_codes().tolist() == CODES


def test_unlabeled_rows():
    assert TARGETS.append_unlabeled(2).to_codes().tolist() == [*CODES, -1, -1]
    assert Targets.make_unlabeled(2).to_codes().tolist() == [-1, -1]
