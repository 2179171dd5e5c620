"""`pybugs resume`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from bugs_cli.commands.options import (
    coda_option,
    format_option,
    resuming_options,
    stopping_options,
    strict_option,
)
from bugs_cli.commands.outputs import check_outputs
from bugs_cli.errors import BugsError, Notice
from bugs_cli.report.notices import tell

if TYPE_CHECKING:
    from bugs_cli.api.schedule import Schedule
    from bugs_cli.api.stored.saved import SavedRun


@click.command(epilog="\b\nExample:\n  pybugs resume astro.run --more 5000")
@click.argument("file", type=click.Path(readable=False))
@resuming_options
@stopping_options
@format_option("csv", "json")
@coda_option
@strict_option
def resume(file: str, style: str, coda: str | None, **lengths: int | None) -> int:
    """Finish or extend the saved run in FILE, keep FILE current, and summarise it."""
    from bugs_cli.api.stored.checkpoints import Keeper, unfinished_runs
    from bugs_cli.api.stored.saved import SavedRun
    from bugs_cli.commands.finishing import finish

    if lengths["iterations"] and lengths["more"]:
        raise click.UsageError("give either --iter or --more")
    saved = SavedRun(file)
    for other in unfinished_runs(file):
        tell(Notice(f"a run that was to replace {file} is in {other}", severity="note"))
    schedule = _lengthened(saved, **lengths)
    idle = saved.file.iteration >= schedule.end and not (schedule.until_ess or schedule.may_extend)
    if idle:
        hint = "--more N or --until-ess N extends it"
        tell(Notice(f"{file} is already finished", hint=hint, severity="note"))
    check_outputs(saved.file.chains, coda=coda, save=None if idle else file)
    model = saved.compile()
    chosen = [] if saved.traces else schedule.choose(model, tell)
    run = saved.restore(model, tell)
    keeper = None if idle else Keeper.of_resumed_run(saved, tell)
    return finish(saved.file.model.name, run, chosen, schedule, style, coda, keeper)


def _lengthened(
    saved: SavedRun,
    iterations: int | None,
    more: int | None,
    until_ess: int | None,
    max_iterations: int | None,
) -> Schedule:
    schedule = saved.schedule
    done = saved.file.iteration - schedule.burnin
    if iterations and iterations < done:
        raise BugsError(
            f"{saved.path} already has {done} iterations after its burn-in",
            hint=f"--iter is the number in all; --more {iterations} adds to it",
        )
    until_ess = until_ess or (None if iterations or more else schedule.until_ess)
    if max_iterations and not until_ess:
        raise click.UsageError("--max-iter is the cap for --until-ess; otherwise use --iter")
    # A session can be saved before it has monitored anything.
    planned = iterations or schedule.iterations + (more or 0) or type(schedule)().iterations
    schedule = schedule._replace(
        iterations=planned,
        until_ess=until_ess,
        may_extend=schedule.may_extend and not (iterations or more or until_ess),
        max_iterations=max_iterations or schedule.max_iterations,
    )
    schedule.check()
    return schedule
