"""`NeighborFeatures`: the columns that `graph_trees` learns from, for any other model."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from graphworth.data.conversion import convert_rows
from graphworth.data.encoding import Encoder
from graphworth.data.loading import load_unguarded_dataset
from graphworth.data.table_options import TableOptions
from graphworth.exceptions import InputError
from graphworth.models.interface import NodeData
from graphworth.neighbors.vectors import hash_rows, validate_matrix
from graphworth.pipeline.inference import gather_nodes
from graphworth.pipeline.inputs import TableEstimator, draw_seed, encode_labels
from graphworth.pipeline.persistence import save_estimator
from graphworth.relations.builder import BuilderRelation
from graphworth.relations.graph_features import append_neighbor_features
from graphworth.relations.relation import GraphOptions, NodeTable
from graphworth.tasks.task import Classification


@dataclass(eq=False, repr=False)
class NeighborFeatures(TransformerMixin, TableEstimator):
    """The encoded row, the mean of its neighbours, their fraction of each class, and its degree.

    The fractions are included if `fit` is given labels and `use_labels` is true.
    """

    k: int = 5
    graph: Any = "knn"
    distance: str = "auto"
    scale: bool = True
    use_labels: bool = True
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._validate_input(X, reset=True)
        dataset = load_unguarded_dataset(X, None, (), TableOptions())
        if len(dataset.targets) < 2:
            raise InputError("A graph needs two rows or more; got 1 sample.")
        self._set_input_attributes(dataset.schema)
        self.classes_, targets = np.empty(0), dataset.targets
        if y is not None and self.use_labels:
            self.classes_, targets = encode_labels(y, len(targets))
        self.encoder_ = Encoder.fit(dataset.features, self.scale)
        nodes = NodeTable(self.encoder_.transform(dataset.features), targets)
        options = GraphOptions((self.k,), self.distance, draw_seed(self.random_state))
        self.relation_ = BuilderRelation(builder=self.graph).fit(nodes, options)
        self.row_hashes_, self.first_rows_ = index_distinct_rows(nodes.x)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """No row is its own neighbour."""
        relation = self.fit(X, y).relation_
        nodes = NodeData(relation.nodes.x, relation.nodes.targets, relation.get_training_graph())
        return self._compute_features(nodes)

    def transform(self, X: Any) -> Any:
        """A row that equals a training row gets that row's neighbours.

        Otherwise it would be its own neighbour, and `fit(X, y).transform(X)` would leak its label.
        """
        check_is_fitted(self, "relation_")
        X = self._validate_input(X, reset=False)
        x = self.encoder_.transform(convert_rows(self.schema_, X))
        hashes, row_count, relation = _hash_encoded_rows(x), x.shape[0], self.relation_
        indices = np.searchsorted(self.row_hashes_, hashes).clip(max=len(self.row_hashes_) - 1)
        options = [relation.builder.kneighbors_graph(x), relation.edges[self.first_rows_[indices]]]
        selected = np.arange(row_count) + row_count * (self.row_hashes_[indices] == hashes)
        subgraph = relation.attach_rows(sparse.vstack(options, format="csr")[selected], hop_count=1)
        nodes = gather_nodes(relation, NodeTable.from_features(x), *subgraph)
        return self._compute_features(nodes)[-row_count:]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "relation_")
        schema, encoder = self.schema_, self.encoder_
        input_names = schema.names if input_features is None else input_features
        if len(input_names) != len(schema.names):
            raise InputError(
                f"input_features should have length equal to the {len(schema.names)} columns of X; "
                f"got {len(input_names)}."
            )
        renamed = dict(zip(schema.names, input_names, strict=True))
        names = [renamed[name] for name in schema.numeric]
        names += [f"{names[column]}_missing" for column in encoder.flagged_columns]
        categorical = [column for column in schema.columns if column.kind == "categorical"]
        for column, outputs in zip(categorical, encoder.level_columns, strict=True):
            # Where several levels share an output, the last entry, for unseen levels, names it.
            levels = dict(zip(outputs[:-1], ["missing", *column.levels], strict=False))
            levels[outputs[-1]] = "other"
            names += [f"{renamed[column.name]}_{levels[i]}" for i in sorted(levels) if i >= 0]
        means = [f"neighbors_mean_{name}" for name in names]
        fractions = [f"neighbors_share_{label}" for label in self.classes_]
        return np.array([*names, *means, *fractions, "neighbors_degree"], dtype=object)

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Write the fitted transformer, without pickle, for `graphworth.load_model`."""
        check_is_fitted(self, "relation_")
        save_estimator(self, directory)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _compute_features(self, nodes: NodeData) -> Any:
        assert nodes.graph is not None
        task = Classification(len(self.classes_))
        features = append_neighbor_features(nodes.x, nodes.targets, nodes.graph, task)
        # A row without a labelled neighbour has NaN fractions, which few models but trees accept.
        np.nan_to_num(features.data if sparse.issparse(features) else features, copy=False)
        return features


def index_distinct_rows(x: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted hashes of the distinct rows, and the index of the first row with each."""
    return np.unique(_hash_encoded_rows(x), return_index=True)


def _hash_encoded_rows(x: Any) -> np.ndarray:
    return hash_rows(validate_matrix(x), seed=0)
