import os

import numpy as np
import pandas as pd
import polars as pl
import pytest

import graphworth as gw
from graphworth.data import read_table

DAYS = pd.date_range("2024-01-01", periods=600)


def test_unnamed_index_is_not_feature(load_table, noise_columns, rng, write_parquet):
    path = write_parquet(
        pd.DataFrame(noise_columns, index=np.sort(rng.choice(5000, 600, replace=False)))
    )
    for source in (path, pl.read_parquet(path)):
        assert load_table(source, target="-1").schema.numeric == ("a", "b")
        assert gw.NeighborFeatures().fit(source).n_features_in_ == 3


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(600) // 10, name="patient_id"),
        pd.RangeIndex(5, 1205, 2, name="row"),
        DAYS.rename("day"),
        DAYS.to_period("D").rename("day"),
        pd.MultiIndex.from_arrays([np.arange(600) % 7, DAYS], names=["site", "day"]),
        pd.MultiIndex.from_arrays([DAYS, DAYS, DAYS], names=["day", "y", "A"]),
    ],
    ids=["integer", "range", "datetime", "period", "multiindex", "named_like_columns"],
)
def test_stored_index_equals_frame_index(noise_columns, write_parquet, index):
    frame = pd.DataFrame(noise_columns, index=index)
    stored, expected = read_table(write_parquet(frame)), read_table(frame)
    assert stored.index_names == expected.index_names
    assert set(stored.index_names) == set(index.names) - {"y", "A"}
    assert stored.frame.rows() == expected.frame.rows()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("zone, offset", [("+05:30", -19800), ("-03:30", 12600), ("UTC", 0)])
def test_convert_time_zone_to_utc(load_table, noise_columns, write_parquet, zone, offset):
    path = write_parquet(pd.DataFrame({**noise_columns, "t": DAYS.tz_localize(zone)}))
    expected = 1704067200 + offset + 86400 * np.arange(600)
    np.testing.assert_array_equal(load_table(path, time="t").time, expected)
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "B", "D", "h", "min", "s"]
)
def test_periods_become_start_times(write_parquet, frequency):
    periods = pd.PeriodIndex(["1969-05-06 07:08:09", None, "2024-02-29"], freq=frequency)
    expected = pl.Series("t", periods.to_timestamp().to_numpy("M8[us]"))
    frame = pd.DataFrame({"t": periods})
    for source in (frame, write_parquet(frame)):
        assert read_table(source).frame["t"].equals(expected)
