from dataclasses import replace

import numpy as np
import pytest

from graphworth.data import TableOptions, load_dataset, load_features
from graphworth.data.loading import load_unguarded_dataset
from graphworth.exceptions import InputError
from graphworth.tasks.targets import Targets


def test_ids_are_unique_text(load_table):
    table = {"n": [7.0, 8.0, 10.0], "x": [1, 5, 1], "y": [0, 1, 0]}
    assert load_table(table, id="n").ids.tolist() == ["7", "8", "10"]
    with pytest.raises(InputError, match="repeats '1'"):
        load_table(table, id="x")


def test_load_unlabeled():
    x = np.column_stack([np.arange(30), np.ones(30), np.arange(30) % 4])
    np.testing.assert_array_equal(load_unguarded_dataset(x, None, ()).features.numeric, x)
    dataset = load_features(x)
    assert dataset.schema.dropped == {"0": "row number", "1": "constant"}
    assert dataset.get_summary()["unlabelled"] == 30
    assert load_features("digits").features.numeric.shape == (1797, 61)


def test_invalid_shapes():
    with pytest.raises(InputError, match="2-D"):
        load_dataset(np.arange(4), [0, 1, 0, 1])
    with pytest.raises(InputError, match="each of the 4 rows"):
        load_dataset(np.eye(4), [0, 1])


def test_unguarded_roles_match_load_dataset(load_table, noise_columns):
    rows = np.arange(600)
    roles = {"id": "n", "time": "t", "group": "ward", "link": "town"}
    table = noise_columns | {"n": rows + 0.0, "t": rows // 2, "ward": rows // 6, "town": rows % 7}
    expected = load_table(table, **roles)
    options = TableOptions(target="y", **roles)
    dataset = load_unguarded_dataset(table, expected.targets, expected.classes, options)
    assert replace(dataset, target="y").compute_fingerprint() == expected.compute_fingerprint()


def test_unguarded_keeps_leaks_and_identifiers(noise_columns):
    table = noise_columns | {"row": np.arange(600), "constant": np.ones(600)}
    dataset = load_unguarded_dataset(table, Targets.from_codes(table["y"]), (0, 1))
    assert dataset.schema.numeric == tuple(table)
    assert not load_unguarded_dataset(table, None, ()).targets.mask.any()
