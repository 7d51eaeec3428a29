"""The GPU executor, with a CPU device in place of the GPU."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from synthetic_datasets import make_gaussian_classes

import graphworth as gw
from graphworth.execution import gpu
from graphworth.execution.executors import ExecutionConfig
from graphworth.models.training import loop
from graphworth.neighbors import accelerator
from graphworth.neighbors.index import NeighborIndex
from graphworth.neighbors.search_options import SearchOptions

TABLE = make_gaussian_classes(0, 160)


@pytest.fixture
def mock_gpu(monkeypatch):
    device = gpu.GpuDevice(jax.devices("cpu")[0], 1e9)
    monkeypatch.setattr(
        ExecutionConfig, "find_gpu", lambda self: None if self.device == "cpu" else device
    )


@pytest.fixture
def protocol(fast_protocol):
    grid = {"hidden": (8,), "k": (3, 2), "learning_rate": (0.01, 0.1), "model_overrides": {}}
    return replace(
        fast_protocol, models=("linear", "gcn"), folds=2, epochs=10, transductive=True, **grid
    )


def test_folds_are_vectorized_and_score_as_on_cpu(mock_gpu, protocol, monkeypatch):
    batch_sizes, fit_vectorized = [], gpu.fit_vectorized

    def record_batch_size(network, trials, memory):
        batch_sizes.append(len(trials))
        return fit_vectorized(network, trials, memory)

    monkeypatch.setattr(gpu, "fit_vectorized", record_batch_size)
    monkeypatch.setattr(accelerator, "MIN_POINTS", 100)
    protocol = replace(protocol, prune=False, final_runs=4)
    on_gpu = gw.audit(**TABLE, protocol=protocol, jobs=1)
    on_cpu = gw.audit(**TABLE, protocol=protocol, jobs=1, device="cpu")
    assert batch_sizes == [8, 8]
    assert on_gpu.method.versions == on_cpu.method.versions | {"GPU": "cpu"}
    assert on_gpu.models["gcn"].chosen == on_cpu.models["gcn"].chosen
    assert on_gpu.models["gcn"].folds == pytest.approx(on_cpu.models["gcn"].folds)


def test_controls_and_pruning_match_cpu(mock_gpu, protocol, homophilous_table):
    protocol = replace(protocol, folds=5, epochs=40, patience=40, learning_rate=(0.1, 1e-5))
    options = homophilous_table | {"protocol": protocol, "jobs": 1}
    on_gpu, on_cpu = (gw.audit(**options, device=device) for device in ("gpu", "cpu"))
    assert on_gpu.method.trials == on_cpu.method.trials and on_gpu.method.trials["pruned"]
    for name, gain in vars(on_cpu.controls).items():
        assert getattr(on_gpu.controls, name).folds == pytest.approx(gain.folds, abs=0.02)


def test_out_of_memory_names_remedy(mock_gpu, protocol, monkeypatch):
    def raise_out_of_memory(*_):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")

    monkeypatch.setattr(gpu, "fit_vectorized", raise_out_of_memory)
    with pytest.raises(gw.InputError, match="--device cpu"):
        gw.audit(**TABLE, protocol=protocol, jobs=1, device="gpu")


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="needs a machine without a GPU")
@pytest.mark.parametrize("has_plugin", [False, True])
def test_missing_gpu_exits_with_2(command, monkeypatch, has_plugin):
    monkeypatch.setattr("graphworth.execution.executors.find_spec", lambda _: has_plugin)
    status, _, stderr = command("audit", "digits", "--device", "gpu")
    assert status == 2 and "JAX sees no GPU" in stderr


@pytest.mark.parametrize(("given", "expected"), [(None, "false"), ("true", "true")])
def test_preallocation_is_off_unless_set(monkeypatch, given, expected):
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    monkeypatch.setenv(name, given) if given else monkeypatch.delenv(name)
    code = f"import graphworth, os; print(os.environ[{name!r}])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == expected


def test_invalid_device_is_refused():
    with pytest.raises(gw.InputError, match="no device called 'cuda'"):
        gw.audit(**TABLE, device="cuda")
    with pytest.raises(gw.InputError, match="Leave out --device gpu"):
        gw.audit(**TABLE, device="gpu", scheduler="tcp://127.0.0.1:port")


@pytest.mark.parametrize("kind", ["large offset", "tied"])
def test_device_search_is_exact(monkeypatch, kind):
    rng = np.random.default_rng(0)
    x = rng.random((1300, 140)) < 0.3 if kind == "tied" else rng.normal(size=(1300, 140)) + 1e6
    x = x.astype(float)
    if kind == "tied":
        x[-100:] = np.eye(100, 140)  # each has more tied neighbours than there are candidates
    queries = np.r_[x[:5] + 0.25, 1e45 * x[5:6]]
    monkeypatch.setattr(accelerator, "MIN_POINTS", 100)
    monkeypatch.setattr(accelerator, "CHUNK_ELEMENT_COUNT", 500_000)
    index, cpu_index = (
        NeighborIndex(x, search=SearchOptions(use_accelerator=True)),
        NeighborIndex(x),
    )
    assert isinstance(index._backend, accelerator.DeviceIndex)
    neighbors = index.find_neighbors(3)
    np.testing.assert_allclose(neighbors.distance, np.sort(cdist(x, x))[:, 1:4])
    np.testing.assert_array_equal(neighbors.index, cpu_index.find_neighbors(3).index)
    np.testing.assert_array_equal(index.query(queries, 3).index, cpu_index.query(queries, 3).index)


def test_gpu_without_memory_statistics_is_usable(monkeypatch):
    device = SimpleNamespace(memory_stats=lambda: None)
    monkeypatch.setattr(jax, "devices", lambda _: [device])
    assert gpu.detect_gpu() == gpu.GpuDevice(device, gpu.UNKNOWN_MEMORY_BYTES)


def test_estimators_train_with_float32_products(monkeypatch):
    precisions, train = [], loop._train_network

    def record_precision(*arguments):
        precisions.append(jax.config.jax_default_matmul_precision)
        return train(*arguments)

    monkeypatch.setattr(loop, "_train_network", record_precision)
    gw.GraphClassifier("mlp", hidden=4, epochs=2).fit(TABLE["table"], TABLE["y"])
    assert precisions == ["highest"]
