"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest
from synthetic_datasets import make_neighbor_labels
from workers import start_loopback_cluster

import graphworth as gw
from graphworth.evaluation.store.trial_store import TrialStore
from graphworth.utils.versions import get_library_versions

distributed = pytest.importorskip("distributed")

TABLE = make_neighbor_labels(0, 240)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with start_loopback_cluster(tmp_path_factory.mktemp("dask"), workers=2) as client:
        yield client


def assert_results_equal(result, local):
    assert result.to_dict() == local.to_dict()
    assert result.predictions.equals(local.predictions)


def test_cli_result_equals_local(cluster, command, tmp_path):
    protocol = tmp_path / "small.toml"
    protocol.write_text(
        'models = ["linear", "gcn"]\nfolds = 2\nepochs = 8\nhidden = 8\nlayers = 2\nk = 3\n'
        "diagnostics = false"
    )
    np.savetxt(tmp_path / "t.csv", np.c_[TABLE["table"], TABLE["y"]], "%.4g", ",")
    arguments = ["audit", tmp_path / "t.csv", "--target", "-1", "--protocol", protocol, "--json"]
    local = command(*arguments, "--out", tmp_path / "local", "--jobs", 1)
    remote = command(
        *arguments, "--out", tmp_path / "remote", "--scheduler", cluster.scheduler.address
    )
    assert local[0] == remote[0] == 0
    assert json.loads(remote[1]) == json.loads(local[1])
    assert gw.load(tmp_path / "remote").predictions.equals(gw.load(tmp_path / "local").predictions)


def test_diagnosis_and_user_model_equal_local(cluster, fast_protocol):
    def predict_neighbor_votes(fold):
        votes = fold.graph.to_scipy() @ (fold.y[:, None] == np.arange(3)) + 0.1
        return votes / votes.sum(axis=1, keepdims=True)

    protocol = replace(fast_protocol, diagnostics=True)
    options = TABLE | {"protocol": protocol, "graph_models": {"votes": predict_neighbor_votes}}
    local = gw.audit(**options, jobs=1)
    assert local.diagnosis and local.controls
    assert_results_equal(gw.audit(**options, scheduler=cluster), local)


def test_worker_module_loads_no_numerical_library():
    """Dask imports some of them if they are installed, so only additional ones count."""
    code = (
        "import sys, distributed; before = set(sys.modules)\n"
        "import graphworth.execution.cluster_worker\n"
        "print(*{name.split('.')[0] for name in sys.modules.keys() - before})"
    )
    packages = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "graphworth" in packages
    assert not packages & {"numpy", "scipy", "polars", "sklearn", "jax", "lightgbm"}


def test_dataset_is_sent_once_and_released(cluster, fast_protocol, monkeypatch):
    x = np.random.default_rng(0).normal(size=(2000, 50))
    message_sizes, to_frames = [], distributed.comm.tcp.to_frames

    async def record_size(*arguments, **options):
        frames = await to_frames(*arguments, **options)
        message_sizes.append(sum(memoryview(frame).nbytes for frame in frames))
        return frames

    monkeypatch.setattr(distributed.comm.tcp, "to_frames", record_size)
    gw.audit(x, x[:, 0] > 0, protocol=replace(fast_protocol, epochs=2), scheduler=cluster)
    assert x.nbytes / 2 < sum(message_sizes) < 1.5 * x.nbytes
    plugins = cluster.run(lambda dask_worker: list(dask_worker.plugins))
    assert len(plugins) == 2 and "graphworth" not in str(plugins)


def test_dask_loads_no_model_library_and_shares_compilation_cache(cluster, fast_protocol):
    gw.audit(**TABLE, protocol=fast_protocol, scheduler=cluster)

    def list_loaded_libraries():
        return {"jax", "lightgbm", "polars", "sklearn"} & set(sys.modules)

    def list_cache_directories():
        environments = [child.environ() for child in psutil.Process().children()]
        return {variables.get("JAX_COMPILATION_CACHE_DIR") for variables in environments} - {None}

    assert [
        cluster.run_on_scheduler(list_loaded_libraries),
        *cluster.run(list_loaded_libraries).values(),
    ] == [set()] * 3
    first, second = cluster.run(list_cache_directories).values()
    assert len(first) == 1 and first == second


def test_version_mismatch_is_refused(cluster, fast_protocol, monkeypatch):
    versions = get_library_versions() | {"lightgbm": "0.1"}
    monkeypatch.setattr("graphworth.execution.cluster.get_library_versions", lambda: versions)
    with pytest.raises(gw.InputError, match=r"A worker has lightgbm \d"):
        gw.audit(**TABLE, protocol=fast_protocol, scheduler=cluster)


def test_killed_worker_does_not_change_result(cluster, fast_protocol, monkeypatch):
    protocol = replace(fast_protocol, final_runs=2)
    local = gw.audit(**TABLE, protocol=protocol, jobs=1)
    assert local.controls
    save_trial, killed = TrialStore.save_trial, []
    pids = cluster.run(os.getpid)

    def kill_then_save(*arguments):
        if not killed:
            keys_by_worker = cluster.has_what()
            killed.append(
                max(
                    keys_by_worker,
                    key=lambda worker: str(keys_by_worker[worker]).count("PrepareFoldTask"),
                )
            )
            assert "PrepareFoldTask" in str(keys_by_worker[killed[0]])
            psutil.Process(pids[killed[0]]).kill()
        save_trial(*arguments)

    monkeypatch.setattr(TrialStore, "save_trial", kill_then_save)
    assert_results_equal(gw.audit(**TABLE, protocol=protocol, scheduler=cluster), local)
    assert killed[0] not in cluster.nthreads()


def test_killed_scheduler_raises_and_run_resumes(cluster, fast_protocol, tmp_path, monkeypatch):
    save_trial, scheduler_pids = TrialStore.save_trial, [cluster.run_on_scheduler(os.getpid)]

    def save_then_kill(*arguments):
        save_trial(*arguments)
        if scheduler_pids:
            psutil.Process(scheduler_pids.pop()).kill()

    with monkeypatch.context() as patch, pytest.raises(gw.InputError, match="trials are kept"):
        patch.setattr(TrialStore, "save_trial", save_then_kill)
        gw.audit(**TABLE, protocol=fast_protocol, out=tmp_path, scheduler=cluster.scheduler.address)
    resumed = gw.audit(**TABLE, protocol=fast_protocol, out=tmp_path, jobs=1)
    assert_results_equal(resumed, gw.audit(**TABLE, protocol=fast_protocol, jobs=1))


def test_unreachable_scheduler_exits_with_2(command, tmp_path, monkeypatch):
    monkeypatch.setattr("graphworth.execution.cluster.CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, stderr = command(
            "benchmark", "digits", "--scheduler", address, "--out", tmp_path / "out"
        )
    assert status == 2 and f"No Dask scheduler can be reached at '{address}'" in stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheduler": "tcp://127.0.0.1:port"}, "No Dask scheduler"),
        ({"scheduler": 8786}, "an address or a Dask client"),
        ({"scheduler": "tcp://127.0.0.1:port", "jobs": 2}, "Leave it out"),
    ],
)
def test_invalid_options_are_refused(fast_protocol, options, message):
    with pytest.raises(gw.InputError, match=message):
        gw.audit(**TABLE, protocol=fast_protocol, **options)


def test_missing_dask_names_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(gw.InputError, match=r"dask\[distributed\]"):
        gw.audit(**TABLE, scheduler="tcp://127.0.0.1:port")
