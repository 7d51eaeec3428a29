"""Detection of a column that alone determines the target."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from graphworth.data.guards.duplicates import can_split_groups
from graphworth.data.selection import ColumnSelection
from graphworth.exceptions import InputError
from graphworth.tasks.targets import Targets
from graphworth.utils.formatting import format_values

# Occupancy's Light, which is strong but legitimate, reaches 0.994.
LEAK_ACCURACY_THRESHOLD = 0.996
# A column with about one value per class is a recoded label, even if a few rows disagree.
RECODED_LABEL_F1_THRESHOLD = 0.97
MAX_RECODED_VALUES_PER_CLASS = 3
# One petal measurement separates two iris species, so a small table is tested only for recoding.
MIN_ROWS = 200
MIN_RECODED_LABEL_ROWS = 30
MIN_MINORITY_ROWS = 10
MAX_SCREEN_ROWS = 500
MIN_VALUES_PER_CLASS = 5  # a column with fewer distinct values is no measurement or identifier


def reject_leaking_links(selection: ColumnSelection, targets: Targets) -> None:
    """Raise `InputError` if a link joins rows by label. A link on many small entities is valid."""
    test = LeakTest(targets)
    for name in selection.options.link:
        codes = selection.encode_keys(name)
        is_entity = can_split_groups(codes, targets, MIN_VALUES_PER_CLASS * len(test.class_sizes))
        if name not in selection.options.keep and not is_entity and test.is_target_leak(codes):
            raise InputError(
                f"--link: column '{name}' alone gives the target away, so its edges would join "
                f"rows by their label. Link on another column, or pass --keep '{name}' if it is "
                "known before the label is."
            )


def drop_leaks(selection: ColumnSelection, targets: Targets) -> None:
    """Drop each feature that alone determines the target, and add a warning to `selection`."""
    test = LeakTest(targets)
    candidates = _iterate_candidates(selection, test.minority_size)
    leaks = {name: values for name, values in candidates if test.is_target_leak(values)}
    measurements = [
        name
        for name, values in leaks.items()
        if values.dtype.kind == "f"
        and len(np.unique(values)) > MIN_VALUES_PER_CLASS * len(test.class_sizes)
    ]
    if len(measurements) > (len(selection.features) + len(selection.matrix_indices)) / 2:
        selection.warnings.append(
            f"Each of {format_values(measurements)} alone predicts the target almost perfectly. "
            "They are most of the features, so the classes may be well separated, and they are "
            "kept. Pass --drop for any that is not known before the label is."
        )
        leaks = {name: values for name, values in leaks.items() if name not in measurements}
    for name in leaks:
        selection.drop_column(name, "gives the target away")
        selection.warnings.append(
            f"Column '{name}' alone gives the target away, so it is dropped. "
            f"--keep '{name}' keeps it."
        )


def _iterate_candidates(
    selection: ColumnSelection, minority_size: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and values of each feature that could be a leak."""
    for name, feature in selection.features.items():
        if name not in selection.requested:
            yield name, feature.values
    if (matrix := selection.table.matrix) is not None:
        # A leak must be nonzero in the rows of every class but one.
        indices = np.flatnonzero(matrix.getnnz(axis=0) >= 0.9 * minority_size)
        for index, column in zip(indices, matrix[:, indices].T.tocsr(), strict=True):
            name = selection.table.matrix_names[index]
            if name not in selection.requested and name not in selection.dropped:
                yield name, column.toarray()[0]


class LeakTest:
    """Tests columns against the labelled rows of one target."""

    def __init__(self, targets: Targets) -> None:
        self.rows, self.y = targets.labeled_rows, targets.labeled_values
        self.class_sizes = np.bincount(self.y)
        self.minority_size = len(self.y) - int(self.class_sizes.max())
        # A sample of the two largest classes excludes most columns.
        largest_classes = np.argsort(-self.class_sizes)[:2]
        self.screen_rows = [self.rows[self.y == c][:MAX_SCREEN_ROWS] for c in largest_classes]

    def is_target_leak(self, values: np.ndarray) -> bool:
        """Whether one column alone determines the target.

        Args:
            values: Floats with NaN for missing values, or category codes, shape (row_count,).
        """
        if len(self.y) < MIN_RECODED_LABEL_ROWS or self.minority_size < MIN_MINORITY_ROWS:
            return False
        first, second = (np.nan_to_num(values[rows], nan=np.inf) for rows in self.screen_rows)
        if _compute_overlap(first, second) > 0.25:
            return False
        low, high = sorted((np.sort(first), np.sort(second)), key=lambda x: x[len(x) // 2])
        is_separated = low[len(low) * 3 // 4] < high[len(high) // 4]
        has_repeats = (low[1:] == low[:-1]).any() or (high[1:] == high[:-1]).any()
        if not is_separated and not has_repeats:
            return False
        values = values[self.rows]
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        if self._is_recoded_label(codes, counts):
            return True
        if len(self.y) < MIN_ROWS:
            return False
        # Values that occur once are pooled: an amount that is recorded for one class only.
        pooled = np.where(counts[codes] == 1, len(counts), codes)
        if self._is_almost_perfect(self._is_majority_class(pooled)):
            return True
        is_ordered = bool(is_separated) and values.dtype.kind == "f"
        return is_ordered and self._is_almost_perfect(self._predict_by_range(values) == self.y)

    def _is_recoded_label(self, codes: np.ndarray, counts: np.ndarray) -> bool:
        """Whether a few values, or an indicator of the mode, nearly reproduce the labels."""
        class_count = len(self.class_sizes)
        if len(counts) > min(MAX_RECODED_VALUES_PER_CLASS * class_count, len(codes) / 5):
            codes = (codes == counts.argmax()).astype(int)
        contingency = np.zeros((codes.max() + 1, class_count))
        np.add.at(contingency, (codes, self.y), 1)
        predicted = contingency.argmax(axis=1)[codes]
        true_positives = np.bincount(self.y, predicted == self.y)
        predicted_sizes = np.bincount(predicted, minlength=class_count)
        f1 = 2 * true_positives / (self.class_sizes + predicted_sizes)
        return bool(f1.mean() >= RECODED_LABEL_F1_THRESHOLD)

    def _is_almost_perfect(self, is_correct: np.ndarray) -> bool:
        recalls = np.bincount(self.y, is_correct) / self.class_sizes
        # With a rare outcome, an uninformative column has a high accuracy too.
        return bool(is_correct.mean() >= LEAK_ACCURACY_THRESHOLD and recalls.mean() >= 0.98)

    def _is_majority_class(self, codes: np.ndarray) -> np.ndarray:
        """For each row, whether most of the other rows with its code have its class."""
        _, pairs, counts = np.unique(
            codes * len(self.class_sizes) + self.y, return_inverse=True, return_counts=True
        )
        return 2 * (counts[pairs] - 1) > np.bincount(codes)[codes] - 1

    def _predict_by_range(self, values: np.ndarray) -> np.ndarray:
        """Predict with one range of values for each class, and one class for missing values."""
        is_missing = np.isnan(values)
        predicted = np.full(len(values), np.bincount(self.y[is_missing], minlength=1).argmax())
        order = np.argsort(values)[: np.count_nonzero(~is_missing)]
        sorted_values, y = values[order], self.y[order]
        class_ranks = [np.flatnonzero(y == c) for c in np.unique(y)]
        class_ranks.sort(key=lambda ranks: ranks[len(ranks) // 2])
        if class_ranks:
            predicted[order] = y[class_ranks[0][0]]
        for lower, upper in pairwise(class_ranks):
            # A threshold at the first occurrence of a value never separates equal values.
            thresholds = np.searchsorted(sorted_values, sorted_values[upper])
            errors = np.searchsorted(upper, thresholds) - np.searchsorted(lower, thresholds)
            predicted[order[thresholds[errors.argmin()] :]] = y[upper[0]]
        return predicted


def _compute_overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Return the probability mass that the values of two samples have in common."""
    distinct, codes = np.unique(np.r_[first, second], return_inverse=True)
    histograms = [
        np.bincount(part, minlength=len(distinct)) / len(part)
        for part in np.split(codes, [len(first)])
    ]
    return float(np.minimum(*histograms).sum())
