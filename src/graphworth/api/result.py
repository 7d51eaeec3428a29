"""The object that `audit` returns, and the run directory that stores it."""

import html
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import msgspec
import polars as pl
from polars.exceptions import PolarsError
from scipy import sparse

from graphworth.api.output import encode_json, write_text_files
from graphworth.data import TableOptions
from graphworth.evaluation.plan import Plan
from graphworth.evaluation.results import AuditResult
from graphworth.evaluation.store.migrations import migrate_result
from graphworth.evaluation.verdict import format_interval
from graphworth.exceptions import InputError
from graphworth.relations.edge_set import DEFAULT_EDGE_SET
from graphworth.reporting.spreadsheet import escape_formulas
from graphworth.utils.files import write_atomically
from graphworth.utils.versions import FORMAT_VERSION, require_supported_format

if TYPE_CHECKING:
    from graphworth.pipeline.estimators import GraphClassifier

EDGES_FILE = "audited-edges.npz"


@dataclass(frozen=True, init=False, repr=False)
class Result(AuditResult):
    """An audit's result: see `AuditResult` for the fields.

    `predictions` has each side's out-of-fold prediction for every row, in the table's order, and
    `table_options` how the table was read.
    """

    predictions: pl.DataFrame = field(compare=False)
    table_options: TableOptions = field(compare=False)
    _edges: dict[str, sparse.csr_array] = field(compare=False)
    _plan: Plan | None = field(compare=False)

    def __init__(
        self,
        audit: AuditResult,
        predictions: pl.DataFrame,
        table_options: TableOptions,
        edges: dict[str, sparse.csr_array],
        plan: Plan | None = None,
    ) -> None:
        vars(self).update(vars(audit), predictions=predictions, table_options=table_options)
        vars(self).update(_edges=edges, _plan=plan)

    def release_dataset(self) -> "Result":
        """A copy like the one that `load` gives, so that the data set can be freed."""
        return Result(self, self.predictions, self.table_options, self._edges)

    def best_estimator(
        self,
        table: Any = None,
        y: Any = None,
        *,
        single: bool = False,
        level: str | None = None,
        own: Mapping[str, Any] | None = None,
        data_dir: str | os.PathLike[str] | None = None,
    ) -> "GraphClassifier":
        """The recommended ensemble, fitted on the whole table, with a graph only if that `helps`.

        Args:
            table, y, data_dir: As given to `audit`. A loaded result needs them if it cannot read
                the table from its recorded path. The data must be those that were audited.
            single: Whether to fit only the best single model, which is cheaper to deploy.
            level: A key of `levels`, to fit that ensemble instead of the recommended one.
            own: For a loaded result, your own classifier or builder, by name, if it was selected.
        """
        from graphworth.api.refitting import fit_recommended_model, reload_dataset

        plan = self._plan
        if plan is not None and table is None:
            dataset = plan.dataset
        else:
            dataset = reload_dataset(self, self.table_options, table, y, data_dir)
        components = {**(plan.user_components if plan else {}), **(own or {})}
        dataset = replace(dataset, edges=self._edges)
        return fit_recommended_model(self, dataset, components, level, single)

    def to_json(self) -> str:
        """The text of result.json."""
        names = ["format", "verdict", "score"]  # these keys come first, for readability
        names += [*(f.name for f in fields(AuditResult)), "table_options"]
        return encode_json({name: getattr(self, name) for name in names})

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(self.to_json())

    def to_html(self) -> str:
        """The text of report.html."""
        from graphworth.reporting.page import render_audit

        return render_audit(self)

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and the notebook's do not interfere."""
        page = html.escape(self.to_html())
        style = "width: 100%; height: 720px; border: 0; background: white"
        return (
            f'<iframe title="graphworth report" sandbox style="{style}" srcdoc="{page}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: gain {format_interval(self.gain)}>"


def write_run(result: Result, directory: Path) -> None:
    """result.json is removed first and written last, so a directory that has it is consistent."""
    report = result.to_html()
    (directory / "result.json").unlink(missing_ok=True)
    with write_atomically(directory / "predictions.parquet") as path:
        result.predictions.write_parquet(path)
    with write_atomically(directory / "predictions.csv") as path:
        escape_formulas(result.predictions).write_csv(path)
    (directory / EDGES_FILE).unlink(missing_ok=True)
    for edges in result._edges.values():
        with write_atomically(directory / EDGES_FILE) as path:
            sparse.save_npz(path, edges, compressed=False)
    write_text_files(directory, {"report.html": report, "result.json": result.to_json() + "\n"})


def load(directory: str | os.PathLike[str]) -> Result:
    """The result of the finished audit in a run directory of any format."""
    directory = Path(directory).expanduser()
    if not (directory / "result.json").is_file():
        raise InputError(
            f"{directory} has no result.json. If an audit was stopped there, the same command "
            "resumes it."
        )
    try:
        content = msgspec.json.decode((directory / "result.json").read_bytes(), type=dict)
        require_supported_format(content.get("format"), FORMAT_VERSION, directory)
        audit = msgspec.convert(migrate_result(content), AuditResult)
        options = msgspec.convert(content.get("table_options", {}), TableOptions)
        predictions = pl.read_parquet((directory / "predictions.parquet").read_bytes())
        names = [DEFAULT_EDGE_SET] * (DEFAULT_EDGE_SET in audit.graphs)
        edges = {name: sparse.load_npz(directory / EDGES_FILE) for name in names}
    except (msgspec.DecodeError, KeyError, FileNotFoundError, BadZipFile, PolarsError) as error:
        raise InputError(
            f"{directory} is damaged ({error}). The command that made it writes its files again."
        ) from error
    return Result(audit, predictions, options, edges)
