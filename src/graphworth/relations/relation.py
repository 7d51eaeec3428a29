"""`Relation`: one description of a graph, for folds, controls and new rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from graphworth.data.dataset import Dataset
from graphworth.graphs.adjacency import Adjacency
from graphworth.graphs.rewire import rewire
from graphworth.neighbors.search_options import EXACT_SEARCH, SearchOptions
from graphworth.tasks.targets import Targets


@dataclass(frozen=True)
class NodeTable:
    """Everything about the rows that a graph can be built from.

    Attributes:
        x: Encoded features, shape (row_count, feature_count), float32, dense or CSR.
        targets: The labels that may be used.
        time: Each row's time. If given, every source is strictly earlier than its target.
        links: For each link column, each row's value code, or -1.
        edges: For each given edge set, the weights of targets by sources.
    """

    x: Any
    targets: Targets
    time: np.ndarray | None = None
    links: dict[str, np.ndarray] = field(default_factory=dict)
    edges: dict[str, sparse.csr_array] = field(default_factory=dict)

    @classmethod
    def from_dataset(cls, dataset: Dataset, x: Any = None) -> Self:
        return cls(x, dataset.targets, dataset.time, dataset.links, dataset.edges)

    @classmethod
    def from_features(cls, x: Any, links: dict[str, np.ndarray] | None = None) -> Self:
        """New rows, which have no labels."""
        return cls(x, Targets.make_unlabeled(x.shape[0]), links=links or {})

    def __len__(self) -> int:
        return len(self.targets)


@dataclass(frozen=True)
class GraphOptions:
    """The parameters of a graph that is built from features. `seed` also seeds the controls."""

    ks: tuple[int, ...] = ()
    distance: str = "euclidean"
    seed: int = 0
    search: SearchOptions = EXACT_SEARCH


@dataclass(frozen=True)
class FoldInput:
    """The input of `Relation.build_graphs`: all rows, and the indices of the fold's splits."""

    nodes: NodeTable
    fit_rows: np.ndarray
    validation_rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    options: GraphOptions = GraphOptions()


@dataclass(frozen=True)
class FoldGraphs:
    by_k: dict[int | None, Adjacency]  # the key is None for a relation without k
    recall: float | None = None  # of an approximate search


@dataclass(frozen=True, kw_only=True)
class Relation(ABC):
    """A way to join rows. It holds no data of the table.

    Attributes:
        is_transductive: Whether held-out rows can be sources.
    """

    kind: ClassVar[str]
    uses_k: ClassVar[bool] = False
    is_transductive: bool = False

    @classmethod
    @abstractmethod
    def from_options(
        cls, dataset: Dataset, builders: Sequence[Any], is_transductive: bool
    ) -> list[Self]:
        """The relations of this kind that the user asked for."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The key in `Result.graphs`."""

    @abstractmethod
    def build_graphs(self, fold: FoldInput) -> FoldGraphs:
        """Build one fold's graphs on all of `fold.nodes`, fitting on `fold.fit_rows` alone."""

    def build_random_graphs(self, fold: FoldInput) -> FoldGraphs:
        """Like `build_graphs`, but random graphs with the same degrees, as a control."""
        graphs, sources = self.build_graphs(fold), self.get_source_rows(fold)
        seed, time = fold.options.seed, fold.nodes.time
        rewired = {
            k: Adjacency.from_edges(rewire(graph.direct, sources, seed, time))
            for k, graph in graphs.by_k.items()
        }
        return replace(graphs, by_k=rewired)

    def fit(
        self, nodes: NodeTable, options: GraphOptions, state: dict[str, Any] | None = None
    ) -> "FittedRelation":
        """Fit on all of `nodes`, for new rows. `state` is that of a saved model."""
        return FittedRelation(self, nodes, options)

    def describe_sources(self, has_time: bool) -> str:
        """Which rows can be a held-out row's neighbours."""
        if self.is_transductive:
            return "earlier rows" if has_time else "any row"
        return "earlier training rows" if has_time else "training rows"

    def explain_missing_edges(self, dataset: Dataset) -> str:
        """The cause and the remedy, when no test row has a neighbour."""
        if dataset.time is None:
            return "the edges reach only rows without a label. Check the edges"
        remedy = "pass --no-auto-split" if dataset.split.automatic else "leave out --time"
        return (
            f"with the time column '{dataset.schema.options.time}', an edge counts only from a "
            f"strictly earlier row, and no test row has one. Give edges across times, or {remedy}"
        )

    @property
    def user_component(self) -> Any:
        """The user's object that defines the graph, if there is one."""
        return None

    def select_inputs(self, dataset: Dataset) -> Dataset:
        """The data set with only the links and edge sets that this relation uses."""
        return replace(dataset, links={}, edges={})

    def get_estimator_params(self) -> dict[str, Any]:
        """The parameters of `GraphClassifier` that select this relation."""
        return {}

    def get_source_rows(self, fold: FoldInput) -> np.ndarray:
        return np.arange(len(fold.nodes)) if self.is_transductive else fold.fit_rows

    def to_dict(self) -> dict[str, Any]:
        """JSON values from which `relations.kinds.relation_from_dict` restores the relation."""
        return {"kind": self.kind, **vars(self)}


@dataclass(frozen=True)
class FittedRelation:
    """A relation with its training rows. New rows join it as the test rows of a fold do."""

    relation: Relation
    nodes: NodeTable
    options: GraphOptions

    def get_training_graph(self) -> Adjacency:
        fold = FoldInput(self.nodes, np.arange(len(self.nodes)))
        return self.relation.build_graphs(fold).by_k[None]

    def transform(self, new: NodeTable, hop_count: int) -> tuple[np.ndarray, Adjacency]:
        """Join new rows to the training rows.

        Args:
            new: The new rows. Their `edges` are numbered over the training rows and then these.
            hop_count: How far from the new rows the graph is needed.

        Returns:
            The training rows within that distance, and the graph on them followed by the new rows.
        """
        old, row_count = self.nodes, len(self.nodes) + len(new)
        edges = {}
        for name, matrix in old.edges.items():
            padded = sparse.block_diag([matrix, sparse.csr_array((len(new), len(new)))], "csr")
            edges[name] = padded.maximum(new.edges[name]) if name in new.edges else padded
        combined = NodeTable(
            None,
            old.targets.append_unlabeled(len(new)),
            None if old.time is None else np.r_[old.time, new.time],
            {name: np.r_[codes, new.links[name]] for name, codes in old.links.items()},
            edges,
        )
        graph = self.relation.build_graphs(FoldInput(combined, np.arange(len(old)))).by_k[None]
        new_rows = np.arange(len(old), row_count)
        sources = graph.find_neighborhood(new_rows, hop_count)
        return sources, graph.extract_subgraph(np.r_[sources, new_rows])

    def get_state(self) -> dict[str, Any]:
        """What a saved model must store for `Relation.fit`, besides the nodes and the options."""
        return {}
