import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphworth as gw
from graphworth.data import TableOptions, load_dataset


def test_labels_and_groups_from_obs(load_table, word_counts, tmp_path):
    anndata = pytest.importorskip("anndata")
    counts, y = word_counts
    obs = pd.DataFrame({"y": y, "donor": np.arange(120) // 4, "depth": counts.sum(axis=1)})
    adata = anndata.AnnData(sparse.csr_matrix(counts), obs=obs.rename(index=str))
    adata.var_names = [f"gene{j}" for j in range(80)]
    adata.write_h5ad(tmp_path / "t.h5ad")
    dataset = load_table(tmp_path / "t.h5ad", group="donor")
    np.testing.assert_array_equal(dataset.features.numeric.toarray(), np.delete(counts, 5, axis=1))
    np.testing.assert_array_equal(dataset.group_ids, np.arange(120) // 4)
    assert dataset.schema.numeric[0] == "gene0"


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_backed_matrix(rng, tmp_path, container):
    anndata = pytest.importorskip("anndata")
    matrix = rng.normal(size=(30, 4))
    obs = pd.DataFrame({"y": np.arange(30) % 2}).rename(index=str)
    anndata.AnnData(container(matrix), obs=obs).write_h5ad(tmp_path / "t.h5ad")
    backed = anndata.read_h5ad(tmp_path / "t.h5ad", backed="r")
    for source, expected in ((backed, matrix), (backed[5:20], matrix[5:20])):
        features = load_dataset(source, options=TableOptions(target="y")).features
        np.testing.assert_array_equal(sparse.csr_matrix(features.numeric).toarray(), expected)
    assert gw.NeighborFeatures().fit(backed).schema_.numeric == ("0", "1", "2", "3")
