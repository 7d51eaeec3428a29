"""The choice of an executor. It is no input of a trial, so a run can resume on another one."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal, get_args

from graphworth.data.dataset import Dataset
from graphworth.exceptions import InputError, require_known
from graphworth.execution.local import open_process_pool, resolve_worker_count
from graphworth.execution.memory import limit_workers_by_memory
from graphworth.execution.scheduling import RunJobs, Submission, run_jobs
from graphworth.utils.versions import get_library_versions

Device = Literal["auto", "cpu", "gpu"]


@dataclass(frozen=True)
class Workload:
    dataset: Dataset
    bytes_per_row: float  # that one worker needs
    has_user_code: bool  # whose modules a reused worker could hold in an earlier version

    def limit_workers(self, worker_count: int) -> int:
        return limit_workers_by_memory(len(self.dataset.targets), self.bytes_per_row, worker_count)


@dataclass(frozen=True)
class ExecutionConfig:
    jobs: int | None = None
    scheduler: Any = None  # the address of a Dask scheduler, or a client
    device: Device = "auto"

    def __post_init__(self) -> None:
        require_known(self.device, get_args(Device), "device")
        if self.scheduler is None:
            if self.device == "gpu" and not self.find_gpu():
                raise InputError(
                    '--device gpu, but JAX sees no GPU. Run pip install "jax[cuda12]" and '
                    "check nvidia-smi, or use --device cpu."
                )
            return
        if self.device == "gpu":
            raise InputError("A scheduler's workers train on their CPUs. Leave out --device gpu.")
        if self.jobs is not None:
            raise InputError(
                "--jobs counts processes on this machine. Leave it out with --scheduler."
            )
        if not find_spec("distributed"):
            raise InputError('--scheduler needs Dask. Run: pip install "dask[distributed]"')

    def find_gpu(self) -> Any:
        """The `GpuDevice` to train on, if any. JAX loads slowly, and needs a plugin for a GPU."""
        if self.device == "cpu" or self.scheduler is not None or not find_spec("jax_plugins"):
            return None
        from graphworth.execution.gpu import detect_gpu

        return detect_gpu()

    def get_versions(self) -> dict[str, str]:
        """What a result's last digits depend on."""
        gpu = self.find_gpu()
        return get_library_versions() | ({"GPU": gpu.device.device_kind} if gpu else {})

    def count_workers(self, workload: Workload) -> int:
        return workload.limit_workers(resolve_worker_count(self.jobs))

    @contextmanager
    def open_executor(self, workload: Workload) -> Iterator[RunJobs]:
        dataset, restart = workload.dataset, workload.has_user_code
        if self.scheduler is not None:
            from graphworth.execution.cluster import open_cluster

            with open_cluster(dataset, self.scheduler, restart=restart) as run:
                yield run
            return
        worker_count = self.count_workers(workload)
        with open_process_pool(worker_count, restart=restart) as pool:

            def submit_tasks(submissions: list[Submission]) -> list[Future]:
                return [
                    pool.submit(s.task.run, s.task.select_input(s.fold or dataset))
                    for s in submissions
                ]

            if gpu := self.find_gpu():
                from graphworth.execution.gpu import open_gpu

                with open_gpu(dataset, gpu, submit_tasks, workload.limit_workers) as run:
                    yield run
            else:
                yield partial(run_jobs, submit=submit_tasks, max_pending_tasks=worker_count)
