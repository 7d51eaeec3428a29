"""Properties of the source tree that import-linter does not check."""

from collections import Counter
from pathlib import Path

import graphworth

MODULES = [p for p in Path(graphworth.__file__).parent.rglob("*.py") if not p.stem.startswith("__")]


def test_module_names_are_unique():
    assert [name for name, count in Counter(p.name for p in MODULES).items() if count > 1] == []


def test_no_package_has_more_than_15_modules():
    assert max(Counter(path.parent for path in MODULES).values()) <= 15
