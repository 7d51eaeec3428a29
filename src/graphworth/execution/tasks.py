"""The units of work that an executor runs. Each is a pure function of its fields and its input."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphworth.data.dataset import Dataset
from graphworth.models.interface import Hyperparameters, Model, TrainingConfig, TrainingData
from graphworth.pipeline.config import FitConfig
from graphworth.pipeline.folds import Fold, GraphKey, prepare_fold
from graphworth.pipeline.splitters import Split
from graphworth.pipeline.trials import TrialResult, fit_model
from graphworth.relations.relation import Relation


class WorkerTask(ABC):
    """Its source, the data set or a prepared fold, is not a field, so it can stay on a cluster."""

    @property
    def label(self) -> str:
        """Tasks with one label take about the same time."""
        return type(self).__name__

    def select_input(self, source: Any) -> Any:
        """The part of the source that `run` needs, which is all that a local worker is sent."""
        return source

    @abstractmethod
    def run(self, data: Any) -> Any: ...


@dataclass(frozen=True)
class PrepareFoldTask(WorkerTask):
    """Its source is the data set. Its result is the source of the fold's other tasks."""

    split: Split
    config: FitConfig
    relations: list[Relation]
    keys: list[GraphKey]

    def run(self, data: Dataset) -> Fold:
        return prepare_fold(data, self.split, self.config, self.relations, self.keys)


@dataclass(frozen=True)
class TrialTask(WorkerTask):
    """Its source is a fold."""

    model: Model
    graph: GraphKey | None
    hyperparameters: Hyperparameters
    config: TrainingConfig
    seed: int
    test_rows: np.ndarray | None

    @property
    def label(self) -> str:
        return self.model.name

    def select_input(self, source: Fold) -> TrainingData:
        return source.get_training_data(self.model, self.graph)

    def run(self, data: TrainingData) -> TrialResult:
        return fit_model(
            self.model, data, self.hyperparameters, self.config, self.seed, self.test_rows
        )[1]
