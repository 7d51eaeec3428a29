"""Conversion of the estimators that graphworth 0.1 saved with joblib or pickle.

Those files refer to classes and functions that no longer exist. Each is unpickled as a plain
record, and only this module knows the records' names and attributes.
"""

import pickle
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self
from unittest import mock

import joblib
import numpy as np
import polars as pl
import sklearn
from joblib.numpy_pickle import NumpyUnpickler

from graphworth.data.encoding import Encoder
from graphworth.data.schema import Column, Schema
from graphworth.data.table_options import TableOptions
from graphworth.data.types.cells import normalize_ids
from graphworth.exceptions import InputError
from graphworth.models.interface import Model, Parameters
from graphworth.models.linear import extract_parameters
from graphworth.models.registry import MODELS
from graphworth.models.user import wrap_classifier
from graphworth.neighbors.search_options import SearchOptions
from graphworth.pipeline.estimators import GraphClassifier
from graphworth.pipeline.inference import FittedPipeline, Member
from graphworth.pipeline.neighbor_features import NeighborFeatures, index_distinct_rows
from graphworth.relations.builder import BuilderRelation
from graphworth.relations.edge_set import DEFAULT_EDGE_SET, EdgeRelation
from graphworth.relations.links import LinkRelation
from graphworth.relations.relation import FittedRelation, GraphOptions, NodeTable
from graphworth.tasks.targets import Targets
from graphworth.tasks.task import Classification
from graphworth.utils.files import write_atomically
from graphworth.utils.imports import add_working_directory_to_path

JOBLIB_FILE = "model.joblib"
ESTIMATOR_CLASSES = {
    "graphworth.models.estimators.GraphClassifier": GraphClassifier,
    "graphworth.models.neighbor_features.NeighborFeatures": NeighborFeatures,
}
UNCHANGED_CLASSES = ("graphworth.graphs.graph.Graph",)
MAX_EXACT_ROW_COUNT = 50_000  # above it, search="auto" was approximate in graphworth 0.1


def migrate_joblib_file(path: Path, directory: Path) -> Path:
    """Convert the file `path`, which is unpickled and so must be trusted.

    Returns:
        `directory`, as a model directory, if the file is one estimator. Otherwise a joblib file in
        it, which has the same object with each estimator converted.
    """
    loader = _Loader()
    content, estimators = loader.load_file(path), loader.estimators
    if not estimators:
        raise InputError(f"{path} holds no GraphClassifier or NeighborFeatures of graphworth 0.1.")
    if not any(hasattr(estimator, "schema_") for estimator in estimators):
        raise InputError(f"The estimator in {path} is not fitted. Create it again in Python.")
    loader.resolve_placeholders()
    loader.require_readable_trees()
    is_single = len(estimators) == 1 and content is estimators[0]
    for estimator in estimators:
        _convert_estimator(estimator)
    if is_single and type(content) in ESTIMATOR_CLASSES.values():
        content.save(directory)
        return directory
    return _write_joblib_file(content, directory / JOBLIB_FILE)


def _write_joblib_file(content: Any, path: Path) -> Path:
    if path.exists():
        raise InputError(f"{path} already exists. Choose another --out.")
    try:
        with write_atomically(path) as temporary_path:
            joblib.dump(content, temporary_path)
    except pickle.PicklingError as error:
        raise InputError(
            f"The file holds an object that cannot be converted ({error}). A class or function of "
            "yours must be importable, and of graphworth's objects only estimators are converted."
        ) from error
    return path


class _Placeholder:
    """Replaces a class or function that is not importable. Calling it raises `InputError`."""

    message: str

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        raise InputError(cls.message)


class _EstimatorRecord:
    """The attributes of an estimator, until it becomes an instance of `estimator_class`."""

    estimator_class: type
    instances: list[Any]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.instances.append(self)


@dataclass
class _Loader:
    """Unpickles one file.

    Attributes:
        estimators: The estimators' records, each after those that it contains.
        placeholders: The class that replaces each name that is not importable.
        unreadable_tree_count: The number of scikit-learn trees of an incompatible version.
    """

    estimators: list[Any] = field(default_factory=list)
    placeholders: list[Any] = field(default_factory=list)
    unreadable_tree_count: int = 0

    def load_file(self, path: Path) -> Any:
        add_working_directory_to_path()
        # joblib.load takes no unpickler, and its decompression functions are private.
        patch = mock.patch.object(
            NumpyUnpickler, "find_class", autospec=True, side_effect=self._resolve_global
        )
        with path.open("rb") as file, patch:
            try:
                return joblib.load(file)
            except InputError:
                raise
            except Exception as error:  # invalid pickle data can raise any exception
                raise InputError(
                    f"{path} is not a complete joblib or pickle file ({error!r})."
                ) from error

    def resolve_placeholders(self) -> None:
        """Replace a fitted estimator's `graph` by its builder, and reject other placeholders."""
        replaced = []
        for estimator in self.estimators:
            graph = estimator.graph
            function = graph.func if isinstance(graph, partial) else graph
            if function in self.placeholders and hasattr(estimator, "schema_"):
                builder = _get_user_builder(_get_reader(estimator))
                estimator.graph = "knn" if builder is None else builder
                replaced.append(function)
        if messages := [item.message for item in self.placeholders if item not in replaced]:
            raise InputError(" ".join(messages))

    def require_readable_trees(self) -> None:
        """The forest builder is refitted, so only the user's trees must be readable."""
        builders = (getattr(_get_reader(item), "builder", None) for item in self.estimators)
        if self.unreadable_tree_count > sum(len(getattr(item, "_trees", ())) for item in builders):
            raise InputError(
                f"The file holds decision trees that scikit-learn {sklearn.__version__} cannot "
                "read. Install the version of scikit-learn that saved it, or fit the model again."
            )

    def _create_tree(self, tree_class: type, *arguments: Any) -> Any:
        try:
            return tree_class(*arguments)
        except TypeError:  # scikit-learn 1.10 added an argument
            self.unreadable_tree_count += 1
            return SimpleNamespace()

    def _resolve_global(self, unpickler: Any, module: str, name: str) -> Any:
        qualified_name, namespace = f"{module}.{name}", {"__module__": module}
        if module.partition(".")[0] == "graphworth" and qualified_name not in UNCHANGED_CLASSES:
            resolved: Any = ESTIMATOR_CLASSES.get(qualified_name) or type(name, (), namespace)
        else:
            try:
                resolved = NumpyUnpickler.__base__.find_class(unpickler, module, name)
            except (AttributeError, ImportError) as error:
                return self._create_placeholder(module, name, error)
        if qualified_name == "sklearn.tree._tree.Tree":
            return partial(self._create_tree, resolved)
        # The user's subclasses of the estimators have the same fitted attributes.
        if isinstance(resolved, type) and issubclass(resolved, (*ESTIMATOR_CLASSES.values(),)):
            attributes = {"estimator_class": resolved, "instances": self.estimators}
            return type(name, (_EstimatorRecord,), namespace | attributes)
        return resolved

    def _create_placeholder(self, module: str, name: str, error: Exception) -> type:
        remedy = (
            "Call graphworth.cli.main() from a script that defines or imports it."
            if module == "__main__"
            else "Install its module, or run the command in the directory that has it."
        )
        message = f"The file needs {module}.{name}, which cannot be imported ({error}). {remedy}"
        placeholder = type(name, (_Placeholder,), {"__module__": module, "message": message})
        self.placeholders.append(placeholder)
        return placeholder


def _convert_estimator(record: Any) -> None:
    """Convert in place, so that every object which refers to `record` gets the estimator."""
    record.__class__ = record.estimator_class
    if isinstance(record, GraphClassifier):
        record.__dict__ = vars(GraphClassifier()) | record.__dict__  # parameters added since
    if not hasattr(record, "schema_"):
        return
    schema = vars(record.schema_) | {
        "columns": tuple(Column(**vars(column)) for column in record.schema_.columns),
        "options": TableOptions(**vars(record.schema_.options)),
    }
    record.schema_ = Schema(**schema)
    if isinstance(record, GraphClassifier):
        _convert_classifier(record)
    else:
        _convert_neighbor_features(record)


def _convert_neighbor_features(estimator: Any) -> None:
    reader = estimator.reader_
    del estimator.reader_, estimator.edges_, estimator.keys_
    estimator.encoder_ = _convert_encoder(estimator.encoder_)
    estimator.relation_ = _convert_builder(reader, estimator.graph, is_approximate=False)
    estimator.row_hashes_, estimator.first_rows_ = index_distinct_rows(reader.known.x)


def _convert_classifier(estimator: Any) -> None:
    old, link_names, name = estimator.kept_, estimator.links_, estimator.model
    del estimator.kept_, estimator.links_
    model = MODELS[name] if isinstance(name, str) else wrap_classifier(type(name).__name__, name)
    reader, relation, link_encodings = old.reader, None, {}
    if hasattr(reader, "shares"):
        # A graph model with k = 0 has links but no encodings.
        link_encodings = dict(zip(link_names, reader.shares, strict=False))
    elif hasattr(reader, "wiring"):
        relation = _convert_given_graph(reader, link_names)
    else:
        is_large = len(reader.known.y) > MAX_EXACT_ROW_COUNT
        is_approximate = is_large if estimator.search == "auto" else estimator.search != "exact"
        relation = _convert_builder(reader, estimator.graph, is_approximate)
    predict = old.fitted.predict
    estimator.pipeline_ = FittedPipeline(
        encoder=_convert_encoder(old.encoder),
        task=Classification(len(estimator.classes_)),
        model=model,
        parameters=_convert_parameters(model, predict, old.sparse_products),
        target_encodings=link_encodings,
        relation=relation,
        hop_count=1 + getattr(reader, "hops", 0),
        # The trees' second argument is partial(_columns, class_count, with_labels).
        uses_neighbor_labels=model is MODELS["graph_trees"] and predict.args[1].args[1],
        probability_scale=None,
    )
    selected = relation.relation if relation else BuilderRelation()
    settings = {key: getattr(estimator, key) for key in model.search_parameters}
    estimator.members_ = [Member(model, settings, selected).to_dict() | {"weight": 1.0}]
    estimator.edge_options_ = {}
    if estimator.ids_ is not None:
        estimator.ids_ = normalize_ids(pl.Series(estimator.ids_.tolist())).to_numpy()


def _convert_encoder(old: Any) -> Encoder:
    return Encoder(old.fill, old.center, old.spread, old.bound, old.flagged, old.slots, old.width)


def _convert_parameters(model: Model, predict: partial[Any], is_sparse: bool) -> Parameters:
    """A model's parameters were the bound arguments of its prediction function."""
    if model.user_component is not None:
        return {"estimator": predict.args[0], "odds": predict.keywords["shift"]}
    if model.network is not None:
        _, weights, settings, training = predict.args
        options = {name: getattr(settings, name) for name in model.search_parameters}
        return {
            "options": options | {"include_self": training.include_self},
            "is_sparse": is_sparse and not training.batch,
            "weights": weights,
        }
    if model is MODELS["linear"]:
        return extract_parameters(predict.args[0])
    return {"booster": predict.args[0], "layout": {}}


def _convert_nodes(reader: Any, time: np.ndarray | None) -> NodeTable:
    return NodeTable(reader.known.x, Targets.from_codes(reader.known.y), time)


def _convert_builder(reader: Any, graph: Any, is_approximate: bool) -> FittedRelation:
    builder, search = reader.builder, SearchOptions(is_approximate)
    options = GraphOptions(tuple(map(int, builder.ks)), builder.distance, builder.seed, search)
    state = {"edges": reader.known.graph.direct, "user_builder": _get_user_builder(reader)}
    return BuilderRelation(builder=graph).fit(_convert_nodes(reader, builder.time), options, state)


def _get_reader(record: Any) -> Any:
    """The record with an estimator's training rows and graph, or None if it is not fitted."""
    return record.kept_.reader if hasattr(record, "kept_") else getattr(record, "reader_", None)


def _get_user_builder(reader: Any) -> Any:
    """The user's fitted builder, or None if the graph came from elsewhere."""
    builders = getattr(getattr(reader, "builder", None), "_builders", {})
    return next(iter(builders.values()), None)


def _convert_given_graph(reader: Any, link_names: tuple[str, ...]) -> FittedRelation:
    wiring = reader.wiring
    nodes = _convert_nodes(reader, wiring.time)
    if wiring.edges is not None:
        nodes = replace(nodes, edges={DEFAULT_EDGE_SET: wiring.edges})
        return EdgeRelation().fit(nodes, GraphOptions())
    nodes = replace(nodes, links=dict(zip(link_names, wiring.links, strict=True)))
    relation = LinkRelation(
        columns=list(link_names),
        is_transductive=wiring.reads_held_out,
        limits_held_out_sources=False,
    )
    return relation.fit(nodes, GraphOptions())
