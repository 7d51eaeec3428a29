import gzip

import numpy as np
import pytest

from graphworth.data.conversion import convert_rows
from graphworth.data.loading import load_unguarded_dataset
from graphworth.exceptions import InputError

LIBSVM = "1 3:0.5 10:1\n-1 1:2 3:1e-2\n+1\n-1 10:4\n"


@pytest.mark.parametrize("target", [None, "y", "0", "-1"])
@pytest.mark.parametrize(
    "name, data",
    [
        ("a1a", LIBSVM.encode()),
        ("t.svm.gz", gzip.compress(LIBSVM.encode())),
        ("t.csv", LIBSVM.replace("\n", "\r\n").encode("utf-8-sig")),
        ("t.txt", ("# a, b\n" + LIBSVM.replace("\n", " # a, b\n").replace(" ", "\t")).encode()),
    ],
    ids=["no_suffix", "compressed", "windows", "comments"],
)
def test_sparse_features_and_labels(load_table, name, data, target):
    dataset = load_table(data, name, target=target)
    assert (dataset.classes, dataset.targets.to_codes().tolist()) == ((-1, 1), [1, 0, 1, 0])
    assert (dataset.schema.numeric, dataset.schema.categorical) == (("f1", "f3", "f10"), ())
    expected = [[0, 0.5, 1], [2, 0.01, 0], [0, 0, 0], [0, 0, 4]]
    assert dataset.features.numeric.toarray().tolist() == expected


def test_query_id_is_annotation(load_table):
    dataset = load_table("1 qid:7 1:2\n0 qid:7 1:3\n1 qid:9 1:4\n", group="qid")
    assert (dataset.schema.numeric, dataset.group_ids.tolist()) == (("f1",), [0, 0, 1])


@pytest.mark.parametrize(
    "text, expected",
    [("0 1:7\n", [0, 7, 0]), ("1:7 2:8\n", [0, 7, 8]), ("1 0:6 9:1\n", [6, 0, 0])],
)
def test_match_new_rows_by_index(load_table, tmp_path, text, expected):
    schema = load_table("1 0:1 2:3\n0 1:2\n").schema
    (tmp_path / "new.svm").write_text(text)
    assert convert_rows(schema, tmp_path / "new.svm").numeric.toarray().tolist() == [expected]


def test_matrix_schema_requires_width(tmp_path):
    schema, path = load_unguarded_dataset(np.eye(3), None, ()).schema, tmp_path / "new.svm"
    path.write_text("1 1:5 3:7\n")
    assert convert_rows(schema, path).numeric.tolist() == [[5, 0, 7]]
    path.write_text("1 1:5 2:7\n")
    with pytest.raises(InputError, match="2 columns, and 3 are expected"):
        convert_rows(schema, path)


@pytest.mark.parametrize(
    "row, message", [("1,2 1:1", "several labels"), ("1 3:1 2:1", "ascending"), ("a 1:1", "'a'")]
)
def test_invalid_rows(load_table, row, message):
    with pytest.raises(InputError, match=message):
        load_table(LIBSVM + row)


def test_times_are_not_libsvm(load_table):
    assert load_table("0 12:30 1.5\n1 13:45 2.5\n", target="0").schema.numeric == ("2",)
