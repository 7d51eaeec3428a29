"""Random-forest proximity graph: the sources are the k rows most often in the target's leaf."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphworth.exceptions import InputError
from graphworth.graphs.builders.base import Builder, EdgesByK
from graphworth.neighbors.ranking import select_nearest_pairs
from graphworth.neighbors.vectors import Matrix, generate_keys, hash_rows, to_csr
from graphworth.utils.chunks import iterate_chunks

_TREE_COUNT = 64
_BAG_FRACTION = 0.5  # of the labelled rows, per tree
_MAX_BAG_SIZE = 5_000
_MAX_BUCKET_SIZE = 24


@dataclass(frozen=True)
class _BucketedTree:
    """A decision tree whose leaves are split into buckets along a random projection.

    One pure leaf can contain most of a table, and comparing all of its rows would be quadratic.
    """

    model: Any
    starts: np.ndarray  # first key of each bucket; leaf + 1j * projection sorts by both

    def assign_buckets(self, features: Matrix, projection: np.ndarray) -> np.ndarray:
        sort_keys = self.model.apply(features, check_input=False) + 1j * projection
        return np.searchsorted(self.starts, sort_keys, side="right") - 1


class ForestBuilder(Builder):
    """A training row uses only its out-of-bag trees, so its label never selects its sources."""

    def _fit_rows(self, rows: Matrix, y: np.ndarray) -> None:
        from sklearn.tree import DecisionTreeClassifier

        labeled_rows = np.flatnonzero(y >= 0)
        if len(labeled_rows) < 2:
            raise InputError("The forest graph needs labelled rows. Pass --target, or use knn.")
        rng = np.random.default_rng([self.seed, 3])
        self._directions = rng.standard_normal((self.column_count, _TREE_COUNT))
        features, projections = self._prepare_features(rows)
        self._trees = []
        self._buckets = np.empty((self.row_count, _TREE_COUNT), np.intp)
        self._is_out_of_bag = np.ones((self.row_count, _TREE_COUNT), bool)
        bag_size = min(int(_BAG_FRACTION * len(labeled_rows)), _MAX_BAG_SIZE)
        for tree_index in range(_TREE_COUNT):
            bag = rng.choice(labeled_rows, bag_size, replace=False)
            model = DecisionTreeClassifier(
                max_features="sqrt",
                min_samples_leaf=int(np.clip(len(bag) // 50, 1, 5)),
                random_state=rng.integers(2**31),
            ).fit(features[bag], y[bag])
            sort_keys = model.apply(features, check_input=False) + 1j * projections[:, tree_index]
            permutation = rng.permutation(self.row_count)
            self._buckets[:, tree_index], starts = _split_leaves(sort_keys, permutation)
            self._is_out_of_bag[bag, tree_index] = False
            self._trees.append(_BucketedTree(model, starts))
        self._offsets = np.cumsum([0] + [len(tree.starts) for tree in self._trees])
        members = self._build_membership(self._buckets, np.ones_like(self._is_out_of_bag)).T.tocsr()
        bucket_sizes = np.diff(members.indptr)
        members.data /= np.repeat(bucket_sizes, bucket_sizes)  # smaller buckets weigh more
        self._members = members

    def _prepare_features(self, rows: Matrix) -> tuple[Matrix, np.ndarray]:
        """Return float32 features for scikit-learn, and projections (row_count, _TREE_COUNT)."""
        features = rows.astype(np.float32)
        if not isinstance(features, np.ndarray):
            features.indices = features.indices.astype(np.int32)
            features.indptr = features.indptr.astype(np.int32)
        # Unlike a dense product, a sparse one is bitwise independent of the batch.
        return features, to_csr(rows) @ self._directions

    def _build_membership(self, buckets: np.ndarray, tree_mask: np.ndarray) -> sparse.csr_array:
        indices = (buckets + self._offsets[:-1])[tree_mask]
        entries = (np.ones(len(indices)), indices, np.r_[0, tree_mask.sum(axis=1).cumsum()])
        return sparse.csr_array(entries, shape=(len(buckets), self._offsets[-1]))

    def _build_edges(self, rows: Matrix | None, time: np.ndarray | None) -> EdgesByK:
        if rows is None:
            targets = self._build_membership(self._buckets, self._is_out_of_bag)
            keys = generate_keys(self.row_count, self.seed, stream=2)
        else:
            features, projections = self._prepare_features(rows)
            trees = zip(self._trees, projections.T, strict=True)
            buckets = np.column_stack([tree.assign_buckets(features, x) for tree, x in trees])
            targets = self._build_membership(buckets, np.ones(buckets.shape, bool))
            keys = hash_rows(rows, self.seed)
        width = max(self.ks)
        index = np.empty((len(keys), width), np.intp)
        for chunk in iterate_chunks(len(keys), 512):
            votes = (targets[chunk] @ self._members).tocoo()
            is_allowed = np.ones(votes.nnz, bool)
            if rows is None:
                is_allowed &= votes.col != votes.row + chunk.start
            if self.time is not None and time is not None:
                is_allowed &= self.time[votes.col] < time[chunk][votes.row]
            pairs = votes.row[is_allowed], votes.col[is_allowed], 1 / votes.data[is_allowed]
            index[chunk], _ = select_nearest_pairs(*pairs, keys[chunk], width)
        return {k: self._build_matrix(index[:, :k], 1.0) for k in self.ks}


def _split_leaves(sort_keys: np.ndarray, permutation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split each leaf into buckets of at most `_MAX_BUCKET_SIZE` rows.

    Args:
        sort_keys: leaf + 1j * projection, shape (row_count,).
        permutation: Row order that breaks ties, shape (row_count,).

    Returns:
        Bucket indices, shape (row_count,), and the first key of each bucket.
    """
    order = permutation[np.lexsort((sort_keys.imag[permutation], sort_keys.real[permutation]))]
    sort_keys = sort_keys[order]
    _, leaf_starts, leaf, leaf_sizes = np.unique(sort_keys.real, True, True, True)
    rank = np.arange(len(sort_keys)) - leaf_starts[leaf]
    leaf_bucket = rank * -(-leaf_sizes // _MAX_BUCKET_SIZE)[leaf] // leaf_sizes[leaf]
    is_start = (rank == 0) | (np.diff(leaf_bucket, prepend=0) > 0)
    buckets = np.empty(len(sort_keys), np.intp)
    buckets[order] = is_start.cumsum() - 1
    starts = sort_keys[is_start]
    starts.imag[rank[is_start] == 0] = -np.inf
    return buckets, starts
