"""Progress of a running audit, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import rich.progress
from rich.console import Console

from graphworth.evaluation.plan import Plan
from graphworth.evaluation.runner import Progress
from graphworth.reporting.terminal import print_dataset

LOG_INTERVAL = 15  # seconds between status lines when standard error cannot display a bar


@contextmanager
def report_progress(plan: Plan, enabled: bool) -> Iterator[Progress]:
    """Print the column roles and warnings of `plan`, and yield a counter that shows progress.

    If `enabled` is false, nothing is printed.
    """
    if not enabled:
        yield Progress()
        return
    console = Console(stderr=True)
    print_dataset(replace(plan.dataset, warnings=plan.warnings), console)
    columns = [rich.progress.BarColumn(), rich.progress.TextColumn("{task.description}")]
    is_live = console.is_interactive or console.is_jupyter
    last_log_time, finish_times = time.monotonic(), list[float]()
    bar = rich.progress.Progress(*columns, console=console, transient=True, disable=not is_live)
    with bar:
        task = bar.add_task("starting", total=None)

        def update_display(progress: Progress) -> None:
            nonlocal last_log_time
            now = time.monotonic()
            if progress.done - progress.resumed > len(finish_times):
                finish_times.append(now)
            text = _format_status(progress, finish_times)
            bar.update(task, total=progress.total, completed=progress.done, description=text)
            is_due = now - last_log_time > LOG_INTERVAL or progress.done in (0, progress.total)
            if is_due and not is_live:
                console.out(text, highlight=False)
                last_log_time = now

        yield Progress(update_display)


def _format_status(progress: Progress, finish_times: list[float]) -> str:
    """Format the trial count and the remaining time.

    The rate is estimated from the second half of `finish_times`, since early trials include
    compilation.
    """
    text = f"{progress.done}/{progress.total} trials"
    if progress.resumed:
        text += f" ({progress.resumed} resumed)"
    recent, remaining = finish_times[len(finish_times) // 2 :], progress.total - progress.done
    if len(recent) > 3 and remaining:
        seconds = round((recent[-1] - recent[0]) / (len(recent) - 1) * remaining)
        text += f", about {seconds // 60}:{seconds % 60:02} left"
    return text
