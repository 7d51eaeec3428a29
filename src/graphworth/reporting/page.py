"""Self-contained HTML pages, with no scripts or network requests."""

from functools import cache
from operator import getitem
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from graphworth.diagnostics.records import Diagnosis
from graphworth.evaluation.recommendation import get_most_common_settings, recommend_ensemble
from graphworth.evaluation.results import LEVEL_LABELS, AuditResult, TrialSummary
from graphworth.evaluation.verdict import classify_interval, count_decimals
from graphworth.models.training.constants import MAX_EPOCH_ROWS, MIN_EPOCHS_PER_PASS
from graphworth.reporting.charts import Axis, build_gain_axis, build_k_charts, group_gains
from graphworth.reporting.images import render_diagnosis_images
from graphworth.reporting.style import PALETTE
from graphworth.tasks.metrics import METRICS
from graphworth.utils.formatting import format_count


def render_audit(audit: AuditResult) -> str:
    """Return the text of report.html."""
    gain_groups = group_gains(audit)
    gains = [gain for group in gain_groups.values() for gain in group.values()]
    k_charts, baseline = build_k_charts(audit)
    diagnosis = Diagnosis.from_dict(audit.diagnosis) if audit.diagnosis else None
    template = _get_environment().get_template("audit.html")
    return template.render(
        audit=audit,
        data=audit.data,
        protocol=audit.method.protocol,
        score=METRICS[audit.score].label,
        score_names={name: metric.label for name, metric in METRICS.items()},
        recommendation=recommend_ensemble(audit),
        level_labels=LEVEL_LABELS,
        gain_groups=gain_groups,
        gain_axis=build_gain_axis(gains, audit.margin),
        fold_axis=Axis.from_values(s for model in audit.models.values() for s in model.folds),
        budget_axes=(
            Axis.from_categories([budget.labels_per_class or 0 for budget in audit.budgets]),
            build_gain_axis([budget.gain for budget in audit.budgets], audit.margin),
        ),
        k_charts=k_charts,
        baseline=baseline,
        palette=PALETTE,
        epochs_per_pass=MIN_EPOCHS_PER_PASS,
        max_epoch_rows=MAX_EPOCH_ROWS,
        diagnosis=diagnosis,
        images=render_diagnosis_images(diagnosis) if diagnosis else [],
    )


def render_diagnosis(diagnosis: Diagnosis) -> str:
    """Return the text of diagnosis.html."""
    template = _get_environment().get_template("diagnosis.html")
    return template.render(diagnosis=diagnosis, images=render_diagnosis_images(diagnosis))


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("graphworth.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "getitem": getitem,
        "zip": zip,
        "classify_interval": classify_interval,
        "collect_grid": _collect_grid,
        "get_most_common_settings": get_most_common_settings,
        "format_settings": _format_settings,
        "format_score": "{:.3f}".format,
        "format_signed": _format_signed,
        "count_decimals": count_decimals,
        "format_integer": "{:,}".format,
        "format_count": format_count,
        "format_p_value": lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}",
    }
    return environment


def _collect_grid(trials: tuple[TrialSummary, ...]) -> dict[str, list[Any]]:
    """Return the distinct values of each hyperparameter, in order of first occurrence."""
    grid: dict[str, list[Any]] = {}
    for key, value in dict.fromkeys(pair for trial in trials for pair in trial.settings.items()):
        grid.setdefault(key, []).append(value)
    return grid


def _format_signed(value: float, decimals: int = 3) -> str:
    return f"{value:+.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def _format_settings(settings: dict[str, Any]) -> str:
    """Format hyperparameters under their protocol keys. A list of values is joined by slashes."""
    return ", ".join(
        f"{key}\N{NO-BREAK SPACE}{'/'.join(map(str, value)) if isinstance(value, list) else value}"
        for key, value in settings.items()
    )
