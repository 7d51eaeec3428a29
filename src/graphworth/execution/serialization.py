"""Tasks and results as bytes, which Dask can carry without loading the libraries behind them."""

import cloudpickle


def run_serialized(task_bytes: bytes, source_bytes: bytes) -> bytes:
    task = cloudpickle.loads(task_bytes)
    return cloudpickle.dumps(task.run(task.select_input(cloudpickle.loads(source_bytes))))
