"""The numbers of folds, repeats and inner folds, chosen from the table's size and class counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphworth.data.dataset import Dataset
from graphworth.evaluation.protocol import Protocol
from graphworth.exceptions import InputError
from graphworth.pipeline.config import LARGE_ROW_COUNT, count_affordable_fits
from graphworth.pipeline.splitters import TIME_TEST_FRACTION

HUGE_ROW_COUNT = 500_000
FOLD_COUNTS = (10, 5, 3)
MIN_CLASS_SIZE = 4
MIN_TEST_ROWS_PER_CLASS = 5
MAX_FOLDS_OF_ALL_REPEATS = 20


def get_min_class_size(protocol: Protocol) -> int:
    """A class needs a row in every test fold, and a few training rows."""
    return max(FOLD_COUNTS[0] if protocol.folds == "auto" else protocol.folds, MIN_CLASS_SIZE)


def resolve_resampling(
    protocol: Protocol, dataset: Dataset, sample: Any, label_count: int
) -> tuple[Protocol, tuple[str, ...]]:
    """Replace "auto" in `folds`, `repeats` and `inner_folds`.

    Args:
        protocol: The user's.
        dataset: Only its size, class counts and split method are used.
        sample: See `encode_sample`.
        label_count: Of the largest label budget.

    Returns:
        The protocol, and a warning if a rare class reduced the number of folds.
    """
    if dataset.is_ordered and protocol.repeats not in ("auto", 1):
        raise InputError(
            f"--repeats {protocol.repeats} needs random folds, and those of the split "
            f"'{dataset.split.method}' would be the same each time. Leave it out."
        )
    inner_count = protocol.count_inner_folds(sample, label_count, len(dataset.classes))
    fold_count, repeat_count, warnings = protocol.folds, 1, []
    if fold_count == "auto":
        usual = FOLD_COUNTS[(label_count > LARGE_ROW_COUNT) + (label_count > HUGE_ROW_COUNT)]
        sizes = np.bincount(dataset.targets.labeled_values)
        tested = sizes.min() * (1 if dataset.time is None else TIME_TEST_FRACTION)
        # Without repeats, three folds would leave the interval two degrees of freedom.
        fewest = FOLD_COUNTS[1 if dataset.is_ordered else 2]
        suitable = (n for n in FOLD_COUNTS if tested >= n * MIN_TEST_ROWS_PER_CLASS)
        fold_count = min(usual, max([fewest, *suitable]))
        if not dataset.is_ordered:
            fits = count_affordable_fits(sample, len(dataset.targets), len(dataset.classes))
            total = min(usual * fits // inner_count, MAX_FOLDS_OF_ALL_REPEATS)
            repeat_count = max(total, usual) // fold_count
        if fold_count < usual:
            warnings.append(
                f"The class '{dataset.classes[sizes.argmin()]}' has only {sizes.min()} rows, so "
                f"there are {fold_count} folds instead of {usual}, each testing about "
                f"{tested / fold_count:.0f} of them. Expect a wide interval."
            )
    if not protocol.prune:  # exactly the stated trials are run
        repeat_count, inner_count = 1, 1 if protocol.inner_folds == "auto" else inner_count
    repeats = repeat_count if protocol.repeats == "auto" else protocol.repeats
    resolved = replace(protocol, folds=fold_count, repeats=repeats, inner_folds=inner_count)
    return resolved, tuple(warnings)
