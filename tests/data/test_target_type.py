import numpy as np
import pandas as pd
import pytest

from graphworth.exceptions import InputError

ROW_COUNT = 3000
QUANTITIES = {
    "bell": lambda signal, rng: (40 + 8 * signal).round(),
    "count": lambda signal, rng: rng.poisson(np.exp(1 + signal)),
    "age": lambda signal, rng: (
        18 + signal.argsort().argsort() // 50 + rng.integers(0, 3, ROW_COUNT)
    ),
    "price": lambda signal, rng: np.exp(3 + signal / 2).round() * 500,
    "zero_inflated": lambda signal, rng: (20 * signal - 10).clip(0).round() * 35,
}
CLASS_CODES = {
    "letters": lambda rng: np.arange(ROW_COUNT) % 26 + 1,
    "balanced": lambda rng: rng.integers(0, 100, ROW_COUNT),
    "imbalanced": lambda rng: rng.choice(40, ROW_COUNT, p=rng.dirichlet(np.full(40, 2))),
    "clusters": lambda rng: np.repeat(np.arange(30), np.geomspace(400, 8, 30).astype(int)),
}


@pytest.mark.parametrize("has_signal", [True, False])
@pytest.mark.parametrize("kind", QUANTITIES)
def test_integer_quantity_is_regression(load_table, rng, kind, has_signal):
    x, signal = rng.normal(size=(2, ROW_COUNT))
    y = QUANTITIES[kind](signal, rng).astype(int)
    columns = {"x": x + has_signal * signal, "y": y}
    with pytest.raises(InputError, match=r"regression.*--task classification"):
        load_table(columns)
    assert load_table(columns, task="classification").classes == tuple(np.unique(y))


@pytest.mark.parametrize("pattern", ["{}", "{}%", "${}"])
def test_quantity_with_text_is_regression(load_table, rng, pattern):
    rows = [f"{x},{pattern.format(round(40 + 8 * x))}" for x in rng.normal(size=600)]
    with pytest.raises(InputError, match="regression"):
        load_table("\n".join(["x,y", *rows, "0.5,unknown"]))


@pytest.mark.parametrize("has_signal", [True, False])
@pytest.mark.parametrize("kind", CLASS_CODES)
def test_integer_codes_are_classes(load_table, rng, kind, has_signal):
    y = np.sort(CLASS_CODES[kind](rng))
    x = rng.normal(size=len(y)) + has_signal * rng.normal(size=101)[y]
    assert load_table({"row": np.arange(len(y)), "x": x, "y": y}).classes == tuple(np.unique(y))


def test_scattered_codes_are_classes(load_table, rng):
    codes = rng.integers(0, 30, 600)
    x = rng.normal(size=(600, 4)) + rng.normal(size=(30, 4))[codes]
    y = rng.choice(9000, 30, replace=False)[codes]
    assert len(load_table(np.column_stack([x, y]), target="-1").classes) == 30


def test_declared_categories_are_classes(load_table, rng, tmp_path):
    x = rng.normal(size=600)
    frame = pd.DataFrame({"x": x, "y": (40 + 8 * x).astype(int)})
    expected = tuple(np.unique(frame["y"]))
    assert load_table(frame, categorical="y", guards=False).classes == expected
    frame = frame.astype({"y": "category"})
    assert load_table(frame, guards=False).classes == expected
    pytest.importorskip("pyarrow")
    frame.to_parquet(tmp_path / "t.parquet")
    assert load_table(tmp_path / "t.parquet", guards=False).classes == expected
