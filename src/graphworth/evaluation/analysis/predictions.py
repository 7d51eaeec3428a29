"""The two sides' out-of-fold predictions, as a table."""

import numpy as np
import polars as pl

from graphworth.evaluation.analysis.comparison import ModelComparison


def build_prediction_table(comparison: ModelComparison) -> pl.DataFrame:
    """One row for each of the table's, from the first repeat. An untested row has only a label."""
    dataset, fold_count = comparison.plan.dataset, int(comparison.plan.protocol.folds)
    splits = comparison.scorer.splits[:fold_count]
    classes = pl.Series(dataset.class_values, strict=False)
    test_rows = np.concatenate([split.test for split in splits])
    positions = np.full(len(dataset.targets), -1)
    positions[test_rows] = np.arange(len(test_rows))

    def gather_rows(values: pl.Series, indices: np.ndarray = positions) -> pl.Series:
        return values.gather(pl.Series(indices).replace(-1, None))

    folds = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    columns = {"row": pl.Series(np.arange(len(positions)))}
    if dataset.ids is not None:
        columns["id"] = pl.Series(dataset.ids.tolist())
    columns["fold"] = gather_rows(pl.Series(folds))
    columns["label"] = gather_rows(classes, dataset.targets.to_codes())
    probability_columns = {}
    for side, level in [("without_graph", 1), ("with_graph", 3)]:
        selected = comparison.levels[level][:fold_count]
        utilities = np.concatenate([prediction.utilities for prediction in selected])
        columns[side] = gather_rows(classes.gather(utilities.argmax(axis=1)))
        probabilities = np.concatenate([prediction.probabilities for prediction in selected])
        for name, values in zip(dataset.classes, probabilities.T, strict=True):
            probability_columns[f"{side}_p_{name}"] = gather_rows(pl.Series(values))
    return pl.DataFrame(columns | probability_columns)
