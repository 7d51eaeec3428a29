"""The execution of a plan: the searches, then the controls, then the result."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from graphworth.data.dataset import Dataset
from graphworth.evaluation.analysis.comparison import ModelComparison
from graphworth.evaluation.analysis.model_summaries import summarize_models
from graphworth.evaluation.analysis.scoring import Scorer
from graphworth.evaluation.results import AuditResult, RunMetadata
from graphworth.evaluation.search import FoldSearch
from graphworth.evaluation.store.keys import StoreKeys
from graphworth.evaluation.store.trial_store import TrialStore
from graphworth.execution.scheduling import Job, RunJobs, Submission
from graphworth.execution.tasks import WorkerTask
from graphworth.pipeline.folds import CONTROLS


@dataclass
class Progress:
    """Trial counts. `on_update` is called with this object after every trial."""

    on_update: Callable[["Progress"], None] = lambda _: None
    total: int = 0
    done: int = 0
    resumed: int = 0

    def record_trial(self, was_stored: bool) -> None:
        self.done += 1
        self.resumed += was_stored
        self.on_update(self)


@dataclass(frozen=True)
class DiagnosisTask(WorkerTask):
    distance: str
    seed: int

    def run(self, data: Dataset) -> dict[str, Any]:
        # Imported on the worker, so that the coordinating process never loads JAX.
        from graphworth.diagnostics.neighborhoods import diagnose

        return diagnose(data, distance=self.distance, seed=self.seed, quick=True).to_dict()


def run_plan(
    keys: StoreKeys, store: TrialStore, run: RunJobs, progress: Progress, provenance: dict[str, Any]
) -> tuple[AuditResult, ModelComparison]:
    """Run `keys.plan`.

    Args:
        provenance: The fields `command`, `source` and `versions` of `RunMetadata`.

    Returns:
        The result, and the comparison of the largest label budget with its test predictions.
    """
    plan, fold_count = keys.plan, keys.plan.fold_count
    searches = [
        FoldSearch(plan, store, keys, budget, fold, progress.record_trial)
        for budget in plan.splits
        for fold in range(fold_count)
    ]
    progress.total = plan.trial_count
    progress.on_update(progress)
    diagnosis, *searched = run(
        [_diagnose_table(keys, store), *(s.search_models() for s in searches)]
    )
    budget_results = []
    for index, budget in enumerate(plan.splits):
        folds = slice(index * fold_count, (index + 1) * fold_count)
        comparison = ModelComparison(Scorer(plan, budget), searched[folds])
        result = comparison.compare_sides()
        if result.verdict == "helps":
            members = [[s.trial for s in f.list_graph_members()] for f in comparison.levels[3]]
            sizes = zip(members, plan.splits[budget], strict=True)
            fit_count = sum(len(trials) * len(inner) for trials, inner in sizes)
            progress.total += len(CONTROLS) * fit_count * max(plan.protocol.final_runs, 1)
            jobs = list(map(FoldSearch.run_controls, searches[folds], members))
            result = comparison.compare_sides(run(jobs))
        budget_results.append(result)

    scorer = comparison.scorer
    trials = [trial for fold in searched for search in fold for _, trial in search.trials]
    statuses, graphs = Counter(trial.status for trial in trials), comparison.summarize_graphs()
    metadata = RunMetadata(
        seed=plan.seed,
        protocol=plan.protocol.to_dict(),
        distance=plan.protocol.distance,
        recall=min((trial.recall for trial in trials if trial.recall is not None), default=None),
        test_to_train=scorer.test_to_train,
        data_hash=keys.data_hash,
        trials={status: statuses[status] for status in ("finished", "pruned", "diverged")},
        **provenance,
    )
    most_selected = max(graphs, key=lambda name: len(graphs[name].champion_folds))
    audit = AuditResult(
        **vars(result),
        task=plan.task.name,
        score=plan.metric.name,
        margin=float(plan.margin),
        data=plan.dataset.get_summary(),
        split=plan.dataset.split,
        models=summarize_models(scorer, comparison.searches),
        levels=comparison.summarize_levels(),
        graphs=graphs,
        best_graph=most_selected if result.verdict == "helps" else None,
        budgets=tuple(budget_results) if scorer.labels_per_class else (),
        diagnosis=diagnosis,
        method=metadata,
        warnings=(*plan.warnings, *_list_warnings(scorer, statuses)),
    )
    return audit, comparison


def _diagnose_table(keys: StoreKeys, store: TrialStore) -> Job[dict[str, Any] | None]:
    plan, key = keys.plan, keys.get_diagnosis_key()
    if not plan.protocol.diagnostics:
        return None
    if (diagnosis := store.load_diagnosis(key)) is None:
        task = DiagnosisTask(plan.protocol.distance, plan.seed)
        (diagnosis,) = yield [Submission(task, on_result=partial(store.save_diagnosis, key))]
    return diagnosis | {"name": plan.dataset.name}  # a renamed file resumes the same run


def _list_warnings(scorer: Scorer, statuses: Counter) -> list[str]:
    plan, budget, warnings = scorer.plan, scorer.labels_per_class, []

    def count_smallest_class(*parts: np.ndarray) -> int:
        y = plan.dataset.targets.values[np.concatenate(parts)]
        return int(np.bincount(y, minlength=plan.task.output_count).min())

    if statuses["diverged"]:
        warnings.append(
            f"{statuses['diverged']} of {statuses.total()} trials diverged and were excluded."
        )
    if incomplete_count := sum(not count_smallest_class(split.test) for split in scorer.splits):
        warnings.append(
            f"A class is absent from the test rows of {incomplete_count} of the folds, which makes "
            "their scores vary more. Fewer folds would reduce that."
        )
    smallest = min(count_smallest_class(split.train, split.validation) for split in scorer.splits)
    if budget and smallest < budget:
        warnings.append(
            f"The budget is {budget} labels per class, but one class had only {smallest}."
        )
    return warnings
