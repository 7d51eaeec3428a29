"""One audit's time with 1 job, with 2 jobs, and with two Dask workers on this machine.

python benchmarks/workers.py [--rows 20000] [--protocol default] [--repeats 1]

Each run is a fresh command with fresh workers, so each pays for its own start and compiling.
Starting the cluster is not counted. The cluster tests use `start_loopback_cluster` too.
"""

import argparse
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from synthetic_datasets import make_gaussian_classes


@contextmanager
def start_loopback_cluster(directory, workers):
    """A client of a `dask scheduler` and `dask worker` processes that listen on 127.0.0.1 alone."""
    from distributed import Client

    file = str(Path(directory, "scheduler.json"))
    shared = ["--host", "127.0.0.1", "--scheduler-file", file]
    shared += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--local-directory", str(directory)]
    with ExitStack() as stack:
        log = stack.enter_context(Path(directory, "dask.log").open("w"))
        for role in [["scheduler", "--port", "0"], *[worker] * workers]:
            process = subprocess.Popen([sys.executable, "-m", "dask", *role, *shared], stderr=log)
            stack.enter_context(process)
            stack.callback(_kill_process_tree, psutil.Process(process.pid))
        client = stack.enter_context(Client(scheduler_file=file, set_as_default=False))
        client.wait_for_workers(workers, timeout=120)
        yield client


def _kill_process_tree(process):
    """With its children: a worker that is waiting for a dead scheduler ignores SIGTERM."""
    for item in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            item.kill()


def time_audit(*arguments):
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "graphworth", "audit", *arguments, "--json", "--out", out]
        start = time.perf_counter()
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        return time.perf_counter() - start, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20000)
    parser.add_argument("--protocol", default="default")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()

    runs = {"1 job": [], "2 jobs": [], "Dask, 2 workers": []}
    with TemporaryDirectory() as directory:
        dataset, table = make_gaussian_classes(0, options.rows), Path(directory, "table.csv")
        np.savetxt(table, np.c_[dataset["table"], dataset["y"]], "%.6g", ",")
        arguments = [table, "--target", "-1", "--protocol", options.protocol]
        for _ in range(options.repeats):
            runs["1 job"].append(time_audit(*arguments, "--jobs", "1"))
            runs["2 jobs"].append(time_audit(*arguments, "--jobs", "2"))
            with (
                TemporaryDirectory() as cluster_directory,
                start_loopback_cluster(cluster_directory, 2) as client,
            ):
                address = client.scheduler.address
                runs["Dask, 2 workers"].append(time_audit(*arguments, "--scheduler", address))

    medians = {name: np.median([seconds for seconds, _ in item]) for name, item in runs.items()}
    print(f"{options.rows:,} x {dataset['table'].shape[1]}, protocol {options.protocol}")
    print("| Workers | Seconds |\n| --- | ---: |")
    for name, seconds in medians.items():
        print(f"| {name} | {seconds:.1f} |")
    one, two, dask = medians.values()
    print(f"2 jobs are {one / two:.2f}x as fast as 1; Dask takes {dask / two:.2f}x their time.")
    print("Equal results:", len({output for item in runs.values() for _, output in item}) == 1)


if __name__ == "__main__":
    main()
