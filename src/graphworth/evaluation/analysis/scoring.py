"""Scores and gains on the test rows, which is the only use of test labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphworth.evaluation.analysis.levels import LevelPrediction
from graphworth.evaluation.plan import Plan
from graphworth.evaluation.statistics import FoldScores, Gain, compute_paired_gain
from graphworth.pipeline.splitters import Split
from graphworth.tasks.metrics import Metric
from graphworth.tasks.metrics.confusion import compute_class_f1

FoldRuns = Sequence[Sequence[np.ndarray]]  # for each fold, each run's test predictions
PRIOR_DISAGREEMENT_COUNT = 2  # rows on which two sides are assumed to differ, however alike


@dataclass(frozen=True)
class Scorer:
    """For the folds of one label budget."""

    plan: Plan
    labels_per_class: int | None

    @cached_property
    def splits(self) -> list[Split]:
        return [inner[0] for inner in self.plan.splits[self.labels_per_class]]

    @cached_property
    def test_to_train(self) -> float:
        sizes = np.array([(len(s.test), len(s.test) / s.test_to_train) for s in self.splits])
        return float(sizes[:, 0].sum() / sizes[:, 1].sum())

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """The tested rows of each class that has any, each row counted once."""
        rows = np.unique(np.concatenate([split.test for split in self.splits]))
        return np.unique(self.plan.dataset.targets.values[rows], return_counts=True)[1]

    def list_scorable_folds(self, metric: Metric) -> list[int]:
        y, needs_two_classes = self.plan.dataset.targets.values, metric.response == "ranking"
        return [i for i, s in enumerate(self.splits) if not needs_two_classes or np.ptp(y[s.test])]

    def score_runs(self, runs: FoldRuns, metric: Metric | None = None) -> FoldScores:
        metric, scores = metric or self.plan.metric, []
        for fold in self.list_scorable_folds(metric):
            y_true = self._encode_labels(self.splits[fold].test)
            scores.append(np.mean([metric.compute(y_true, run.T) for run in runs[fold]]))
        return FoldScores.from_scores(scores)

    def score_level(
        self, folds: Sequence[LevelPrediction], metric: Metric | None = None
    ) -> FoldScores:
        metric = metric or self.plan.metric
        return self.score_runs([prediction.get_runs(metric) for prediction in folds], metric)

    def score_dummy(self) -> FoldScores:
        task, targets = self.plan.task, self.plan.dataset.targets
        return self.score_runs(
            [[np.tile(task.predict_dummy(targets[s.fit]), (len(s.test), 1))] for s in self.splits]
        )

    def score_classes(self, predictions: Sequence[np.ndarray]) -> dict[str, float]:
        """Each class's F1 over all folds."""
        y_true = self._encode_labels(np.concatenate([split.test for split in self.splits]))
        scores = compute_class_f1(y_true, np.concatenate(predictions).T).tolist()
        return dict(zip(map(str, self.plan.dataset.classes), scores, strict=True))

    def compute_gain(
        self, scores: FoldScores, baseline: FoldScores, metric: Metric | None = None
    ) -> Gain:
        """Signed so that more is better."""
        metric = metric or self.plan.metric
        signed = metric.sign * np.array([scores.folds, baseline.folds])
        # Nested ensembles can agree on every test row, and yet differ on new ones.
        has_floor = self.plan.protocol.selection == "ensemble" or not np.ptp(signed[0] - signed[1])
        min_error = has_floor * PRIOR_DISAGREEMENT_COUNT**0.5 * self._compute_resolution(metric)
        return compute_paired_gain(signed[0], signed[1], self.test_to_train, min_error)

    def _compute_resolution(self, metric: Metric) -> float:
        """About how much one row changes the score; more if the score averages over classes."""
        sizes = self.class_sizes
        if not metric.class_weight_exponent:
            return float(1 / sizes.sum())
        return float(np.sqrt(np.mean(1.0 / sizes**2)) / len(sizes))

    def _encode_labels(self, rows: np.ndarray) -> np.ndarray:
        return self.plan.task.encode_targets(self.plan.dataset.targets[rows])
