"""The run directory: interruption, damage, locking and the data that it accepts."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import graphworth as gw
from graphworth.api.auditing import prepare_audit
from graphworth.evaluation.store.keys import StoreKeys
from graphworth.evaluation.store.trial_store import STORE_NAME, TrialStore, open_store

WARDS = Path(__file__).parents[2] / "fixtures/format_1/wards"
OPTIONS = {
    "target": "outcome",
    "link": "ward",
    "group": "ward",
    "protocol": WARDS / "protocol.toml",
}

# The process signals itself inside a transaction, after an exact number of committed trials.
INTERRUPTED_RUN = """
import os, sys
from graphworth.cli import main
from graphworth.evaluation.store.trial_store import TrialStore

signal, remaining = int(sys.argv.pop(1)), int(sys.argv.pop(1))
save_trial = TrialStore.save_trial

def save_then_signal(store, *trial):
    global remaining
    if not remaining:
        store.database.execute("BEGIN")
    save_trial(store, *trial)
    remaining -= 1
    if remaining < 0:
        os.kill(os.getpid(), signal)

TrialStore.save_trial = save_then_signal
main()
"""


def run_audit(out, **changes):
    return gw.audit(WARDS / "wards.csv", out=out, **OPTIONS | changes)


def count_trials(directory):
    with closing(sqlite3.connect(directory / STORE_NAME)) as database:
        return database.execute("SELECT count(*) FROM trials").fetchone()[0]


@pytest.fixture(scope="module")
def uninterrupted_result():
    return run_audit(None)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_killed_run_resumes_to_same_result(tmp_path, uninterrupted_result):
    assert uninterrupted_result.controls, "the last signal must arrive during the controls"
    arguments = [argument for name, value in OPTIONS.items() for argument in (f"--{name}", value)]
    arguments = ["audit", WARDS / "wards.csv", *arguments, "--out", tmp_path, "--jobs", 1]
    expected_count = 0
    for signal_number, trial_count in [
        (signal.SIGKILL, 2),
        (signal.SIGINT, 5),
        (signal.SIGKILL, 15),
    ]:
        command_line = [
            sys.executable,
            "-c",
            INTERRUPTED_RUN,
            int(signal_number),
            trial_count,
            *arguments,
        ]
        process = subprocess.run(
            list(map(str, command_line)), capture_output=True, text=True, timeout=120
        )
        expected_count += trial_count
        assert process.returncode != 0 and "Traceback" not in process.stderr
        assert count_trials(tmp_path) == expected_count and not (tmp_path / "result.json").exists()
    resumed = run_audit(tmp_path)
    assert resumed.to_dict() == uninterrupted_result.to_dict()
    assert resumed.predictions.equals(uninterrupted_result.predictions)


def test_full_disk_keeps_finished_trials(tmp_path, uninterrupted_result, monkeypatch):
    save_trial = TrialStore.save_trial

    def save_with_size_limit(self, *trial):
        self.database.execute("PRAGMA max_page_count = 12")
        save_trial(self, *trial)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk is full"):
        patch.setattr(TrialStore, "save_trial", save_with_size_limit)
        run_audit(tmp_path)
    assert count_trials(tmp_path) > 0
    assert (
        run_audit(tmp_path).to_dict()
        == uninterrupted_result.to_dict()
        == gw.load(tmp_path).to_dict()
    )


def test_diagnosis_is_reused_for_renamed_file(tmp_path, fast_protocol, monkeypatch):
    options = {
        "target": "outcome",
        "protocol": replace(fast_protocol, diagnostics=True),
        "out": tmp_path,
    }
    first = gw.audit(WARDS / "wards.csv", **options)
    monkeypatch.setattr(
        TrialStore, "save_diagnosis", lambda *_: pytest.fail("the diagnosis was recomputed")
    )
    resumed = gw.audit(shutil.copy(WARDS / "wards.csv", tmp_path / "moved.csv"), **options)
    assert resumed.diagnosis == first.diagnosis | {"name": "moved"}


@pytest.mark.parametrize(
    "damage",
    [
        "result = '{\"status'",
        "result = NULL",
        "result = CAST(x'ff00fe' AS TEXT)",
        "result = replace(result, 'finished', 'diverged')",
        "predictions = NULL",
        "predictions = substr(predictions, 1, 24)",
        "predictions = zeroblob(length(predictions))",
    ],
)
def test_damaged_record_is_trained_again(fast_protocol, tmp_path, trained_trials, damage, caplog):
    first = gw.audit(WARDS / "wards.csv", target="outcome", protocol=fast_protocol, out=tmp_path)
    with closing(sqlite3.connect(tmp_path / STORE_NAME)) as database, database:
        database.execute(f"UPDATE trials SET {damage} WHERE rowid = 2")
    assert (
        gw.audit(
            WARDS / "wards.csv", target="outcome", protocol=fast_protocol, out=tmp_path
        ).to_dict()
        == first.to_dict()
    )
    assert len(trained_trials) == first.method.trials["finished"] + 1 and "damaged" in caplog.text


def test_validation_predictions_are_stored(tmp_path, fast_protocol, trained_trials):
    protocol = replace(fast_protocol, final_runs=1)
    options = {"target": "outcome", "protocol": protocol, "score": "accuracy"}
    result = gw.audit(WARDS / "wards.csv", out=tmp_path, **options)
    plan = prepare_audit(WARDS / "wards.csv", **options).plan
    keys = StoreKeys(plan)
    assert {trial.run for trial in trained_trials} == {0, 1}
    with open_store(tmp_path, keys.data_hash) as store:
        for trial in trained_trials:
            stored = store.load_trial(keys.get_trial_key(trial, plan.make_trial_task(trial)))
            split, predictions = plan.get_split(trial), stored.validation_predictions
            assert (predictions.shape, predictions.dtype) == ((len(split.validation), 2), "float32")
            labels = plan.dataset.targets.values[split.validation]
            expected = result.models[trial.model].tried[0].validation[trial.fold]
            if trial.run:
                assert stored.test_predictions.shape == (len(split.test), 2)
            else:
                assert stored.test_predictions is None
                assert np.mean(predictions.argmax(axis=1) == labels) == pytest.approx(expected)


@pytest.fixture
def run_directory(tmp_path, fast_protocol):
    run_audit(tmp_path, protocol=fast_protocol)
    return tmp_path


@pytest.mark.parametrize("changes", [{"drop": "noise"}, {"group": None}, {"link": ()}])
def test_other_data_is_refused_and_files_are_unchanged(run_directory, changes):
    before = {path.name: path.read_bytes() for path in run_directory.iterdir()}
    with pytest.raises(gw.InputError, match="holds an audit of other data"):
        run_audit(run_directory, **changes)
    assert {path.name: path.read_bytes() for path in run_directory.iterdir()} == before


def test_unrelated_files_are_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("unrelated")
    with pytest.raises(gw.InputError, match="would overwrite"):
        run_audit(tmp_path)
    assert (tmp_path / "report.html").read_text() == "unrelated"


def test_locked_directory_is_refused(tmp_path, uninterrupted_result):
    data_hash = uninterrupted_result.method.data_hash
    with open_store(tmp_path, data_hash), pytest.raises(gw.InputError, match="is running"):
        run_audit(tmp_path)


def test_later_format_requires_upgrade(run_directory):
    with closing(sqlite3.connect(run_directory / STORE_NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(gw.InputError, match="Upgrade"):
        run_audit(run_directory)


def test_damaged_database_is_refused(tmp_path):
    (tmp_path / STORE_NAME).write_text("not a database")
    with pytest.raises(gw.InputError, match="is damaged"):
        run_audit(tmp_path)
