import numpy as np
import pytest

from graphworth.exceptions import InputError


def test_role_overrides(load_table, noise_columns):
    table = {
        **noise_columns,
        "n": np.arange(600),
        "zip": np.arange(600) % 7,
        "store_id": np.arange(600) % 5,
    }
    schema = load_table(table, keep="n", drop="a", categorical="zip", numeric="store_id").schema
    assert (schema.numeric, schema.categorical) == (("b", "n", "store_id"), ("zip",))
    assert list(schema.dropped) == ["a"]
    with pytest.raises(InputError, match="No column"):
        load_table(noise_columns, drop=["a", "b"])


def test_link_as_group_stays_feature(load_table):
    table = {"ward": ["b", "a", None, "b", None], "y": [0, 1, 0, 1, 1]}
    dataset = load_table(table, link="ward", group="ward", split_copies=True)
    assert dataset.links["ward"].tolist() == [1, 0, -1, 1, -1]
    assert (dataset.schema.categorical, dataset.group_ids.tolist()) == (("ward",), [0, 1, 2, 0, 3])
