"""The cells of a sweep, handed to workers and gathered as they finish."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from bugs_cli.api.jobs import Job, Result
from bugs_cli.api.sweep.grids import Cell
from bugs_cli.api.sweep.processes import Task
from bugs_cli.api.sweep.result_cache import Shelf, inputs_key, packed
from bugs_cli.api.sweep.workers import Workers, lost_its_worker, mishap
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.draws.traces import Trace

if TYPE_CHECKING:
    from bugs_cli.api.sweep.ranking import Weighed

SECONDS_BETWEEN_COUNTS = 2  # of the workers, which may join and leave a cluster


class Outcome(NamedTuple):
    """A failed cell has no result, and its last notice is the error."""

    result: Result | None
    notices: list[Notice]
    traces: Sequence[Trace] = ()
    file: bytes | None = None  # for the shelf
    reused: bool = False
    weighed: Weighed | None = None


def run_cell(job: Job, with_draws: bool, key: str | None = None) -> Outcome:
    """With the `key` of its inputs, the outcome includes a saved run."""
    notices: list[Notice] = []
    try:
        run, chosen = job.schedule.begin(job.compile(notices.append), notices.append)
        schedule = job.schedule.complete(run, chosen)
        result = Result.of(run, schedule)
    except BugsError as error:
        return Outcome(None, [*notices, error.notice])
    notices = list(dict.fromkeys(notices + run.notices))
    file = packed(run, schedule, key, notices) if key else None
    return Outcome(result, notices + run.verdict(), run.traces() if with_draws else (), file)


def weigh_cell(job: Job, run: Outcome | Callable[[], Outcome]) -> Outcome:
    """Add the evidence to a cell's run. It comes first, since it may be refused."""
    from bugs_cli.api.sweep.ranking import Weighed

    notices: list[Notice] = []
    try:
        weighed = Weighed.of(job.compile(notices.append), job.schedule)
    except BugsError as error:
        return Outcome(None, [*notices, error.notice])
    outcome = run() if callable(run) else run
    if outcome.result is None:
        return outcome
    return outcome._replace(notices=outcome.notices + weighed.evidence.notices, weighed=weighed)


def run_cells(
    cells: Sequence[Cell],
    workers: Workers,
    with_draws: bool = False,
    shelf: Shelf | None = None,
    with_evidence: bool = False,
) -> Iterator[tuple[int, Outcome]]:
    """Yield each cell's position and outcome as it finishes. No failure of one harms the others."""
    running: dict[Future, tuple[int, Task, list[Notice]]] = {}
    orphans: list[tuple[int, Task, list[Notice]]] = []
    last_try: Future | None = None

    def most_left() -> int:
        """A waiting cell may hold a copy of the data, so only a few are handed out ahead.

        On a cluster none is, since Dask blames a worker's death on those that wait for it too.
        """
        size = workers.size()
        return max(size - 1, 0) if workers.remote else 2 * size + 1

    def gather(to_the_end: bool) -> Iterator[tuple[int, Outcome]]:
        while running:
            full = len(running) > most_left() or to_the_end
            done = wait(running, SECONDS_BETWEEN_COUNTS if full else 0, FIRST_COMPLETED).done
            if not (done or full):
                return
            for future in done:
                n, task, notices = running.pop(future)
                lost = not future.cancelled() and lost_its_worker(future.exception())
                if lost and future is not last_try:
                    orphans.append((n, task, notices))
                else:
                    yield n, _received(future, notices, cells[n], shelf)

    for n, cell in enumerate(cells):
        job, key, notices = cell.job, None, list[Notice]()
        try:
            if workers.remote or shelf:
                job = job._replace(inputs=job.load())
            if shelf and (found := shelf.find(cell, key := inputs_key(job), notices.append)):
                saved, told = found
                result = Result.of_saved(saved)
                draws = saved.traces if with_draws else ()
                outcome = Outcome(result, told + saved.verdict(result.nodes), draws, reused=True)
                if not with_evidence:
                    yield n, outcome
                    continue
                task: Task = partial(weigh_cell, job, outcome)
            else:
                task = partial(run_cell, job, with_draws, key)
                task = partial(weigh_cell, job, task) if with_evidence else task
            future = workers.submit(task)
            # Dask itself tries a cell several times, which is enough if it runs alone throughout.
            last_try = future if workers.remote and not running else None
            running[future] = n, task, notices
        except Exception as error:
            yield n, Outcome(None, [*notices, mishap(error)])
        yield from gather(to_the_end=False)
    yield from gather(to_the_end=True)
    # A worker may die of a neighbour's memory, so a cell is blamed only when it has run alone.
    for n, task, notices in orphans:
        try:
            last_try = workers.submit(task)
            running[last_try] = n, task, notices
        except Exception as error:
            yield n, Outcome(None, [*notices, mishap(error)])
        yield from gather(to_the_end=True)


def _received(future: Future, notices: list[Notice], cell: Cell, shelf: Shelf | None) -> Outcome:
    try:
        outcome: Outcome = future.result()
    except Exception as error:
        return Outcome(None, [*notices, mishap(error)])
    notices = notices + outcome.notices
    if shelf and outcome.file:
        try:
            shelf.store(cell, outcome.file, notices.append)
        except BugsError as error:
            notices.append(error.notice)
        except OSError as error:
            message = f"cannot store the cell in {shelf.folder}: {error.strerror or error}"
            notices.append(Notice(message, severity="error"))
    return outcome._replace(notices=notices, file=None)
