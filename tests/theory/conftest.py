import numpy as np
import pytest

from graphworth.theory import Mixture


@pytest.fixture(params=range(8))
def mixture(request):
    sizes = np.random.default_rng(request.param).integers([2, 1, 1], [6, 5, 12])
    return Mixture.random(*sizes, seed=request.param)
