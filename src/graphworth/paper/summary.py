"""The summary of a benchmark. Its field names are the keys of benchmark.json."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import wilcoxon

from graphworth.evaluation.results import AuditResult, ModelResult, Verdict, VersusMLP
from graphworth.evaluation.statistics import FoldScores, Gain, adjust_holm
from graphworth.paper.published import PublishedScore, load_published_scores
from graphworth.utils.versions import FORMAT_VERSION

OVERALL_COMPARISON = "with a graph over without"


@dataclass(frozen=True)
class ScoreSummary:
    """The mean and standard deviation of a score over the folds, and its published value."""

    mean: float
    std: float
    published: PublishedScore | None
    far: bool | None  # see PublishedScore.is_far_from


@dataclass(frozen=True)
class ModelSummary:
    uses_graph: bool
    macro_f1: ScoreSummary
    accuracy: ScoreSummary
    versus_mlp: VersusMLP | None


@dataclass(frozen=True)
class BestModel:
    model: str
    macro_f1: float


@dataclass(frozen=True, kw_only=True)
class DatasetSummary:
    """The results on one data set. The verdict and the tests use the benchmark's score."""

    distance: str
    verdict: Verdict
    gain: Gain
    seconds: float
    best_without_graph: BestModel
    paper_best: BestModel | None  # with or without a graph
    models: dict[str, ModelSummary]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class SignedRankTest:
    """Wilcoxon's signed-rank test on one mean gain per data set, following Demšar (2006)."""

    median_gain: float
    wins: int
    ties: int
    losses: int
    p_value: float
    holm_p_value: float | None  # adjusted over the models that are compared with the MLP


@dataclass(frozen=True, kw_only=True)
class BenchmarkSummary:
    """The summaries of all data sets, from which every output format is rendered."""

    format: int = FORMAT_VERSION
    score: str
    datasets: dict[str, DatasetSummary]
    across: dict[str, SignedRankTest]  # empty for a single data set


def summarize_audit(audit: AuditResult, seconds: float, paper_name: str | None) -> DatasetSummary:
    """Summarize one audit beside the published scores for the same distance.

    Args:
        audit: The audit's result.
        seconds: Its wall-clock time.
        paper_name: The data set's name in the paper, or None if it is not one of the paper's.
    """
    published = load_published_scores(paper_name, audit.method.distance) if paper_name else {}
    published_f1 = {name: scores["macro_f1"].mean for name, scores in published.items()}
    models = {n: _summarize_model(model, published.get(n, {})) for n, model in audit.models.items()}
    baseline_f1 = {name: m.macro_f1.mean for name, m in models.items() if not m.uses_graph}
    return DatasetSummary(
        distance=audit.method.distance,
        verdict=audit.verdict,
        gain=audit.gain,
        seconds=seconds,
        best_without_graph=_find_best_model(baseline_f1),
        paper_best=_find_best_model(published_f1) if published else None,
        models=models,
        warnings=audit.warnings,
    )


def compare_across_datasets(datasets: Sequence[DatasetSummary]) -> dict[str, SignedRankTest]:
    """Test the mean gains of the data sets against zero.

    Returns:
        The test of the audits' gains under `OVERALL_COMPARISON`, then that of each graph model
        against the MLP. Empty for fewer than two data sets.
    """
    if len(datasets) < 2:
        return {}
    gains: dict[str, list[float]] = {}
    for dataset in datasets:
        for name, model in dataset.models.items():
            if model.versus_mlp:
                gains.setdefault(f"{name} over mlp", []).append(model.versus_mlp.gain.mean)
    tests = {name: _test_gains(model_gains) for name, model_gains in gains.items()}
    p_values = adjust_holm([test.p_value for test in tests.values()])
    tests = {n: replace(tests[n], holm_p_value=p) for n, p in zip(tests, p_values, strict=True)}
    return {OVERALL_COMPARISON: _test_gains([dataset.gain.mean for dataset in datasets])} | tests


def _summarize_model(model: ModelResult, published: dict[str, PublishedScore]) -> ModelSummary:
    macro_f1 = _summarize_score(model.scores["macro_f1"], published.get("macro_f1"))
    accuracy = _summarize_score(model.scores["accuracy"], published.get("accuracy"))
    return ModelSummary(model.uses_graph, macro_f1, accuracy, model.versus_mlp)


def _summarize_score(measured: FoldScores, published: PublishedScore | None) -> ScoreSummary:
    is_far = published.is_far_from(measured.mean) if published else None
    return ScoreSummary(measured.mean, measured.std, published, is_far)


def _find_best_model(scores: dict[str, float]) -> BestModel:
    return BestModel(*max(scores.items(), key=lambda item: item[1]))


def _test_gains(gains: list[float]) -> SignedRankTest:
    wins, ties, losses = (np.sign(gains).tolist().count(sign) for sign in (1, 0, -1))
    p_value = float(wilcoxon(gains).pvalue) if any(gains) else 1.0
    return SignedRankTest(float(np.median(gains)), wins, ties, losses, p_value, holm_p_value=None)
