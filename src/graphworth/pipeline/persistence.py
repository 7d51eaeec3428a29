"""A fitted estimator as a versioned model directory. docs/estimators.md describes the format."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
from sklearn.base import clone

from graphworth.data.encoding import Encoder
from graphworth.data.schema import Schema
from graphworth.exceptions import InputError
from graphworth.models.registry import MODELS
from graphworth.models.user import wrap_classifier
from graphworth.pipeline.ensemble import FittedEnsemble
from graphworth.pipeline.inference import FittedPipeline
from graphworth.pipeline.stacking import Stack
from graphworth.relations.kinds import relation_from_dict
from graphworth.relations.relation import FittedRelation, GraphOptions, NodeTable
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import TASKS
from graphworth.utils.archive import make_damage_error, read_archive, write_archive
from graphworth.utils.versions import FORMAT_VERSION, get_library_versions

OUTPUT_CONFIG = "_sklearn_output_config"  # the attribute that `set_output` writes


def save_estimator(estimator: Any, directory: str | os.PathLike[str]) -> None:
    """Write the parameters and the fitted attributes, whose names end in an underscore."""
    params = _convert_series(estimator.get_params(deep=False))
    attributes = {
        name: value
        for name, value in vars(estimator).items()
        if name.endswith("_") or name == OUTPUT_CONFIG
    }
    pipeline = attributes.get("pipeline_")
    relations = [part.relation for part in pipeline.parts] if pipeline else [estimator.relation_]
    params = _replace_builder(params, relations)
    if params.get("members"):
        params["members"] = [_replace_builder(member, relations) for member in params["members"]]
    content = {
        "estimator": type(estimator).__name__,
        "versions": get_library_versions(),
        "params": params,
        "attributes": {name: _export_attribute(value) for name, value in attributes.items()},
    }
    write_archive(Path(directory).expanduser(), content, FORMAT_VERSION)


def read_estimator(
    directory: str | os.PathLike[str], classes: Iterable[type], custom_components: Iterable[Any]
) -> Any:
    """Restore an instance of one of `classes`, or of a subclass among `custom_components`."""
    path, components = Path(directory).expanduser(), list(custom_components)
    content = read_archive(path, FORMAT_VERSION, components)
    by_name = {cls.__name__: cls for cls in (*components, *classes) if isinstance(cls, type)}
    try:
        if (class_name := content["estimator"]) not in by_name:
            raise InputError(
                f"The model in {path} has the class {class_name}. Import it, and pass it: "
                f"load_model(path, custom_components=[{class_name}])."
            )
        estimator = by_name[class_name](**content["params"])
        for name, value in content["attributes"].items():
            setattr(estimator, name, _restore_attribute(name, value))
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        raise make_damage_error(path, error) from error
    return estimator


def _replace_builder(params: Any, relations: list[FittedRelation | None]) -> Any:
    """A `graph` function cannot be stored, but the builder that it returned is valid too."""
    if not isinstance(params, Mapping) or isinstance(params.get("graph", ""), str):
        return params
    graph = params["graph"]
    states = (r.get_state() for r in relations if r and r.relation.user_component is graph)
    builder = next(states, {}).get("user_builder", graph)
    is_builder = hasattr(builder, "kneighbors_graph") and not isinstance(builder, type)
    return {**params, "graph": clone(builder, safe=False) if is_builder else "knn"}


def _convert_series(value: Any) -> Any:
    """Convert each pandas or Polars sequence, such as `X.columns[:2]`, to a list."""
    if isinstance(value, Mapping):
        return {key: _convert_series(item) for key, item in value.items()}
    return value.to_list() if hasattr(value, "to_list") else value


def _export_attribute(value: Any) -> Any:
    if isinstance(value, FittedEnsemble):
        members = [list(map(_export_attribute, member)) for member in value.members]
        return {"members": members, "stack": vars(value.stack)}
    if isinstance(value, FittedPipeline):
        parts = {name: _export_attribute(part) for name, part in vars(value).items()}
        model = None if value.model.user_component is not None else value.model.name
        return parts | {"model": model, "task": [value.task.name, value.task.output_count]}
    if isinstance(value, FittedRelation):
        return {
            "relation": value.relation.to_dict(),
            "nodes": vars(value.nodes) | {"targets": vars(value.nodes.targets)},
            "options": asdict(value.options),
            "state": value.get_state(),
        }
    if isinstance(value, Schema):
        return msgspec.json.decode(msgspec.json.encode(value))
    return vars(value) if isinstance(value, Encoder) else value


def _restore_attribute(name: str, value: Any) -> Any:
    name = name.removesuffix("_")
    if name == "pipeline" and "stack" in value:
        members = [[_restore_attribute(name, fit) for fit in fits] for fits in value["members"]]
        return FittedEnsemble(members, Stack(**value["stack"]))
    if name == "pipeline":
        parts = {key: _restore_attribute(key, part) for key, part in value.items()}
        if value["model"]:
            model = MODELS[value["model"]]
        else:
            model = wrap_classifier("user", value["parameters"]["estimator"])
        task_name, output_count = value["task"]
        parts.update(model=model, task=TASKS[task_name](output_count))
        return FittedPipeline(**parts)
    if name == "relation" and value is not None:
        nodes = NodeTable(**value["nodes"] | {"targets": Targets(**value["nodes"]["targets"])})
        options = msgspec.convert(value["options"], GraphOptions)
        return relation_from_dict(value["relation"]).fit(nodes, options, value["state"])
    if name == "schema":
        return msgspec.convert(value, Schema)
    return Encoder(**value) if name == "encoder" else value
