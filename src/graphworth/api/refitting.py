"""`Result.best_estimator`: the recommended model, fitted on the audit's whole table."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from graphworth.api.sources import read_source
from graphworth.data.dataset import Dataset
from graphworth.data.loading import load_dataset
from graphworth.data.table import Table
from graphworth.data.table_options import TableOptions
from graphworth.evaluation.recommendation import Recommendation, recommend_ensemble, recommend_model
from graphworth.evaluation.results import AuditResult, MemberResult
from graphworth.exceptions import InputError, require_known
from graphworth.graphs.builders import BUILDERS
from graphworth.models.registry import MODELS
from graphworth.pipeline.config import PipelineOptions
from graphworth.pipeline.estimators import ENSEMBLE, GraphClassifier
from graphworth.relations.builder import BuilderRelation
from graphworth.relations.kinds import resolve_relations
from graphworth.relations.relation import Relation

INHERITED_TABLE_OPTIONS = ("numeric", "keep", "missing", "decimal", "date_format", "split_copies")


def reload_dataset(
    audit: AuditResult, options: TableOptions, table: Any, y: Any, data_dir: Any
) -> Dataset:
    """The audit's data set, from `table` or else from the recorded source."""
    table = audit.method.source if table is None else table
    if table is None:
        raise InputError(
            "This result does not hold its table. Pass it: best_estimator(table), or "
            "best_estimator(X, y)."
        )
    try:
        dataset = _load_as_audited(audit, *read_source(table, y, options, data_dir), y)
    except InputError as error:
        raise InputError(f"{error} best_estimator(table) takes the audit's table.") from error
    if dataset.compute_fingerprint() != audit.method.data_hash:
        raise InputError(
            f"The data of {dataset.name} differ from those that were audited, so the verdict may "
            "not hold for them. Pass the audited table, or audit this one."
        )
    return dataset


def _load_as_audited(audit: AuditResult, table: Table, options: TableOptions, y: Any) -> Dataset:
    """Apply the recorded decisions of the guards, which another release might not repeat."""
    features, group = {*audit.data["numeric"], *audit.data["categorical"]}, audit.data["group"]
    dropped = {name for name, reason in audit.data["dropped"].items() if reason != "constant"}
    columns = [*table.frame.columns, *dropped.intersection(table.matrix_names)]
    split = audit.split
    order_columns = [split.column] if split and split.method == "contiguous" else []
    # The column that orders contiguous folds is found again only in the role that it had.
    retained = {*features, options.target, *order_columns}
    options = replace(
        options,
        task="classification",
        drop=(*options.drop, *(name for name in columns if name not in retained)),
        keep=(*options.keep, *sorted(features & {group, *table.annotations})),
        group=group,
        allow_leaks=True,
        no_auto_group=True,
    )
    return load_dataset(table, y, options, order_columns=order_columns)


def fit_recommended_model(
    audit: AuditResult,
    dataset: Dataset,
    custom_components: Mapping[str, Any],
    level: str | None,
    is_single: bool,
) -> GraphClassifier:
    if level is not None:
        require_known(level, audit.levels or ["(single models were compared)"], "level")
    recommendation, options = recommend_ensemble(audit, level), dataset.schema.options
    if is_single:
        recommendation = Recommendation(
            None, (recommend_model(audit, bool(recommendation.graphs)),)
        )
    # New rows are never sources of a builder or a link, also after a transductive audit.
    given = resolve_relations(dataset)
    members = [
        _resolve_components(member, given, custom_components)
        for member in _exclude_graph_functions(recommendation.members)
    ]
    relation: Relation = BuilderRelation()
    params: dict[str, Any] = {"link": options.link or None}
    if recommendation.level:
        params |= {"model": ENSEMBLE, "members": members}
    elif (graph := members[0].pop("graph", None)) is None:
        params |= members[0]
    else:
        name = recommendation.graphs[0]
        relation = given[name] if name in given else BuilderRelation(builder=graph)
        params = relation.get_estimator_params() | members[0]
    estimator = GraphClassifier(
        group=dataset.group,
        time=options.time,
        id=options.id,
        columns=_describe_columns(dataset),
        scoring=audit.score,
        random_state=audit.method.seed,
        **{field.name: audit.method.protocol[field.name] for field in fields(PipelineOptions)},
        **params,
    )
    return estimator.fit_dataset(dataset, np.array(dataset.class_values), relation)


def _exclude_graph_functions(members: Sequence[MemberResult]) -> list[MemberResult]:
    """The user's graph function cannot be refitted, so it must not be the main graph model."""
    with_graph = [member for member in members if "graph" in member.settings]
    functions = [member for member in with_graph if member.model not in MODELS]
    for member in functions:
        cause = (
            f"your function {member.model!r}, which predicts only the rows that it is called with"
        )
        if member is with_graph[0]:
            raise InputError(
                f"The best model is {cause}. Call it on your table, with these settings: "
                f"{member.settings}."
            )
        logging.getLogger(__name__).warning(
            f"The ensemble leaves out {cause}. It had {member.weight:.0%} of the weight."
        )
    return [member for member in members if member not in functions]


def _resolve_components(
    member: MemberResult, relations: Mapping[str, Any], custom_components: Mapping[str, Any]
) -> dict[str, Any]:
    """A member's parameters, with the user's classifier or builder instead of its name."""
    params = {"model": member.model, **member.settings}
    for key, builtin in [("model", MODELS), ("graph", {**BUILDERS, **relations})]:
        if (name := params.get(key)) is None or name in builtin:
            continue
        if name not in custom_components:
            raise InputError(
                f"The best model needs your own {name!r}, which a run directory does not store. "
                f"Pass it again: best_estimator(own={{{name!r}: ...}})."
            )
        params[key] = custom_components[name]
    return params


def _describe_columns(dataset: Dataset) -> dict[str, Any]:
    """The audit's column roles as options, so that a clone, which has no guards, has the same."""
    schema = dataset.schema
    features = {column.name for column in schema.columns}
    options = {
        "drop": [name for name in schema.names if name not in features and name != schema.target],
        "categorical": schema.categorical,
        "date": [column.name for column in schema.columns if column.kind == "date"],
        **{name: getattr(schema.options, name) for name in INHERITED_TABLE_OPTIONS},
    }
    return {name: value for name, value in options.items() if value}
