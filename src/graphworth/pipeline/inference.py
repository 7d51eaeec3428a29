"""A model that is fitted on a whole table as on an audit's fold, and predicts new rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.data.dataset import Dataset
from graphworth.data.encoding import Encoder
from graphworth.exceptions import InputError
from graphworth.graphs.adjacency import Adjacency
from graphworth.models.interface import Hyperparameters, Model, NodeData, Parameters
from graphworth.pipeline.calibration import scale_probabilities
from graphworth.pipeline.config import PipelineOptions, encode_sample
from graphworth.pipeline.folds import GraphKey, get_key_codes, make_task, prepare_fold
from graphworth.pipeline.splitters import Split, split_for_deployment
from graphworth.pipeline.trials import fit_model, has_labeled_neighbors, preprocess_nodes
from graphworth.relations.graph_features import concatenate_columns
from graphworth.relations.relation import FittedRelation, NodeTable, Relation
from graphworth.relations.target_encoding import tabulate_target_encoding
from graphworth.tasks.metrics import Metric
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Task

DIVERGENCE_MESSAGE = "Training diverged. Lower learning_rate, or pass scale=True."

# Gives a pipeline's class-weighted probabilities.
Predict = Callable[["FittedPipeline"], np.ndarray]


@dataclass(frozen=True)
class Member:
    """A model to fit. `relation` is used only by a model with a graph."""

    model: Model
    hyperparameters: Hyperparameters
    relation: Relation

    @property
    def graph_key(self) -> GraphKey:
        k = self.hyperparameters.get("k", 0)
        return GraphKey(self.relation.name, k if self.relation.uses_k or not k else None)

    def to_dict(self) -> dict[str, Any]:
        """The names of the model and of any graph, the hyperparameters and the level."""
        settings = dict(self.hyperparameters)
        if not self.graph_key.is_empty:
            settings["graph"] = self.relation.name
            if not self.relation.uses_k:
                del settings["k"]
        return {"model": self.model.name, **settings, "level": self.model.level}


@dataclass(frozen=True, kw_only=True)
class FittedPipeline:
    """Everything that prediction needs.

    Attributes:
        parameters: The fitted parameters of `model`.
        target_encodings: For each key that the model target-encodes, `tabulate_target_encoding`.
        relation: None for a model without a graph, and for one with k = 0.
        hop_count: How far from a new row the graph can affect its prediction.
        uses_neighbor_labels: Whether the neighbour features include the labels.
        probability_scale: See `fit_probability_scale`.
    """

    encoder: Encoder
    task: Task
    model: Model
    parameters: Parameters
    target_encodings: dict[str, np.ndarray]
    relation: FittedRelation | None
    hop_count: int
    uses_neighbor_labels: bool
    probability_scale: tuple[float, ...] | None

    @property
    def parts(self) -> list["FittedPipeline"]:
        return [self]

    def combine_predictions(self, predict: Predict) -> tuple[np.ndarray, np.ndarray]:
        """The result of calling `predict` with each of `parts`.

        Returns:
            Probabilities at the table's class frequencies, and values of the same shape whose
            largest in each row is the predicted class.
        """
        weighted = predict(self)
        return scale_probabilities(weighted, self.probability_scale), weighted

    def predict(self, new: NodeTable) -> np.ndarray:
        """Class-weighted probabilities of encoded new rows, shape (row_count, class_count)."""
        if self.relation is not None:
            nodes = gather_nodes(self.relation, new, *self.relation.transform(new, self.hop_count))
        else:
            encodings = [table[new.links[name]] for name, table in self.target_encodings.items()]
            graph = Adjacency.from_edges((len(new), len(new))) if self.model.uses_graph else None
            x = concatenate_columns(new.x, encodings)
            nodes = NodeData(x, Targets.make_unlabeled(len(new)), graph)
        return self._predict_rows(nodes, np.arange(len(nodes.targets))[-len(new) :])

    def predict_training_rows(self, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
        """Like `predict`, for `rows` of the table that the pipeline was fitted on."""
        if self.relation is None:
            x = self.encoder.transform(dataset.features.select_rows(rows))
            keys = {name: get_key_codes(dataset, name)[rows] for name in self.target_encodings}
            return self.predict(NodeTable.from_features(x, keys))
        table, graph = self.relation.nodes, self.relation.get_training_graph()
        return self._predict_rows(NodeData(table.x, table.targets, graph), rows)

    def _predict_rows(self, nodes: NodeData, rows: np.ndarray) -> np.ndarray:
        nodes = preprocess_nodes(self.model, self.task, nodes, self.uses_neighbor_labels)
        return self.model.predict(self.parameters, self.task, nodes, rows)


def gather_nodes(
    relation: FittedRelation, new: NodeTable, sources: np.ndarray, graph: Adjacency
) -> NodeData:
    """The training rows `sources` followed by the new rows, as `relation.transform` orders them."""
    parts = [relation.nodes.x[sources], new.x]
    x = sparse.vstack(parts, format="csr") if sparse.issparse(new.x) else np.concatenate(parts)
    return NodeData(x, relation.nodes.targets[sources].append_unlabeled(len(new)), graph)


def fit_pipeline(
    dataset: Dataset, member: Member, options: PipelineOptions, metric: Metric, seed: int
) -> FittedPipeline:
    """Fit one model on all of `dataset`."""
    targets, sample = dataset.targets, encode_sample(dataset, options.scale)
    split = split_for_deployment(dataset, make_task(dataset), options.validation, seed)
    options = options.resolve_auto(sample, len(targets), int(targets.mask.sum()))
    (fit,) = fit_members(dataset, split, [member], options, metric, seed)
    if fit is None:
        raise InputError(DIVERGENCE_MESSAGE)
    return fit[0]


def fit_members(
    dataset: Dataset,
    split: Split,
    members: Sequence[Member],
    options: PipelineOptions,
    metric: Metric,
    seed: int,
) -> list[tuple[FittedPipeline, np.ndarray] | None]:
    """Each member's pipeline and validation probabilities, or None if it diverged.

    During training the validation rows are treated as new rows, and their labels are masked.
    Afterwards they are sources like any training row. No value of `options` may be "auto".
    """
    ks = {member.hyperparameters.get("k", 0) for member in members} - {0}
    config = options.to_fit_config(metric, tuple(sorted(ks)), seed)
    relations = {member.relation.name: member.relation for member in members}
    keys = [member.graph_key for member in members]
    fold = prepare_fold(dataset, split, config, list(relations.values()), keys)
    tables = {
        name: tabulate_target_encoding(
            get_key_codes(dataset, name), dataset.targets, fold.data.task
        )
        for name in fold.target_encodings
    }

    @cache
    def fit_relation(name: str, k: int) -> FittedRelation:
        table = NodeTable.from_dataset(relations[name].select_inputs(dataset), fold.data.nodes.x)
        return relations[name].fit(table, replace(config.graph, ks=(k,)))

    def fit_member(member: Member) -> tuple[FittedPipeline, np.ndarray] | None:
        model, hyperparameters, key = member.model, member.hyperparameters, member.graph_key
        data = fold.get_training_data(model, key if model.uses_graph else None)
        parameters, result = fit_model(model, data, hyperparameters, config.training, seed)
        if result.status == "diverged":
            return None
        pipeline = FittedPipeline(
            encoder=fold.encoder,
            task=data.task,
            model=model,
            parameters=parameters,
            target_encodings=tables if "target_encoding" in model.preprocessing else {},
            relation=None if key.is_empty else fit_relation(key.relation, hyperparameters["k"]),
            # One more than the layers, since GCN also needs the degrees of its farthest sources.
            hop_count=1 + hyperparameters.get("layers", 0),
            uses_neighbor_labels=has_labeled_neighbors(data),
            probability_scale=result.probability_scale,
        )
        return pipeline, result.validation_predictions

    return list(map(fit_member, members))
