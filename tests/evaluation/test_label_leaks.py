"""Labels reach no graph and no model other than as training labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.semi_supervised import LabelPropagation

import graphworth as gw
from graphworth.api.auditing import prepare_audit


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 4))).add_prefix("x")
    return frame.assign(y=(frame.x0 + rng.normal(size=600) > 0).astype(int))


def test_graph_command_requires_a_target_or_no_target(command, table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    arguments = ["graph", tmp_path / "table.csv", "--out", tmp_path / "edges.csv"]
    status, _, stderr = command(*arguments)
    assert status == 2 and "--no-target" in stderr and not (tmp_path / "edges.csv").exists()
    assert command(*arguments, "--target", "y", "--no-target")[0] == 2
    assert command(*arguments, "--no-target")[0] == command(*arguments, "--target", "y")[0] == 0


def test_graph_command_excludes_the_labels_of_an_npz_file(command, table, tmp_path):
    x, y = table.drop(columns="y").to_numpy(), np.arange(600) % 2
    np.savez(tmp_path / "table.npz", x=np.c_[x, y], y=y)
    assert command("graph", tmp_path / "table.npz", "--out", tmp_path / "edges.npz")[0] == 0
    source, target = y[np.load(tmp_path / "edges.npz")["edge_index"]]
    assert np.mean(source == target) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("flipped_count", [0, 4])
def test_link_on_a_copy_of_the_target_is_refused(table, flipped_count):
    table["status"] = np.where(table.y ^ (table.index < flipped_count), "closed", "open")
    with pytest.raises(gw.InputError, match="'status' alone"):
        prepare_audit(table, target="y", link="status")
    assert list(prepare_audit(table, target="y", link="status", keep="status").plan.dataset.links)


@pytest.mark.parametrize("row_count", [60, 150, 600])
@pytest.mark.parametrize("kind", ["flag", "amount", "missing", "codes"])
def test_near_copy_is_dropped(table, row_count, kind):
    rng = np.random.default_rng(0)
    table = table.head(row_count).copy()
    copy = table.y ^ (table.index < row_count // 100)
    amount = rng.uniform(10, 99, row_count)
    table["refund"] = {
        "flag": copy,
        "amount": copy * amount,
        "missing": np.where(copy, amount, np.nan),
        "codes": np.array(list("abcd"))[2 * copy + rng.integers(2, size=row_count)],
    }[kind]
    assert list(prepare_audit(table, target="y").plan.dataset.schema.dropped) == ["refund"]


def test_sensitive_test_for_a_rare_outcome_is_kept():
    rng = np.random.default_rng(0)
    y = np.arange(5000) % 100 == 0
    table = {"x": rng.normal(size=5000), "screen": y | (rng.random(5000) < 0.02), "y": y}
    assert not prepare_audit(table, target="y").plan.dataset.schema.dropped


def test_graph_fold_holds_training_labels_only(table, fast_protocol):
    def propagate(fold):
        return LabelPropagation(gamma=1).fit(fold.X, fold.y).label_distributions_

    def read_validation_labels(fold):
        assert np.array_equal(np.flatnonzero(fold.y >= 0), fold.train)
        probabilities = np.full((len(fold.y), 2), 0.5)
        probabilities[fold.validation] = np.eye(2)[fold.validation_y]
        return probabilities

    result = gw.audit(table, target="y", protocol=fast_protocol, graph_models={"user": propagate})
    assert max(max(trial.validation) for trial in result.models["user"].tried) < 0.9
    models = {"user": read_validation_labels}
    result = gw.audit(table, target="y", protocol=fast_protocol, graph_models=models)
    assert result.models["user"].tried[0].validation == (1, 1, 1)
