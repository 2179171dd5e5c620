"""`pybugs approx`."""

from typing import Any

import click

from bugs_cli.api import limits
from bugs_cli.commands.options import (
    format_option,
    job_from,
    model_options,
    monitor_option,
    seed_option,
    strict_option,
)
from bugs_cli.report.ledger import tell


@click.command(epilog="\b\nExample:\n  pybugs approx astro10.bug --method laplace --monitor dy")
@click.option(
    "--method",
    type=click.Choice(["mode", "laplace", "variational"]),
    default="laplace",
    show_default=True,
    help="The posterior's peak, or a normal distribution fitted there or to the whole.",
)
@click.option("--no-prior", is_flag=True, help="With --method mode, maximise the likelihood.")
@model_options
@monitor_option
@click.option(
    "--starts",
    type=click.IntRange(1, limits.MAX_CHAINS),
    metavar="N",
    help="Searches, of which the best is kept.  [default: 4, or one per inits file]",
)
@seed_option
@format_option("csv", "json")
@strict_option
def approx(method: str, no_prior: bool, starts: int | None, style: str, **options: Any) -> None:
    """Approximate the posterior of MODEL without sampling it, and check the result."""
    from bugs_cli.api.tasks.approx import approximate
    from bugs_cli.report.approximations import show_approximation

    if no_prior and method != "mode":
        raise click.UsageError("--no-prior goes with --method mode")
    job = job_from(options)
    model, monitor, seed = job.compile(tell), job.schedule.monitor, job.schedule.seed
    model.check_observed()
    method = "maximum likelihood" if no_prior else method
    result = approximate(model, method, monitor, starts, seed)
    show_approximation(job.model, result, seed, style)
    tell(*result.notices)
