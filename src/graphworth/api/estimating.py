"""`estimate` and `--dry-run`."""

from collections.abc import Mapping
from typing import Any

from graphworth.api.auditing import prepare_audit
from graphworth.api.output import encode_json
from graphworth.evaluation.cost import Estimate, estimate_plan


def estimate(table: Any, y: Any = None, *, jobs: int | None = None, **options: Any) -> Estimate:
    """The work that `audit` would do with the same arguments, timed here. Nothing is written."""
    return estimate_plan(prepare_audit(table, y, **options).plan, jobs)


def format_estimates(estimates: Mapping[str, Estimate], as_json: bool) -> str:
    """The output of `--dry-run`."""
    trials, jobs, low, high = zip(*(vars(e).values() for e in estimates.values()), strict=True)
    total = Estimate(sum(trials), max(jobs), round(sum(low), 1), round(sum(high), 1))
    if as_json:
        return encode_json(vars(total) | {"datasets": estimates})
    lines = [f"{name}: {value}" for name, value in estimates.items()]
    lines += [f"In all: {total}"] * (len(lines) > 1)
    lines += [
        "The first time is for trials that stop as early as they can, the second for",
        "trials that run every epoch, both on this machine's CPU. Nothing was written.",
    ]
    return "\n".join(lines)
