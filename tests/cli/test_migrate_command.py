import pickle
import shutil
from pathlib import Path

import pytest

import graphworth as gw

FIXTURES = Path(__file__).parents[1] / "fixtures/format_1"
LINEAR_MODEL = (FIXTURES / "models/linear.joblib").read_bytes()  # not compressed
COMPRESSED_MODEL = (FIXTURES / "models/gcn.joblib").read_bytes()

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def test_writes_a_model_directory_and_leaves_the_input_unchanged(command, tmp_path):
    path = tmp_path / "model.joblib"
    path.write_bytes(LINEAR_MODEL)
    status, output, _ = command("migrate", path, "--out", tmp_path / "model")
    assert status == 0 and "graphworth.load_model" in output
    assert gw.load_model(tmp_path / "model").model == "linear"
    assert path.read_bytes() == LINEAR_MODEL


def test_reports_that_a_pipeline_is_a_joblib_file(command, tmp_path):
    status, output, _ = command("migrate", FIXTURES / "models/pipeline.joblib", "--out", tmp_path)
    assert status == 0 and str(tmp_path / "model.joblib") in output and "joblib.load" in output


def test_existing_joblib_file_is_not_overwritten(command, tmp_path):
    source = FIXTURES / "models/pipeline.joblib"
    path = shutil.copy(source, tmp_path / "model.joblib")
    status, _, errors = command("migrate", path, "--out", tmp_path)
    assert status == 2 and "already exists" in errors
    assert path.read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        pytest.param(b"", "not a complete joblib", id="empty"),
        pytest.param(b"a,b\n1,2\n", "not a complete joblib", id="csv"),
        pytest.param(b"customer,age\nc1,20\n", "not a complete joblib", id="csv like an opcode"),
        pytest.param(LINEAR_MODEL[:3000], "not a complete joblib", id="truncated"),
        pytest.param(COMPRESSED_MODEL[:3000], "not a complete joblib", id="truncated zlib"),
        pytest.param(pickle.dumps({"k": 3}), "holds no GraphClassifier", id="no estimator"),
        pytest.param(
            (FIXTURES / "special_models/unfitted.joblib").read_bytes(), "not fitted", id="unfitted"
        ),
    ],
)
def test_invalid_file_exits_with_status_2(command, tmp_path, data, message):
    (tmp_path / "model.joblib").write_bytes(data)
    status, _, errors = command("migrate", tmp_path / "model.joblib", "--out", tmp_path / "model")
    assert status == 2 and message in errors
    assert not (tmp_path / "model").exists()


def test_missing_file_exits_with_status_2(command, tmp_path):
    assert command("migrate", tmp_path / "absent.joblib", "--out", tmp_path)[0] == 2


def test_help_warns_about_unpickling(command):
    status, output, _ = command("migrate", "--help")
    assert status == 0 and "unpickles" in output and "trust" in output
