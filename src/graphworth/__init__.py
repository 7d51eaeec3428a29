"""Is a graph worth it on this table?"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphworth import theory as theory
    from graphworth.api.auditing import audit as audit
    from graphworth.api.benchmarking import Benchmark as Benchmark
    from graphworth.api.benchmarking import benchmark as benchmark
    from graphworth.api.diagnosing import diagnose as diagnose
    from graphworth.api.estimating import estimate as estimate
    from graphworth.api.models import load_model as load_model
    from graphworth.api.result import Result as Result
    from graphworth.api.result import load as load
    from graphworth.evaluation.protocol import Protocol as Protocol
    from graphworth.exceptions import InputError as InputError
    from graphworth.graphs.graph import Graph as Graph
    from graphworth.graphs.knn_graph import knn_graph as knn_graph
    from graphworth.graphs.measures import ccns as ccns
    from graphworth.graphs.measures import homophily as homophily
    from graphworth.models.user import GraphFold as GraphFold
    from graphworth.pipeline.estimators import GraphClassifier as GraphClassifier
    from graphworth.pipeline.neighbor_features import NeighborFeatures as NeighborFeatures

# JAX would otherwise take 75% of a GPU at its first use, whichever part of graphworth that is.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Each name is imported when first used, so that `--help` and the workers start quickly.
_MODULES = {
    "Benchmark": "api.benchmarking",
    "Graph": "graphs.graph",
    "GraphClassifier": "pipeline.estimators",
    "GraphFold": "models.user",
    "InputError": "exceptions",
    "NeighborFeatures": "pipeline.neighbor_features",
    "Protocol": "evaluation.protocol",
    "Result": "api.result",
    "audit": "api.auditing",
    "benchmark": "api.benchmarking",
    "ccns": "graphs.measures",
    "diagnose": "api.diagnosing",
    "estimate": "api.estimating",
    "homophily": "graphs.measures",
    "knn_graph": "graphs.knn_graph",
    "load": "api.result",
    "load_model": "api.models",
}
__all__ = [*_MODULES, "theory"]


def __getattr__(name: str) -> Any:
    if name == "theory":
        return import_module("graphworth.theory")
    if name not in _MODULES:
        raise AttributeError(f"module 'graphworth' has no attribute {name!r}")
    return getattr(import_module(f"graphworth.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
