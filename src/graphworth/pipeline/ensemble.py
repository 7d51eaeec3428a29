"""An ensemble that is fitted on a whole table as on an audit's fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphworth.data.dataset import Dataset
from graphworth.exceptions import InputError
from graphworth.pipeline.config import PipelineOptions, encode_sample
from graphworth.pipeline.folds import make_task
from graphworth.pipeline.inference import (
    DIVERGENCE_MESSAGE,
    FittedPipeline,
    Member,
    Predict,
    fit_members,
)
from graphworth.pipeline.splitters import split_for_deployment, split_inner_folds
from graphworth.pipeline.stacking import (
    LEVELS,
    Stack,
    ValidationLabels,
    average_predictions,
    fit_stacks,
)
from graphworth.tasks.metrics import Metric


@dataclass(frozen=True)
class FittedEnsemble:
    """`members` has, for each model with a weight in `stack`, its fit on each inner fold."""

    members: list[list[FittedPipeline]]
    stack: Stack

    @property
    def parts(self) -> list[FittedPipeline]:
        return [pipeline for member in self.members for pipeline in member]

    def combine_predictions(self, predict: Predict) -> tuple[np.ndarray, np.ndarray]:
        """See `FittedPipeline.combine_predictions`."""
        predictions = (average_predictions(list(map(predict, member))) for member in self.members)
        probabilities = self.stack.compute_probabilities(predictions)
        return probabilities, self.stack.compute_utilities(probabilities)


def fit_ensemble(
    dataset: Dataset, members: Sequence[Member], options: PipelineOptions, metric: Metric, seed: int
) -> tuple[FittedEnsemble, np.ndarray]:
    """Fit `members` and their weights. One that diverges is left out.

    Returns:
        The ensemble, and each member's fraction of the weight.
    """
    task, targets = make_task(dataset), dataset.targets
    sample = encode_sample(dataset, options.scale)
    inner_count = options.count_inner_folds(sample, int(targets.mask.sum()), task.output_count)
    split = split_for_deployment(dataset, task, options.validation, seed)
    splits = split_inner_folds(dataset, task, split, inner_count, options.validation, seed)
    options = options.resolve_auto(sample, len(targets), int(targets.mask.sum()))
    by_split = [
        fit_members(dataset, inner, members, options, metric, seed + index)
        for index, inner in enumerate(splits)
    ]
    fits = {
        index: [fit for fit in member_fits if fit]
        for index, member_fits in enumerate(zip(*by_split, strict=True))
        if all(member_fits)
    }
    if not fits:
        raise InputError(DIVERGENCE_MESSAGE)
    stack = fit_stacks(
        [np.concatenate([validation for _, validation in pairs]) for pairs in fits.values()],
        [members[index].model.level for index in fits],
        ValidationLabels.from_splits(dataset, task, splits, options.to_fit_config(metric, (), 0)),
    )[LEVELS[-1]]
    fractions = np.zeros(len(members))
    fractions[list(fits)] = stack.weight_fractions
    # With no signal every weight is 0, and one member then gives the predictions their shape.
    kept = np.flatnonzero(stack.weights) if stack.weights.any() else np.zeros(1, int)
    pipelines = [[pipeline for pipeline, _ in pairs] for pairs in fits.values()]
    return FittedEnsemble([pipelines[i] for i in kept], stack.select_members(kept)), fractions
