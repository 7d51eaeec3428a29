import numpy as np
import pytest
from scipy import sparse

from graphworth.data import Encoder, TableOptions, load_dataset
from graphworth.data.conversion import convert_rows
from graphworth.exceptions import InputError


def test_bag_of_words_formats_agree(word_counts, tmp_path):
    counts, y = word_counts
    x = sparse.csr_matrix(counts)
    parts = {f"x_{part}": getattr(x, part) for part in ("data", "indices", "indptr", "shape")}
    np.savez(tmp_path / "sparse.npz", y=y, **parts)
    np.savez(tmp_path / "dense.npz", X=counts, y=y)
    sparse.save_npz(tmp_path / "scipy.npz", x.tocsc())
    np.savetxt(tmp_path / "t.csv", np.column_stack([counts, y]), delimiter=",", fmt="%d")
    for dataset in (
        load_dataset(tmp_path / "sparse.npz"),
        load_dataset(tmp_path / "dense.npz"),
        load_dataset(tmp_path / "scipy.npz", y),
        load_dataset(tmp_path / "t.csv", options=TableOptions(target="-1")),
        load_dataset(sparse.coo_array(x), list(y)),
        load_dataset(counts, y[:, None]),
    ):
        encoded = Encoder.fit(dataset.features).transform(dataset.features)
        assert (encoded.format, encoded.dtype) == ("csr", np.float32)
        np.testing.assert_array_equal(encoded.toarray(), np.delete(counts, 5, axis=1))
        np.testing.assert_array_equal(dataset.targets.to_codes(), y)
        for new_rows in (counts[:3], x[:3]):
            assert (convert_rows(dataset.schema, new_rows).numeric != encoded[:3]).nnz == 0


def test_reject_pickled_arrays(tmp_path):
    np.savez(tmp_path / "t.npz", x=np.eye(2), y=np.array([{}, {}], dtype=object))
    with pytest.raises(InputError, match="pickled"):
        load_dataset(tmp_path / "t.npz")
