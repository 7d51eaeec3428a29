"""Jobs, which are generators of tasks, and the loop that runs them on any executor."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeVar

from graphworth.execution.tasks import WorkerTask

T = TypeVar("T")


@dataclass(frozen=True)
class Submission:
    """A task to run.

    Attributes:
        fold: Its source: the result of a `PrepareFoldTask`, or None for the data set.
        on_result: Called in this process as soon as the result arrives.
    """

    task: WorkerTask
    fold: Any = None
    on_result: Callable[[Any], None] = lambda _: None


# A job yields lists of submissions, is sent their results, and returns its own.
Job = Generator[list[Submission], list[Any], T]
RunJobs = Callable[[list[Job[Any]]], list[Any]]
Submit = Callable[[list[Submission]], list[Future]]


def run_jobs(jobs: Iterable[Job[T]], submit: Submit, max_pending_tasks: int) -> list[T]:
    """Start a job only while few tasks are pending, since each started job holds a fold."""
    waiting = deque(enumerate(jobs))
    results: dict[int, T] = {}
    pending: dict[Future, tuple[Submission, int, Job[T], list[Future]]] = {}
    completed: SimpleQueue[Future] = SimpleQueue()

    def resume_job(index: int, job: Job[T], values: Any) -> None:
        try:
            while not (submissions := job.send(values)):
                values = []
        except StopIteration as stop:
            results[index] = stop.value
            return
        futures = submit(submissions)
        for future, submission in zip(futures, submissions, strict=True):
            pending[future] = (submission, index, job, futures)
            future.add_done_callback(completed.put)

    while waiting or pending:
        if waiting and len(pending) <= max_pending_tasks:
            resume_job(*waiting.popleft(), None)
            continue
        future = completed.get()
        submission, index, job, futures = pending.pop(future)
        submission.on_result(future.result())
        if not any(other in pending for other in futures):
            resume_job(index, job, [other.result() for other in futures])
    return [results[index] for index in sorted(results)]


def run_in_lockstep(jobs: list[Job[T]]) -> Job[list[T]]:
    """One job that advances all `jobs` together, so that their tasks are submitted as one list."""
    results: dict[int, T] = {}
    inputs: dict[int, Any] = dict.fromkeys(range(len(jobs)))
    while inputs:
        steps = {}
        for index, values in inputs.items():
            try:
                steps[index] = jobs[index].send(values)
            except StopIteration as stop:
                results[index] = stop.value
        outputs = iter((yield [submission for step in steps.values() for submission in step]))
        inputs = {index: [next(outputs) for _ in step] for index, step in steps.items()}
    return [results[index] for index in sorted(results)]
