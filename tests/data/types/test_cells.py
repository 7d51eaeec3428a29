import numpy as np
import pytest

from graphworth.exceptions import InputError


@pytest.mark.parametrize("pattern", ["{:.2f} mm", "{:.2f}kg", "{:.2f} °C", "{:.2f} mg/dL"])
def test_strip_common_unit(load_table, noise_columns, pattern):
    dataset = load_table(
        noise_columns | {"a": [pattern.format(value) for value in noise_columns["a"]]}
    )
    np.testing.assert_allclose(dataset.features.numeric[:, 0], noise_columns["a"], atol=0.006)


def test_mixed_units(load_table, noise_columns):
    mixed = [f"{value:.3f} {'kg' if value > 0 else 'lb'}" for value in noise_columns["a"]]
    assert "(kg, lb)" in load_table(noise_columns | {"a": mixed}).schema.dropped["a"]
    with pytest.raises(InputError, match="2 million"):
        load_table(noise_columns | {"a": ["2 million", *map(str, noise_columns["a"][1:])]})


def test_short_codes_keep_case(load_table):
    dataset = load_table({"gene": ["AA", "Aa", "aa", "Aa"], "y": ["a", "A", "a", "A"]})
    assert (dataset.schema.columns[0].levels, dataset.classes) == (("AA", "Aa", "aa"), ("A", "a"))
