"""Selection of a split method that keeps dependent rows on one side of every fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import polars as pl

from graphworth.data.dataset import RowOrder, SplitMethod
from graphworth.data.guards.entities import estimate_entity_agreement
from graphworth.data.guards.grouping import find_group_column
from graphworth.data.guards.serial import (
    SerialDependence,
    detect_serial_dependence,
    has_short_label_runs,
)
from graphworth.data.guards.similarity import PairStatistics
from graphworth.data.guards.times import detect_times
from graphworth.data.selection import GROUP_REASON, ID_REASON, TIME_REASON, ColumnSelection
from graphworth.data.types.roles import UNIQUE_ID_REASON, are_integers
from graphworth.tasks.targets import Targets

MAX_TIE_FRACTION = 0.025  # half of a fold's test window under a time split
MAX_GAP_FRACTION = 0.025
RANDOM_SPLIT_HINT = "--no-auto-split splits at random."


@dataclass(frozen=True)
class OrderCandidate:
    column: str | None  # None is the order of the rows
    values: np.ndarray  # float64, with NaN for missing
    is_time: bool
    is_measurement: bool = False  # then only the other features are evidence of dependence


def choose_split(
    selection: ColumnSelection,
    targets: Targets,
    edge_index: np.ndarray | None,
    order_columns: Sequence[str | None] | None,
) -> tuple[SplitMethod, RowOrder | None]:
    """Choose the split, and set a detected group or time column in `selection.options`.

    Args:
        selection: The table's columns. A detected group or time column stops being a feature.
        targets: The table's labels. Only labelled rows are tested.
        edge_index: The edges under test, shape (2, edge_count).
        order_columns: The columns to test for serial dependence, with None for the row order. By
            default, all that can define an order.

    Returns:
        The method with its reason, and the row order if the folds are contiguous.
    """
    options = selection.options
    if options.time is not None:
        return SplitMethod("time", options.time, False, "--time was given."), None
    if options.group is not None:
        return SplitMethod("group", options.group, False, "--group was given."), None
    if options.no_auto_split or not options.guards:
        return SplitMethod("stratified", None, False, "The automatic split is turned off."), None

    statistics = PairStatistics(cache(selection.build_features), targets, np.random.default_rng(0))
    links = [selection.encode_keys(name) for name in options.link]
    group = None
    if not options.no_auto_group:
        group = find_group_column(selection, statistics, links, edge_index)
    for candidate in _iterate_order_candidates(selection, statistics, order_columns):
        # A generator for each candidate makes its result independent of the others.
        statistics = replace(statistics, rng=np.random.default_rng(0))
        if candidate.is_measurement:
            if group is not None:  # an entity's rows are also adjacent in its attributes
                break
            load_features = cache(partial(selection.build_features, candidate.column))
            statistics = replace(statistics, load_features=load_features)
        rows = statistics.rng.permutation(
            np.flatnonzero(targets.mask & ~np.isnan(candidate.values))
        )
        order = rows[np.argsort(candidate.values[rows], kind="stable")]
        dependence = detect_serial_dependence(statistics, order, links, edge_index)
        if dependence and group == candidate.column:
            group = None
        if dependence and not (
            group and _is_group_sufficient(selection, statistics, group, dependence)
        ):
            return _split_by_order(selection, targets, candidate, order, dependence)
    if group is not None:
        return _split_by_group(selection, group), None
    reason = "No dependence between rows was found, other than that of a relation under test."
    if edge_index is None and not links:
        reason = "No dependence between rows was found."
    return SplitMethod("stratified", None, False, reason), None


def _is_group_sufficient(
    selection: ColumnSelection, statistics: PairStatistics, group: str, dependence: SerialDependence
) -> bool:
    """Whether to split by `group` although the rows also depend on their order."""
    group_ids = selection.encode_keys(group)
    is_crossing = group_ids[dependence.first] != group_ids[dependence.second]
    first, second = dependence.first[is_crossing], dependence.second[is_crossing]
    random = statistics.rng.permutation(first)
    if is_crossing.mean() <= 0.1 or not statistics.estimate_label_contrast(first, second, random):
        return True
    # In a series, rows with equal decimals are usually adjacent readings, not an entity.
    feature = selection.features.get(group)
    is_decimal = feature is not None and not are_integers(feature.values)
    return (
        not is_decimal and estimate_entity_agreement(statistics, group_ids) >= dependence.kappa / 2
    )


def _split_by_group(selection: ColumnSelection, name: str) -> SplitMethod:
    feature = selection.features.get(name)
    # A decimal that is constant for each entity identifies it, but is also a real attribute.
    if feature is None or are_integers(feature.values):
        selection.drop_column(name, f"a repeated identifier, and so {GROUP_REASON}")
    selection.options = replace(selection.options, group=name)
    entity_count = selection.encode_keys(name).max() + 1
    reason = (
        f"Column '{name}' identifies entities with several rows each ({entity_count:,} values), "
        f"so the rows of each value stay in one fold. --keep '{name}' makes it an ordinary "
        f"feature, and {RANDOM_SPLIT_HINT}"
    )
    return SplitMethod("group", name, True, reason)


def _split_by_order(
    selection: ColumnSelection,
    targets: Targets,
    candidate: OrderCandidate,
    order: np.ndarray,
    dependence: SerialDependence,
) -> tuple[SplitMethod, RowOrder | None]:
    name, labels = candidate.column, targets.values[order]
    evidence = (
        f"Rows that are adjacent in {'the table' if name is None else repr(name)} have similar "
        f"features, and {dependence.agreement:.0%} of them have the same label, so"
    )
    run_counts = np.bincount(labels[np.r_[True, labels[1:] != labels[:-1]]])
    is_sorted_by_class = dependence.length >= 0.1 or np.median(run_counts) < 3
    if name and not is_sorted_by_class and _fits_time_folds(candidate, targets):
        if name not in selection.requested:
            selection.drop_column(name, TIME_REASON)
        selection.options = replace(selection.options, time=name)
        reason = f"{evidence} each fold is tested on later rows, as with --time."
        return SplitMethod("time", name, True, f"{reason} {RANDOM_SPLIT_HINT}"), None

    positions = np.random.default_rng(0).random(len(targets))  # kept for rows without a value
    rows = np.argsort(candidate.values, kind="stable")[: np.sum(~np.isnan(candidate.values))]
    # Unlabelled rows are a separate stratum.
    strata = (targets.values + targets.mask)[rows] if is_sorted_by_class else np.zeros(len(rows))
    for stratum in np.unique(strata):
        members = rows[strata == stratum]
        positions[members] = (np.arange(len(members)) + 0.5) / len(members)
    scope = " of each class" if is_sorted_by_class else ""
    reason = f"{evidence} each fold is a contiguous range{scope}. {RANDOM_SPLIT_HINT}"
    row_order = RowOrder(positions, min(dependence.length, MAX_GAP_FRACTION))
    return SplitMethod("contiguous", name, True, reason), row_order


def _fits_time_folds(candidate: OrderCandidate, targets: Targets) -> bool:
    """Whether every row has a time, no time fills a fold, and every class occurs early."""
    if not candidate.is_time or np.isnan(candidate.values).any():
        return False
    times, labels = candidate.values[targets.mask], targets.labeled_values
    weights = 1 / np.bincount(labels)[labels]
    mass = np.bincount(np.unique(times, return_inverse=True)[1], weights) / weights.sum()
    early_classes = np.unique(labels[times < np.quantile(times, 0.4)])
    return bool(mass.max() <= MAX_TIE_FRACTION and len(early_classes) == labels.max() + 1)


def _iterate_order_candidates(
    selection: ColumnSelection,
    statistics: PairStatistics,
    order_columns: Sequence[str | None] | None,
) -> Iterator[OrderCandidate]:
    """Yield time columns, which alone give a direction; then row order, counters, numbers."""
    options, row_count = selection.options, len(selection.table)
    excluded = {options.target, *options.link, *selection.table.annotations}
    counters, measurements = [], []
    for cells in selection.table.frame:
        if cells.name in excluded or not (order_columns is None or cells.name in order_columns):
            continue
        times = detect_times(selection, cells)
        reason = selection.dropped.get(cells.name, "")
        if times is not None:
            tie_sizes = np.unique(times[~np.isnan(times)], return_counts=True)[1]
            if len(tie_sizes) and tie_sizes.max() <= MAX_TIE_FRACTION * row_count:
                yield OrderCandidate(cells.name, times, is_time=True)
        elif reason in (ID_REASON, UNIQUE_ID_REASON):
            counters.append(cells)
        elif (feature := selection.features.get(cells.name)) and feature.column.kind == "numeric":
            measurements.append(feature)
    if order_columns is None or None in order_columns:
        yield OrderCandidate(None, np.arange(float(row_count)), is_time=False)
    for cells in counters:
        digits = cells.cast(pl.String).str.extract(r"^\D*(\d+)(\.0*)?$")
        yield OrderCandidate(cells.name, digits.cast(pl.Float64).to_numpy(), is_time=False)
    for feature in measurements:
        if has_short_label_runs(statistics, feature.values):
            yield OrderCandidate(feature.column.name, feature.values, False, is_measurement=True)
