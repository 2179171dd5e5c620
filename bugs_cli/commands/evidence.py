"""`pybugs evidence`."""

from typing import Any

import click

from bugs_cli.commands.options import (
    job_from,
    model_options,
    sampling_options,
    strict_option,
)
from bugs_cli.commands.outputs import check_outputs
from bugs_cli.report.notices import tell, tell_new


@click.command(epilog="\b\nExample:\n  pybugs evidence astro10.bug --set KW=3 --set KB=3")
@model_options
@sampling_options
@strict_option
def evidence(style: str, coda: str | None, **options: Any) -> None:
    """Estimate the log marginal likelihood of MODEL, by bridge sampling.

    It runs four chains by default, and doubles --iter until the standard error is small.
    With --monitor or --coda, an ordinary run is made and summarised too.
    """
    from bugs_cli.api.tasks.evidence import evidence_of
    from bugs_cli.files.draws.coda import write_coda
    from bugs_cli.report.evidence import show_evidence

    job = job_from(options)
    model, schedule = job.compile(tell), job.schedule
    check_outputs(len(model.chain_inits(schedule.chains)), coda=coda)
    started = schedule.begin(model, tell) if schedule.monitor or coda is not None else None
    found, nodes, notices = evidence_of(model, schedule), {}, []
    if started:
        run, chosen = started
        schedule.complete(run, chosen)
        nodes, notices = run.assessment()[0], [*run.notices, *run.verdict()]
    show_evidence(job.model, found, schedule.seed, nodes, style)
    tell_new([*notices, *found.notices])
    if started and coda is not None:
        write_coda(started[0].traces(), coda)
