import numpy as np
import pandas as pd

from graphworth.data import load_features


def test_integer_categorical_feature(load_table, noise_columns):
    frame = pd.DataFrame({**noise_columns, "c": pd.Categorical(np.arange(600) % 3)})
    assert load_table(frame).schema.categorical == ("c",)


def test_passenger_table_roles(load_table, noise_columns, rng):
    rows = range(600)
    summary = load_table(
        {
            "PassengerId": np.arange(1, 601),
            "account_no": rng.choice(10**6, 600, replace=False),
            "Name": [f"Name{i}, Mr. A" for i in rows],
            "Ticket": [f"PC {i}" if i % 4 == 0 else str(1000 + i * 4 // 5) for i in rows],
            "Remark": [f"said that cabin {i} was cold" if i % 3 == 0 else None for i in rows],
            "Cabin": [f"C{i // 8}" if i % 4 == 0 else None for i in rows],
            "Class": rng.integers(1, 4, 600),
            "Fare": np.sort(rng.choice(10**6, 600, replace=False)),
            "Paid": rng.choice(["TRUE", "FALSE"], 600),
            "Share": [f"{i % 90}%" for i in rows],
            "Children": rng.choice(["0", "1", "2", "3+"], 600),
            "Pain": rng.choice(["None", "Unknown"], 600),
            "port_id": rng.integers(1, 6, 600),
            "Ship": ["Titanic"] * 600,
            "Blank": [None] * 600,
            "Ticked": rng.choice([1, np.nan], 600),
            "Boarded": [f"{1 + i % 12}/{1 + i % 11}/1912" for i in rows],
            "y": noise_columns["y"],
        }
    ).get_summary()
    assert summary["numeric"] == ["Class", "Fare", "Paid", "Share", "Ticked"]
    assert summary["categorical"] == ["Cabin", "Children", "Pain", "port_id"]
    assert (summary["date"], summary["group"]) == (["Boarded"], None)
    assert summary["dropped"] == {
        "PassengerId": "row number",
        "account_no": "identifier: unique in every row",
        "Name": "identifier: unique in every row",
        "Ticket": "identifier: different in most rows",
        "Remark": "free text",
        "Ship": "constant",
        "Blank": "empty",
    }


def test_day_numbers_need_date_name(load_table, noise_columns, rng):
    days = rng.integers(40_000, 45_000, 600)
    day_columns = {
        "OrderDate": days,
        "date": 20240100 + days % 28 + 1,
        "paid to date": days,
        "pay": days,
    }
    dataset = load_table(noise_columns | day_columns)
    assert dataset.schema.dates == ("OrderDate", "date")
    assert "Dates are not used as features: 'OrderDate', 'date'" in dataset.warnings[0]


def test_drop_mixed_currencies():
    amounts = np.random.default_rng(0).integers(1000, size=60)
    table = {
        "mixed": [f"{'$¥'[i % 2]}{amount}" for i, amount in enumerate(amounts)],
        "single": [f"{['$', 'USD ', ''][i % 3]}{amount}" for i, amount in enumerate(amounts)],
    }
    schema = load_features(table).schema
    assert schema.numeric == ("single",) and "different units ($, ¥)" in schema.dropped["mixed"]
