"""Detection of serial dependence: rows that are adjacent in some order are alike.

Sorting independent rows also makes adjacent rows alike, but only as much as rows that are a few
percent of the table apart. So the test requires a local effect in the labels or in the features,
and compares rows only within the values of any column that the table is sorted by.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from graphworth.data.features import Features
from graphworth.data.guards.similarity import PairStatistics, combine_codes, locate_runs

MIN_ROWS = 100
FAR_LAG_FRACTION = 0.04
MAX_NEAR_LAG = 32  # series can be interleaved, such as the readings of several machines
MIN_LABEL_CONTRAST = 0.15
# The weaker the dependence of the labels, the better the features must identify adjacent rows
# before a model gains from it: the threshold is divided by the square of the label contrast.
MIN_FEATURE_CONTRAST = 0.03
# Where the table is sorted by label, adjacent labels are no evidence, so only the features count.
MIN_FEATURE_CONTRAST_IF_SORTED = 0.2
MIN_KEY_RUN_LENGTH = 4
MIN_RUN_CONTRAST = 0.5


@dataclass(frozen=True)
class SerialDependence:
    """The rows `first[i]` and `second[i]` are adjacent in the order, and dependent."""

    first: np.ndarray
    second: np.ndarray
    agreement: float  # the fraction of those pairs with one class
    kappa: float  # the same on the scale of Cohen's kappa, beyond what a link explains
    length: float  # the lag at which the labels become independent, as a fraction of the rows


def detect_serial_dependence(
    statistics: PairStatistics,
    order: np.ndarray,
    links: Sequence[np.ndarray],
    edge_index: np.ndarray | None,
) -> SerialDependence | None:
    """Test whether a random split would put near-duplicates of test rows in the training set.

    Args:
        statistics: The table's features and labels.
        order: Indices of labelled rows, in the order to test.
        links: For each link under test, each row's value code, or -1.
        edge_index: The edges under test, shape (2, edge_count).

    Returns:
        None if the rows are independent, or if a link or the edges explain the dependence.
    """
    if len(order) < MIN_ROWS:
        return None
    y, chance = statistics.targets.values[order], statistics.chance_agreement
    lags = range(1, int(np.clip(FAR_LAG_FRACTION * len(y) / 2, 1, MAX_NEAR_LAG)) + 1)
    agreements = np.array([_compute_agreement(y, lag) for lag in lags])
    # The smallest lag that is about as good as the best, so that noise does not select it.
    lag = 1 + int(np.argmax(agreements >= agreements.max() - 0.1 * abs(agreements.max() - chance)))
    rows, near = order[:-lag], order[lag:]
    contrast = 1.0
    for link in [np.zeros(len(statistics.targets), int), *links]:
        is_linked = (link[rows] == link[near]) & (link[rows] >= 0)
        partners = statistics.sample_partners(order, link[order])[:-lag]
        baseline = np.where(is_linked, partners, statistics.rng.permutation(rows))
        contrast = min(contrast, statistics.estimate_label_contrast(rows, near, baseline))
        if contrast < MIN_LABEL_CONTRAST:
            return None
    if edge_index is not None and _are_edges_local(edge_index, order, len(statistics.targets)):
        return None
    threshold = MIN_FEATURE_CONTRAST / contrast**2
    if np.count_nonzero(np.diff(y)) < len(np.unique(y)):
        threshold = MIN_FEATURE_CONTRAST_IF_SORTED
    if not _has_local_effect(statistics, order, lag, threshold):
        return None
    agreement = float(agreements[lag - 1])
    length = lag
    while length < len(y) / 10 and _compute_agreement(y, length) > chance + 0.1 * (1 - chance):
        length += lag * max(1, length // (4 * lag))
    return SerialDependence(rows, near, agreement, contrast, length / len(y))


def has_short_label_runs(statistics: PairStatistics, values: np.ndarray) -> bool:
    """A fast screen: whether the labels form runs along `values` that end within the far lag.

    A measurement that predicts the label changes its class frequencies far more slowly.
    """
    targets = statistics.targets
    y = targets.labeled_values[np.argsort(values[targets.mask])]
    far_lag = max(1, int(FAR_LAG_FRACTION * len(y)))
    contrast = _compute_agreement(y, 1) - _compute_agreement(y, far_lag)
    return contrast >= MIN_RUN_CONTRAST * (1 - statistics.chance_agreement)


def _compute_agreement(y: np.ndarray, lag: int) -> float:
    return float(np.mean(y[lag:] == y[:-lag]))


def _are_edges_local(edge_index: np.ndarray, order: np.ndarray, row_count: int) -> bool:
    """Whether the edges join rows that are close in `order` twice as often as random edges do."""
    rank = np.full(row_count, np.nan)
    rank[order] = np.arange(len(order)) / len(order)
    lengths = np.abs(rank[edge_index[0]] - rank[edge_index[1]])
    lengths = lengths[np.isfinite(lengths)]
    windows = FAR_LAG_FRACTION / np.array([1, 4, 16])
    return any(np.sum(lengths <= w) > (4 * w + 0.02) * len(lengths) for w in windows)


def _has_local_effect(
    statistics: PairStatistics, order: np.ndarray, lag: int, threshold: float
) -> bool:
    """Whether the features identify adjacent rows, in a way that sorting does not explain."""
    y = statistics.targets.values
    strata, is_fully_sorted = _find_sort_strata(statistics.load_features(), y, order)
    starts, sizes = locate_runs(strata)
    far_lags = np.minimum(FAR_LAG_FRACTION * (sizes if is_fully_sorted else len(order)), sizes / 2)
    # A multiple of the near lag stays in the same one of several interleaved series.
    far_lags = far_lags.astype(int) // lag * lag
    index = np.flatnonzero((far_lags > lag) & (np.arange(len(order)) + far_lags < starts + sizes))
    rows, near, far = order[index], order[index + lag], order[index + far_lags[index]]
    if statistics.estimate_feature_contrast(rows, near, far) >= threshold:
        return True
    # Features that drift slowly have no local effect, but still locate short runs of labels.
    if statistics.estimate_label_contrast(rows, near, far) < MIN_LABEL_CONTRAST:
        return False
    random = statistics.sample_partners(order, combine_codes(strata, y[order]))[index]
    return statistics.estimate_feature_contrast(rows, near, random) >= threshold


def _find_sort_strata(
    features: Features, y: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Find the columns that the rows are sorted by, from the first sort key to the last.

    Returns:
        For each element of `order`, the index of its run of equal discrete keys; and whether a
        continuous column is monotonic within those runs.
    """
    strata = np.zeros(len(order), int)
    while True:
        is_inside, is_fully_sorted = strata[1:] == strata[:-1], False
        for values in _iterate_columns(features, y, order):
            is_change = (values[1:] != values[:-1]) & is_inside
            run_count = strata[-1] + 1 + np.count_nonzero(is_change)
            if run_count > len(order) / MIN_KEY_RUN_LENGTH:
                is_rise = (values[1:] > values[:-1])[is_change]
                is_fully_sorted |= bool(is_change.any() and (is_rise.all() or not is_rise.any()))
            elif is_change.any():
                is_start = np.r_[True, is_change | ~is_inside]
                if len(np.unique(strata[is_start] + 1j * values[is_start])) == run_count:
                    strata = is_start.cumsum() - 1
                    break
        else:
            return strata, is_fully_sorted


def _iterate_columns(features: Features, y: np.ndarray, order: np.ndarray) -> Iterator[np.ndarray]:
    yield y[order]
    yield from (column[order] for column in features.categorical.T)
    if isinstance(features.numeric, np.ndarray):
        yield from (np.nan_to_num(column[order], nan=1e300) for column in features.numeric.T)
