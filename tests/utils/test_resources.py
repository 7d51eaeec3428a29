"""Memory and CPU limits: cgroup files and SLURM variables are simulated, RLIMIT_AS is real."""

import os
import shutil
import subprocess
import sys

import loky
import numpy as np
import polars as pl
import pytest

import graphworth as gw
from graphworth.api.auditing import prepare_audit
from graphworth.data.limits import get_available_memory
from graphworth.execution.local import resolve_worker_count
from graphworth.utils import resources

GIB = 2**30
V1_UNLIMITED = 9223372036854771712
PROTOCOL = """
models = ["linear", "gcn", "graph_trees"]
folds = 2
epochs = 2
hidden = 8
layers = 2
k = 3
diagnostics = false
"""

requires_prlimit = pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")


@pytest.fixture(autouse=True)
def write_cgroups(tmp_path, monkeypatch):
    """Remove the host's limits, and return a function that writes a cgroup hierarchy."""
    for variable in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")

    def write_hierarchy(membership, files):
        resources.CGROUP_MEMBERSHIP_FILE.write_text(membership + "\n")
        for name, value in files.items():
            path = resources.CGROUP_ROOT / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{value}\n")

    resources._find_cgroup_directories.cache_clear()
    yield write_hierarchy
    resources._find_cgroup_directories.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": GIB}),
        ("0::/job/step", {"job/memory.max": GIB, "job/step/memory.max": "max"}),
        ("0::/job/step", {"job/memory.max": 2 * GIB, "job/step/memory.max": GIB}),
        ("0::/job", {"job/memory.max": "max", "job/memory.high": GIB, "other/memory.max": 1}),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": GIB}),
        ("4:memory:/docker/abc/inner", {"memory/inner/memory.limit_in_bytes": GIB}),
        (
            "5:cpu,cpuacct:/other\n4:memory:/slurm/job/step\n0::/",
            {
                "memory/memory.limit_in_bytes": V1_UNLIMITED,
                "memory/other/memory.limit_in_bytes": 1,
                "memory/slurm/job/memory.limit_in_bytes": GIB,
                "memory/slurm/job/step/memory.limit_in_bytes": V1_UNLIMITED,
            },
        ),
    ],
)
def test_read_lowest_cgroup_memory_limit(write_cgroups, membership, files):
    write_cgroups(membership, files)
    assert get_available_memory() == GIB


@pytest.mark.parametrize(
    "variables",
    [
        {"MEM_PER_NODE": "1024"},
        {"MEM_PER_NODE": "1G"},
        {"MEM_PER_CPU": "256", "CPUS_ON_NODE": "4", "CPUS_PER_TASK": "2"},
        {"MEM_PER_CPU": "512", "CPUS_PER_TASK": "2"},
        {"MEM_PER_CPU": "1024", "MEM_PER_NODE": "0"},
        {"MEM_PER_GPU": "512", "GPUS_ON_NODE": "2", "MEM_PER_NODE": ""},
    ],
)
def test_read_slurm_memory_limit(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert get_available_memory() == GIB


@pytest.mark.parametrize(
    ("membership", "files", "variables", "expected_count"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, {}, 3),
        (
            "1:cpu,cpuacct:/a",
            {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}
            | {"cpu/a/cpu.cfs_quota_us": 200000, "cpu/a/cpu.cfs_period_us": 100000},
            {},
            2,
        ),
        ("0::/", {}, {"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "16"}, 4),
        ("0::/", {}, {"SLURM_CPUS_ON_NODE": "16"}, 16),
        ("0::/", {"cpu.max": "max 100000"}, {}, 64),
    ],
)
def test_default_worker_count_follows_cpu_limits(
    write_cgroups, monkeypatch, membership, files, variables, expected_count
):
    write_cgroups(membership, files)
    monkeypatch.setattr(loky, "cpu_count", lambda **_: 64)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert resolve_worker_count(None) == expected_count
    assert resolve_worker_count(100) == 100


def test_workers_are_sized_to_shared_limit(monkeypatch, fast_protocol):
    workload = prepare_audit("digits", protocol=fast_protocol).plan.workload
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "4000")
    assert 2 <= workload.limit_workers(64) <= 6
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "700")
    assert workload.limit_workers(64) == 1
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "300")
    with pytest.raises(gw.InputError, match=r"SLURM_MEM_PER_NODE\) is 0.3 GB.*raise the limit"):
        workload.limit_workers(64)


def run_audit_with_address_limit(directory, table, byte_count):
    table.write_parquet(directory / "table.parquet")
    (directory / "protocol.toml").write_text(PROTOCOL)
    arguments = ["table.parquet", "--target", "y", "--protocol", "protocol.toml", "--jobs", "2"]
    return subprocess.run(
        ["prlimit", f"--as={byte_count}", sys.executable, "-m", "graphworth", "audit", *arguments],
        cwd=directory,
        # Each thread maps a stack and buffers, so the address space depends on the core count.
        env=os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
        timeout=300,
    )


@requires_prlimit
def test_small_table_is_audited_under_address_space_limit(tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 4))
    table = pl.DataFrame(x[:, :3]).with_columns(y=x[:, 0] + x[:, 3] > 0)
    process = run_audit_with_address_limit(tmp_path, table, 1_500_000_000)
    assert process.returncode == 0, process.stderr


@requires_prlimit
def test_large_encoding_is_refused_under_address_space_limit(tmp_path):
    rng = np.random.default_rng(0)
    levels = np.char.add("level_", np.arange(60).astype(str))
    columns = {f"column_{index}": rng.choice(levels, 30_000) for index in range(20)}
    table = pl.DataFrame(columns | {"y": rng.integers(2, size=30_000)})
    process = run_audit_with_address_limit(tmp_path, table, 1_500_000_000)
    assert process.returncode == 2 and "Traceback" not in process.stderr, process.stderr
    assert "prlimit --as) is 1.5 GB" in process.stderr and "would fit" in process.stderr
