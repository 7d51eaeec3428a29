import datetime as dt
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

from graphworth.data import TableOptions, read_table
from graphworth.exceptions import InputError


def test_formats_agree(load_table, write_workbook, tmp_path):
    columns = {
        "count": [3, None, 5, 9],
        "tiny": [1.25e-12, 0.1234567890123, -3.0, 4.0],
        "member": [True, False, None, True],
        "town": ["Bern", "bern ", None, "Rome"],
        "seen": [dt.datetime(1970, 1, day) for day in (2, 3, 5, 4)],
        "y": [1, 2, 2, 1],
    }
    frame = pl.DataFrame(columns)
    frame.write_parquet(tmp_path / "t.parquet")
    sources = [
        frame,
        frame.write_csv(),
        tmp_path / "t.parquet",
        pd.DataFrame(columns),
        pd.DataFrame(columns).convert_dtypes().astype({"town": "category", "y": "category"}),
        write_workbook(
            tmp_path / "t.xlsx",
            notes=[["About"]],
            data=[["A title"], [], list(columns), *frame.rows()],
        ),
    ]
    numbers = [
        columns["count"],
        columns["tiny"],
        [1, 0, None, 1],
        [86400 * d for d in (1, 2, 4, 3)],
    ]
    for source in sources:
        dataset = load_table(source, date="seen")
        np.testing.assert_array_equal(dataset.features.numeric.T, np.array(numbers, dtype=float))
        assert dataset.features.categorical[:, 0].tolist() == [0, 0, -1, 1]
        assert (dataset.classes, dataset.targets.to_codes().tolist()) == ((1, 2), [0, 1, 1, 0])


def test_missing_file_and_invalid_separator(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="one character"):
        TableOptions(separator="::")


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("flag_bits", 1, "is encrypted"), ("compress_type", 9, "compression method")],
)
def test_zip_member_that_cannot_be_opened(tmp_path, field, value, message):
    with zipfile.ZipFile(tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.csv", "a,y\n0,1\n")
        setattr(archive.getinfo("table.csv"), field, value)
    with pytest.raises(InputError, match=rf"table\.zip: .*{message}.*Extract it"):
        read_table(tmp_path / "table.zip")
