"""Edges that the user gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphworth.data.dataset import Dataset
from graphworth.graphs.adjacency import Adjacency
from graphworth.graphs.graph import Graph
from graphworth.relations.relation import FoldGraphs, FoldInput, Relation

DEFAULT_EDGE_SET = "edges"


@dataclass(frozen=True, kw_only=True)
class EdgeRelation(Relation):
    """`edge_set` is a key of `Dataset.edges`. Given edges do not depend on the split."""

    kind = "edges"
    is_transductive: bool = True
    edge_set: str = DEFAULT_EDGE_SET

    @classmethod
    def from_options(
        cls, dataset: Dataset, builders: Sequence[Any], is_transductive: bool
    ) -> list[Self]:
        return [cls(edge_set=name) for name in dataset.edges]

    @property
    def name(self) -> str:
        return self.edge_set

    def build_graphs(self, fold: FoldInput) -> FoldGraphs:
        return FoldGraphs({None: Adjacency.from_edges(fold.nodes.edges[self.edge_set])})

    def select_inputs(self, dataset: Dataset) -> Dataset:
        return replace(dataset, links={}, edges={self.edge_set: dataset.edges[self.edge_set]})


def make_edge_sets(graph: Graph | None, time: np.ndarray | None) -> dict[str, sparse.csr_array]:
    """A graph as `Dataset.edges`. With `time`, only edges from an earlier row remain."""
    if graph is None:
        return {}
    edges = graph.to_scipy().tocoo()
    if time is not None:
        edges.data = edges.data * (time[edges.col] < time[edges.row])
        edges.eliminate_zeros()
    return {DEFAULT_EDGE_SET: edges.tocsr()}
