import jax
import numpy as np
import pytest
from scipy import sparse

from graphworth.models.training.sparse import CooFactor, CsrFactor


@pytest.mark.parametrize(("cls", "shape"), [(CooFactor, 5), (CsrFactor, (7, 5))])
def test_padded_product_and_gradient_match_dense(cls, shape):
    rng = np.random.default_rng(0)
    matrix, h = sparse.random_array((7, 5), density=0.5, rng=rng), rng.normal(size=(3, 7))
    cotangent = rng.normal(size=(3, 5)).astype(np.float32)
    factor = cls.from_scipy(matrix, shape, 64)
    product, backward = jax.vjp(lambda h: h @ factor, h.astype(np.float32))
    np.testing.assert_allclose(product, h @ matrix.toarray(), rtol=1e-5)
    np.testing.assert_allclose(backward(cotangent)[0], cotangent @ matrix.toarray().T, rtol=1e-5)
