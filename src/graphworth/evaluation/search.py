"""The selection of each model's hyperparameters in one fold, on its validation rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from graphworth.evaluation.plan import Plan, Trial
from graphworth.evaluation.store.keys import StoreKeys
from graphworth.evaluation.store.trial_store import TrialStore
from graphworth.execution.scheduling import Job, Submission
from graphworth.pipeline.folds import CONTROLS, Control
from graphworth.pipeline.stacking import average_predictions
from graphworth.pipeline.trials import TrialResult

PRUNING_TOLERANCE = 1.1

FinishedTrial = tuple[Trial, TrialResult]


@dataclass(frozen=True)
class SearchResult:
    """The best hyperparameters of one model on one graph in one fold.

    Attributes:
        trial: The selected trial.
        error: The mean validation error; infinite if each run diverged on some inner fold.
        runs: Each run's class-weighted test probabilities, averaged over the inner folds.
        probability_scale: The fits' mean factors to the table's class frequencies, if any.
        validation: The class-weighted probabilities of all inner folds' validation rows.
        trials: All of them, without their predictions.
    """

    trial: Trial
    error: float
    runs: list[np.ndarray]
    probability_scale: tuple[float, ...] | None
    validation: np.ndarray | None
    trials: list[FinishedTrial]

    @property
    def test(self) -> np.ndarray:
        return average_predictions(self.runs)


@dataclass
class FoldSearch:
    """Runs the trials that the store lacks, and prepares the fold only if there are any."""

    plan: Plan
    store: TrialStore
    keys: StoreKeys
    labels_per_class: int | None
    fold_index: int
    on_trial: Callable[[bool], None]  # called with whether the trial was in the store
    fold: Any = None

    def search_models(self) -> Job[list[SearchResult]]:
        protocol = self.plan.protocol
        grids = self.plan.list_grids(self.labels_per_class, self.fold_index)
        trials = [trial for grid in grids for trial in grid]
        reference_trials = [grid[0] for grid in grids] if protocol.prune else []
        finished = yield from self._run_trials(reference_trials, trials)
        pruning_thresholds = {
            (trial.model, trial.graph): PRUNING_TOLERANCE * result.early_error
            for trial, result in finished
            if result.early_error is not None
        }
        others = [trial for trial in trials if trial not in reference_trials]
        finished += yield from self._run_trials(others, trials, pruning_thresholds)
        by_grid = [[pair for pair in finished if pair[0] in grid] for grid in grids]
        best = [min(pairs, key=lambda pair: _get_error(pair[1])) for pairs in by_grid]
        selected = [trial for trial, _ in best]
        reruns = yield from self._rerun_trials(selected, is_search_kept=not protocol.final_runs)
        return [
            self._summarize_search(pair, searched, repeated)
            for pair, searched, repeated in zip(best, by_grid, reruns, strict=True)
        ]

    def run_controls(self, selected: list[Trial]) -> Job[dict[Control, list[SearchResult]]]:
        """Fit the `selected` graph trials again on each control's graph."""
        trials = [replace(trial, control=name) for name in CONTROLS for trial in selected]
        reruns = yield from self._rerun_trials(trials, is_search_kept=False)
        results = [self._summarize_runs(*pair) for pair in zip(trials, reruns, strict=True)]
        return {name: [r for r in results if r.trial.control == name] for name in CONTROLS}

    def _rerun_trials(
        self, selected: list[Trial], is_search_kept: bool
    ) -> Job[list[list[FinishedTrial]]]:
        """Each trial's runs on every inner fold; with `is_search_kept`, on all but the first."""
        runs = range(1, self.plan.protocol.final_runs + 1) or [0]
        reruns: list[list[FinishedTrial]] = [[] for _ in selected]
        for inner in range(len(self.plan.splits[self.labels_per_class][self.fold_index])):
            trials = [replace(trial, run=run, inner=inner) for trial in selected for run in runs]
            if inner or not is_search_kept:
                for index, pair in enumerate((yield from self._run_trials(trials, trials))):
                    reruns[index // len(runs)].append(pair)
            self.fold = None
        return reruns

    def _summarize_search(
        self, best: FinishedTrial, searched: list[FinishedTrial], reruns: list[FinishedTrial]
    ) -> SearchResult:
        has_final_runs = bool(self.plan.protocol.final_runs)
        result = self._summarize_runs(best[0], reruns if has_final_runs else [best, *reruns])
        # As in the paper, final runs have no part in the choice of a model.
        error = _get_error(best[1]) if has_final_runs and result.error < np.inf else result.error
        trials = [(trial, outcome.drop_predictions()) for trial, outcome in searched + reruns]
        return replace(result, error=error, trials=trials)

    def _summarize_runs(self, trial: Trial, finished: list[FinishedTrial]) -> SearchResult:
        """A run that diverges is left out. If all do, the predictions are uniform."""
        diverged = {t.run for t, result in finished if result.status == "diverged"}
        by_run = [
            [result for t, result in finished if t.run == run]
            for run in sorted({t.run for t, _ in finished} - diverged)
        ]
        if not by_run:
            shape = (len(self.plan.get_split(trial).test), self.plan.task.output_count)
            uniform = np.full(shape, 1 / shape[1], np.float32)
            return SearchResult(trial, np.inf, [uniform], None, None, [])
        results = [result for run in by_run for result in run]
        scales = [result.probability_scale for result in results if result.probability_scale]
        validation = [np.concatenate([r.validation_predictions for r in run]) for run in by_run]
        return SearchResult(
            trial,
            float(np.mean([_get_error(result) for result in results])),
            [average_predictions([r.test_predictions for r in run]) for run in by_run],
            tuple(np.mean(scales, axis=0)) if scales else None,
            average_predictions(validation),
            [],
        )

    def _run_trials(
        self,
        trials: list[Trial],
        fold_trials: list[Trial],
        pruning_thresholds: Mapping[tuple[str, str | None], float] = {},
    ) -> Job[list[FinishedTrial]]:
        """If the fold must be prepared, it gets the graphs of `fold_trials`."""
        stored, submissions = [], []
        for trial in trials:
            threshold = pruning_thresholds.get((trial.model, trial.graph), np.inf)
            task = self.plan.make_trial_task(trial, threshold)
            key = self.keys.get_trial_key(trial, task)
            stored.append(None if key is None else self.store.load_trial(key))
            if stored[-1] is not None:
                self.on_trial(True)
                continue
            if self.fold is None:
                (self.fold,) = yield [Submission(self.plan.make_fold_task(fold_trials))]
            submissions.append(Submission(task, self.fold, partial(self._save_trial, key, trial)))
        computed = iter((yield submissions))
        return [
            (trial, result or next(computed)) for trial, result in zip(trials, stored, strict=True)
        ]

    def _save_trial(self, key: str | None, trial: Trial, result: TrialResult) -> None:
        if key is not None:
            self.store.save_trial(key, trial, result)
        self.on_trial(False)


def _get_error(result: TrialResult) -> float:
    return np.inf if result.error is None else result.error
