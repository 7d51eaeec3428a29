from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.utils.archive import MANIFEST, read_archive, write_archive


def list_names(directory):
    return {path.name for path in directory.iterdir()}


def round_trip(directory, value):
    write_archive(directory, {"value": value}, 2)
    return read_archive(directory, 2, ())["value"]


@pytest.fixture
def archive(tmp_path):
    write_archive(tmp_path, {"value": np.arange(3)}, 2)
    return tmp_path


@pytest.mark.parametrize(
    "value", [None, True, "é", 0.1, -np.inf, [1, (2, [3])], {"$": "file"}, {1: "a", (2, 3): {}}]
)
def test_plain_values(tmp_path, value):
    assert repr(round_trip(tmp_path, value)) == repr(value)


@pytest.mark.parametrize(
    "array",
    [np.eye(2, dtype="f4"), np.ones(()), np.array(["a", "bc"]), np.array(["a", None, 1], object)],
)
def test_arrays(tmp_path, array):
    np.testing.assert_array_equal(round_trip(tmp_path, array), array, strict=True)


@pytest.mark.parametrize("cls", [sparse.csr_array, sparse.csr_matrix])
def test_sparse_matrices(tmp_path, cls):
    loaded = round_trip(tmp_path, cls(np.eye(3, dtype="f4")))
    assert type(loaded) is cls
    np.testing.assert_array_equal(loaded.toarray(), np.eye(3, dtype="f4"), strict=True)


def test_overwrite_removes_only_previous_parts(archive):
    other_names = {"notes.txt", f"{'0' * 24}.npy"}
    for name in other_names:
        (archive / name).touch()
    assert round_trip(archive, 5) == 5
    assert list_names(archive) == {MANIFEST, *other_names}


def test_interrupted_overwrite_preserves_archive(archive, monkeypatch):
    replace = Path.replace

    def fail_on_manifest(source, target):
        if target.name == MANIFEST:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_on_manifest)
    with pytest.raises(KeyboardInterrupt):
        write_archive(archive, {"value": np.arange(4)}, 2)
    assert read_archive(archive, 2, ())["value"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.npy", Path.unlink),
        ("*.npy", lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\1")),
        (MANIFEST, lambda path: path.write_bytes(path.read_bytes()[:30] + b"\xff")),
    ],
    ids=["missing part", "altered part", "truncated manifest"],
)
def test_damage_is_reported_and_overwritten(archive, pattern, damage):
    damage(*archive.glob(pattern))
    with pytest.raises(InputError, match="is damaged"):
        read_archive(archive, 2, ())
    assert round_trip(archive, np.arange(3)).tolist() == [0, 1, 2]


def test_later_format(archive):
    with pytest.raises(InputError, match=r"has format 2.*up to 1"):
        read_archive(archive, 1, ())


def test_foreign_manifest(tmp_path):
    (tmp_path / MANIFEST).write_text('{"format": "layers-model"}')
    with pytest.raises(InputError, match="not a graphworth model"):
        read_archive(tmp_path, 2, ())
    with pytest.raises(InputError, match="not a graphworth model"):
        write_archive(tmp_path, {"value": np.arange(3)}, 2)
    assert list_names(tmp_path) == {MANIFEST}
    assert (tmp_path / MANIFEST).read_text() == '{"format": "layers-model"}'


def test_path_without_manifest(tmp_path):
    (tmp_path / "model.joblib").touch()
    for path in tmp_path, tmp_path / "model.joblib", tmp_path / "absent":
        with pytest.raises(InputError, match="not a model directory"):
            read_archive(path, 2, ())
    with pytest.raises(InputError, match="is a file"):
        write_archive(tmp_path / "model.joblib", {}, 2)
