"""`save` and `load_model`. Faults of the files themselves are in tests/utils/test_archive.py."""

import json
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import graphworth as gw
from graphworth.graphs.builders import BUILDERS
from graphworth.models.registry import MODELS


class CustomClassifier(GaussianNB):
    pass


class CustomEstimator(gw.GraphClassifier):
    pass


class FirstRowsBuilder:
    """Every row aggregates from the first three training rows."""

    def fit(self, X, y):
        self.row_count = len(X)

    def kneighbors_graph(self, X=None):
        is_source = np.arange(self.row_count) < 3
        return sparse.csr_array(np.tile(is_source, (self.row_count if X is None else len(X), 1)))


def make_manhattan_builder(k):
    return NearestNeighbors(n_neighbors=k, metric="manhattan")


def make_classifier(model="graph_trees", **options):
    return gw.GraphClassifier(model, **{"epochs": 10, "hidden": 8, "random_state": 0} | options)


@pytest.fixture
def people(make_people):
    return make_people(150)


@pytest.fixture
def new_people(make_people):
    return make_people(20, seed=1)[0]


@pytest.fixture
def assert_round_trip(tmp_path):
    """Save and load a fitted classifier, compare its predictions exactly, and return the copy."""

    def compare_loaded(model, X, custom_components=(), **options):
        model.save(tmp_path)
        loaded = gw.load_model(tmp_path, custom_components)
        assert (type(loaded), vars(loaded).keys()) == (type(model), vars(model).keys())
        assert loaded.schema_ == model.schema_
        np.testing.assert_array_equal(loaded.transduction_, model.transduction_, strict=True)
        for method in ("predict", "predict_proba"):
            actual, expected = (getattr(m, method)(X, **options) for m in (loaded, model))
            np.testing.assert_array_equal(actual, expected, strict=True)
        return loaded

    return compare_loaded


@pytest.mark.parametrize(
    "options",
    [{"model": name} for name in MODELS]
    + [{"graph": name} for name in BUILDERS]
    + [{"k": 0}, {"search": "approximate", "distance": "cosine"}, {"columns": {"drop": ["noise"]}}],
    ids=str,
)
def test_models_and_builders(assert_round_trip, people, new_people, options):
    model = make_classifier(**options).fit(*people)
    assert assert_round_trip(model, new_people).get_params() == model.get_params()


@pytest.mark.parametrize(
    "options",
    [
        {"link": "ward"},
        {"link": ["ward", "side"]},
        {"link": "ward", "model": "linear"},
        {"link": "ward", "group": "ward"},
        {"link": "ward", "time": "day"},
        {"group": "ward"},
        {"time": "day"},
        {"time": "day", "graph": "mutual"},
    ],
    ids=str,
)
def test_column_roles(assert_round_trip, make_wards, options):
    X, y = make_wards(300, 30)
    X = X.assign(side=list("abc") * 100, day=pd.date_range("2020-01-01", periods=300))
    model = make_classifier(**options).fit(X[:280], y[:280])
    loaded = assert_round_trip(model, pd.concat([X[280:], X[-3:].assign(ward="unseen")]))
    assert loaded.get_params() == model.get_params()


@pytest.mark.parametrize("id_column", [None, "name"])
def test_weighted_edges(assert_round_trip, people, id_column):
    (X, y), rng = people, np.random.default_rng(0)
    names = np.array([f"n{row}" for row in range(150)]) if id_column else np.arange(150)
    X = X.assign(name=names) if id_column else X
    edges = pd.DataFrame({"source": names[:-1], "target": names[1:], "w": rng.random(149)})
    model = make_classifier(id=id_column).fit(X[:140], y[:140], edges[:139], weight="w")
    assert_round_trip(model, X[140:], edges=edges[139:])


@pytest.mark.parametrize("name", ["linear", "graph_trees", "gcn"])
def test_sparse_input(assert_round_trip, name):
    X = sparse.random_array((160, 64), density=0.03, rng=np.random.default_rng(0), format="csr")
    assert_round_trip(make_classifier(name).fit(X[:150], np.arange(150) % 3), X[150:])


@pytest.mark.parametrize(
    "labels",
    [[True, False], [7, -1], [1.0, 2.0, np.nan], ["é", "$"], ["a", "b", None], [True, False, None]],
    ids=str,
)
@pytest.mark.parametrize("make_column", [list, pd.Series])
def test_label_types(assert_round_trip, people, new_people, labels, make_column):
    y = make_column(labels * (150 // len(labels)))
    loaded = assert_round_trip(make_classifier().fit(people[0], y), new_people)
    assert list(map(repr, loaded.classes_.tolist())) == list(map(repr, sorted(labels[:2])))


def test_pandas_index_parameter(assert_round_trip, people, new_people):
    columns = people[0].columns
    model = make_classifier(link=columns[2:], columns={"drop": columns[1:2]}).fit(*people)
    loaded = assert_round_trip(model, new_people)
    assert (loaded.link, loaded.columns) == (["town"], {"drop": ["noise"]})


def test_set_params_after_fit(assert_round_trip, people, new_people):
    model = make_classifier(GaussianNB()).fit(*people).set_params(model="gcn")
    assert assert_round_trip(model, new_people).model == "gcn"


def test_random_state_instance(assert_round_trip, people, new_people):
    model = make_classifier(random_state=np.random.RandomState(0)).fit(*people)
    assert assert_round_trip(model, new_people).random_state.rand() == model.random_state.rand()


@pytest.mark.parametrize(
    "options", [{}, {"use_labels": False}, {"graph": make_manhattan_builder}], ids=list
)
def test_neighbor_features(people, new_people, tmp_path, options):
    transformer = gw.NeighborFeatures(**options).set_output(transform="pandas").fit(*people)
    transformer.save(tmp_path)
    loaded, X = gw.load_model(tmp_path), pd.concat([people[0][:5], new_people])
    pd.testing.assert_frame_equal(loaded.transform(X), transformer.transform(X), check_exact=True)


@pytest.mark.parametrize(
    "classifier",
    [
        make_pipeline(StandardScaler(), FunctionTransformer(np.tanh), LogisticRegression()),
        SVC(),
        KNeighborsClassifier(),
        RandomForestClassifier(3),
        LGBMClassifier(n_estimators=5, verbosity=-1),
        HistGradientBoostingClassifier(max_iter=5),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_library_classifiers(assert_round_trip, people, new_people, classifier):
    loaded = assert_round_trip(make_classifier(classifier).fit(*people), new_people)
    assert repr(loaded.model) == repr(classifier)


@pytest.mark.parametrize(
    ("model", "component"),
    [
        (make_classifier(CustomClassifier()), CustomClassifier),
        (make_classifier(make_pipeline(SelectKBest(k=2), GaussianNB())), f_classif),
        (make_classifier(graph=FirstRowsBuilder()), FirstRowsBuilder),
        (CustomEstimator("linear"), CustomEstimator),
    ],
)
def test_requires_custom_component(
    assert_round_trip, people, new_people, tmp_path, model, component
):
    assert_round_trip(clone(model).fit(*people), new_people, [component])
    with pytest.raises(gw.InputError, match=f"{component.__name__}.*custom_components"):
        gw.load_model(tmp_path)


def test_rejects_local_class_and_lambda(people, tmp_path):
    class LocalClassifier(GaussianNB):
        pass

    with_lambda = make_pipeline(FunctionTransformer(lambda x: x), GaussianNB())
    for classifier in LocalClassifier(), with_lambda:
        model = make_classifier(classifier).fit(*people)
        with pytest.raises(gw.InputError, match="top level of a module"):
            model.save(tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    "builder",
    [
        make_manhattan_builder,
        lambda k: NearestNeighbors(n_neighbors=k, metric="chebyshev"),
        NearestNeighbors(p=1),
        f"{__name__}:make_manhattan_builder",
    ],
    ids=["function", "lambda", "instance", "name"],
)
def test_user_builders(assert_round_trip, people, new_people, builder):
    model = make_classifier(graph=builder, k=3).fit(*people)
    loaded = assert_round_trip(assert_round_trip(model, new_people), new_people)
    refitted = clone(loaded).fit(*people)
    assert np.array_equal(refitted.predict_proba(new_people), model.predict_proba(new_people))


def test_loaded_model_is_regular_estimator(assert_round_trip, people, new_people, tmp_path):
    model = make_classifier().fit(*people)
    loaded, expected = assert_round_trip(model, new_people), model.predict_proba(new_people)
    joblib.dump(loaded, tmp_path / "model.joblib")
    for other in joblib.load(tmp_path / "model.joblib"), clone(loaded).fit(*people):
        np.testing.assert_array_equal(other.predict_proba(new_people), expected)
    np.testing.assert_array_equal(*(cross_val_score(m, *people, cv=2) for m in (loaded, model)))
    assert loaded.fit(people[0], np.arange(150) % 3).classes_.tolist() == [0, 1, 2]


LOAD_WITHOUT_PICKLE = """
import pickle, sys
import numpy as np

pickle.load = pickle.loads = pickle._load = pickle._loads = None
unpickled = []
sys.addaudithook(lambda event, name: event == "pickle.find_class" and unpickled.append(name))
import graphworth as gw

np.save("out.npy", [gw.load_model(name).predict_proba("new.csv") for name in sys.argv[1:]])
assert not unpickled and "jax" not in sys.modules
"""


def test_new_process_needs_no_pickle_or_jax(people, new_people, tmp_path):
    new_people.to_csv(tmp_path / "new.csv", index=False)
    models = {"network": "gcn", "booster": "graph_trees", "user": SVC()}
    expected = []
    for name, model in models.items():
        estimator = make_classifier(model).fit(*people)
        estimator.save(tmp_path / name)
        expected.append(estimator.predict_proba(tmp_path / "new.csv"))
    subprocess.run([sys.executable, "-c", LOAD_WITHOUT_PICKLE, *models], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)


@pytest.mark.parametrize("estimator", [gw.GraphClassifier(), gw.NeighborFeatures()])
def test_save_requires_fit(estimator, tmp_path):
    with pytest.raises(NotFittedError):
        estimator.save(tmp_path)


@pytest.mark.parametrize(
    ("key", "message"),
    [("graphworth_format", "has format 99.*Upgrade"), ("kind", "damaged"), ("task", "damaged")],
)
def test_invalid_manifest_value(people, tmp_path, key, message):
    make_classifier().fit(*people).save(tmp_path)
    manifest = tmp_path / "model.json"
    content = json.loads(
        manifest.read_text(), object_hook=lambda item: item | {key: 99} if key in item else item
    )
    manifest.write_text(json.dumps(content))
    with pytest.raises(gw.InputError, match=message):
        gw.load_model(tmp_path)


def test_load_does_not_import_named_builder(assert_round_trip, people, new_people, monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "temporary", make_manhattan_builder, raising=False)
    model = make_classifier(graph=f"{__name__}:temporary").fit(*people)
    monkeypatch.undo()
    assert assert_round_trip(model, new_people).graph == model.graph
