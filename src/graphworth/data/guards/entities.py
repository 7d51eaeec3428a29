"""Detection of a column that identifies entities, such as patients, with several rows each."""

from collections.abc import Sequence

import numpy as np

from graphworth.data.guards.similarity import PairStatistics, combine_codes

MIN_ENTITIES = 10
MIN_FEATURE_CONTRAST = 0.1
MIN_LABEL_CONTRAST = 0.2
PURE_LABEL_CONTRAST = 0.75
# With this many values, pure labels are sufficient evidence, whatever the features.
MIN_ENTITIES_WITHOUT_FEATURES = 50
MIN_INTERNAL_EDGE_FRACTION = 0.2


def has_label_agreement(
    statistics: PairStatistics, shuffled_rows: np.ndarray, values: np.ndarray
) -> bool:
    """Screen a column: whether rows with equal values have the same class more than by chance.

    Args:
        statistics: The table's labels.
        shuffled_rows: The indices of the labelled rows, in random order.
        values: The column, shape (row_count,).
    """
    rows = shuffled_rows[np.argsort(values[shuffled_rows])]
    is_equal = np.diff(values[rows]) == 0
    if is_equal.sum() < len(rows) / 10:
        return False
    agreement = np.mean(np.diff(statistics.targets.values[rows])[is_equal] == 0)
    chance = statistics.chance_agreement
    return bool(agreement - chance >= MIN_LABEL_CONTRAST * (1 - chance))


def is_entity_column(statistics: PairStatistics, codes: np.ndarray, is_ordered: bool) -> bool:
    """Test whether the rows that share a value are dependent.

    Args:
        statistics: The labels, and the features without the tested column.
        codes: Each row's value as a dense code, or -1, shape (row_count,).
        is_ordered: Whether the codes are the ranks of numbers. Rows with adjacent values of a
            measurement are almost as alike as rows with equal values, so they are the baseline.
    """
    rows = np.flatnonzero((codes >= 0) & statistics.targets.mask)
    values, y = codes[rows], statistics.targets.values[rows]
    entity_count = np.count_nonzero(np.bincount(values))
    # A category with few levels can legitimately be a strong predictor.
    threshold = np.clip(MIN_ENTITIES / entity_count, MIN_LABEL_CONTRAST, PURE_LABEL_CONTRAST)
    if estimate_entity_agreement(statistics, codes) < threshold:
        return False

    def sample_baseline(strata: np.ndarray) -> np.ndarray:
        if not is_ordered:
            return statistics.sample_partners(rows, strata)
        return _sample_next_value_rows(statistics.rng, rows, values, strata)

    near, far = statistics.sample_partners(rows, values), sample_baseline(np.zeros_like(y))
    contrast = statistics.estimate_label_contrast(*_select_distinct(rows, near, far))
    if entity_count >= MIN_ENTITIES_WITHOUT_FEATURES and contrast >= PURE_LABEL_CONTRAST:
        return True
    near, far = statistics.sample_partners(rows, combine_codes(y, values)), sample_baseline(y)
    contrast = statistics.estimate_feature_contrast(*_select_distinct(rows, near, far))
    return contrast >= MIN_FEATURE_CONTRAST


def estimate_entity_agreement(statistics: PairStatistics, codes: np.ndarray) -> float:
    """Return Cohen's kappa between the labels of rows with equal codes; 0 if not significant."""
    rows = np.flatnonzero((codes >= 0) & statistics.targets.mask)
    near, far = statistics.sample_partners(rows, codes[rows]), statistics.rng.permutation(rows)
    return statistics.estimate_label_contrast(*_select_distinct(rows, near, far))


def is_explained_by_relation(
    statistics: PairStatistics,
    codes: np.ndarray,
    links: Sequence[np.ndarray],
    edge_index: np.ndarray | None,
) -> bool:
    """Whether a link or the edges under test mostly join rows of the same entity."""
    relations = [] if edge_index is None else [tuple(edge_index)]
    for link in links:
        rows = np.flatnonzero(link >= 0)
        if len(rows):
            relations.append(_select_distinct(rows, statistics.sample_partners(rows, link[rows])))
    fractions = np.bincount(codes + 1)[1:] / len(codes)
    threshold = max(MIN_INTERNAL_EDGE_FRACTION, 2 * float(fractions @ fractions))
    return any(
        np.sum((codes[source] == codes[target]) & (codes[source] >= 0)) > threshold * len(source)
        for source, target in relations
    )


def _select_distinct(rows: np.ndarray, *partners: np.ndarray) -> tuple[np.ndarray, ...]:
    """Remove the rows that are their own partner."""
    is_distinct = np.all([partner != rows for partner in partners], axis=0)
    return tuple(part[is_distinct] for part in (rows, *partners))


def _sample_next_value_rows(
    rng: np.random.Generator, rows: np.ndarray, values: np.ndarray, strata: np.ndarray
) -> np.ndarray:
    """Pair each row with a random row of its stratum with the next larger value, or itself."""
    keys = combine_codes(strata, values)
    order = np.argsort(keys, kind="stable")
    _, starts, key_index, sizes = np.unique(keys[order], True, True, True)
    next_index = np.minimum(key_index + 1, len(starts) - 1)
    candidates = order[starts[next_index] + rng.integers(sizes[next_index])]
    is_valid = (next_index > key_index) & (strata[candidates] == strata[order])
    partners = np.empty_like(rows)
    partners[order] = rows[np.where(is_valid, candidates, order)]
    return partners
