"""The pool of worker processes, with one single-threaded task on each core."""

import os
import re
import shutil
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

import loky
import psutil
from loky.process_executor import TerminatedWorkerError

from graphworth.exceptions import InputError
from graphworth.utils.resources import (
    get_address_space_limit,
    get_cpu_limit,
    get_shared_memory_limit,
)

# One thread per trial is faster than sharing cores, and gives the same result for any --jobs.
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "PJRT_NPROC": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "JAX_PLATFORMS": "cpu",
    "JAX_ENABLE_X64": "0",
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.2",
    # Dask's low trim threshold would make glibc request each array's memory from the kernel.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    # glibc reserves 64 MB of address space for each thread's arena, 0.9 GB with JAX's idle threads.
    "MALLOC_ARENA_MAX": "1",
    # loky would otherwise classify JAX's import as a memory leak, and restart the worker.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}
IDLE_TIMEOUT_SECONDS = 120  # a second audit within this time finds its models compiled


def resolve_worker_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1 and jobs != -1:
        raise InputError(f"--jobs must be 1 or more; got {jobs}. Leave it out to use every core.")
    if jobs and jobs > 0:
        return jobs
    # loky reads only the root cgroup's quota, and no SLURM variable.
    core_count = loky.cpu_count(only_physical_cores=True)
    return min(core_count, get_cpu_limit() or core_count)


def get_process_pool(jobs: int, cache_directory: str, *, restart: bool = False) -> Executor:
    """Return the calling thread's pool, whose workers share compiled programs on disk."""
    return loky.get_reusable_executor(
        jobs,
        timeout=IDLE_TIMEOUT_SECONDS,
        reuse=False if restart else "auto",
        env=WORKER_ENVIRONMENT | {"JAX_COMPILATION_CACHE_DIR": cache_directory},
        initializer=_initialize_worker,
        initargs=(os.getpid(), cache_directory),
    )


@contextmanager
def open_process_pool(jobs: int, *, restart: bool = False) -> Iterator[Executor]:
    """Yield a pool of `jobs` worker processes.

    Args:
        jobs: The worker count.
        restart: Whether to start new processes. A reused process keeps the modules that it has
            imported, even if their source has changed.
    """
    pool: Any = get_process_pool(jobs, _get_compilation_cache().name, restart=restart)
    with translate_worker_errors("Lower --jobs"):
        try:
            yield pool
        except BaseException:
            # Compiled code cannot be interrupted, and what has finished is already stored.
            pool.shutdown(kill_workers=True)
            raise


@contextmanager
def translate_worker_errors(remedy: str) -> Iterator[None]:
    """Raise `InputError` for a terminated worker or a failed allocation.

    Args:
        remedy: The instruction for reducing the worker count, which starts a sentence.
    """
    try:
        yield
    except (TerminatedWorkerError, MemoryError) as error:
        if isinstance(error, MemoryError):
            cause = f"A memory allocation failed ({str(error) or 'MemoryError'})"
        else:
            # loky reports exit codes only in its message, as "{SIGKILL(-9)}".
            exit_codes = "".join(f" with {codes}" for codes in re.findall(r"{(.+)}", str(error)))
            cause = f"A worker process was killed{exit_codes}, most often for lack of memory"
        limits = filter(None, [get_shared_memory_limit(), get_address_space_limit()])
        raise InputError(
            f"{cause}: {' and '.join(map(str, limits))}. {remedy} or provide more memory, then "
            "run the same command again: finished trials are kept."
        ) from error


@cache
def _get_compilation_cache() -> TemporaryDirectory:
    """The directory is deleted when this process exits, so it is never stale."""
    return TemporaryDirectory(prefix="graphworth-", ignore_cleanup_errors=True)


def _initialize_worker(parent_pid: int, cache_directory: str) -> None:
    """Ignore SIGINT, which the parent process handles, and exit if the parent is killed."""

    def exit_with_parent() -> None:
        try:
            # Not `wait`: a killed parent stays a zombie for as long as we hold its pipes open.
            process = psutil.Process(parent_pid)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            shutil.rmtree(cache_directory, ignore_errors=True)
            os._exit(1)

    # A worker that finds a partly written cache entry compiles the program itself.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
