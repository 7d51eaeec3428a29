import numpy as np
import pytest

from graphworth.data import limits
from graphworth.exceptions import InputError


def test_limit_messages(load_table, monkeypatch):
    with pytest.raises(InputError, match="50,000 columns"):
        load_table(np.zeros((2, 50_001)))
    with pytest.raises(InputError, match=r"GB\. Use less\."):
        limits.require_memory(1e16, "Use less.")
    monkeypatch.setattr(limits, "get_available_memory", lambda: 100_000)
    with pytest.raises(InputError, match="rows of this width would fit"):
        load_table("x,y\n" + "1,0\n2,1\n" * 1000)
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="can have 3 rows"):
        load_table(np.eye(4))
