"""A pandas index in audits and in estimators."""

import numpy as np
import pandas as pd
import pytest

import graphworth as gw
from graphworth.data import read_table

DAYS = pd.date_range("2024-01-01", periods=600)


@pytest.fixture
def frame(noise_columns):
    return pd.DataFrame(noise_columns)


def test_named_index_equals_column(load_table, frame):
    frame["patient_id"] = np.arange(600) // 10
    dataset = load_table(frame.set_index("patient_id"))
    assert dataset.group == "patient_id"
    assert dataset.compute_fingerprint() == load_table(frame).compute_fingerprint()


@pytest.mark.parametrize(
    "index",
    [DAYS, DAYS.to_period("D"), DAYS.tz_localize("UTC").tz_convert("+05:30"), DAYS.astype(str)],
    ids=["datetime", "period", "time_zone", "text"],
)
def test_unnamed_temporal_index(load_table, frame, index):
    dataset = load_table(frame.set_axis(index), time="index")
    np.testing.assert_array_equal(dataset.time, 1704067200 + 86400 * np.arange(600))
    assert dataset.schema.numeric == ("a", "b")


def test_multiindex_levels(frame, rng):
    levels = [np.arange(600) // 10, rng.normal(size=600), DAYS]
    table = read_table(frame.set_axis(pd.MultiIndex.from_arrays(levels, names=["d", None, None])))
    assert (table.names, table.index_names) == (("a", "b", "y", "d", "index"), ("d", "index"))
    assert (table.find_column("0", "--target"), table.find_column("-1", "--target")) == ("a", "y")


def test_skip_index_named_like_column(load_table, frame):
    assert read_table(frame.set_index("y", drop=False)).names == ("a", "b", "y")
    assert read_table(frame.set_index(frame["y"].rename("Y"))).names == ("a", "b", "y")
    np.testing.assert_array_equal(load_table(frame.set_index("y")).targets.to_codes(), frame["y"])


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("columns", [["a", "b"], [0, 1]])
@pytest.mark.parametrize("roles", [{}, {"group": "device"}, {"time": "index"}])
def test_classifier_uses_index_only_for_roles(frame, columns, roles):
    index = pd.MultiIndex.from_arrays([np.arange(600) // 10, DAYS], names=["device", None])
    X = frame[["a", "b"]].set_axis(index).set_axis(columns, axis=1)
    model = gw.GraphClassifier("linear", random_state=0, **roles).fit(X, frame["y"])
    assert (model.n_features_in_, len(model.schema_.columns)) == (2, 2)
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X.to_numpy()))


def test_neighbor_features_ignore_index(frame):
    X = frame[["a", "b"]]
    transformer = gw.NeighborFeatures()
    columns = transformer.fit_transform(X.set_axis(DAYS.rename("day")))
    assert list(transformer.feature_names_in_) == ["a", "b"]
    np.testing.assert_array_equal(columns, gw.NeighborFeatures().fit_transform(X))
