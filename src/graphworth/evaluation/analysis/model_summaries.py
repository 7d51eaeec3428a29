"""The table of single models, each with the hyperparameters that validation rows selected."""

from collections.abc import Callable, Sequence
from typing import Any

from graphworth.evaluation.analysis.scoring import Scorer
from graphworth.evaluation.plan import Plan, Trial
from graphworth.evaluation.results import ModelResult, TrialSummary, VersusMLP
from graphworth.evaluation.search import SearchResult
from graphworth.evaluation.statistics import FoldScores, adjust_holm, compute_unpaired_p_value
from graphworth.tasks.metrics import METRICS

FoldSearches = Sequence[Sequence[SearchResult]]


def summarize_models(scorer: Scorer, searches: FoldSearches) -> dict[str, ModelResult]:
    plan = scorer.plan
    best = {name: _select_model(plan, searches, name) for name in plan.models}
    runs = {name: [search.runs for search in folds] for name, folds in best.items()}
    scores = {name: scorer.score_runs(runs[name]) for name in plan.models}
    versus_mlp = _compare_with_mlp(scorer, scores)
    metrics = [m for m in METRICS.values() if len(scorer.list_scorable_folds(m)) > 1]
    selected = [s.trial for side in (False, True) for s in select_side(plan, searches, side)]
    return {
        name: ModelResult(
            **vars(scores[name]),
            uses_graph=model.uses_graph,
            chosen=tuple(describe_settings(search.trial) for search in best[name]),
            champion_folds=tuple(trial.fold for trial in selected if trial.model == name),
            scores={metric.name: scorer.score_runs(runs[name], metric) for metric in metrics},
            class_f1=scorer.score_classes([search.test for search in best[name]]),
            versus_mlp=versus_mlp.get(name),
            tried=_summarize_trials(searches, name),
        )
        for name, model in plan.models.items()
    }


def select_side(plan: Plan, searches: FoldSearches, uses_graph: bool) -> list[SearchResult]:
    """Each fold's best single model with a graph, or without one."""
    return _select_best(plan, searches, lambda trial: (trial.graph is not None) == uses_graph)


def describe_settings(trial: Trial) -> dict[str, Any]:
    return trial.settings | ({"graph": trial.graph} if trial.graph else {})


def _select_model(plan: Plan, searches: FoldSearches, name: str) -> list[SearchResult]:
    return _select_best(plan, searches, lambda trial: trial.model == name)


def _select_best(
    plan: Plan, searches: FoldSearches, is_candidate: Callable[[Trial], bool]
) -> list[SearchResult]:
    excluded = {plan.reference_graph} - {None}
    return [
        min(
            (s for s in fold if is_candidate(s.trial) and s.trial.graph not in excluded),
            key=lambda search: search.error,
        )
        for fold in searches
    ]


def _compare_with_mlp(scorer: Scorer, scores: dict[str, FoldScores]) -> dict[str, VersusMLP]:
    if (mlp := scores.get("mlp")) is None:
        return {}
    names = [name for name, model in scorer.plan.models.items() if model.uses_graph]
    gains = [scorer.compute_gain(scores[name], mlp) for name in names]
    p_values = adjust_holm([gain.p_value for gain in gains])
    return {
        name: VersusMLP(
            gain=gain,
            holm_p_value=p,
            unpaired_p_value=compute_unpaired_p_value(scores[name], mlp),
        )
        for name, gain, p in zip(names, gains, p_values, strict=True)
    }


def _summarize_trials(searches: FoldSearches, model: str) -> tuple[TrialSummary, ...]:
    folds = [
        [(t, r) for s in fold for t, r in s.trials if t.model == model and not (t.run or t.inner)]
        for fold in searches
    ]
    return tuple(
        TrialSummary(
            settings=describe_settings(pairs[0][0]), validation=tuple(r.score for _, r in pairs)
        )
        for pairs in zip(*folds, strict=True)
    )
