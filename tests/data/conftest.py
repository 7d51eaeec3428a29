import numpy as np
import pytest
import xlsxwriter

from graphworth.data import TableOptions, load_dataset


@pytest.fixture
def load_table(tmp_path):
    """Return a loader that writes text or bytes to a file first. The default target is `y`."""

    def load_source(source, name="table.csv", **options):
        if isinstance(source, str | bytes):
            data = source.encode() if isinstance(source, str) else source
            source = tmp_path / name
            source.write_bytes(data)
        return load_dataset(source, options=TableOptions(**{"target": "y", **options}))

    return load_source


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def noise_columns(rng):
    """Columns of a 600-row table whose two features are independent of `y`."""
    return {"a": rng.normal(size=600), "b": rng.normal(size=600), "y": rng.integers(0, 2, 600)}


@pytest.fixture
def write_parquet(tmp_path):
    pytest.importorskip("pyarrow")

    def write_frame(frame):
        frame.to_parquet(tmp_path / "table.parquet")
        return tmp_path / "table.parquet"

    return write_frame


@pytest.fixture
def write_workbook():
    def write_sheets(path, **sheets):
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        return path

    return write_sheets


@pytest.fixture
def word_counts(rng):
    counts = rng.poisson(0.1, (120, 80)).astype(float)
    counts[:, 5] = 0
    return counts, rng.integers(0, 3, 120)
