"""Everything that an audit will do, validated before any of it starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.data.dataset import Dataset
from graphworth.evaluation.protocol import Protocol
from graphworth.evaluation.resampling import resolve_resampling
from graphworth.exceptions import InputError
from graphworth.execution.executors import Workload
from graphworth.execution.tasks import PrepareFoldTask, TrialTask
from graphworth.models.interface import Model
from graphworth.models.registry import MODELS
from graphworth.models.user import wrap_classifier, wrap_graph_function
from graphworth.pipeline.config import FitConfig, encode_sample
from graphworth.pipeline.folds import Control, GraphKey, make_task
from graphworth.pipeline.splitters import Split, split_folds, split_inner_folds
from graphworth.relations.builder import BuilderRelation
from graphworth.relations.kinds import resolve_relations
from graphworth.relations.relation import FoldInput, NodeTable, Relation
from graphworth.tasks.metrics import Metric, get_metric
from graphworth.tasks.task import Task


@dataclass(frozen=True)
class Trial:
    """One fit. `settings` has k only for a relation that uses it, or as 0 for no edges."""

    labels_per_class: int | None
    fold: int
    model: str
    graph: str | None
    settings: dict[str, Any]
    run: int = 0  # 0 during the search, and from 1 for the final runs
    control: Control | None = None
    inner: int = 0  # the index of the inner fold; hyperparameters are selected on the first

    @property
    def graph_key(self) -> GraphKey | None:
        if self.graph is None:
            return None
        return GraphKey(self.graph, self.settings.get("k"), self.control)


@dataclass(frozen=True, eq=False)
class Plan:
    """An audit's inputs.

    Attributes:
        protocol: No value in it is "auto".
        reference_graph: A k-NN graph that is only compared with, and is never selected.
        splits: For each label budget, the inner folds of each fold of each repeat. The largest
            budget is last, and None is all labels.
        feature_count: After encoding.
        warnings: The data set's, and those about the folds.
    """

    dataset: Dataset
    task: Task
    protocol: Protocol
    models: dict[str, Model]
    relations: dict[str, Relation]
    reference_graph: str | None
    splits: dict[int | None, list[list[Split]]]
    metric: Metric
    margin: float
    seed: int
    feature_count: int
    warnings: tuple[str, ...]

    @property
    def fold_count(self) -> int:
        """Of all repeats together."""
        return int(self.protocol.folds) * int(self.protocol.repeats)

    @property
    def trial_count(self) -> int:
        """Without the controls, which only a verdict of `helps` needs."""
        return sum(
            len(grid) + self.protocol.count_reruns(len(inner))
            for grid in self.list_grids(None, 0)
            for folds in self.splits.values()
            for inner in folds
        )

    @cached_property
    def fit_config(self) -> FitConfig:
        ks = {trial.settings.get("k", 0) for grid in self.list_grids(None, 0) for trial in grid}
        return self.protocol.to_fit_config(self.metric, tuple(sorted(ks - {0})), self.seed)

    @property
    def user_components(self) -> dict[str, Any]:
        """The user's models and builders, by their names in the result."""
        parts: dict[str, Model | Relation] = {**self.models, **self.relations}
        return {n: p.user_component for n, p in parts.items() if p.user_component is not None}

    @property
    def workload(self) -> Workload:
        numeric, row_count = self.dataset.features.numeric, len(self.dataset.targets)
        cell_count = (
            10 * numeric.size / row_count if sparse.issparse(numeric) else self.feature_count
        )
        settings = [trial.settings for grid in self.list_grids(None, 0) for trial in grid]
        unit_count = max(s.get("hidden", 0) * s.get("layers", 0) for s in settings)
        edge_count = sum(self.fit_config.graph.ks) * len(self.relations)
        # Several copies of the table, in float32 and float64, and of a network's activations.
        byte_count = 40 * (cell_count + edge_count) + 12 * unit_count + 64 * self.task.output_count
        return Workload(self.dataset, byte_count, bool(self.user_components))

    def list_grids(self, labels_per_class: int | None, fold: int) -> list[list[Trial]]:
        """A fold's trials: one list for each model on each of its graphs."""
        grids = []
        for name, model in self.models.items():
            for graph in self.relations if model.uses_graph else [None]:
                points = self.protocol.expand_grid(model)
                if graph and not self.relations[graph].uses_k:
                    points = [{n: v for n, v in p.items() if n != "k" or not v} for p in points]
                unique = dict.fromkeys(tuple(point.items()) for point in points)
                grids.append([Trial(labels_per_class, fold, name, graph, dict(p)) for p in unique])
        return grids

    def get_split(self, trial: Trial) -> Split:
        return self.splits[trial.labels_per_class][trial.fold][trial.inner]

    def make_fold_task(self, trials: Sequence[Trial]) -> PrepareFoldTask:
        """The task that prepares the fold of `trials`, with the graphs that they need."""
        keys = list(dict.fromkeys(trial.graph_key for trial in trials if trial.graph_key))
        relations = list(self.relations.values())
        return PrepareFoldTask(self.get_split(trials[0]), self.fit_config, relations, keys)

    def make_trial_task(self, trial: Trial, pruning_threshold: float = np.inf) -> TrialTask:
        # All trials of a fold share a seed, so that they differ in their hyperparameters alone.
        entropy = [self.seed, 2, trial.fold, trial.run] + [trial.inner] * bool(trial.inner)
        seed = int(np.random.default_rng(entropy).integers(2**31 - 1))
        is_tested = trial.run or not self.protocol.final_runs
        return TrialTask(
            self.models[trial.model],
            trial.graph_key,
            trial.settings,
            replace(self.fit_config.training, pruning_threshold=pruning_threshold),
            seed,
            self.get_split(trial).test if is_tested else None,
        )


def make_plan(
    dataset: Dataset,
    protocol: Protocol,
    *,
    score: str,
    margin: float | None,
    seed: int,
    builders: Sequence[Any],
    labels_per_class: Sequence[int],
    classifiers: Mapping[str, Any] | None,
    graph_models: Mapping[str, Any] | None,
) -> Plan:
    metric, task = get_metric(score), make_task(dataset)
    margin = metric.default_margin if margin is None else margin
    if not 0 <= margin < 1:
        raise InputError(f"--margin must be at least 0 and below 1, such as 0.01; got {margin}.")
    if not 0 <= seed < 2**31:
        raise InputError(f"--seed must be between 0 and {2**31 - 1}; got {seed}.")
    if min(labels_per_class, default=2) < 2:
        raise InputError(
            "--labels-per-class must be 2 or more, one to train and one to validate; "
            f"got {min(labels_per_class)}."
        )
    budgets: list[int | None] = [*sorted(set(map(int, labels_per_class)))] or [None]
    row_count, class_sizes = len(dataset.targets), np.bincount(dataset.targets.labeled_values)
    label_count = int(class_sizes.clip(max=budgets[-1] or row_count).sum())
    sample = encode_sample(dataset, protocol.scale)
    protocol = protocol.resolve_auto(sample, row_count, label_count)
    protocol, warnings = resolve_resampling(protocol, dataset, sample, label_count)
    splits = {budget: _split_rows(dataset, task, protocol, seed, budget) for budget in budgets}
    protocol = replace(protocol, inner_folds=max(map(len, splits[budgets[-1]])))

    relations = resolve_relations(dataset, builders, protocol.transductive)
    knn = BuilderRelation(is_transductive=protocol.transductive)
    has_reference = bool(builders) and knn.name not in relations
    if has_reference or not relations:
        relations[knn.name] = knn
    plan = Plan(
        dataset,
        task,
        protocol,
        _resolve_models(protocol, classifiers or {}, graph_models or {}),
        relations,
        knn.name if has_reference else None,
        splits,
        metric,
        margin,
        int(seed),
        sample.shape[1],
        dataset.warnings + warnings,
    )
    _validate_splits(plan, [inner[0] for folds in splits.values() for inner in folds])
    return plan


def _split_rows(
    dataset: Dataset, task: Task, protocol: Protocol, seed: int, labels_per_class: int | None
) -> list[list[Split]]:
    options: dict[str, Any] = {"validation": protocol.validation, "seed": seed}
    split_repeat = partial(split_folds, dataset, task, labels_per_class=labels_per_class, **options)
    return [
        split_inner_folds(dataset, task, split, int(protocol.inner_folds), **options)
        for repeat in range(int(protocol.repeats))
        for split in split_repeat(fold_count=int(protocol.folds), repeat=repeat)
    ]


def _resolve_models(
    protocol: Protocol, classifiers: Mapping[str, Any], graph_models: Mapping[str, Any]
) -> dict[str, Model]:
    models = {name: MODELS[name] for name in protocol.models}
    for components, wrap in [(classifiers, wrap_classifier), (graph_models, wrap_graph_function)]:
        for name, component in components.items():
            if name in MODELS or name in models:
                raise InputError(f"A model is already called {name!r}. Give yours another name.")
            models[name] = wrap(name, component)
    for uses_graph, side in [(False, "without"), (True, "with")]:
        if all(model.uses_graph != uses_graph for model in models.values()):
            choices = ", ".join(name for name, m in MODELS.items() if m.uses_graph == uses_graph)
            raise InputError(f"An audit needs a model {side} a graph. Add one of {choices}.")
    return dict(sorted(models.items(), key=lambda item: item[1].uses_graph))


def _validate_splits(plan: Plan, splits: list[Split]) -> None:
    dataset, max_k = plan.dataset, max(plan.fit_config.graph.ks, default=0)
    nodes = NodeTable.from_dataset(dataset)
    folds = [FoldInput(nodes, split.fit, split.validation) for split in splits]
    for name, relation in plan.relations.items():
        # A builder's graph is too costly to build here, and is checked when it is built.
        graphs = (relation.build_graphs(fold).by_k[None] for fold in folds)
        has_edges = (g.compute_degrees()[s.test].any() for g, s in zip(graphs, splits, strict=True))
        if not relation.uses_k and not any(has_edges):
            cause = relation.explain_missing_edges(dataset)
            raise InputError(f"The graph {name!r} has no edge left for any test row: {cause}.")
    source_count = len(nodes) if plan.protocol.transductive else min(len(s.fit) for s in splits)
    if max_k >= source_count:
        raise InputError(
            f"k = {max_k} is too large: a fold has {source_count} rows to choose neighbours from, "
            f"so k can be at most {source_count - 1}. Set a smaller k in a protocol file."
        )
    has_single_class = any(np.ptp(dataset.targets.values[split.test]) == 0 for split in splits)
    if plan.metric.response == "ranking" and has_single_class:
        raise InputError(
            f"{plan.metric.label} needs two classes in every test fold, and one fold has a single "
            "class. Choose another --score, or ask for fewer folds in a protocol file."
        )
