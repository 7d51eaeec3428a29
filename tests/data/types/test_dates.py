import datetime as dt

import pytest

from graphworth.exceptions import InputError


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f", "%d/%m/%Y", "%m/%d/%Y %H:%M"),
        *("%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_time_formats(load_table, pattern):
    days = [
        dt.datetime(2024, month, day, tzinfo=dt.UTC) for month, day in [(3, 2), (1, 25), (2, 3)]
    ]
    dataset = load_table(
        {"t": [d.strftime(pattern) for d in days], "x": [1, 5, 2], "y": [0, 1, 0]}, time="t"
    )
    assert dataset.time.tolist() == [day.timestamp() for day in days]
    assert dataset.schema.numeric == ("x",)


def test_ambiguous_or_missing_time(load_table):
    table = {"t": ["01/02/1970", "01/03/1970"], "x": [1, 5], "y": [0, 1]}
    with pytest.raises(InputError, match="--date-format"):
        load_table(table, time="t")
    assert load_table(table, time="t", date_format="%m/%d/%Y").time.tolist() == [86400, 172800]
    with pytest.raises(InputError, match="data row 2"):
        load_table({**table, "t": [3, None]}, time="t")
