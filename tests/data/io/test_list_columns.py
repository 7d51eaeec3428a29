import numpy as np
import pandas as pd
import polars as pl
import pytest

from graphworth.data import read_table
from graphworth.data.conversion import convert_rows
from graphworth.exceptions import InputError


def test_expand_to_numeric_features(load_table, rng, tmp_path):
    vectors, y = rng.normal(size=(60, 3)), np.arange(60) % 2
    lists = [None, *vectors[1:].tolist()]
    vectors[0] = np.nan
    frame = pl.DataFrame({"v": lists, "y": y})
    frame.write_parquet(tmp_path / "t.parquet")
    for source in (
        frame,
        frame.cast({"v": pl.Array(pl.Float64, 3)}),
        tmp_path / "t.parquet",
        pd.DataFrame({"v": lists, "y": y}),
        pd.DataFrame({"v": [np.nan, *vectors[1:]], "y": y}),
        {"v": vectors, "y": y},
    ):
        dataset = load_table(source, target="1")
        assert dataset.schema.numeric == ("v[0]", "v[1]", "v[2]")
        np.testing.assert_array_equal(dataset.features.numeric, vectors)
    assert convert_rows(dataset.schema, {"v": [[1, 2, 3]]}).numeric.tolist() == [[1, 2, 3]]
    with pytest.raises(InputError, match="4 elements, and had 3"):
        convert_rows(dataset.schema, {"v": [[1, 2, 3, 4]]})


def test_reference_whole_column(load_table):
    columns = {"x": [1.5, 2.5, 0.5], "v": [[1, 2], [3, 5], [1, 2]], "y": [0, 1, 1]}
    assert load_table(columns, drop="V").schema.numeric == ("x",)
    assert load_table(columns, drop="v[0]").schema.numeric == ("x", "v[1]")
    assert load_table(columns, categorical="v").features.categorical[:, 0].tolist() == [0, 1, 0]
    assert read_table(columns).find_columns("v", "--keep") == ("v[0]", "v[1]")


@pytest.mark.parametrize("lists", [[[1], [1, 2], [1]], [["1"], ["2"], ["1"]]])
def test_ragged_and_text_lists_are_categorical(load_table, lists):
    columns = {"v": lists, "y": [0, 1, 1]}
    for source in (columns, pl.DataFrame(columns)):
        assert load_table(source).schema.categorical == ("v",)
