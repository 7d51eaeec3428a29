"""The options of the pipeline, which a protocol and the estimators share."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta, inspect

from graphworth.data.dataset import Dataset
from graphworth.data.encoding import Encoder
from graphworth.exceptions import InputError
from graphworth.models.interface import TrainingConfig, ValidationConfig, is_sparse_enough
from graphworth.neighbors.search_options import SearchOptions
from graphworth.neighbors.vectors import choose_distance
from graphworth.relations.relation import GraphOptions
from graphworth.tasks.metrics import Metric

Count = Annotated[int, Meta(ge=1)]

LARGE_ROW_COUNT = 50_000
DEFAULT_BATCH_SIZE = 512
SAMPLE_ROW_COUNT = 5_000
MAX_INNER_FOLDS = 5
# A fit's cost is in cells: its rows times their width, each with an overhead.
CELL_BUDGET = 1.5e6
OVERHEAD_ROWS, OVERHEAD_CELLS_PER_CLASS = 500, 50
BOUND_NAMES = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


@dataclass(frozen=True)
class FitConfig:
    """Everything but the data, the model and the relation that determines a fit."""

    scale: bool
    class_weights: bool
    encode_keys: bool
    graph: GraphOptions
    training: TrainingConfig

    @property
    def weighting_metric(self) -> Metric | None:
        """The score that class weights and decision thresholds suit, if they are used."""
        return self.training.validation.metric if self.class_weights else None


@dataclass(frozen=True, kw_only=True)
class PipelineOptions:
    """docs/protocol.md explains each field."""

    validation: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    inner_folds: Count | Literal["auto"] = "auto"
    epochs: Count = TrainingConfig.epochs
    patience: Count = TrainingConfig.patience
    batch: Annotated[int, Meta(ge=0)] | Literal["auto"] = "auto"
    select: Literal["loss", "score"] = ValidationConfig.select
    penalty: Annotated[float, Meta(ge=0)] = TrainingConfig.penalty
    scale: bool = True
    class_weights: bool = True
    encode_keys: bool = True
    distance: Literal["auto", "euclidean", "cosine"] = "auto"
    search: Literal["auto", "exact", "approximate"] = "auto"
    include_self: bool = TrainingConfig.include_self

    def resolve_auto(self, sample: Any, row_count: int, label_count: int) -> Self:
        """Replace each "auto" for a table of this size. `sample` is from `encode_sample`."""
        chosen: dict[str, Any] = {
            "distance": choose_distance(sample),
            "search": "approximate" if row_count > LARGE_ROW_COUNT else "exact",
            "batch": DEFAULT_BATCH_SIZE if label_count > LARGE_ROW_COUNT else 0,
        }
        chosen = {name: value for name, value in chosen.items() if getattr(self, name) == "auto"}
        # Sparse input has so many weights that a step on a mini-batch would cost too much.
        if is_sparse_enough(sample):
            chosen["batch"] = 0
        return replace(self, **chosen)

    def count_inner_folds(self, sample: Any, label_count: int, class_count: int) -> int:
        if self.inner_folds != "auto":
            return self.inner_folds
        return min(count_affordable_fits(sample, label_count, class_count), MAX_INNER_FOLDS)

    def to_fit_config(self, metric: Metric, ks: tuple[int, ...], seed: int) -> FitConfig:
        """Call `resolve_auto` first."""
        training = TrainingConfig(
            ValidationConfig(self.select, metric),
            self.epochs,
            self.patience,
            self.penalty,
            self.include_self,
            int(self.batch),
        )
        graph = GraphOptions(ks, self.distance, seed, SearchOptions(self.search == "approximate"))
        return FitConfig(self.scale, self.class_weights, self.encode_keys, graph, training)


def count_affordable_fits(sample: Any, row_count: int, class_count: int) -> int:
    """How often each model can be fitted for one fold within `CELL_BUDGET`; at least once."""
    width = min(sample.shape[1], 5 * (sample != 0).sum() / sample.shape[0])
    cost = (row_count + OVERHEAD_ROWS) * (width + OVERHEAD_CELLS_PER_CLASS * (class_count + 1))
    return max(int(CELL_BUDGET / cost), 1)


def encode_sample(dataset: Dataset, scale: bool) -> Any:
    """A fixed random sample of the rows, encoded."""
    rows = np.random.default_rng(0).permutation(len(dataset.targets))[:SAMPLE_ROW_COUNT]
    sample = dataset.features.select_rows(rows)
    return Encoder.fit(sample, scale).transform(sample)


def validate_value(name: str, value: Any, annotation: Any) -> Any:
    """Convert `value` to the annotated type, or raise an `InputError` that names the parameter."""
    try:
        return msgspec.convert(value.item() if isinstance(value, np.generic) else value, annotation)
    except msgspec.ValidationError as error:
        rule = _describe_type(inspect.type_info(annotation))
        raise InputError(f"{name} must be {rule}; got {value!r}.") from error


def _describe_type(info: inspect.Type) -> str:
    match info:
        case inspect.UnionType():
            return ", or ".join(map(_describe_type, info.types))
        case inspect.LiteralType(values=(value,)):
            return repr(value)
        case inspect.LiteralType():
            return f"one of {', '.join(map(str, info.values))}"
        case inspect.IntType() | inspect.FloatType():
            bounds = {text: getattr(info, key) for key, text in BOUND_NAMES.items()}
            limits = " and ".join(
                f"{t} {bound}" for t, bound in bounds.items() if bound is not None
            )
            noun = "an integer" if isinstance(info, inspect.IntType) else "a number"
            return f"{noun} that is {limits}" if limits else noun
    return f"a {type(info).__name__.removesuffix('Type').lower()}"
