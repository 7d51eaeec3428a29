"""`GraphClassifier`: any of the audit's models, as a scikit-learn classifier."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, make_dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from graphworth.data.conversion import (
    convert_rows,
    read_column,
    read_ids,
    read_new_table,
    read_times,
)
from graphworth.data.dataset import Dataset
from graphworth.data.features import Features
from graphworth.data.io.readers import read_table
from graphworth.data.loading import load_unguarded_dataset
from graphworth.data.selection import resolve_columns
from graphworth.data.table import Table
from graphworth.data.table_options import TableOptions
from graphworth.data.types.cells import normalize_levels, to_codes
from graphworth.exceptions import InputError, require_known
from graphworth.graphs.edges import join_edges, read_edges
from graphworth.models.interface import NEIGHBOR_COUNT, Model
from graphworth.models.registry import HYPERPARAMETERS, MODELS
from graphworth.models.user import wrap_classifier
from graphworth.pipeline.config import PipelineOptions, validate_value
from graphworth.pipeline.ensemble import FittedEnsemble, fit_ensemble
from graphworth.pipeline.inference import FittedPipeline, Member, fit_pipeline
from graphworth.pipeline.inputs import TableEstimator, draw_seed, encode_labels
from graphworth.pipeline.persistence import save_estimator
from graphworth.relations.builder import BuilderRelation
from graphworth.relations.edge_set import DEFAULT_EDGE_SET, make_edge_sets
from graphworth.relations.kinds import resolve_relations
from graphworth.relations.relation import NodeTable, Relation
from graphworth.tasks.metrics import METRICS

ENSEMBLE = "ensemble"

# The models' hyperparameters and the pipeline's options, as keyword parameters.
_RegisteredParameters: Any = make_dataclass(
    "_RegisteredParameters",
    [(p.name, Any, p.default) for p in HYPERPARAMETERS.values() if p is not NEIGHBOR_COUNT]
    + [(field.name, Any, field.default) for field in fields(PipelineOptions)],
    eq=False,
    repr=False,
    kw_only=True,
)


@dataclass(eq=False, repr=False)
class GraphClassifier(_RegisteredParameters, ClassifierMixin, TableEstimator):
    """A model with or without a graph. docs/estimators.md explains each parameter.

    `model` is one of the audit's, a scikit-learn classifier, or "ensemble" for that of `members`.
    The graph is the `edges` given to `fit`, or else that of the `link` columns, or else the one
    that the builder `graph` makes.
    """

    model: Any = "gcn"
    k: int = NEIGHBOR_COUNT.default
    graph: Any = "knn"
    _: KW_ONLY
    members: Sequence[str | Mapping[str, Any]] | None = None
    link: str | Sequence[str] | None = None
    group: str | None = None
    time: str | None = None
    id: str | None = None
    columns: Mapping[str, Any] | None = None
    scoring: str = "macro_f1"
    random_state: Any = None

    def fit(
        self,
        X: Any,
        y: Any,
        edges: Any = None,
        directed: bool = False,
        *,
        weight: str | None = None,
        index_base: int | None = None,
    ) -> Self:
        """A row whose label is None or NaN is only a source. `edges` are as `audit` takes them."""
        if y is None:
            raise InputError("GraphClassifier requires y to be passed, but the target y is None.")
        roles: dict[str, Any] = {n: getattr(self, n) for n in ("link", "group", "time", "id")}
        for name in self.columns or ():
            known = [field.name for field in fields(TableOptions) if field.name not in roles]
            require_known(name, known, "key of `columns`")
        options = TableOptions(**roles, **(self.columns or {}))
        table, graph = read_table(self._validate_input(X, reset=True), options), None
        edge_options: dict[str, Any] = {"weight": weight, "index_base": index_base}
        if edges is not None:
            id_column = resolve_columns(table, options).id
            graph, id_column = join_edges(
                edges, table, id_column=id_column, target=None, directed=directed, **edge_options
            )
            options = replace(options, id=id_column)
        classes, targets = encode_labels(y, len(table))
        dataset = load_unguarded_dataset(table, targets, tuple(classes), options)
        dataset = replace(dataset, edges=make_edge_sets(graph, dataset.time))
        given = list(resolve_relations(dataset).values())
        # Edges come first among the given relations, and the union of the links last.
        relation = (
            given[0 if dataset.edges else -1] if given else BuilderRelation(builder=self.graph)
        )
        return self.fit_dataset(dataset, classes, relation, edge_options)

    def fit_dataset(
        self,
        dataset: Dataset,
        classes: np.ndarray,
        relation: Relation,
        edge_options: Mapping[str, Any] | None = None,
    ) -> Self:
        """`fit` for a table that is already loaded, as an audit's is."""
        if len(classes) < 2:
            found = "one class" if len(classes) else "no labels"
            raise InputError(f"A classifier needs two classes or more, and y has {found}.")
        require_known(str(self.scoring), METRICS, "scoring")
        options = PipelineOptions(**_validate_values(vars(self), PipelineOptions.__annotations__))
        members = self._resolve_members(dataset, relation)
        self._set_input_attributes(dataset.schema)
        inputs = [
            m.relation.select_inputs(dataset) if m.model.uses_graph else dataset for m in members
        ]
        names = dict.fromkeys(name for required in inputs for name in required.links)
        dataset = replace(
            dataset, links={n: self._get_link_codes(dataset.features, n) for n in names}
        )
        arguments = (options, METRICS[self.scoring], draw_seed(self.random_state))
        self.pipeline_: FittedPipeline | FittedEnsemble
        if self._is_ensemble:
            self.pipeline_, weights = fit_ensemble(dataset, members, *arguments)
        else:
            self.pipeline_, weights = fit_pipeline(dataset, members[0], *arguments), np.ones(1)
        self.members_ = [
            member.to_dict() | {"weight": weight}
            for member, weight in zip(members, weights.tolist(), strict=True)
        ]
        self.classes_, self.transduction_ = classes, classes[self._complete_labels(dataset)]
        self.ids_ = dataset.ids if self._uses_edges else None
        self.edge_options_ = dict(edge_options or {})
        return self

    def predict_proba(self, X: Any, edges: Any = None, directed: bool = False) -> np.ndarray:
        """Probabilities at the training table's class frequencies, shape (row_count, class_count).

        In `edges`, the rows of X are numbered on from the training rows.
        """
        return self._predict_rows(X, edges, directed)[0]

    def predict(self, X: Any, edges: Any = None, directed: bool = False) -> np.ndarray:
        """The class that is best for `scoring`, which need not be the most probable one."""
        indices = self._predict_rows(X, edges, directed)[1].argmax(axis=1)
        return self.classes_[indices]

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Write the fitted model, without pickle, for `graphworth.load_model`."""
        check_is_fitted(self, "pipeline_")
        save_estimator(self, directory)

    @property
    def _is_ensemble(self) -> bool:
        return isinstance(self.model, str) and self.model == ENSEMBLE

    @property
    def _uses_edges(self) -> bool:
        return any(part.relation and part.relation.nodes.edges for part in self.pipeline_.parts)

    def _complete_labels(self, dataset: Dataset) -> np.ndarray:
        """The training table's class indices, with a prediction for each unlabelled row."""
        labels, rows = dataset.targets.values.copy(), np.flatnonzero(~dataset.targets.mask)
        if len(rows):
            predict = partial(FittedPipeline.predict_training_rows, dataset=dataset, rows=rows)
            labels[rows] = self.pipeline_.combine_predictions(predict)[1].argmax(axis=1)
        return labels

    def _predict_rows(self, X: Any, edges: Any, directed: bool) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self, "pipeline_")
        table = read_new_table(self.schema_, self._validate_input(X, reset=False))
        features, edge_sets, time = convert_rows(self.schema_, table), {}, None
        if relations := [part.relation for part in self.pipeline_.parts if part.relation]:
            if (
                any(m.get("graph") == DEFAULT_EDGE_SET for m in self.members_)
                and not self._uses_edges
            ):
                edges = None  # the members on edges got no weight
            if (edges is not None) != self._uses_edges:
                raise InputError(
                    "This model was fitted on edges, so it needs those of the new rows too: "
                    "predict(X, edges=...), or edges=[] if they have none."
                    if edges is None
                    else "This model was fitted without edges, so it cannot use any. Omit them."
                )
            time = read_times(self.schema_, table)
            is_sequence = isinstance(edges, list | tuple) or hasattr(edges, "shape")
            if edges is not None and not (is_sequence and not np.size(edges)):
                edge_sets = self._read_new_edges(relations[0].nodes, time, table, edges, directed)

        def predict_part(pipeline: FittedPipeline) -> np.ndarray:
            fitted, x = pipeline.relation, pipeline.encoder.transform(features)
            names = fitted.nodes.links if fitted else pipeline.target_encodings
            links = {name: self._get_link_codes(features, name) for name in names}
            if fitted and fitted.relation.is_transductive:
                links = {name: self._encode_new_values(table, name, links[name]) for name in links}
            new = NodeTable.from_features(x, links)
            return pipeline.predict(replace(new, time=time, edges=edge_sets))

        return self.pipeline_.combine_predictions(predict_part)

    def _read_new_edges(
        self, old: NodeTable, time: np.ndarray | None, table: Table, edges: Any, directed: bool
    ) -> dict[str, Any]:
        ids = None if self.ids_ is None else np.r_[self.ids_, read_ids(self.schema_, table)]
        # The edges of new rows seldom contain row 0, from which `index_base` is inferred.
        options = dict(self.edge_options_)
        options["index_base"] = options.get("index_base") or 0
        graph = read_edges(edges, len(old) + len(table), ids=ids, directed=directed, **options)
        return make_edge_sets(graph, None if time is None else np.r_[old.time, time])

    def _get_link_codes(self, features: Features, name: str) -> np.ndarray:
        if name not in self.schema_.categorical:
            raise InputError(
                f"A fitted model stores the values of the link '{name}' as a categorical feature. "
                "Do not drop that column, or make it numeric."
            )
        return features.categorical[:, self.schema_.categorical.index(name)].astype(np.int64)

    def _encode_new_values(self, table: Table, name: str, codes: np.ndarray) -> np.ndarray:
        """Also give codes to the values that no training row has, so that their rows are joined."""
        (column,) = (column for column in self.schema_.columns if column.name == name)
        new_codes = to_codes(normalize_levels(read_column(self.schema_, table, name)))
        return np.where((codes < 0) & (new_codes >= 0), len(column.levels) + new_codes, codes)

    def _resolve_members(self, dataset: Dataset, relation: Relation) -> list[Member]:
        if not self._is_ensemble:
            return [_resolve_member(vars(self), relation)]
        members, given = [], resolve_relations(dataset)
        for member in MODELS if self.members is None else self.members:
            values = dict(member) if isinstance(member, Mapping) else {"model": member}
            for name in values:
                require_known(name, ["model", "graph", *HYPERPARAMETERS], "key of a member")
            graph = values.get("graph")
            if graph == DEFAULT_EDGE_SET and not dataset.edges:
                raise InputError("A member's graph is 'edges'. Pass them: fit(X, y, edges=...).")
            named = given.get(graph) if isinstance(graph, str) else None
            selected = relation if graph is None else named or BuilderRelation(builder=graph)
            members.append(_resolve_member(vars(self) | values, selected))
        if not members:
            raise InputError("members must name at least one model; got none.")
        return members


def _resolve_member(values: Mapping[str, Any], relation: Relation) -> Member:
    model = _resolve_model(values["model"])
    validated = _validate_values(values, {n: p.annotation for n, p in HYPERPARAMETERS.items()})
    return Member(model, {name: validated[name] for name in model.search_parameters}, relation)


def _resolve_model(model: Any) -> Model:
    if hasattr(model, "fit"):
        return wrap_classifier(type(model).__name__, model)
    if not isinstance(model, str) or model not in MODELS:
        raise InputError(
            f"model must be a classifier, {ENSEMBLE} or one of {', '.join(MODELS)}; got {model!r}."
        )
    return MODELS[model]


def _validate_values(values: Mapping[str, Any], annotations: Mapping[str, Any]) -> dict[str, Any]:
    return {name: validate_value(name, values[name], kind) for name, kind in annotations.items()}
