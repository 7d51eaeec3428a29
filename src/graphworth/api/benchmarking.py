"""`benchmark`: one audit for each of several data sets, in one table."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from time import monotonic
from typing import Any

import joblib
import msgspec

from graphworth.api.auditing import AuditRequest, prepare_audit, run_audit, sanitize_directory_name
from graphworth.api.output import encode_json, write_text_files
from graphworth.api.result import Result
from graphworth.api.sources import get_builtin_source, is_bare_name
from graphworth.data.table import deduplicate_names
from graphworth.datasets.catalog import DATASETS
from graphworth.evaluation.presets import load_protocol
from graphworth.exceptions import InputError
from graphworth.execution.executors import Device, ExecutionConfig
from graphworth.paper import formats
from graphworth.paper.settings_figures import write_hyperparameter_figures
from graphworth.paper.summary import BenchmarkSummary, compare_across_datasets, summarize_audit

Datasets = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Mapping[str, Any]


@dataclass(frozen=True, kw_only=True, repr=False)
class Benchmark(BenchmarkSummary):
    """A benchmark's results: see `BenchmarkSummary`. `results` has each data set's whole audit."""

    results: dict[str, Result] = field(compare=False)

    def to_json(self) -> str:
        """The text of benchmark.json."""
        return encode_json({f.name: getattr(self, f.name) for f in fields(BenchmarkSummary)})

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(self.to_json())

    def to_markdown(self) -> str:
        return formats.to_markdown(self)

    def to_latex(self) -> str:
        return formats.to_latex(self)

    def to_csv(self) -> str:
        return formats.to_csv(self)

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{name}: {row.verdict}" for name, row in self.datasets.items())
        return f"<Benchmark {verdicts}>"


@dataclass(frozen=True)
class BenchmarkEntry:
    """One data set of a benchmark, not yet read."""

    name: str
    table: Any
    options: dict[str, Any]

    def prepare_request(self) -> AuditRequest:
        try:
            return prepare_audit(self.table, **self.options)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error


def benchmark(
    datasets: Datasets = (),
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    device: Device = "auto",
    progress: bool = False,
    **options: Any,
) -> Benchmark:
    """Audit each data set in turn, and compare the scores with those that the paper published.

    Args:
        datasets: Names of built-in data sets and paths, or a mapping from a name to any table
            that `audit` takes. By default, the paper's 11.
        out: A directory for the tables, the figures and each data set's run. The same call
            resumes it.
        jobs: Worker processes; by default one for each core.
        scheduler, device: As in `audit`.
        progress: Whether to show each data set's columns and a progress bar on standard error.
        **options: Those of `audit`. `target` applies only to your own tables, if there are any.
    """
    execution = ExecutionConfig(jobs, scheduler, device)
    entries = validate_entries(datasets, options)
    directory = None if out is None else Path(out).expanduser()
    results, rows = {}, {}
    for entry, name in zip(entries, _make_directory_names(entries), strict=True):
        result, seconds = _run_entry(
            entry, directory / name if directory else None, execution, progress
        )
        source = get_builtin_source(entry.table)
        paper_name = source.name if source and source.target == result.data["target"] else None
        results[entry.name], rows[entry.name] = result, summarize_audit(result, seconds, paper_name)
    summary = Benchmark(
        score=result.score,
        datasets=rows,
        across=compare_across_datasets(list(rows.values())),
        results=results,
    )
    if directory is not None:
        _write_outputs(summary, directory)
    return summary


def validate_entries(datasets: Any, options: dict[str, Any]) -> list[BenchmarkEntry]:
    """Each of `benchmark`'s `datasets` under a unique name, with the options that apply to it."""
    if isinstance(datasets, Mapping):
        names, tables = list(datasets), list(datasets.values())
    else:
        is_single = isinstance(datasets, str | os.PathLike) or hasattr(datasets, "shape")
        tables = [datasets] if is_single else list(datasets) or list(DATASETS)
        if not all(isinstance(table, str | os.PathLike) for table in tables):
            raise InputError("Give each table in memory a name: benchmark({'churn': frame}, ...).")
        names = [Path(table).name.split(".")[0] for table in tables]
    if not tables:
        raise InputError("The mapping of data sets is empty. Leave it out to run the paper's 11.")
    is_builtin = [is_bare_name(table) for table in tables]
    builtin_options = options if all(is_builtin) else options | {"target": None}
    entries = [
        BenchmarkEntry(name, table, builtin_options if is_name else options)
        for name, table, is_name in zip(deduplicate_names(names), tables, is_builtin, strict=True)
    ]
    # Invalid input in the last data set must fail before any training. Each is read again when
    # it is audited, so that only one is ever in memory.
    for entry in entries[1:]:
        entry.prepare_request()
    return entries


def get_default_output_directory(options: dict[str, Any]) -> Path:
    """The same for the same settings, so that a command resumes, also with more data sets."""
    settings = options | {"protocol": load_protocol(options["protocol"]), "data_dir": None}
    return Path("runs", f"benchmark-{joblib.hash(repr(sorted(settings.items())))[:8]}")


def _make_directory_names(entries: list[BenchmarkEntry]) -> list[str]:
    # Some file systems are case-insensitive.
    names = deduplicate_names(sanitize_directory_name(entry.name).lower() for entry in entries)
    return [name.replace(".", "-") for name in names]


def _run_entry(
    entry: BenchmarkEntry, directory: Path | None, execution: ExecutionConfig, show_progress: bool
) -> tuple[Result, float]:
    """The result, and its seconds summed over the invocations that worked on it."""
    start, request = monotonic(), entry.prepare_request()
    if directory is None:
        result = run_audit(request, None, execution, show_progress)
        return result.release_dataset(), monotonic() - start
    log, result_path = directory / "seconds.txt", directory / "result.json"
    seconds = float(log.read_text()) if log.is_file() else 0.0
    previous = result_path.read_bytes() if seconds and result_path.is_file() else None

    def record_elapsed_time() -> float:
        if previous and result_path.is_file() and result_path.read_bytes() == previous:
            return seconds
        total = round(seconds + monotonic() - start, 2)
        write_text_files(directory, {log.name: f"{total}\n"})
        return total

    try:
        result = run_audit(request, directory, execution, show_progress)
    except KeyboardInterrupt:
        record_elapsed_time()
        raise
    return result.release_dataset(), record_elapsed_time()


def _write_outputs(summary: Benchmark, directory: Path) -> None:
    texts = {
        "table.md": summary.to_markdown(),
        "table.tex": summary.to_latex(),
        "table.csv": summary.to_csv(),
        "benchmark.json": summary.to_json() + "\n",
    }
    write_text_files(directory, texts)
    write_hyperparameter_figures(summary.results, directory)
