import pickle

import pytest

from graphworth.datasets.planetoid import read_citations
from graphworth.exceptions import InputError


def test_reject_disallowed_globals():
    with pytest.raises(InputError, match=r"asks for builtins\.print"):
        read_citations({"ind.sample.graph": pickle.dumps(print)})
