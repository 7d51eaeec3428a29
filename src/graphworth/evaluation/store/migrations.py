"""Run directories of earlier formats."""

import logging
import shlex
from pathlib import Path
from typing import Any

from graphworth.exceptions import InputError

# The store is last, so that an interrupted move is completed by the next audit.
FORMAT_1_FILES = (
    "result.json",
    "report.html",
    "predictions.csv",
    "predictions.parquet",
    "audited-edges.npz",
    "seconds.txt",
    "trials.sqlite",
)
FORMAT_1_PROTOCOL = {"repeats": 1, "inner_folds": 1, "selection": "best", "encode_keys": False}


def migrate_result(content: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that a format 1 result.json lacks. No stored value changes."""
    if content["format"] != 1:
        return content
    command, graphs = content["method"]["command"], content["graphs"]
    method = content["method"] | {"source": command and shlex.split(command)[2]}
    method["protocol"] = method["protocol"] | FORMAT_1_PROTOCOL
    most_selected = max(graphs, key=lambda name: len(graphs[name]["champion_folds"]))
    best_graph = most_selected if content["verdict"] == "helps" else None
    graphs = {name: graph | {"relation": None} for name, graph in graphs.items()}
    added: dict[str, Any] = {
        "task": "classification",
        "split": None,
        "best_graph": best_graph,
        "levels": {},
    }
    return added | content | {"method": method, "graphs": graphs}


def archive_format_1_run(directory: Path) -> None:
    """Move a format 1 run into a subdirectory, where `load` still opens it.

    Its trials come from earlier algorithms, so a new audit can neither reuse nor reproduce them.
    """
    archive = directory / "format-1"
    names = [name for name in FORMAT_1_FILES if (directory / name).exists()]
    if any((archive / name).exists() for name in names):
        raise InputError(
            f"{directory} and {archive} both hold a format 1 run. Choose another --out."
        )
    archive.mkdir(exist_ok=True)
    for name in names:
        (directory / name).rename(archive / name)
    logging.getLogger(__name__).warning(f"The format 1 run in {directory} is now in {archive}.")
