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
from bugs_cli.report.ledger import tell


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
    from bugs_cli.report.evidence import show_evidence

    job = job_from(options)
    model, schedule = job.compile(tell), job.schedule
    check_outputs(len(model.chain_inits(schedule.chains)), coda=coda)
    fit = model.begin(schedule) if schedule.monitor or coda is not None else None
    found = evidence_of(model, schedule)
    if fit:
        fit.complete()
    show_evidence(job.model, found, schedule.seed, fit.result().nodes if fit else {}, style)
    tell(*(fit.run.notices + fit.run.verdict() if fit else ()), *found.notices)
    if fit and coda is not None:
        fit.write_coda(coda, tell)
