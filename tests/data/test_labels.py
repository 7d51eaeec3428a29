import numpy as np
import pandas as pd
import polars as pl
import pytest

import graphworth as gw
from graphworth.data import TableOptions, load_dataset, read_table
from graphworth.data.io.frames import to_series
from graphworth.data.labels import read_labels
from graphworth.exceptions import InputError

TYPED_LABELS = [
    (["9", "10", None], ("9", "10")),
    (["9", "10", np.nan], ("9", "10")),
    ([9, 10, None], (9, 10)),
    (np.array([9, 10, np.nan]), (9.0, 10.0)),
    (pd.Series(["9", "10", None], dtype="category"), ("9", "10")),
    (pd.Series(pd.Categorical([9, 10, None])), (9, 10)),
    (pd.Series(pd.Categorical([9.0, 10.0])), (9.0, 10.0)),
    (pd.Series([9, 10, None], dtype="Int64"), (9, 10)),
    (pd.Series([9, 10], dtype=object), (9, 10)),
    (pl.Series([9, 10, None]), (9, 10)),
    (pl.Series(["9", "10"], dtype=pl.Enum(["9", "10"])), ("9", "10")),
]


@pytest.mark.parametrize("y, expected", TYPED_LABELS)
def test_label_value_types(y, expected):
    table = read_table({"y": y})
    for column in (table.frame["y"], to_series("labels", y)):
        labels = read_labels(column, table, TableOptions())
        assert repr((labels.classes, labels.values)) == repr(((9, 10), expected))


@pytest.mark.parametrize("y, expected", TYPED_LABELS)
def test_predicted_label_types(y, expected):
    rows = np.arange(60) % len(y)
    y = [y[row] for row in rows] if isinstance(y, list) else y[rows]
    model = gw.GraphClassifier("linear", random_state=0).fit(np.eye(3)[rows], y)
    assert repr(tuple(model.predict(np.eye(3)[:2]).tolist())) == repr(expected)


def test_text_file_labels_are_numbers(tmp_path):
    (tmp_path / "t.csv").write_text('x,y\n1,9\n2,"10"\n')
    table = read_table(tmp_path / "t.csv")
    assert repr(read_labels(table.frame["y"], table, TableOptions()).values) == "(9, 10)"
    assert read_labels(pl.Series("y", ["10", "9"]), table, TableOptions()).values == ("9", "10")


@pytest.mark.parametrize(
    "classes, marker",
    [([0, 1], -1), ([0, 1], "unknown"), (["a", "b"], "Unlabeled"), (["a", "b"], -1), ([1, 2], 999)],
)
def test_unlabeled_marker_warning(load_table, noise_columns, classes, marker):
    y = [*classes, marker] * 200
    assert f"--missing {marker}." in " ".join(load_table({**noise_columns, "y": y}).warnings)
    options = TableOptions(missing=marker)
    for dataset in (
        load_table({**noise_columns, "y": y}, missing=marker),
        load_dataset({"a": noise_columns["a"]}, y, options),
    ):
        assert (dataset.classes, dataset.targets.to_codes()[:3].tolist()) == (
            tuple(classes),
            [0, 1, -1],
        )


@pytest.mark.parametrize("classes", [[-1, 1], [-2, -1, 0, 1, 2], ["+", "-"], list(range(100))])
def test_ordinary_classes_have_no_warning(load_table, noise_columns, classes):
    dataset = load_table({**noise_columns, "y": classes * (600 // len(classes))})
    assert "--missing" not in " ".join(dataset.warnings)


@pytest.mark.parametrize(
    "labels, classes, y, warning",
    [
        (["Yes", "yes ", "YES", "Yes", "No"], ("No", "Yes"), [1, 1, 1, 1, 0], "one class, 'Yes'"),
        (["None", "Mild", "Severe"], ("Mild", "None", "Severe"), [1, 0, 2], ""),
        (["NA", "Mild", "Severe"], ("Mild", "NA", "Severe"), [1, 0, 2], "--missing NA"),
        (["NA", "yes", "no"], ("no", "yes"), [-1, 1, 0], "1 row"),
        (["10", "2.", "NA", "2.0", ""], (2, 10), [1, 0, -1, 0, -1], "2 rows"),
        ([">50K", ">50K", ">50K.", "<=50K"], ("<=50K", ">50K"), [1, 1, 1, 0], "one class"),
        (["+", "-", "+"], ("+", "-"), [0, 1, 0], ""),
        (["0.5", "1", "0.50"], (0.5, 1.0), [0, 1, 0], ""),
        (["<script>", "=1+1", "[bold]"], ("<script>", "=1+1", "[bold]"), [0, 1, 2], ""),
    ],
)
def test_label_parsing(load_table, labels, classes, y, warning):
    dataset = load_table(
        "$x_$ a&b,y\n" + "".join(f"{i}.5,{label}\n" for i, label in enumerate(labels))
    )
    assert (dataset.classes, dataset.targets.to_codes().tolist(), dataset.schema.numeric) == (
        classes,
        y,
        ("$x_$ a&b",),
    )
    assert warning in " ".join(dataset.warnings)
    assert bool(warning) == bool(dataset.warnings)


def test_rare_classes_are_masked(load_table, noise_columns):
    noise_columns["y"][[3, 9]] = 7
    dataset = load_table(noise_columns, min_class_rows=10)
    assert (dataset.classes, np.flatnonzero(~dataset.targets.mask).tolist()) == ((0, 1), [3, 9])
    assert "'7'" in dataset.warnings[0]
    with pytest.raises(InputError, match="Two classes"):
        load_table(noise_columns, min_class_rows=400)


@pytest.mark.parametrize(
    "y, message",
    [
        (np.arange(5000) / 7, "regression"),
        (np.arange(5000) // 2 * 100, "regression"),
        (np.ones(5000), "only one class"),
        ([f"c{i % 1001}" for i in range(5000)], "1,000 classes"),
    ],
    ids=range(4),
)
def test_invalid_targets(load_table, y, message):
    with pytest.raises(InputError, match=message):
        load_table({"x": np.arange(5000) % 9, "y": y})
