import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets

from graphworth.data import load_dataset
from graphworth.exceptions import InputError

LEAKS = {
    "copy": lambda y, rng: y,
    "renamed": lambda y, rng: np.array(["kept", "lost"])[y],
    "threshold": lambda y, rng: y + rng.random(len(y)),
    "finer codes": lambda y, rng: y + 2 * rng.integers(0, 4, len(y)),
    "filled for one class": lambda y, rng: np.where(y, rng.normal(size=len(y)), np.nan),
    "zero for one class": lambda y, rng: y * rng.normal(size=len(y)),
    "one mislabelled row": lambda y, rng: np.append(1 - y[0], y[1:]),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_drop_leak_unless_overridden(load_table, noise_columns, rng, kind):
    table = {**noise_columns, "leak": LEAKS[kind](noise_columns["y"], rng)}
    dataset = load_table(table)
    assert dataset.schema.dropped == {"leak": "gives the target away"}
    assert "--keep 'leak'" in dataset.warnings[0]
    for override in ({"keep": "leak"}, {"allow_leaks": True}, {"guards": False}):
        assert not load_table(table, **override).schema.dropped


def test_binned_score_is_leak(load_table, noise_columns):
    table = {**noise_columns, "y": np.digitize(noise_columns["a"], [-1, 0, 0.5, 1])}
    assert list(load_table(table).schema.dropped) == ["a"]


def test_sparse_leak(noise_columns):
    x = sparse.csr_matrix(
        np.column_stack([noise_columns["a"], noise_columns["y"], noise_columns["b"]])
    )
    dataset = load_dataset(x, noise_columns["y"])
    np.testing.assert_array_equal(
        dataset.features.numeric.toarray().T, [noise_columns["a"], noise_columns["b"]]
    )


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_no_false_positives(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    for rows in (y >= 0, y < 2, np.argsort(x[:, 2])):
        dataset = load_dataset(x[rows], y[rows])
        assert (dataset.schema.dropped, dataset.group) == ({}, None)


def test_strong_and_rare_are_not_leaks(load_table, noise_columns, rng):
    y = noise_columns["y"]
    assert not load_table({**noise_columns, "strong": y ^ (np.arange(600) < 24)}).schema.dropped
    assert not load_table(
        {"a": noise_columns["a"] + 20 * y, "b": noise_columns["b"] - 20 * y, "y": y}
    ).schema.dropped
    rare = {"a": rng.normal(size=9000), "c": [f"c{i}" for i in rng.choice(30, 9000)]}
    dataset = load_table({**rare, "y": np.arange(9000) < 15})
    assert (dataset.schema.dropped, dataset.group) == ({}, None)


def test_drop_majority_of_recoded_labels(load_table, noise_columns):
    dataset = load_table({**noise_columns, "b": noise_columns["y"], "c": 1 - noise_columns["y"]})
    assert dataset.schema.numeric == ("a",)


@pytest.mark.parametrize("linked_class", [0, 1])
def test_link_present_in_one_class_is_rejected(load_table, noise_columns, linked_class):
    is_linked = np.arange(600) % 3 > 0
    plans = [f"plan{row % 40}" if flag else "" for row, flag in enumerate(is_linked)]
    table = {**noise_columns, "y": np.where(is_linked, linked_class, 1 - linked_class)}
    with pytest.raises(InputError, match="--link: column 'plan'"):
        load_table({**table, "plan": plans}, link="plan")
