"""The `benchmark` command."""

from typing import Annotated, Any

import typer

from graphworth.cli import parameters

Datasets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[DATASET]...",
        help="Files or built-in names. By default the paper's 11: abalone, adult, drybean, egrid, "
        "isolet, musk, occupancy, waveform, cora, citeseer and pubmed.",
    ),
]


@parameters.add_option_groups(parameters.DATA, parameters.AUDIT)
def benchmark(
    datasets: Datasets = None,
    out: parameters.Out = None,
    json: parameters.Json = False,
    jobs: parameters.Jobs = None,
    scheduler: parameters.Scheduler = None,
    device: parameters.Device = "auto",
    dry_run: parameters.DryRun = False,
    **options: Any,
) -> None:
    """Audit several data sets and compare with the paper's scores. The same command resumes."""
    from rich.console import Console

    from graphworth.api import benchmarking
    from graphworth.api.estimating import format_estimates
    from graphworth.evaluation.cost import estimate_plan
    from graphworth.paper.formats import print_benchmark

    if dry_run:
        entries = benchmarking.validate_entries(datasets or (), options)
        estimates = {e.name: estimate_plan(e.prepare_request().plan, jobs) for e in entries}
        typer.echo(format_estimates(estimates, json))
        return
    out = out or benchmarking.get_default_output_directory(options)
    summary = benchmarking.benchmark(
        datasets or (),
        out=out,
        jobs=jobs,
        scheduler=scheduler,
        device=device,
        progress=True,
        **options,
    )
    if json:
        typer.echo(summary.to_json().encode())
    else:
        print_benchmark(summary, Console())
    typer.echo(f"\nTables, figures and each data set's report: {out}", err=json)
