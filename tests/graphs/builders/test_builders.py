import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from graphworth.exceptions import InputError
from graphworth.graphs.builders import BUILDERS, forest
from graphworth.graphs.builders.custom import UserBuilder
from graphworth.graphs.builders.fitting import (
    build_fold_edges,
    fit_builder,
    get_builder_name,
    resolve_builder,
)
from graphworth.graphs.builders.radius import suggest_radius

ROW_COUNT = 240
RNG = np.random.default_rng(0)
X = (RNG.normal(size=(ROW_COUNT, 6)) * [5, 4, 3, 1, 0.5, 0.5]).astype(np.float32)
LABELS = (X[:, 4] > 0) * 1
SOURCES, HELD_OUT = np.flatnonzero(np.arange(ROW_COUNT) % 4), np.arange(0, ROW_COUNT, 4)
Y = np.where(np.arange(ROW_COUNT) % 4 > 0, LABELS, -1)
TIME = RNG.integers(40, size=ROW_COUNT) * 1.0
SPECS = [*BUILDERS, NearestNeighbors(metric="manhattan")]


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr(forest, "_TREE_COUNT", 24)


def build_weights(spec, X=X, y=Y, ks=(5,), distance="euclidean", **options):
    matrices = build_fold_edges(spec, X, y, SOURCES, ks, distance=distance, seed=0, **options).by_k
    return matrices[min(ks)].toarray()


def compute_distances(X=X, metric="euclidean"):
    """Return all pairwise distances, with infinity for self-pairs and held-out sources."""
    distances = cdist(X, X, metric)
    np.fill_diagonal(distances, np.inf)
    distances[:, HELD_OUT] = np.inf
    return distances


def get_kth_distance(distances, k=5):
    return np.sort(distances, axis=1)[:, k - 1 : k]


@pytest.mark.parametrize("spec", SPECS, ids=get_builder_name)
@pytest.mark.parametrize("time", [None, TIME], ids=["", "time"])
class TestBuilderContract:
    def test_sources_are_valid(self, spec, time):
        weights = build_weights(spec, time=time)
        assert (weights.dtype, weights.shape, weights.max() <= 1) == (
            np.float32,
            (ROW_COUNT, ROW_COUNT),
            True,
        )
        targets, sources = np.nonzero(weights)
        assert np.isin(sources, SOURCES).all()
        assert np.isin(HELD_OUT, targets).mean() > 0.3
        assert (targets != sources).all()
        assert time is None or (time[sources] < time[targets]).all()

    def test_held_out_rows_are_independent(self, spec, time):
        changed = X.copy()
        changed[HELD_OUT[1:]] *= -3
        rows = np.r_[SOURCES, HELD_OUT[0]]
        assert (
            build_weights(spec, changed, time=time)[rows] == build_weights(spec, time=time)[rows]
        ).all()

    def test_invariant_to_max_k(self, spec, time):
        assert (build_weights(spec, ks=(5, 9), time=time) == build_weights(spec, time=time)).all()

    def test_pickle_round_trip(self, spec, time):
        times = (None, None) if time is None else (time[SOURCES], time[HELD_OUT[-1:]])
        fitted = pickle.loads(
            pickle.dumps(fit_builder(spec, X[SOURCES], Y[SOURCES], 5, time=times[0]))
        )
        expected = build_weights(spec, time=time)[:, SOURCES]
        assert (fitted.kneighbors_graph().toarray() == expected[SOURCES]).all()
        single_row = fitted.kneighbors_graph(X[HELD_OUT[-1:]], times[1])
        assert (single_row.toarray() == expected[HELD_OUT[-1:]]).all()


@pytest.mark.parametrize("spec", BUILDERS)
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["constant", "one column", "words"])
def test_degenerate_features(spec, distance, kind):
    words = sparse.csr_array(
        np.random.default_rng(0).poisson(0.02, (ROW_COUNT, 200)), dtype=np.float32
    )
    features = {"constant": np.zeros_like(X), "one column": X[:, :1], "words": words}[kind]
    weights = build_fold_edges(
        spec, features, LABELS, np.arange(ROW_COUNT), [3], distance=distance, seed=0
    ).by_k[3]
    assert weights.nnz > (20 if spec == "mutual" else 2 * ROW_COUNT)
    assert (weights.data > 0).all()
    assert not weights.diagonal().any()


@pytest.mark.parametrize(
    ("spec", "metric"),
    [
        ("knn", "euclidean"),
        (NearestNeighbors(n_neighbors=2, metric="manhattan"), "cityblock"),
        (lambda k: NearestNeighbors(n_neighbors=k, metric="chebyshev"), "chebyshev"),
    ],
)
def test_knn_matches_cdist(spec, metric):
    distances = compute_distances(metric=metric)
    assert (build_weights(spec) == (distances <= get_kth_distance(distances))).all()


def test_temporal_knn():
    distances = np.where(TIME[:, None] > TIME, compute_distances(), np.inf)
    assert (
        build_weights("knn", time=TIME)
        == (distances <= get_kth_distance(distances)) & np.isfinite(distances)
    ).all()


def test_mutual():
    distances = compute_distances()
    weights = build_weights("mutual")
    assert (
        weights
        == (distances <= get_kth_distance(distances)) & (distances <= get_kth_distance(distances).T)
    ).all()
    assert (weights[SOURCES][:, SOURCES] == weights[SOURCES][:, SOURCES].T).all()


def test_radius():
    distances = compute_distances()
    radius = suggest_radius(X[SOURCES], 5)
    inside = distances <= radius * (1 + 1e-9)
    assert (inside[SOURCES].sum(axis=1) >= 5).mean() == pytest.approx(0.5, abs=0.02)
    assert (
        build_weights("radius") == inside & (distances <= get_kth_distance(distances, 15))
    ).all()


def test_gaussian():
    distances = compute_distances()
    expected = np.exp(
        -(distances**2) / get_kth_distance(distances) / get_kth_distance(distances).T
    ) * (distances <= get_kth_distance(distances))
    np.testing.assert_allclose(build_weights("gaussian"), expected, atol=1e-6)


def test_pca():
    distances = compute_distances(PCA(0.9).fit(X[SOURCES].astype(float)).transform(X.astype(float)))
    assert (build_weights("pca") == (distances <= get_kth_distance(distances))).all()


def test_forest_uses_informative_column():
    def compute_homophily(spec):
        targets, sources = np.nonzero(build_weights(spec)[HELD_OUT])
        return (LABELS[HELD_OUT[targets]] == LABELS[sources]).mean()

    assert compute_homophily("forest") > 0.9 > 0.7 > compute_homophily("knn")


def test_forest_ignores_target_label():
    before = build_weights("forest")
    for row in SOURCES[:4]:
        flipped = Y.copy()
        flipped[row] = 1 - Y[row]
        after = build_weights("forest", y=flipped)
        assert (after[row] == before[row]).all()
        assert (after != before).any()


def test_forest_connects_unlabeled_rows():
    weights = build_weights("forest", y=np.where(np.arange(ROW_COUNT) < 12, Y, -1))
    assert (weights.sum(axis=1) == 5).all()
    with pytest.raises(InputError, match="labelled"):
        build_weights("forest", y=np.full(ROW_COUNT, -1))


class ConstantBuilder:
    """Returns one weight for every pair, and asserts that it is fitted on the training rows."""

    def __init__(self, value=2.0, wrap=sparse.csr_array):
        self.value, self.wrap = value, wrap

    def fit(self, X, y):
        assert len(X) == len(SOURCES)
        assert (y == Y[SOURCES]).all()

    def kneighbors_graph(self, X=None):
        return self.wrap(np.full((len(SOURCES if X is None else X), len(SOURCES)), self.value))


def test_user_builder_drops_self_loops():
    assert (
        build_weights(ConstantBuilder(), y=LABELS) == 2 * np.isfinite(compute_distances())
    ).all()


@pytest.mark.parametrize("time", [None, TIME], ids=["", "time"])
def test_from_fitted_does_not_refit(time, monkeypatch):
    times = (None, None) if time is None else (time[SOURCES], time[HELD_OUT])
    original = fit_builder(NearestNeighbors(), X[SOURCES], Y[SOURCES], 3, time=times[0])
    monkeypatch.setattr(NearestNeighbors, "fit", lambda *_: pytest.fail("fit was called"))
    restored = UserBuilder.from_fitted(original.builders[3], "user", 3, X[SOURCES].shape, times[0])
    assert restored.builders == original.builders
    for arguments in ((), (X[HELD_OUT], times[1])):
        actual, expected = (builder.build_edges(*arguments)[3] for builder in (restored, original))
        np.testing.assert_array_equal(actual.toarray(), expected.toarray())


def test_import_from_working_directory(tmp_path, monkeypatch):
    (tmp_path / "my_graphs.py").write_text(
        "from sklearn.neighbors import NearestNeighbors\n"
        "def near(k): return NearestNeighbors(n_neighbors=k)\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [])
    assert (build_weights("my_graphs:near") == build_weights("knn")).all()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (ConstantBuilder(-1), "at least 0"),
        (ConstantBuilder(np.nan), "finite"),
        (ConstantBuilder(wrap=np.array), "sparse matrix"),
        (
            ConstantBuilder(wrap=lambda dense: sparse.csr_array(dense[1:])),
            "target rows by training rows",
        ),
        (lambda k: k, "must return an object"),
        (NearestNeighbors, "one argument"),
    ],
)
def test_invalid_builders(spec, message):
    with pytest.raises(InputError, match=message):
        build_weights(spec)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("kn", "Choose from knn"),
        ("no_such_module:make", "cannot be imported"),
        ("math:nothing", "cannot be imported"),
        ("math:pi", "must be a callable"),
        (3, "must be a callable"),
    ],
)
def test_invalid_specs(spec, message):
    with pytest.raises(InputError, match=message):
        resolve_builder(spec)


def test_k_exceeds_training_rows():
    with pytest.raises(InputError, match=f"largest k is {len(SOURCES) - 1}"):
        build_weights("knn", ks=(ROW_COUNT,))


def test_builder_names():
    names = map(
        get_builder_name,
        ["knn", get_kth_distance, ConstantBuilder(), NearestNeighbors(metric="manhattan")],
    )
    assert list(names) == [
        "knn",
        "get_kth_distance",
        "ConstantBuilder",
        "NearestNeighbors(metric='manhattan')",
    ]
