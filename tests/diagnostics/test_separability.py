import numpy as np
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import NearestNeighbors

from graphworth.diagnostics.separability import measure_separability
from graphworth.theory import Mixture


def test_separability_matches_sklearn():
    X, y = Mixture.random(3, 2, 4).sample(900)
    folds = np.arange(900) % 3
    predictions = np.empty((3, 900), int)
    for fold in range(3):
        is_test = folds == fold
        index, mean = NearestNeighbors(n_neighbors=4).fit(X[~is_test]), np.empty_like(X)
        for rows, query in ((is_test, X[is_test]), (~is_test, None)):
            mean[rows] = X[~is_test][index.kneighbors(query)[1]].mean(axis=1)
        for prediction, inputs in zip(predictions, (X, mean, (X + 4 * mean) / 5), strict=True):
            model = LinearDiscriminantAnalysis(priors=np.full(3, 1 / 3))
            prediction[is_test] = model.fit(inputs[~is_test], y[~is_test]).predict(inputs[is_test])
    (scores,) = measure_separability(X, X, y, folds, [4], distance="euclidean", seed=0)
    expected = [balanced_accuracy_score(y, prediction) for prediction in predictions]
    assert_allclose([scores.before, scores.neighbors, scores.with_row], expected, atol=0.005)
