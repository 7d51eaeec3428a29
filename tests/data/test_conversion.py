import numpy as np
import pandas as pd
import polars as pl
import pytest

from graphworth.data import TableOptions
from graphworth.data.conversion import (
    convert_rows,
    read_column,
    read_ids,
    read_new_table,
    read_times,
)
from graphworth.data.loading import load_unguarded_dataset
from graphworth.exceptions import InputError


@pytest.mark.parametrize(
    ("training_pattern", "same_unit", "other_unit"),
    [
        ("{} mm", "7mm", "7 cm"),
        ("${}", "USD 7", "€7"),
        ("{} EUR", "7 €", "7%"),
        ("{}%", "7", "7 g"),
    ],
)
def test_unit_mismatch(training_pattern, same_unit, other_unit):
    schema = load_unguarded_dataset(
        {"x": [training_pattern.format(value) for value in (3, 5, 9)]}, None, ()
    ).schema
    assert convert_rows(schema, {"x": [same_unit, "n/a"]}).numeric[0, 0] == 7
    with pytest.raises(InputError, match=r"Column 'x' was in .* Convert them"):
        convert_rows(schema, {"x": [other_unit]})


def test_match_by_name_and_position(load_table):
    rows = [[f"id{i}", i * i / 2, ["Bern", "Rome"][i % 2], i % 3] for i in range(30)]
    schema = load_table(pd.DataFrame(rows, columns=["id", "x", "town", "y"])).schema
    for new_rows in (
        pl.DataFrame({"Town": ["ROME", "Oslo"], "extra": [0, 0], "x": [2.5, None]}),
        [["id0", 2.5, "Rome"], ["id1", None, "Oslo"]],
    ):
        features = convert_rows(schema, new_rows)
        np.testing.assert_array_equal(features.numeric, [[2.5], [np.nan]])
        assert features.categorical.tolist() == [[1], [-1]]
    with pytest.raises(InputError, match="lack 'town'"):
        convert_rows(schema, {"x": [1]})
    with pytest.raises(InputError, match="5 columns, and 3 are expected"):
        convert_rows(schema, np.zeros((1, 5)))


def test_reuse_decimal_separator(load_table, tmp_path):
    schema = load_table("x;town;y\n1,5;Bern;a\n2,25;Rome;b\n").schema
    (tmp_path / "new.csv").write_text("x;town\n1,234;Rome\n")
    assert convert_rows(schema, tmp_path / "new.csv").numeric.tolist() == [[1.234]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "levels, new_values",
    [
        (["01001", "02134", "x"], [1001, 2134, 7]),
        (["01001", "02134", "x"], ["1001.0", "2134", "y"]),
        (["1001", "2134", "x"], ["01001", "02134", "21340"]),
        (["+41", "1.50", "x"], ["41", "1.5", "15"]),
    ],
)
def test_match_spreadsheet_categories(levels, new_values):
    schema = load_unguarded_dataset(
        {"code": levels}, None, (), TableOptions(categorical="code")
    ).schema
    assert convert_rows(schema, {"code": new_values}).categorical[:, 0].tolist() == [0, 1, -1]


@pytest.mark.parametrize("value", ["1", "1.23457E+15", "1-Mar"])
def test_warn_on_unmatched_spreadsheet_categories(value):
    levels = ["001", "01", "1234567890123456", "MARCH1"]
    schema = load_unguarded_dataset(
        {"code": levels}, None, (), TableOptions(categorical="code")
    ).schema
    with pytest.warns(UserWarning, match="'code' has .* unseen"):
        assert convert_rows(schema, {"code": [value, "01"]}).categorical[:, 0].tolist() == [-1, 1]


def test_new_times_and_ids_match_training(load_table):
    table = {"n": [7.0, 8.0], "t": ["01/02/1970", "01/03/1970"], "x": [1, 5], "y": [0, 1]}
    dataset = load_table(table, id="n", time="t", date_format="%m/%d/%Y")
    schema = dataset.schema
    for source in (table, [[7.0, "01/02/1970", 1], [8.0, "01/03/1970", 5]]):
        new_table = read_new_table(schema, source)
        assert read_ids(schema, new_table).tolist() == dataset.ids.tolist() == ["7", "8"]
        assert read_times(schema, new_table).tolist() == dataset.time.tolist() == [86400, 172800]
        assert read_column(schema, new_table, "x").to_list() == [1, 5]
        assert convert_rows(schema, new_table).numeric.tolist() == [[1], [5]]
