"""Graphs that join the rows which share a value of a column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from graphworth.data.dataset import Dataset
from graphworth.graphs.adjacency import Adjacency, count_pairs
from graphworth.relations.relation import FoldGraphs, FoldInput, Relation

RECENT_ROW_COUNT = 32


@dataclass(frozen=True, kw_only=True)
class LinkRelation(Relation):
    """The union of the links on `columns`, which are keys of `Dataset.links`."""

    kind = "link"
    columns: Sequence[str]
    # False only in a migrated model, whose new rows could all be sources. See `link_earlier_rows`.
    limits_held_out_sources: bool = True

    @classmethod
    def from_options(
        cls, dataset: Dataset, builders: Sequence[Any], is_transductive: bool
    ) -> list[Self]:
        """Each link alone, then all together."""
        subsets = [[name] for name in dataset.links]
        if len(subsets) > 1:
            subsets.append(list(dataset.links))
        # A held-out group has no training rows, so its rows aggregate from each other.
        group = [dataset.group] if dataset.time is None else None
        return [cls(columns=c, is_transductive=is_transductive or c == group) for c in subsets]

    @property
    def name(self) -> str:
        return f"link:{'+'.join(self.columns)}"

    def build_graphs(self, fold: FoldInput) -> FoldGraphs:
        nodes, sources = fold.nodes, self.get_source_rows(fold)
        training = fold.fit_rows if self.limits_held_out_sources else np.arange(len(nodes))
        graphs = [
            link_rows(nodes.links[name], sources)
            if nodes.time is None
            else link_earlier_rows(nodes.links[name], nodes.time, training, fold.validation_rows)
            for name in self.columns
        ]
        return FoldGraphs({None: reduce(add, graphs)})

    def build_random_graphs(self, fold: FoldInput) -> FoldGraphs:
        if fold.nodes.time is not None:
            return super().build_random_graphs(fold)
        # Shuffling the values avoids the quadratic number of edges in each group.
        nodes, sources = fold.nodes, self.get_source_rows(fold)
        links = {c: shuffle_links(nodes.links[c], sources, fold.options.seed) for c in self.columns}
        return self.build_graphs(replace(fold, nodes=replace(nodes, links=links)))

    def describe_sources(self, has_time: bool) -> str:
        if has_time:
            return f"up to {RECENT_ROW_COUNT} earlier rows with its value"
        return "any row with its value" if self.is_transductive else "training rows"

    def explain_missing_edges(self, dataset: Dataset) -> str:
        if all(np.bincount(dataset.links[c] + 1)[1:].max(initial=0) < 2 for c in self.columns):
            return "no two rows share a value. Link on a column whose values repeat"
        if dataset.time is not None:
            return super().explain_missing_edges(dataset)
        return (
            "rows that share a value always fall in one fold, so a test row has no training row "
            "as a neighbour. Give the same column to --link and --group, or pass --transductive"
        )

    def select_inputs(self, dataset: Dataset) -> Dataset:
        return replace(
            dataset, links={name: dataset.links[name] for name in self.columns}, edges={}
        )

    def get_estimator_params(self) -> dict[str, Any]:
        return {"link": tuple(self.columns)}

    def to_dict(self) -> dict[str, Any]:
        values = super().to_dict()
        if self.limits_held_out_sources:
            del values["limits_held_out_sources"]
        return values


def link_rows(values: np.ndarray, sources: np.ndarray) -> Adjacency:
    """Join each row to the other `sources` with its value code. The code -1 joins nothing."""
    row_count, group_count = len(values), max(int(values.max()) + 1, 1)
    targets, sources = np.flatnonzero(values >= 0), sources[values[sources] >= 0]
    return Adjacency(
        -count_pairs(sources, sources, (row_count, row_count)),
        count_pairs(targets, values[targets], (row_count, group_count)),
        count_pairs(values[sources], sources, (group_count, row_count)),
    )


def link_earlier_rows(
    values: np.ndarray, time: np.ndarray, training: np.ndarray, validation: np.ndarray
) -> Adjacency:
    """Join each row to the latest `RECENT_ROW_COUNT` rows that have its value and an earlier time.

    At most half of a held-out row's sources are held out, so that labelled rows remain among them
    however late it is. Validation rows are sources only for each other, so validation and test
    rows get training sources by the same rule.

    Args:
        values: Value codes, -1 for none, shape (row_count,).
        time: Each row's time, shape (row_count,).
        training: Indices of the training rows.
        validation: Indices of the validation rows.
    """
    part = np.full(len(values), 2)
    part[training], part[validation] = 0, 1
    # Ranks make (value, time) one sortable integer.
    keys = values * len(values) + np.unique(time, return_inverse=True)[1]
    rows = np.flatnonzero(values >= 0)
    remaining = np.full(len(values), RECENT_ROW_COUNT)
    edges = []
    for source_part in (1, 2, 0):
        sources = rows[part[rows] == source_part]
        sources = sources[np.argsort(keys[sources], kind="stable")]
        targets = rows[part[rows] == source_part] if source_part else rows
        start = np.searchsorted(keys[sources], values[targets] * len(values))
        stop = np.searchsorted(keys[sources], keys[targets])
        counts = np.minimum(
            stop - start, RECENT_ROW_COUNT // 2 if source_part else remaining[targets]
        )
        remaining[targets] -= counts
        offsets = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        edges.append((targets.repeat(counts), sources[stop.repeat(counts) - 1 - offsets]))
    target, source = np.concatenate(edges, axis=1)
    return Adjacency.from_edges(count_pairs(target, source, (len(values),) * 2))


def shuffle_links(values: np.ndarray, sources: np.ndarray, seed: int) -> np.ndarray:
    """Permute the value codes so that every row keeps its degree."""
    is_source = np.isin(np.arange(len(values)), sources)
    group_sizes = np.bincount(values + 1, is_source)[values + 1]
    strata = (is_source, np.where(values < 0, -1, group_sizes))
    shuffled = np.empty_like(values)
    random_order = np.lexsort((np.random.default_rng([seed, 702]).random(len(values)), *strata))
    shuffled[np.lexsort(strata)] = values[random_order]
    return shuffled
