import os
import signal
import subprocess
import sys
import warnings
from functools import partial
from importlib import import_module

import numpy as np
import psutil
import pytest
from synthetic_datasets import make_neighbor_labels
from workers import start_loopback_cluster

import graphworth as gw
from graphworth.evaluation.store.trial_store import TrialStore
from graphworth.execution.local import open_process_pool

PROTOCOL = (
    'models = ["linear", "graph_trees"]\n'
    "folds = 3\ninner_folds = 1\nepochs = 5\ndiagnostics = false\n"
)
# Makes the dynamic loader fail on LightGBM as it does without libgomp, in every process.
SITECUSTOMIZE = """
import ctypes

load_library = ctypes.CDLL.__init__

def load_without_libgomp(self, name, *arguments, **options):
    if "lib_lightgbm" in str(name):
        raise OSError("libgomp.so.1: cannot open shared object file: No such file or directory")
    load_library(self, name, *arguments, **options)

ctypes.CDLL.__init__ = load_without_libgomp
"""


@pytest.fixture
def audit_arguments(tmp_path):
    table = make_neighbor_labels(0, 150)
    np.savez(tmp_path / "table.npz", X=table["table"], y=table["y"])
    (tmp_path / "protocol.toml").write_text(PROTOCOL)
    return ["audit", tmp_path / "table.npz", "--protocol", tmp_path / "protocol.toml", "--jobs", 1]


def call_in_worker(function, *arguments, **options):
    with open_process_pool(1, **options) as pool:
        return pool.submit(function, *arguments).result()


def test_killed_worker_exits_with_2_and_resumes(command, audit_arguments, tmp_path, monkeypatch):
    expected_json = command(*audit_arguments, "--json", "--out", tmp_path / "uninterrupted")[1]
    arguments = [*audit_arguments, "--json", "--out", tmp_path / "run"]
    save_trial, worker_pids = TrialStore.save_trial, [call_in_worker(os.getpid)]

    def save_then_kill(*arguments):
        save_trial(*arguments)
        if worker_pids:
            psutil.Process(worker_pids.pop()).kill()

    monkeypatch.setattr(TrialStore, "save_trial", save_then_kill)
    status, stdout, stderr = command(*arguments)
    assert (status, stdout) == (2, "")
    assert "A worker process was killed" in stderr and "--jobs" in stderr
    status, stdout, stderr = command(*arguments)
    assert (status, stdout) == (0, expected_json) and "resumed" in stderr


def test_killed_child_of_dask_worker_raises_input_error(fast_protocol, tmp_path):
    pytest.importorskip("distributed")

    def kill_process(fold):
        os.kill(os.getpid(), signal.SIGKILL)

    def get_child_count():
        commands = [" ".join(child.cmdline()) for child in psutil.Process().children()]
        return sum("LokyProcess" in command for command in commands)

    table = make_neighbor_labels(0, 150)
    with start_loopback_cluster(tmp_path, workers=1) as client:
        gw.audit(**table, protocol=fast_protocol, scheduler=client)
        assert client.run(get_child_count) == client.nthreads()
        with pytest.raises(gw.InputError, match=r"was killed.*--nthreads"):
            gw.audit(
                **table, protocol=fast_protocol, scheduler=client, graph_models={"k": kill_process}
            )


def test_failed_allocation_raises_input_error():
    with pytest.raises(gw.InputError, match=r"allocation failed \(Unable to allocate.*--jobs"):
        call_in_worker(np.empty, 2**58)


def test_restart_imports_changed_module(tmp_path, monkeypatch):
    def get_value():
        return import_module("user_module").VALUE

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "user_module.py").write_text("VALUE = 1")
    assert call_in_worker(get_value, restart=True) == 1
    (tmp_path / "user_module.py").write_text("VALUE = 22")
    assert call_in_worker(get_value) == 1
    assert call_in_worker(get_value, restart=True) == 22


def test_workers_inherit_pythonwarnings(monkeypatch):
    """`make test-latest` relies on this to fail on a FutureWarning in a trial."""
    monkeypatch.setenv("PYTHONWARNINGS", "error::FutureWarning")
    with pytest.raises(FutureWarning):
        call_in_worker(warnings.warn, "deprecated", FutureWarning, restart=True)


def test_missing_libgomp_is_named(audit_arguments, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE)
    python_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    run_python = partial(
        subprocess.run,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": python_path},
        capture_output=True,
        text=True,
    )
    audit = run_python([sys.executable, "-m", "graphworth", *map(str, audit_arguments)])
    assert audit.returncode == 2 and "apt-get install libgomp1" in audit.stderr
    assert "Traceback" not in audit.stderr and "disk" not in audit.stderr
    code = (
        "import graphworth as gw, numpy as np\n"
        "gw.GraphClassifier('trees').fit(**np.load('table.npz'))"
    )
    last_line = run_python([sys.executable, "-c", code]).stderr.splitlines()[-1]
    assert "InputError" in last_line and "apt-get install libgomp1" in last_line
