"""`audit`: from a table to a verdict."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graphworth.api.result import Result, write_run
from graphworth.api.sources import ensure_list, load_source, parse_table_options
from graphworth.evaluation.analysis.predictions import build_prediction_table
from graphworth.evaluation.plan import Plan, make_plan
from graphworth.evaluation.presets import load_protocol
from graphworth.evaluation.protocol import Protocol
from graphworth.evaluation.resampling import get_min_class_size
from graphworth.evaluation.runner import run_plan
from graphworth.evaluation.store.keys import StoreKeys
from graphworth.evaluation.store.trial_store import open_store
from graphworth.exceptions import InputError
from graphworth.execution.executors import Device, ExecutionConfig
from graphworth.pipeline.config import Count, validate_value
from graphworth.reporting.progress import report_progress


@dataclass(frozen=True)
class AuditRequest:
    """A validated plan, with its table's path or name and its command, where those exist."""

    plan: Plan
    source: str | None
    command: str | None

    @property
    def default_output_directory(self) -> Path:
        """The same for the same data and options, so that a command resumes and never collides."""
        name = sanitize_directory_name(self.plan.dataset.name.split(".")[0])
        return Path("runs", f"{name}-{StoreKeys(self.plan).get_audit_key()[:8]}")


def audit(
    table: Any,
    y: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    device: Device = "auto",
    progress: bool = False,
    **options: Any,
) -> Result:
    """Test whether a graph helps to predict the labels of `table`.

    Args:
        table: A path, the name of a built-in data set, a frame, an array or a sparse matrix.
        y: The labels, unless `target=` names their column.
        out: A directory for the report, the predictions and the trials. An audit of the same
            data reuses the trials that are still valid, and replaces the result.
        jobs: Worker processes; by default one for each core.
        scheduler: The address of a Dask scheduler, or a Dask client, to run the trials on.
        device: Where the networks train: "cpu", "gpu", or "auto" for a GPU if JAX sees one.
        progress: Whether to show the columns' roles and a progress bar on standard error.
        **options: Those of the command line, as keywords: `target`, `seed`, `protocol`,
            `distance`, `score`, `margin`, `repeats`, `drop`, `keep`, `group`, `time`,
            `transductive`, `graph`, `edges`, `id`, `link`, `labels_per_class` and the rest. Python
            also has `classifiers` and `graph_models`, which map names to your own models.
    """
    execution = ExecutionConfig(jobs, scheduler, device)
    return run_audit(prepare_audit(table, y, **options), out, execution, progress)


def prepare_audit(
    table: Any,
    y: Any = None,
    *,
    seed: int = 0,
    protocol: str | Path | Protocol = "default",
    distance: str = "auto",
    score: str = "macro_f1",
    margin: float | None = None,
    repeats: int | None = None,
    transductive: bool = False,
    graph: Any = (),
    edges: Any = None,
    directed: bool = False,
    weight: str | None = None,
    index_base: int | None = None,
    edge_separator: str | None = None,
    labels_per_class: int | Iterable[int] | None = None,
    classifiers: Mapping[str, Any] | None = None,
    graph_models: Mapping[str, Any] | None = None,
    data_dir: str | os.PathLike[str] | None = None,
    **table_options: Any,
) -> AuditRequest:
    """Read the table and validate every option, without training anything."""
    arguments = {k: v for k, v in locals().items() if k not in ("table", "y", "table_options")}
    resolved = load_protocol(protocol, distance)
    resolved = replace(resolved, transductive=resolved.transductive or transductive)
    if repeats is not None:
        resolved = replace(resolved, repeats=validate_value("--repeats", repeats, Count))
    options = parse_table_options(table_options, audit, prepare_audit)
    options = replace(
        options,
        guards=options.guards and resolved.guards,
        min_class_rows=max(options.min_class_rows, get_min_class_size(resolved)),
    )
    edge_options = {"weight": weight, "index_base": index_base, "separator": edge_separator}
    if edges is None and any(value is not None for value in edge_options.values()):
        raise InputError("--weight, --index-base and --edge-separator apply only with --edges.")
    dataset = load_source(
        table, y, options, data_dir, edges=edges, edge_options=edge_options | {"directed": directed}
    )
    plan = make_plan(
        dataset,
        resolved,
        score=score,
        margin=margin,
        seed=seed,
        builders=ensure_list(graph),
        labels_per_class=ensure_list(labels_per_class),
        classifiers=classifiers,
        graph_models=graph_models,
    )
    source = os.fspath(table) if isinstance(table, str | os.PathLike) and y is None else None
    return AuditRequest(plan, source, source and _format_command(source, table_options | arguments))


def run_audit(
    request: AuditRequest,
    out: str | os.PathLike[str] | None,
    execution: ExecutionConfig,
    show_progress: bool,
) -> Result:
    plan, directory = request.plan, None if out is None else Path(out).expanduser()
    keys, versions = StoreKeys(plan), execution.get_versions()
    provenance = {"command": request.command, "source": request.source, "versions": versions}
    with (
        execution.open_executor(plan.workload) as run,
        open_store(directory, keys.data_hash) as store,
    ):
        with report_progress(plan, show_progress) as progress:
            audit_result, comparison = run_plan(keys, store, run, progress, provenance)
        predictions, dataset = build_prediction_table(comparison), plan.dataset
        result = Result(audit_result, predictions, dataset.schema.options, dataset.edges, plan)
        if directory is not None:
            write_run(result, directory)
    return result


def sanitize_directory_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)


def _format_command(source: str, options: dict[str, Any]) -> str | None:
    """The equivalent command line; None if an option is a Python object or has no flag."""
    defaults = vars(parse_table_options({})) | (prepare_audit.__kwdefaults__ or {})
    arguments = ["graphworth", "audit", source]
    for name in sorted(options, key=lambda name: (name != "target", name)):
        values, flag = options[name], name.replace("_", "-")
        for value in values if isinstance(values, list | tuple) else [values]:
            if not isinstance(value, str | int | float | os.PathLike | None):
                return None
            if value is None or value == defaults[name]:
                continue
            if name in ("guards", "min_class_rows"):
                return None
            if isinstance(value, bool):
                arguments.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                arguments += [f"--{flag}", str(value)]
    return shlex.join(arguments)
