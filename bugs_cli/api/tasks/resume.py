"""Finishing or extending a saved run."""

from bugs_cli.api.fitting import Fit
from bugs_cli.api.limits import DEFAULT_ITERATIONS
from bugs_cli.api.notices import Tell
from bugs_cli.api.schedule import Schedule
from bugs_cli.api.stored.checkpoints import Checkpoints, unfinished_runs
from bugs_cli.api.stored.saved import SavedRun
from bugs_cli.errors import BugsError, Notice


def lengthened(
    saved: SavedRun,
    iterations: int | None,
    more: int | None,
    until_ess: int | None,
    max_iterations: int | None,
) -> Schedule:
    """The saved schedule with the lengths that were given. None leaves one as it was."""
    schedule = saved.schedule
    done = saved.file.iteration - schedule.burnin
    if iterations and iterations < done:
        raise BugsError(
            f"{saved.path} already has {done} iterations after its burn-in",
            hint=f"--iter is the number in all; --more {iterations} adds to it",
        )
    until_ess = until_ess or (None if iterations or more else schedule.until_ess)
    # A session can be saved before it has monitored anything.
    planned = iterations or schedule.iterations + (more or 0) or DEFAULT_ITERATIONS
    schedule = schedule._replace(
        iterations=planned,
        until_ess=until_ess,
        may_extend=schedule.may_extend and not (iterations or more or until_ess),
        max_iterations=max_iterations or schedule.max_iterations,
    )
    schedule.check()
    return schedule


def has_work(saved: SavedRun, schedule: Schedule) -> bool:
    return saved.file.iteration < schedule.end or bool(schedule.until_ess or schedule.may_extend)


def resumed(saved: SavedRun, schedule: Schedule, tell: Tell) -> Fit:
    """Restore the chains. Their file is kept current, unless there is nothing left to do."""
    for other in unfinished_runs(saved.path):
        tell(Notice(f"a run that was to replace {saved.path} is in {other}", severity="note"))
    model = saved.compile(tell)
    chosen = [] if saved.traces else model.nodes_to_monitor(schedule)
    fit = Fit(saved.restore(model, tell), schedule, chosen)
    if has_work(saved, schedule):
        fit.checkpoints = Checkpoints.of_resumed_run(saved.path, saved.file, tell)
    else:
        hint = "--more N or --until-ess N extends it"
        tell(Notice(f"{saved.path} is already finished", hint=hint, severity="note"))
    return fit
