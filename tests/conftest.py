import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from synthetic_datasets import make_neighbor_labels

import graphworth as gw
from graphworth.cli import main


@pytest.fixture(scope="session")
def shared():
    """The directory of real data and reference values, a sibling of the repository."""
    directory = Path(__file__).parents[2] / "shared"
    if not directory.is_dir():
        pytest.skip("needs ../shared")
    return directory


@pytest.fixture(scope="session")
def fast_protocol():
    """A protocol with no network, so that nothing is compiled."""
    models = ("linear", "graph_trees")
    return gw.Protocol(models=models, folds=3, inner_folds=1, epochs=30, diagnostics=False)


@pytest.fixture(scope="session")
def homophilous_table():
    """Keywords of `audit`: weakly informative features, which neighbours of one class denoise."""
    table = make_neighbor_labels(0, 600)
    return table | {"table": table["table"] + np.eye(3, 5)[table["y"]]}


@pytest.fixture(scope="session")
def command():
    """Run the command line in this process, and return its exit status, stdout and stderr."""

    def run_command(*arguments):
        stdout, stderr = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        with (
            mock.patch("sys.argv", ["graphworth", *map(str, arguments)]),
            redirect_stdout(stdout),
            redirect_stderr(stderr),
            pytest.raises(SystemExit) as exit_info,
        ):
            main()
        stdout.seek(0)
        return exit_info.value.code, stdout.read(), stderr.getvalue()

    return run_command
