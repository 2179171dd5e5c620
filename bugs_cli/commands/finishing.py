"""What `run` and `resume` share: seeing started chains through, and reporting on them."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from bugs_cli.api.jobs import Result
from bugs_cli.commands.main import INTERRUPTED
from bugs_cli.errors import Notice
from bugs_cli.report.notices import failure_notice, tell, tell_new
from bugs_cli.report.progress import progress_bar
from bugs_cli.report.results import show_result

if TYPE_CHECKING:
    from bugs_cli.api.run import Run
    from bugs_cli.api.schedule import Schedule
    from bugs_cli.api.stored.checkpoints import Keeper
    from bugs_cli.files.draws.traces import Nodes


def finish(
    name: str,
    run: Run,
    chosen: list[Nodes],
    schedule: Schedule,
    style: str,
    coda: str | None,
    keeper: Keeper | None,
) -> int:
    """Returns the exit status."""
    status = 0

    def phase(iteration: int) -> str:
        return "burn-in " if iteration < schedule.burnin else "sampling"

    tell_new(run.notices)
    rounds = schedule.rounds(run)
    try:
        for schedule in rounds:
            with progress_bar(phase, schedule.end - run.iteration, run.iteration) as progress:
                schedule.finish(run, chosen, progress, keeper)
        schedule = schedule._replace(may_extend=False)
    except KeyboardInterrupt:
        status = INTERRUPTED
        if (done := run.iteration - schedule.burnin) > 0:
            tell(Notice(f"interrupted after {done} of {schedule.iterations} iterations"))
        else:
            tell(Notice("interrupted during the burn-in, so there is nothing to summarise"))
    finally:
        tell_new(run.notices)  # one may explain an error

    interrupted = status == INTERRUPTED
    if keeper:
        try:
            keeper.save(run, schedule, finished=not interrupted)
        except OSError as error:  # the table is still worth having
            tell(failure_notice(error))
            status = 1
        if status == INTERRUPTED:
            command = f"pybugs resume {shlex.quote(keeper.working_path)}"
            tell(Notice(f"the run is saved, and '{command}' goes on with it", severity="note"))
    if run.iteration > schedule.burnin:
        show_result(name, Result.of(run, schedule), style)
        tell_new(run.verdict())
        if coda is not None:
            _write_coda(run, coda, interrupted)
    return status


def _write_coda(run: Run, stem: str, interrupted: bool) -> None:
    from bugs_cli.files.draws.coda import LAYOUTS, write_coda

    index = LAYOUTS["jags"].index_path(stem)
    if interrupted and index.exists():
        tell(Notice(f"{index} and its chains are not replaced by an unfinished run"))
    else:
        write_coda(run.traces(), stem)
