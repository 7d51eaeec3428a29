"""The Dask worker's side: it holds bytes, and runs each task in a child process.

A trial thus has one thread, and the local result, however the worker was started.
The scheduler and every worker import this module, so it must load no numerical library.
"""

import atexit
import multiprocessing
import shutil
import socket
import threading
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import cast

import distributed

from graphworth.exceptions import InputError
from graphworth.execution.local import get_process_pool, translate_worker_errors
from graphworth.execution.serialization import run_serialized

_pool_lock = threading.Lock()


@dataclass
class DatasetPlugin(distributed.WorkerPlugin):
    """Dask gives a plugin to each worker once, also to one that joins or restarts later."""

    dataset: bytes
    versions: dict[str, str]  # the client's
    restart: bool = False  # whether the audit needs new child processes
    started_thread_ids: set[int] = field(default_factory=set)

    @cached_property
    def version_mismatches(self) -> list[str]:
        installed = {library: version(library) for library in self.versions}
        return [f"{library} {v}" for library, v in installed.items() if v != self.versions[library]]


def execute_in_subprocess(name: str, task: bytes, fold: bytes | None) -> bytes:
    """Run a task on `fold` or, without one, on the data set registered as `name`."""
    worker = distributed.get_worker()
    plugin = cast(DatasetPlugin, worker.plugins[name])
    if plugin.version_mismatches:
        raise InputError(
            f"A worker has {', '.join(plugin.version_mismatches)}, unlike this machine, so "
            "its results could differ. Install the same versions everywhere."
        )
    with _pool_lock:
        # A nanny makes its worker a daemon, which may have no children. These end with it anyway.
        multiprocessing.current_process().daemon = False
        cache_directory = _create_shared_cache(Path(worker.local_directory).parent)
        restart = plugin.restart and threading.get_ident() not in plugin.started_thread_ids
        plugin.started_thread_ids.add(threading.get_ident())
        # loky keeps one pool per calling thread, so each Dask thread has one child process.
        pool = get_process_pool(1, cache_directory, restart=restart)
    with translate_worker_errors(f"Lower --nthreads of the Dask worker {worker.address}"):
        return pool.submit(run_serialized, task, fold or plugin.dataset).result()


@cache
def _create_shared_cache(parent: Path) -> str:
    """One directory of compiled models for a machine's workers, until the first of them ends."""
    directory = parent / f"graphworth-{socket.gethostname()}"
    directory.mkdir(mode=0o700, exist_ok=True)
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return str(directory)
