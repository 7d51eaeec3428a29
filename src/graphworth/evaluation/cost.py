"""An audit's trial count and duration, extrapolated from a few timed epochs."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from graphworth.data.dataset import Dataset
from graphworth.evaluation.plan import Plan, Trial
from graphworth.execution.executors import ExecutionConfig
from graphworth.execution.scheduling import Job, Submission
from graphworth.execution.tasks import PrepareFoldTask, TrialTask, WorkerTask
from graphworth.models.training.constants import PRUNING_EPOCH
from graphworth.pipeline.folds import Fold

MIN_EPOCHS = 2
MIN_TIMED_SECONDS = 0.1  # of epochs, to exceed the noise in a trial's set-up time


@dataclass(frozen=True)
class Estimate:
    """`low_seconds` if every trial stops as early as it can, `high_seconds` if none stops early."""

    trials: int
    jobs: int
    low_seconds: float
    high_seconds: float

    def __str__(self) -> str:
        durations = dict.fromkeys(map(_format_duration, (self.low_seconds, self.high_seconds)))
        workers = f"{self.jobs} worker{'s' * (self.jobs > 1)}"
        return f"{self.trials:,} trials, about {' to '.join(durations)} on {workers}"


@dataclass(frozen=True)
class _TimedFoldTask(WorkerTask):
    task: PrepareFoldTask

    def run(self, data: Dataset) -> tuple[float, Fold]:
        return _time_task(self.task, data)


@dataclass(frozen=True)
class _ProbeTask(WorkerTask):
    task: TrialTask

    def select_input(self, source: Fold) -> Any:
        return self.task.select_input(source)

    def run(self, data: Any) -> list[float]:
        """The seconds to compile the trial, to set it up, and to run one epoch."""

        def time_epochs(epochs: int) -> tuple[float, int]:
            config = replace(self.task.config, epochs=epochs, patience=epochs)
            seconds, result = _time_task(replace(self.task, config=config), data)
            return seconds, result.epochs

        (cold, _), (warm, first_count) = time_epochs(MIN_EPOCHS), time_epochs(MIN_EPOCHS)
        seconds, requested, count = warm, MIN_EPOCHS, first_count
        # A model without epochs reports 0, and its whole time is then the set-up.
        while count == requested < self.task.config.epochs and seconds - warm < max(
            MIN_TIMED_SECONDS, warm
        ):
            requested *= 4
            seconds, count = time_epochs(requested)
        per_epoch = max(seconds - warm, 0) / max(count - first_count, 1)
        return [max(cold - warm, 0), max(warm - first_count * per_epoch, 0), per_epoch]


def estimate_plan(plan: Plan, jobs: int | None) -> Estimate:
    execution = ExecutionConfig(jobs, device="cpu")
    worker_count = execution.count_workers(plan.workload)
    with execution.open_executor(plan.workload) as run:
        seconds = np.sum(run([_time_budget(plan, budget) for budget in plan.splits]), axis=0)
    return Estimate(plan.trial_count, worker_count, *(seconds / worker_count).round(1).tolist())


def _time_budget(plan: Plan, labels_per_class: int | None) -> Job[np.ndarray]:
    """The minimum and the maximum seconds of one worker, for all folds."""
    # With --time the folds grow, so the middle one represents them.
    grids = plan.list_grids(labels_per_class, plan.fold_count // 2)
    fold_task = plan.make_fold_task([trial for grid in grids for trial in grid])
    ((fold_seconds, fold),) = yield [Submission(_TimedFoldTask(fold_task))]
    # The smallest and the largest trial of each grid are timed, and the others interpolated.
    sizes = [np.array([_estimate_size(t.settings, plan.feature_count) for t in g]) for g in grids]
    probes = [list(dict.fromkeys([size.argmin(), size.argmax()])) for size in sizes]
    tasks = [
        plan.make_trial_task(grid[i]) for grid, p in zip(grids, probes, strict=True) for i in p
    ]
    timings = iter((yield [Submission(_ProbeTask(task), fold) for task in tasks]))
    inner_count = len(plan.splits[labels_per_class][plan.fold_count // 2])
    total = np.full(2, plan.fold_count * inner_count * fold_seconds)
    for grid, size, probe in zip(grids, sizes, probes, strict=True):
        compilation, *costs = np.transpose([next(timings) for _ in probe])
        set_up, per_epoch = (np.interp(size, size[probe], cost) for cost in costs)
        total += _extrapolate_grid(plan, grid, inner_count, set_up, per_epoch, compilation.min())
    return total


def _extrapolate_grid(
    plan: Plan,
    grid: list[Trial],
    inner_count: int,
    set_up: np.ndarray,
    per_epoch: np.ndarray,
    compilation: float,
) -> np.ndarray:
    protocol = plan.protocol
    min_epochs = np.full(len(grid), min(protocol.patience, protocol.epochs))
    if protocol.prune:
        min_epochs[1:] = min_epochs[1:].clip(max=PRUNING_EPOCH)
    seconds = set_up + per_epoch * np.array([min_epochs, np.full(len(grid), protocol.epochs)])
    per_fold = seconds.sum(axis=1) + protocol.count_reruns(inner_count) * seconds.mean(axis=1)
    shapes = {(trial.settings.get("hidden"), trial.settings.get("layers")) for trial in grid}
    return plan.fold_count * per_fold + len(shapes) * compilation


def _estimate_size(settings: dict[str, Any], feature_count: int) -> float:
    """Proportional to an epoch's multiplications, among the trials of one model."""
    if "hidden" not in settings:
        return settings.get("leaves", 1)
    hidden, layers = settings["hidden"], settings["layers"]
    return hidden * (feature_count + layers * hidden + (layers - 1) * settings.get("k", 0))


def _time_task(task: WorkerTask, data: Any) -> tuple[float, Any]:
    start = perf_counter()
    result = task.run(data)
    return perf_counter() - start, result


def _format_duration(seconds: float) -> str:
    for unit, length in [("days", 86400), ("h", 3600), ("min", 60)]:
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
