"""The keys of stored results: hashes of all that each one depends on, and of nothing else."""

import hashlib
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from graphworth.evaluation.plan import Plan, Trial
from graphworth.execution.tasks import TrialTask
from graphworth.utils.versions import get_algorithm_version

VERSIONED_PACKAGES = ("sklearn", "lightgbm")  # their versions are part of every key


def hash_inputs(*inputs: Any) -> str:
    """Hash plain data, arrays and library estimators.

    Raises:
        TypeError: An input is anything else. The result of such an object can depend on globals,
            other modules or files, which no hash covers.
    """
    return hashlib.sha256(
        msgspec.msgpack.encode(_convert_input(inputs), order="sorted")
    ).hexdigest()


def _convert_input(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_convert_input(item) for item in value]
    if isinstance(value, dict):
        return {repr(key): _convert_input(item) for key, item in value.items()}
    if sparse.issparse(value):
        return _convert_input([value.shape, value.indptr, value.indices, value.data])
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if _is_library_estimator(value):
        return [type(value).__name__, _convert_input(value.get_params(deep=False))]
    if isinstance(value, str | int | float | np.generic | None):
        return repr(value)
    raise TypeError(f"{type(value).__name__} has no reliable hash")


def _is_library_estimator(value: Any) -> bool:
    """Whether its parameters determine it. A frozen estimator keeps its fit when cloned."""
    package, name = type(value).__module__.partition(".")[0], type(value).__name__
    is_versioned = package in VERSIONED_PACKAGES
    return is_versioned and hasattr(value, "get_params") and name != "FrozenEstimator"


@dataclass
class StoreKeys:
    """The keys of one plan's trials, diagnosis and default run directory."""

    plan: Plan
    _split_hashes: dict[tuple[int | None, int, int], str] = field(default_factory=dict)

    @cached_property
    def data_hash(self) -> str:
        return self.plan.dataset.compute_fingerprint()

    def get_trial_key(self, trial: Trial, task: TrialTask) -> str | None:
        """None for a trial that runs the user's code, which is never reused."""
        plan, config, graph = self.plan, self.plan.fit_config, None
        if task.graph and not task.graph.is_empty:
            relation = plan.relations[task.graph.relation]
            if isinstance(relation.user_component, str):
                return None
            # An approximate search is calibrated on the largest k of all the fold's graphs.
            options = (
                config.graph if config.graph.search.approximate else replace(config.graph, ks=())
            )
            graph = [
                self._relation_hashes[relation.name],
                relation.user_component,
                task.graph.control,
            ]
            graph += [asdict(options)] * relation.uses_k
        fold = (trial.labels_per_class, trial.fold, trial.inner)
        if fold not in self._split_hashes:
            self._split_hashes[fold] = hash_inputs(vars(plan.get_split(trial)))
        validation = [task.config.validation.select, task.config.validation.metric.name]
        try:
            return hash_inputs(
                [self._version, self.data_hash, self._split_hashes[fold], graph],
                [config.scale, config.class_weights, config.encode_keys, config.graph.seed],
                [task.model.name, task.model.version, task.model.user_component],
                [dict(task.hyperparameters), vars(task.config) | {"validation": validation}],
                [task.seed, task.test_rows is None],
            )
        except TypeError:
            return None

    def get_diagnosis_key(self) -> str:
        return hash_inputs(
            self._version, self.data_hash, self.plan.protocol.distance, self.plan.seed
        )

    def get_audit_key(self) -> str:
        """A hash of the data and all options, which names the default run directory."""
        plan = self.plan
        return hash_inputs(
            [self.data_hash, plan.dataset.split.method, plan.protocol.to_dict(), list(plan.models)],
            [self._relation_hashes, list(plan.splits), plan.metric.name, plan.margin, plan.seed],
        )

    @cached_property
    def _version(self) -> str:
        return get_algorithm_version()

    @cached_property
    def _relation_hashes(self) -> dict[str, str]:
        return {
            name: hash_inputs(relation.to_dict(), relation.select_inputs(self.plan.dataset).edges)
            for name, relation in self.plan.relations.items()
        }
