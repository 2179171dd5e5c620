"""`pybugs run`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from bugs_cli.commands.main import INTERRUPTED
from bugs_cli.commands.options import check_stem, job_from, model_options, sampling_options
from bugs_cli.errors import Notice
from bugs_cli.report.notices import tell
from bugs_cli.report.progress import progress_bar

if TYPE_CHECKING:
    from bugs_cli.api.run import Run


@click.command(epilog="\b\nExample:\n  pybugs run astro10.bug --burnin 500 --iter 1000")
@model_options
@sampling_options
def run(style: str, coda: str | None, **options: Any) -> int:
    """Sample the posterior of MODEL and summarise it.

    Ctrl-C stops the chains and summarises what they have drawn.
    """
    from bugs_cli.api.jobs import Result
    from bugs_cli.report.results import show_result

    check_stem(coda)
    job = job_from(options)
    schedule = job.schedule
    chains, chosen = schedule.begin(job.compile(tell), tell)

    def phase(iteration: int) -> str:
        return "burn-in " if iteration < schedule.burnin else "sampling"

    interrupted = False
    try:
        with progress_bar(phase, schedule.burnin + schedule.iterations) as progress:
            schedule.finish(chains, chosen, progress)
    except KeyboardInterrupt:
        interrupted = True
        done = chains.iteration - schedule.burnin
        if done <= 0:
            tell(Notice("interrupted during the burn-in, so there is nothing to summarise"))
            return INTERRUPTED
        tell(Notice(f"interrupted after {done} of {schedule.iterations} iterations"))

    result = Result.of(chains, schedule)
    show_result(job.model, result, style)
    for warning in result.warnings():
        tell(warning)
    if coda is not None:
        _save(chains, coda, interrupted)
    return INTERRUPTED if interrupted else 0


def _save(chains: Run, stem: str, interrupted: bool) -> None:
    from bugs_cli.files.coda import LAYOUTS
    from bugs_cli.report.saving import save_coda

    index = LAYOUTS["jags"].index_path(stem)
    if interrupted and index.exists():
        tell(Notice(f"{index} and its chains are not replaced by an unfinished run"))
    else:
        save_coda(chains.traces(), stem, tell)
