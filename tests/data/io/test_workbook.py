import pytest

from graphworth.exceptions import InputError


def test_late_text_cell_and_sheet_option(load_table, write_workbook, tmp_path):
    rows = [["x", "y"], *([i % 40, i % 2] for i in range(1500)), ["lost", 1]]
    path = write_workbook(tmp_path / "t.xlsx", first=rows, second=[["z", "y"], [1, 0], [2, 1]])
    with pytest.raises(InputError, match="row 1,501 has 'lost'"):
        load_table(path)
    assert "lost" in load_table(path, categorical="x").schema.columns[0].levels
    assert load_table(path, sheet="Second").schema.numeric == ("z",)
    with pytest.raises(InputError, match="'first', 'second'"):
        load_table(path, sheet="third")
