import json
import pickle
import shutil
import sys
import zlib
from pathlib import Path

import joblib
import numpy as np
import polars as pl
import pytest
import sklearn
from scipy.special import expit
from sklearn.base import clone

import graphworth as gw
from graphworth.pipeline.joblib_migration import migrate_joblib_file

FIXTURES = Path(__file__).parents[1] / "fixtures/format_1"
SPECIAL_MODELS = FIXTURES / "special_models"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
SPECIAL_EXPECTED = json.loads((SPECIAL_MODELS / "expected.json").read_text())
CAN_READ_STORED_TREES = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 10)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(autouse=True)
def isolate_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("user_components", None)


@pytest.fixture
def user_module(tmp_path):
    shutil.copy(FIXTURES / "user_components.py", tmp_path)


@pytest.fixture(scope="module")
def new_rows():
    return pl.read_csv(FIXTURES / "new_table.csv").drop("y")


def migrate_fixture(name):
    return migrate_joblib_file(FIXTURES / f"models/{name}.joblib", Path("out"))


def migrate_special_model(name):
    return migrate_joblib_file(SPECIAL_MODELS / f"{name}.joblib", Path("out"))


def assert_same_probabilities(model, name):
    expected = SPECIAL_EXPECTED[name]
    probabilities = model.predict_proba(np.array(expected["rows"]))
    np.testing.assert_allclose(probabilities, expected["output"], atol=1e-5)


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {"neighbor_features", "pipeline"}))
def test_classifier_has_the_same_labels_and_probabilities(name, new_rows):
    if name == "user_classifier" and not CAN_READ_STORED_TREES:
        pytest.skip("needs the scikit-learn that saved the random forest")
    model = gw.load_model(migrate_fixture(name))
    options = {"edges": FIXTURES / "new_edges.csv"} if name in ("edges", "best_edges") else {}
    assert model.predict(new_rows, **options).tolist() == EXPECTED[name]["labels"]
    probabilities = model.predict_proba(new_rows, **options)
    np.testing.assert_allclose(probabilities, EXPECTED[name]["output"], atol=1e-5)


def test_many_new_rows_with_one_link_value_have_the_same_probabilities(new_rows):
    model = gw.load_model(migrate_fixture("link_time"))
    probabilities = model.predict_proba(new_rows.with_columns(shop=pl.lit("s3")))
    # The output of version 0.1.0.
    np.testing.assert_allclose(probabilities[-3:, 0], [0.476828, 0.4771, 0.477371], atol=1e-5)


def test_only_the_trees_of_a_user_classifier_must_be_readable(monkeypatch):
    if CAN_READ_STORED_TREES:
        monkeypatch.setattr("sklearn.tree._tree.Tree", lambda: None)  # an incompatible signature
    assert gw.load_model(migrate_fixture("forest")).graph == "forest"
    with pytest.raises(gw.InputError, match="version of scikit-learn that saved it"):
        migrate_fixture("user_classifier")


def test_parameters_and_fitted_attributes_are_preserved():
    model, table = (
        gw.load_model(migrate_fixture("graph_trees")),
        pl.read_csv(FIXTURES / "table.csv"),
    )
    parameters = {"k": 3, "hidden": 4, "leaves": 3, "epochs": 25, "learning_rate": 0.05}
    expected = gw.GraphClassifier(
        "graph_trees",
        distance="cosine",
        columns={"drop": ["name", "day"]},
        random_state=0,
        **parameters,
    )
    assert model.get_params() == expected.get_params()
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.transduction_.tolist() == table["y"].to_list()
    assert model.feature_names_in_.tolist() == table.drop("y").columns
    refitted = clone(model).fit(table.drop("y"), table["y"])
    assert vars(model).keys() == vars(refitted).keys()


def test_neighbor_features_have_the_same_output(new_rows):
    model = gw.load_model(migrate_fixture("neighbor_features"))
    output = model.transform(new_rows)
    np.testing.assert_allclose(output, EXPECTED["neighbor_features"]["output"], atol=1e-5)
    assert len(model.get_feature_names_out()) == output.shape[1]


def test_neighbor_features_recognize_their_training_rows():
    model, table = (
        gw.load_model(migrate_fixture("neighbor_features")),
        pl.read_csv(FIXTURES / "table.csv"),
    )
    features = table.select("a", "b", "shop")
    expected = clone(model).fit_transform(features, table["y"])
    np.testing.assert_allclose(model.transform(features), expected, atol=1e-5)


def test_pipeline_is_written_as_a_joblib_file(new_rows):
    path = migrate_fixture("pipeline")
    assert list(Path("out").iterdir()) == [path] == [Path("out/model.joblib")]
    # The stored LogisticRegression has no working predict_proba under scikit-learn 1.7.
    expected = np.array(EXPECTED["pipeline"]["output"])[:, 1]
    margins = joblib.load(path).decision_function(new_rows)
    np.testing.assert_allclose(expit(margins), expected, atol=1e-5)


@pytest.mark.parametrize(
    "name", ["sparse", "no_sample_weights", "builder_function", "builder_name"]
)
def test_model_converts_without_the_user_module(name):
    assert_same_probabilities(gw.load_model(migrate_special_model(name)), name)


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("user_class", "user_components.UserClassifier"),
        ("subclass", "user_components.UserSubclass"),
        ("grid_search", "create_builder"),  # the unfitted template has no builder
    ],
)
def test_error_names_the_missing_component(name, missing):
    with pytest.raises(gw.InputError, match=missing):
        migrate_special_model(name)
    assert not list(Path().glob("out/*"))


def test_user_class_is_imported_from_the_working_directory(user_module):
    directory = migrate_special_model("user_class")
    model = gw.load_model(directory, [sys.modules["user_components"].UserClassifier])
    assert_same_probabilities(model, "user_class")


def test_subclass_keeps_its_type(user_module):
    model = joblib.load(migrate_special_model("subclass"))
    assert type(model).__name__ == "UserSubclass"
    assert_same_probabilities(model, "subclass")


def test_grid_search_has_its_template_converted_too(user_module):
    search = joblib.load(migrate_special_model("grid_search"))
    assert type(search.estimator) is gw.GraphClassifier
    assert clone(search.estimator).graph is sys.modules["user_components"].create_builder
    assert_same_probabilities(search, "grid_search")


@pytest.mark.parametrize("compression", ["gzip", "bz2", "lzma"])
def test_other_compressions_are_read(compression, new_rows):
    data = zlib.decompress((FIXTURES / "models/mlp.joblib").read_bytes())
    Path("model.pkl").write_bytes(pytest.importorskip(compression).compress(data))
    model = gw.load_model(migrate_joblib_file(Path("model.pkl"), Path("out")))
    assert model.predict(new_rows).tolist() == EXPECTED["mlp"]["labels"]


def test_old_module_paths_do_not_exist_afterwards():
    migrate_fixture("gcn")
    assert not {"graphworth.tables", "graphworth.models.estimators"} & sys.modules.keys()
    with pytest.raises(ModuleNotFoundError):
        joblib.load(FIXTURES / "models/gcn.joblib")


def test_estimator_of_this_version_is_rejected():
    model = gw.NeighborFeatures(k=1).fit(np.arange(8.0).reshape(4, 2))
    Path("model.pkl").write_bytes(pickle.dumps(model))
    with pytest.raises(gw.InputError, match=r"no GraphClassifier .* of graphworth 0\.1"):
        migrate_joblib_file(Path("model.pkl"), Path("out"))
