"""Declared dependencies. `make test-minimum` runs tests at their lower bounds."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Imported only to convert to or from objects of these libraries, which the caller then has.
CALLER_MODULES = {"torch", "torch_geometric"}


def normalize_name(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def find_imported_modules():
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")[0]


def test_every_requirement_has_lower_bound():
    groups = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    unbounded = {normalize_name(line) for group in groups for line in group if ">=" not in line}
    assert unbounded == {"graphworth"}


def test_every_imported_library_is_declared():
    extras = [group for name, group in PROJECT["optional-dependencies"].items() if name != "dev"]
    declared = {normalize_name(r) for group in [PROJECT["dependencies"], *extras] for r in group}
    modules = set(find_imported_modules()) - sys.stdlib_module_names - CALLER_MODULES
    distributions = packages_distributions()
    undeclared = {
        module
        for module in modules - {"graphworth"}
        if declared.isdisjoint(map(normalize_name, distributions.get(module, [module])))
    }
    assert not undeclared
