import numpy as np
import pytest


@pytest.mark.parametrize("name", ["patient_id", "SubjectID", "user"])
def test_repeated_identifier_becomes_group(load_table, noise_columns, name):
    patient = np.arange(600) // 6
    table = {**noise_columns, name: patient}
    dataset = load_table(table)
    assert (dataset.group, list(dataset.schema.dropped)) == (name, [name])
    np.testing.assert_array_equal(dataset.group_ids, patient)
    for override in ({"no_auto_group": True}, {"guards": False}, {"keep": name}, {"link": name}):
        assert load_table(table, **override).group_ids is None


def test_ordinary_category_is_not_group(load_table, noise_columns, rng):
    towns = [f"town{i}" for i in rng.integers(0, 50, 600)]
    dataset = load_table({**noise_columns, "town": towns, "region_id": rng.integers(0, 30, 600)})
    assert (dataset.group, dataset.schema.categorical) == (None, ("town", "region_id"))


def test_serial_codes_and_few_entities(load_table, noise_columns):
    assert (
        load_table({**noise_columns, "code": [f"P{i // 4:03}" for i in range(600)]}).group == "code"
    )
    dataset = load_table({**noise_columns, "patient_id": np.arange(600) // 100})
    assert (dataset.group, "--group 'patient_id'" in dataset.warnings[0]) == (None, True)
