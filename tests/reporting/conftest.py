from dataclasses import replace

import pytest

from graphworth.data import load_dataset
from graphworth.diagnostics.neighborhoods import diagnose
from graphworth.theory import Mixture

MARKUP_NAMES = ("[bold]$x_$", "_[/red]", "<script>[i]")


@pytest.fixture(scope="session")
def diagnosis():
    """A diagnosis whose names contain Rich, mathtext and HTML markup."""
    dataset = load_dataset(*Mixture.random(3, 1, 2).sample(300))
    return diagnose(replace(dataset, name="[/b].csv", classes=MARKUP_NAMES), quick=True)
