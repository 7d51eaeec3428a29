"""The encoder, against scikit-learn and exact values."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from graphworth.data import Encoder, Features
from graphworth.data.encoding import MAX_LEVELS, restore_native_columns


def make_numeric_features(rows):
    rows = rows if sparse.issparse(rows) else np.array(rows, dtype=float)
    return Features(rows, np.zeros((rows.shape[0], 0), dtype=np.int32))


def make_categorical_features(values):
    return Features(np.zeros((len(values), 0)), np.array(values, dtype=np.int32)[:, None])


@pytest.mark.parametrize("seed", range(10))
def test_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 4)) * 10.0 ** rng.integers(-6, 6, 4) + rng.normal(size=4)
    x[rng.random(x.shape) < [0, 0.1, 0, 0.4]] = np.nan
    codes_matrix = rng.integers(-1, 4, (300, 2)).astype(np.int32)
    codes_matrix[-1] = 9
    train = np.arange(200)
    imputed = SimpleImputer(strategy="median").fit(x[train]).transform(x)
    scaled = StandardScaler().fit(x[train]).transform(imputed)
    levels = (
        OneHotEncoder(handle_unknown="ignore")
        .fit(codes_matrix[train])
        .transform(codes_matrix)
        .toarray()
    )
    features = Features(x, codes_matrix)
    encoded = Encoder.fit(features.select_rows(train)).transform(features)
    assert encoded.dtype == np.float32
    assert encoded.flags.c_contiguous
    expected = np.hstack([scaled, np.isnan(x[:, [1, 3]]), levels])
    np.testing.assert_allclose(encoded, expected, atol=1e-5)


def test_standardize_only_continuous_columns():
    features = make_numeric_features([[0, 10], [1, 30], [1, 10], [1, 30]])
    assert Encoder.fit(features).transform(features).tolist() == [[0, -1], [1, 1], [1, -1], [1, 1]]
    raw = Encoder.fit(features, scale=False).transform(features)
    np.testing.assert_array_equal(raw, features.numeric)


def test_word_counts_are_not_standardized(rng):
    counts = rng.poisson(0.1, (200, 100))
    features = make_numeric_features(np.column_stack([counts, np.tile([20, 60], 100)]))
    encoded = Encoder.fit(features).transform(features)
    np.testing.assert_array_equal(encoded, np.column_stack([counts, np.tile([-1, 1], 100)]))


def test_rare_and_unseen_levels_share_column():
    encoder = Encoder.fit(make_categorical_features([0, 0, 2, 2, 1, 3]))
    encoded = encoder.transform(make_categorical_features([0, 2, 1, 3, 7, -1]))
    assert encoded.argmax(axis=1).tolist() == [0, 1, 2, 2, 2, 2]
    high_cardinality = make_categorical_features(np.arange(3000) % 500)
    encoded = Encoder.fit(high_cardinality).transform(high_cardinality)
    assert (encoded.shape[1], set(encoded.sum(axis=1))) == (MAX_LEVELS + 1, {1})


@pytest.mark.parametrize("scale", [True, False])
def test_output_is_finite(scale):
    train = make_numeric_features(
        [[0.1, np.nan, 1e-300, 1e308, 0], [0.1, np.nan, 2e-300, -1e308, 1]] * 3
    )
    extreme = make_numeric_features([[value] * 5 for value in (1e308, -1e308, np.inf, np.nan, 0)])
    for convert in (lambda f: f, lambda f: make_numeric_features(sparse.csr_matrix(f.numeric))):
        encoded = Encoder.fit(convert(train), scale).transform(convert(extreme))
        assert np.isfinite((sparse.csr_matrix(encoded).data ** 2).sum())


def test_sparse_with_categories():
    features = Features(
        sparse.csr_matrix([[5.0], [0], [0], [2]]),
        make_categorical_features([0, 0, 1, 1]).categorical,
    )
    encoded = Encoder.fit(features).transform(features.select_rows(np.array([3, 0])))
    assert (encoded.dtype, encoded.toarray().tolist()) == (np.float32, [[2, 0, 1], [5, 1, 0]])


def test_standardize_measurement_among_one_hot():
    dummies = np.eye(100)
    features = make_numeric_features(np.column_stack([dummies, np.tile([0, 72], 50)]))
    encoded = Encoder.fit(features).transform(features)
    np.testing.assert_array_equal(encoded, np.column_stack([dummies, np.tile([-1, 1], 50)]))


def test_native_columns_restore_missing_values_and_categories():
    numeric = np.array([[1.0, 5], [np.nan, 6], [3, 7], [4, 8], [2, 9]])
    features = Features(numeric, np.array([[0], [2], [0], [2], [1]], np.int32))
    encoder = Encoder.fit(features.select_rows(slice(4)), scale=False)
    native, categorical = restore_native_columns(encoder.transform(features), encoder.get_layout())
    np.testing.assert_array_equal(native, np.c_[numeric, [0, 1, 0, 1, np.nan]])
    assert categorical == [2]
