"""The `audit` command."""

from typing import Any

import typer

from graphworth.cli import parameters


@parameters.add_option_groups(parameters.AUDIT, parameters.DATA)
def audit(
    table: parameters.Table,
    out: parameters.Out = None,
    json: parameters.Json = False,
    jobs: parameters.Jobs = None,
    scheduler: parameters.Scheduler = None,
    device: parameters.Device = "auto",
    dry_run: parameters.DryRun = False,
    **options: Any,
) -> None:
    """Train models with and without a graph, and give a verdict. The same command resumes."""
    from rich.console import Console

    from graphworth.api.auditing import prepare_audit, run_audit
    from graphworth.api.estimating import format_estimates
    from graphworth.evaluation.cost import estimate_plan
    from graphworth.execution.executors import ExecutionConfig
    from graphworth.reporting.terminal import print_audit

    execution = ExecutionConfig(jobs, scheduler, device)
    request = prepare_audit(table, **options)
    if dry_run:
        estimates = {request.plan.dataset.name: estimate_plan(request.plan, jobs)}
        typer.echo(format_estimates(estimates, json))
        return
    out = out or request.default_output_directory
    result = run_audit(request, out, execution, show_progress=True)
    if json:
        typer.echo(result.to_json().encode())
    else:
        print_audit(result, Console())
    typer.echo(f"\nReport: {out / 'report.html'}", err=json)
