"""One fold's test predictions at each level. No test label is used here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphworth.evaluation.plan import Plan
from graphworth.evaluation.search import SearchResult
from graphworth.pipeline.calibration import scale_probabilities
from graphworth.pipeline.stacking import Stack, ValidationLabels, fit_stacks
from graphworth.tasks.metrics import Metric

MIN_CONTROL_FRACTION = 0.05  # of the graph models' weight, from which a model has controls


@dataclass(frozen=True)
class LevelPrediction:
    """An ensemble, or a single selected model.

    Attributes:
        members: The models, each with its fraction of the weight.
        probabilities: Of the test rows, at the table's class frequencies.
        utilities: Of the same shape. The largest in a row is its predicted class.
        runs: A single model's runs, which are scored separately. An ensemble has none.
    """

    members: list[tuple[SearchResult, float]]
    probabilities: np.ndarray
    utilities: np.ndarray
    runs: Sequence[np.ndarray] = ()

    def get_runs(self, metric: Metric) -> Sequence[np.ndarray]:
        return self.runs or [self.utilities if metric.response == "class" else self.probabilities]

    def list_graph_members(self) -> list[SearchResult]:
        """The members that carry nearly all of the graph's effect."""
        members = [(search, weight) for search, weight in self.members if search.trial.graph]
        threshold = MIN_CONTROL_FRACTION * sum(weight for _, weight in members)
        return [search for search, weight in members if weight > threshold]


def predict_levels(plan: Plan, searches: Sequence[SearchResult]) -> dict[int, LevelPrediction]:
    """Ensemble the `searches` of one fold or, with `selection = "best"`, select among them."""
    finished = [search for search in searches if search.validation is not None]
    if plan.protocol.selection == "best" or all(search.trial.graph for search in finished):
        levels = {1: (1,), 2: (1, 2), 3: (2, 3)}
        return {n: _select_model(plan, searches, sources) for n, sources in levels.items()}
    trial = finished[0].trial
    splits = plan.splits[trial.labels_per_class][trial.fold]
    stacks = fit_stacks(
        [search.validation for search in finished if search.validation is not None],
        [plan.models[search.trial.model].level for search in finished],
        ValidationLabels.from_splits(plan.dataset, plan.task, splits, plan.fit_config),
    )
    return {level: _apply_stack(stack, finished) for level, stack in stacks.items()}


def _select_model(
    plan: Plan, searches: Sequence[SearchResult], levels: tuple[int, ...]
) -> LevelPrediction:
    candidates = (s for s in searches if plan.models[s.trial.model].level in levels)
    best = min(candidates, key=lambda search: search.error)
    probabilities = scale_probabilities(best.test, best.probability_scale)
    return LevelPrediction([(best, 1.0)], probabilities, best.test, best.runs)


def _apply_stack(stack: Stack, searches: Sequence[SearchResult]) -> LevelPrediction:
    probabilities = stack.compute_probabilities([search.test for search in searches])
    members = list(zip(searches, stack.weight_fractions.tolist(), strict=True))
    return LevelPrediction(members, probabilities, stack.compute_utilities(probabilities))
