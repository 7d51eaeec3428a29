"""The memory and CPU limits that cgroups, SLURM and rlimits impose on this process.

Dask workers import this module, so it must not import a numerical library.
"""

import ctypes
import math
import os
import platform
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")

_M_ARENA_MAX = -8  # from glibc's malloc.h
_SLURM_UNIT_BYTES = {"K": 2**10, "": 2**20, "M": 2**20, "G": 2**30, "T": 2**40}


@dataclass(frozen=True, order=True)
class MemoryLimit:
    """A limit in bytes. `source` names its origin in error messages."""

    byte_count: int
    source: str = field(compare=False)

    def __str__(self) -> str:
        return f"{self.source} is {self.byte_count / 1e9:,.1f} GB"


def get_shared_memory_limit() -> MemoryLimit:
    """Return the lowest limit on the total memory of this process and its workers."""
    physical_limit = MemoryLimit(psutil.virtual_memory().total, "the physical memory")
    return min([physical_limit, *_read_cgroup_memory_limits(), *_read_slurm_memory_limits()])


def get_address_space_limit() -> MemoryLimit | None:
    """Return RLIMIT_AS, which each worker inherits and has to itself, or None if it is unset."""
    if not hasattr(psutil, "RLIMIT_AS"):
        return None
    soft_limit, _ = psutil.Process().rlimit(psutil.RLIMIT_AS)
    if soft_limit == psutil.RLIM_INFINITY:
        return None
    return MemoryLimit(soft_limit, "the address-space limit (ulimit -v, prlimit --as)")


def conserve_address_space() -> None:
    """Under RLIMIT_AS, make threads that start later share one malloc arena.

    glibc otherwise reserves 64 MB for each thread, and Polars' threads exhaust the limit.
    """
    if get_address_space_limit() and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def get_cpu_limit() -> int | None:
    """Return the lowest CPU count that a cgroup quota or SLURM allows, or None without either."""
    quotas = [_read_integers(path / "cpu.max") for path in _find_cgroup_directories("")]
    quotas += [
        _read_integers(path / "cpu.cfs_quota_us") + _read_integers(path / "cpu.cfs_period_us")
        for path in _find_cgroup_directories("cpu")
    ]
    # An unlimited quota is "max" or -1, which leaves only the period.
    cpu_counts = [math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2]
    slurm_count = _read_slurm_count("CPUS_PER_TASK", "CPUS_ON_NODE")
    return min(filter(None, [*cpu_counts, slurm_count]), default=None)


def _read_cgroup_memory_limits() -> list[MemoryLimit]:
    return [
        MemoryLimit(byte_count, f"the cgroup limit {file_name}")
        for controller, file_name in [
            ("", "memory.max"),
            ("", "memory.high"),
            ("memory", "memory.limit_in_bytes"),
        ]
        for directory in _find_cgroup_directories(controller)
        for byte_count in _read_integers(directory / file_name)
    ]


@cache
def _find_cgroup_directories(controller: str) -> list[Path]:
    """Return this process's cgroup and its ancestors, since the limits of all of them apply.

    Args:
        controller: The name of a cgroup v1 controller, or "" for cgroup v2.
    """
    if not CGROUP_MEMBERSHIP_FILE.exists():
        return []
    mount_point = CGROUP_ROOT / controller
    parts: tuple[str, ...] = ()
    for line in CGROUP_MEMBERSHIP_FILE.read_text().splitlines():
        _, controllers, cgroup_path = line.split(":", 2)
        if controller in controllers.split(","):
            parts = PurePosixPath(cgroup_path).parts[1:]
    # A container can mount its own cgroup as the root, while the path remains the host's.
    while parts and not mount_point.joinpath(*parts).is_dir():
        parts = parts[1:]
    return [mount_point.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)]


def _read_integers(path: Path) -> list[int]:
    """Return the non-negative integers in a cgroup file, which is absent without a controller."""
    try:
        return [int(token) for token in path.read_text().split() if token.isdigit()]
    except OSError:
        return []


def _read_slurm_memory_limits() -> list[MemoryLimit]:
    """SLURM can enforce these by polling, without a cgroup. A size of 0 means the whole node."""
    multipliers = {
        "SLURM_MEM_PER_NODE": 1,
        "SLURM_MEM_PER_CPU": _read_slurm_count("CPUS_ON_NODE", "CPUS_PER_TASK") or 1,
        "SLURM_MEM_PER_GPU": _read_slurm_count("GPUS_ON_NODE") or 1,
    }
    return [
        MemoryLimit(
            int(size[1]) * _SLURM_UNIT_BYTES[size[2]] * multiplier,
            f"the SLURM allocation ({variable})",
        )
        for variable, multiplier in multipliers.items()
        if (size := re.fullmatch(r"([1-9]\d*)([KMGT]?)", os.environ.get(variable, "").upper()))
    ]


def _read_slurm_count(*names: str) -> int | None:
    """Return the value of the first variable SLURM_<name> that holds an integer."""
    values = (os.environ.get(f"SLURM_{name}", "") for name in names)
    return next((int(value) for value in values if value.isdigit()), None)
