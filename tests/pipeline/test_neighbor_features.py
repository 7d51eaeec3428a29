import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import graphworth as gw


@pytest.mark.parametrize("make_matrix", [np.array, sparse.csr_array])
def test_known_values(make_matrix):
    X, y = make_matrix([[0.0], [1.0], [3.0], [7.0]]), ["a", "b", "b", "a"]
    transformer = gw.NeighborFeatures(k=2, scale=False, distance="euclidean")
    training = [[0, 2, 0, 1, 2], [1, 1.5, 0.5, 0.5, 2], [3, 0.5, 0.5, 0.5, 2], [7, 2, 0, 1, 2]]
    for actual, expected in [
        (transformer.fit_transform(X, y), training),
        (transformer.transform(X), training),
        (transformer.transform(make_matrix([[6.0]])), [[6, 5, 0.5, 0.5, 2]]),
    ]:
        assert sparse.csr_array(actual).toarray().tolist() == expected


def test_refit_on_unnamed_columns_removes_feature_names():
    X = np.random.default_rng(0).normal(size=(30, 2))
    transformer = gw.NeighborFeatures().fit(pd.DataFrame(X, columns=["a", "b"]))
    assert transformer.feature_names_in_.tolist() == ["a", "b"]
    assert not hasattr(transformer.fit(pd.DataFrame(X)), "feature_names_in_")


def test_no_label_leak(make_noise):
    X, y = make_noise(400)
    pipeline = make_pipeline(gw.NeighborFeatures(k=1), LogisticRegression())
    assert cross_val_score(pipeline, X, y, cv=3).mean() < 0.6
    assert pipeline.fit(X, y).score(X, y) < 0.6


def test_feature_names(make_people):
    X, y = make_people(100)
    frame = gw.NeighborFeatures().set_output(transform="pandas").fit_transform(X, y)
    assert frame["town_lima"].tolist() == (X["town"] == "Lima").tolist()
    assert frame["town_missing"].tolist() == X["town"].isna().tolist()
    assert frame["age_missing"].tolist() == X["age"].isna().tolist()
    np.testing.assert_allclose(frame["neighbors_share_young"] + frame["neighbors_share_old <b>"], 1)
