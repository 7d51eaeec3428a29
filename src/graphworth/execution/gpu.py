"""The GPU executor: networks train from threads of this process, and other tasks in the pool."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import jax

from graphworth.data.dataset import Dataset
from graphworth.exceptions import InputError
from graphworth.execution.scheduling import (
    Job,
    RunJobs,
    Submission,
    Submit,
    run_in_lockstep,
    run_jobs,
)
from graphworth.execution.tasks import PrepareFoldTask, TrialTask
from graphworth.models.interface import TrainingData
from graphworth.models.training.vectorized import fit_vectorized
from graphworth.neighbors import accelerator
from graphworth.neighbors.search_options import SearchOptions
from graphworth.pipeline.trials import evaluate_model

THREAD_COUNT = 4  # while some trial batches are prepared or compiled, the others keep the GPU busy
MEMORY_FRACTION = 0.6  # of JAX's limit, for all threads together
UNKNOWN_MEMORY_BYTES = 4e9  # assumed of a GPU that reports no limit

PendingTrial = tuple[TrialTask, TrainingData, Future]


@dataclass(frozen=True)
class GpuDevice:
    device: Any
    memory_bytes: float


def detect_gpu() -> GpuDevice | None:
    try:
        device = jax.devices("gpu")[0]
    except RuntimeError:
        return None
    # The platform allocator keeps no statistics.
    return GpuDevice(device, (device.memory_stats() or {}).get("bytes_limit", UNKNOWN_MEMORY_BYTES))


@contextmanager
def open_gpu(
    dataset: Dataset, gpu: GpuDevice, submit_to_cpu: Submit, limit_jobs: Callable[[int], int]
) -> Iterator[RunJobs]:
    """`limit_jobs` gives how many of a number of jobs fit in host memory at once."""
    stop = threading.Event()
    # A small table is searched in the pool, where processes do not wait for each other.
    use_accelerator = len(dataset.targets) >= accelerator.MIN_POINTS

    def submit_tasks(submissions: list[Submission]) -> list[Future]:
        futures: list[Future] = []
        batches: dict[Any, list[PendingTrial]] = defaultdict(list)
        for submission in submissions:
            task = submission.task
            # A step on one mini-batch is too small to keep a GPU busy.
            if isinstance(task, TrialTask) and task.model.network and not task.config.batch:
                futures.append(Future())
                shape = (task.model.name, *map(task.hyperparameters.get, ("hidden", "layers")))
                batches[shape].append((task, task.select_input(submission.fold), futures[-1]))
            elif isinstance(task, PrepareFoldTask) and use_accelerator:
                futures.append(threads.submit(_prepare_fold, gpu, task, dataset))
            else:
                futures += submit_to_cpu([submission])
        for trials in batches.values():
            threads.submit(_run_trial_batch, gpu, trials, stop)
        return futures

    def run_job_batches(jobs: list[Job[Any]]) -> list[Any]:
        """Run jobs in lockstep, so that trials of one architecture are vectorized across folds."""
        size = limit_jobs(len(jobs))
        batches = [run_in_lockstep(jobs[i : i + size]) for i in range(0, len(jobs), size)]
        return [result for results in run_jobs(batches, submit_tasks, 0) for result in results]

    threads = ThreadPoolExecutor(THREAD_COUNT)
    try:
        yield run_job_batches
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise InputError(
            "The GPU ran out of memory. Free it, or add --device cpu: finished trials are kept."
        ) from error
    finally:
        stop.set()
        threads.shutdown(cancel_futures=True)


@contextmanager
def _use_device(gpu: GpuDevice) -> Iterator[None]:
    """These settings are thread-local, so the user's JAX code keeps its own."""
    # The default precision, TensorFloat-32, would round unscaled columns to three digits.
    with (
        jax.default_device(gpu.device),
        jax.default_matmul_precision("highest"),
        jax.enable_x64(False),
    ):
        yield


def _prepare_fold(gpu: GpuDevice, task: PrepareFoldTask, dataset: Dataset) -> Any:
    graph = replace(task.config.graph, search=SearchOptions(use_accelerator=True))
    with _use_device(gpu):
        return replace(task, config=replace(task.config, graph=graph)).run(dataset)


def _run_trial_batch(gpu: GpuDevice, trials: list[PendingTrial], stop: threading.Event) -> None:
    """Do what each task's `run` would, and complete its future as soon as it ends."""
    arguments = [(data, task.hyperparameters, task.config, task.seed) for task, data, _ in trials]
    memory_bytes = MEMORY_FRACTION * gpu.memory_bytes / THREAD_COUNT
    try:
        with _use_device(gpu):
            for fits in fit_vectorized(trials[0][0].model.network, arguments, memory_bytes):
                if stop.is_set():
                    return
                for index, fit in fits.items():
                    task, data, future = trials[index]
                    future.set_result(
                        evaluate_model(task.model, fit, data, task.config, task.test_rows)
                    )
    except Exception as error:
        for *_, future in trials:
            if not future.done():
                future.set_exception(error)
