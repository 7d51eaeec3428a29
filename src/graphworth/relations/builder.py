"""Graphs that a builder, such as k-NN, makes from the features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphworth.data.dataset import Dataset
from graphworth.exceptions import InputError
from graphworth.graphs.adjacency import Adjacency
from graphworth.graphs.builders import BUILDERS
from graphworth.graphs.builders.base import Builder
from graphworth.graphs.builders.custom import UserBuilder
from graphworth.graphs.builders.fitting import (
    build_fold_edges,
    fit_builder,
    get_builder_name,
    resolve_builder,
)
from graphworth.relations.relation import (
    FittedRelation,
    FoldGraphs,
    FoldInput,
    GraphOptions,
    NodeTable,
    Relation,
)


@dataclass(frozen=True, kw_only=True)
class BuilderRelation(Relation):
    """`builder` is a built-in name, "module:name", a callable from k to a builder, or a builder."""

    kind = "builder"
    uses_k = True
    builder: Any = "knn"

    @classmethod
    def from_options(
        cls, dataset: Dataset, builders: Sequence[Any], is_transductive: bool
    ) -> list[Self]:
        for builder in builders:
            resolve_builder(builder)
        return [cls(builder=builder, is_transductive=is_transductive) for builder in builders]

    @property
    def name(self) -> str:
        return get_builder_name(self.builder)

    @property
    def user_component(self) -> Any:
        return None if self.name in BUILDERS else self.builder

    def build_graphs(self, fold: FoldInput) -> FoldGraphs:
        nodes, options = fold.nodes, fold.options
        matrices, recall = build_fold_edges(
            self.builder,
            nodes.x,
            nodes.targets.to_codes(),
            self.get_source_rows(fold),
            time=nodes.time,
            **vars(options),
        )
        if matrices and not any(matrix.nnz for matrix in matrices.values()):
            raise InputError(
                f"The graph {self.name!r} has no edges at k = {list(options.ks)}. Check its "
                "builder, or set a larger k."
            )
        return FoldGraphs({k: Adjacency.from_edges(m) for k, m in matrices.items()}, recall)

    def fit(
        self, nodes: NodeTable, options: GraphOptions, state: dict[str, Any] | None = None
    ) -> "FittedBuilderRelation":
        builder: Builder
        if state and self.user_component is not None:
            builder = UserBuilder.from_fitted(
                state["user_builder"], self.name, options.ks[0], nodes.x.shape, nodes.time
            )
        else:
            # A built-in builder is a deterministic function of the rows and the seed.
            y = nodes.targets.to_codes()
            builder = fit_builder(self.builder, nodes.x, y, time=nodes.time, **vars(options))
        edges = state["edges"] if state else builder.kneighbors_graph()
        return FittedBuilderRelation(self, nodes, options, builder, edges)

    def get_estimator_params(self) -> dict[str, Any]:
        return {"graph": self.builder}

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"builder": self.name}


@dataclass(frozen=True)
class FittedBuilderRelation(FittedRelation):
    """New rows aggregate from the training rows that the builder selects, and are never sources."""

    builder: Builder
    edges: sparse.csr_array  # among the training rows

    def get_training_graph(self) -> Adjacency:
        return Adjacency.from_edges(self.edges)

    def transform(self, new: NodeTable, hop_count: int) -> tuple[np.ndarray, Adjacency]:
        return self.attach_rows(self.builder.kneighbors_graph(new.x, new.time), hop_count)

    def attach_rows(
        self, new_edges: sparse.csr_array, hop_count: int
    ) -> tuple[np.ndarray, Adjacency]:
        """`transform` for given weights of new rows by training rows."""
        sources = np.unique(new_edges.indices)
        for _ in range(hop_count - 1):
            sources = np.union1d(sources, self.edges[sources].indices)
        local = sparse.vstack([self.edges[sources], new_edges], format="csr")[:, sources]
        local.resize(local.shape[0], local.shape[0])
        return sources, Adjacency.from_edges(local)

    def get_state(self) -> dict[str, Any]:
        builder, (k,) = self.builder, self.options.ks
        user_builder = builder.builders[k] if isinstance(builder, UserBuilder) else None
        return {"edges": self.edges, "user_builder": user_builder}
