"""The Dask executor: the client's side."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

import cloudpickle
import distributed

from graphworth.data.dataset import Dataset
from graphworth.exceptions import InputError
from graphworth.execution.cluster_worker import DatasetPlugin, execute_in_subprocess
from graphworth.execution.scheduling import RunJobs, Submission, run_jobs
from graphworth.execution.tasks import PrepareFoldTask
from graphworth.utils.versions import get_library_versions

CONNECT_TIMEOUT_SECONDS = 5


@contextmanager
def open_cluster(dataset: Dataset, scheduler: Any, *, restart: bool = False) -> Iterator[RunJobs]:
    """Yield a function that runs jobs on a Dask cluster.

    Args:
        dataset: It is sent to each worker once.
        scheduler: An address, or a client, which is left open.
        restart: Whether each worker starts new child processes, as in `open_process_pool`.
    """
    with ExitStack() as stack:
        client = (
            stack.enter_context(_connect_client(scheduler)) if type(scheduler) is str else scheduler
        )
        if not isinstance(client, distributed.Client):
            raise InputError(f"scheduler must be an address or a Dask client; got {scheduler!r}.")
        if not client.nthreads():
            logging.getLogger(__name__).warning("The scheduler has no workers. Waiting for one.")
        name, executor = f"graphworth-{uuid4().hex}", client.get_executor()
        stack.callback(_release_cluster, client, executor, name)
        try:
            plugin = DatasetPlugin(cloudpickle.dumps(dataset), get_library_versions(), restart)
            client.register_plugin(plugin, name)
            submit = partial(_submit_tasks, client, executor, name)
            # The worker count varies, so all jobs start at once and Dask schedules their tasks.
            yield partial(run_jobs, submit=submit, max_pending_tasks=sys.maxsize)
        except ModuleNotFoundError as error:
            raise InputError(
                f"The cluster lacks a module: {error}. Install it on the scheduler and every "
                "worker."
            ) from error
        except (CancelledError, distributed.KilledWorker) as error:
            raise InputError(
                "The scheduler disconnected, or one task killed several workers. See the cluster's "
                "logs, then run the same command again: finished trials are kept."
            ) from error


def _connect_client(address: str) -> distributed.Client:
    # Constructed in two steps, so that a client that failed to start can be marked as closed.
    # Closing it at exit would wait on its stopped event loop and print a traceback.
    client = distributed.Client.__new__(distributed.Client)
    try:
        distributed.Client.__init__(
            client, address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
        )
        return client
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        client.status = "closed"
        raise InputError(
            f"No Dask scheduler can be reached at {address!r}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://HOST:8786; tls:// also needs certificates."
        ) from error


def _release_cluster(client: distributed.Client, executor: Any, name: str) -> None:
    if client.status == "running":
        executor.shutdown(wait=False)
        client.unregister_worker_plugin(name)


def _submit_tasks(
    client: distributed.Client, executor: Any, plugin_name: str, submissions: list[Submission]
) -> list[Future]:
    if client.status != "running":
        raise CancelledError  # a task submitted now would never complete
    futures = []
    for submission in submissions:
        task = submission.task
        # Dask estimates durations by the first word of a key.
        key = f"{task.label}-{uuid4().hex}"
        call = (execute_in_subprocess, plugin_name, cloudpickle.dumps(task), submission.fold)
        future: Future = Future()
        if isinstance(task, PrepareFoldTask):
            # The fold stays on the cluster. If it is lost, Dask prepares it again.
            future.set_result(client.submit(*call, key=key))
        else:
            executor.submit(*call, key=key).add_done_callback(partial(_deserialize_result, future))
        futures.append(future)
    return futures


def _deserialize_result(future: Future, serialized: Future) -> None:
    try:
        future.set_result(cloudpickle.loads(serialized.result()))
    except BaseException as error:
        future.set_exception(error)
