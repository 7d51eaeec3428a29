"""Encoding a split and building its graphs, from its training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from graphworth.data.dataset import Dataset
from graphworth.data.encoding import Encoder
from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import Model, NodeData, TrainingData
from graphworth.pipeline.config import FitConfig
from graphworth.pipeline.splitters import Split
from graphworth.relations.graph_features import concatenate_columns
from graphworth.relations.relation import FoldGraphs, FoldInput, NodeTable, Relation
from graphworth.relations.target_encoding import encode_target, estimate_key_effect
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Classification, Task

Control = Literal["no edges", "rewired"]
CONTROLS: tuple[Control, ...] = ("no edges", "rewired")

MIN_KEY_LEVELS = 12
# The training rows from which a key's level gets a one-hot column, by the key's significance.
MIN_KEY_LEVEL_ROWS = {True: 30, False: 200}


@dataclass(frozen=True)
class GraphKey:
    """One graph of a fold. `k` is None for a relation without it, and 0 for no edges."""

    relation: str
    k: int | None = None
    control: Control | None = None

    @property
    def is_empty(self) -> bool:
        return self.k == 0 or self.control == "no edges"


@dataclass(frozen=True)
class Fold:
    """A prepared split. It contains no test labels."""

    encoder: Encoder
    data: TrainingData  # without a graph or target encodings
    target_encodings: dict[str, np.ndarray]  # by the key's name
    graphs: dict[tuple[str, Control | None], FoldGraphs]

    def get_training_data(self, model: Model, key: GraphKey | None) -> TrainingData:
        nodes, graph, recall = self.data.nodes, None, None
        x = self._x_with_encodings if "target_encoding" in model.preprocessing else nodes.x
        if key and key.is_empty:
            graph = Adjacency.from_edges((len(nodes.targets), len(nodes.targets)))
        elif key:
            graphs = self.graphs[key.relation, key.control]
            graph, recall = graphs.by_k[key.k], graphs.recall
        return replace(self.data, nodes=NodeData(x, nodes.targets, graph), recall=recall)

    @cached_property
    def _x_with_encodings(self) -> Any:
        x, encodings = self.data.nodes.x, list(self.target_encodings.values())
        return concatenate_columns(x, encodings) if encodings else x


def make_task(dataset: Dataset) -> Task:
    return Classification(len(dataset.classes))


def prepare_fold(
    dataset: Dataset,
    split: Split,
    config: FitConfig,
    relations: Sequence[Relation],
    keys: Sequence[GraphKey],
) -> Fold:
    """Encode all rows, and build the graphs of `relations` that `keys` refer to."""
    task, targets = make_task(dataset), dataset.targets.restrict_to(split.train)
    significance = _test_keys(dataset, split, targets, task) if config.encode_keys else {}
    min_level_rows = {i: MIN_KEY_LEVEL_ROWS[value] for i, value in significance.items()}
    encoder = Encoder.fit(dataset.features.select_rows(split.fit), config.scale, min_level_rows)
    x = encoder.transform(dataset.features)
    nodes = NodeTable(x, targets, dataset.time, dataset.links, dataset.edges)
    fold_input = FoldInput(nodes, split.fit, split.validation, config.graph)
    by_name, graphs = {relation.name: relation for relation in relations}, {}
    for name, control in dict.fromkeys((k.relation, k.control) for k in keys if not k.is_empty):
        build = by_name[name].build_random_graphs if control else by_name[name].build_graphs
        graphs[name, control] = build(fold_input)
    data = TrainingData(
        NodeData(x, targets),
        task,
        split.validation,
        dataset.targets.values[split.validation],
        task.compute_weights(targets, config.weighting_metric),
        task.predict_dummy(dataset.targets[np.r_[split.fit, split.validation]]),
        layout={} if sparse.issparse(x) else encoder.get_layout(),
    )
    names = [dataset.schema.categorical[i] for i, value in significance.items() if value]
    encodings = {
        name: encode_target(get_key_codes(dataset, name), targets, task, config.graph.seed)
        for name in dict.fromkeys([*dataset.links, *names])
    }
    return Fold(encoder, data, encodings, graphs)


def get_key_codes(dataset: Dataset, name: str) -> np.ndarray:
    """The value codes of a link or a categorical feature."""
    if name in dataset.links:
        return dataset.links[name]
    return dataset.features.categorical[:, dataset.schema.categorical.index(name)].astype(np.int64)


def _test_keys(dataset: Dataset, split: Split, targets: Targets, task: Task) -> dict[int, bool]:
    """Whether each key predicts the label of held-out rows, by its index among the categoricals.

    A key without an effect is left out but for its very frequent levels, since its columns would
    only add noise. So is one whose values seldom recur in the validation rows, as across groups.
    """
    significance = {}
    for index, codes in enumerate(dataset.features.categorical.T):
        if len(np.unique(codes[split.fit])) > MIN_KEY_LEVELS:
            recurs = np.isin(codes[split.validation], codes[split.train]).mean() > 0.1
            effect = estimate_key_effect(codes, targets, task)
            significance[index] = bool(recurs) and effect.is_significant
    return significance
