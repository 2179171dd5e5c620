"""`pybugs run`."""

from typing import Any

import click

from bugs_cli.commands.options import (
    check_stem,
    job_from,
    model_options,
    sampling_options,
    stopping_options,
    strict_option,
)
from bugs_cli.report.notices import tell


@click.command(epilog="\b\nExample:\n  pybugs run astro10.bug --burnin 500 --iter 1000")
@model_options
@sampling_options
@stopping_options
@click.option(
    "--save",
    type=click.Path(dir_okay=False, readable=False),
    metavar="FILE",
    help="Keep the whole run in FILE, for resume, summary, plot and export.",
)
@strict_option
def run(style: str, coda: str | None, save: str | None, **options: Any) -> int:
    """Sample the posterior of MODEL and summarise it.

    Ctrl-C stops the chains and summarises what they have drawn.
    """
    from bugs_cli.commands.finishing import finish

    check_stem(coda)
    job, keeper = job_from(options), None
    if save is not None:
        from bugs_cli.api.keeping import Keeper

        check_stem(save, "the saved run")
        keeper = Keeper(save, tell, spare=True)
    chains, chosen = job.schedule.begin(job.compile(tell), tell)
    return finish(job.model, chains, chosen, job.schedule, style, coda, keeper)
