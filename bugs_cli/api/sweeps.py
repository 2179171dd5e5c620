"""One job repeated over a grid of settings, with the cells spread over the machine's cores."""

from __future__ import annotations

import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import product
from typing import NamedTuple

from bugs_cli.api import limits
from bugs_cli.api.jobs import Job, Result
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.traces import Trace

Grid = Mapping[str, Sequence[str]]


class Cell(NamedTuple):
    settings: dict[str, str]
    job: Job

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.settings.items())


class Outcome(NamedTuple):
    """A failed cell has no result, and its last notice is the error."""

    result: Result | None
    notices: list[Notice]
    traces: Sequence[Trace] = ()


def grid_cells(job: Job, grid: Grid) -> list[Cell]:
    """Every combination, the last name varying fastest. All have the job's seed."""
    count = math.prod(map(len, grid.values()))
    limits.whole_number("the number of cells in a sweep", count, 1, limits.MAX_SWEEP_CELLS)
    combinations = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return [Cell(one, job._replace(overrides=job.overrides | one)) for one in combinations]


def run_cell(job: Job, with_draws: bool) -> Outcome:
    notices: list[Notice] = []
    try:
        run, chosen = job.schedule.begin(job.compile(notices.append), notices.append)
        job.schedule.finish(run, chosen)
        result = Result.of(run, job.schedule)
    except BugsError as error:
        return Outcome(None, [*notices, error.notice])
    return Outcome(result, notices + result.warnings(), run.traces() if with_draws else ())


def run_cells(
    cells: Sequence[Cell], executor: Executor, with_draws: bool = False
) -> Iterator[tuple[int, Outcome]]:
    """Hand the cells out at once; then yield each one's position and outcome as it finishes."""
    futures = {executor.submit(run_cell, cell.job, with_draws): n for n, cell in enumerate(cells)}

    def outcomes() -> Iterator[tuple[int, Outcome]]:
        for future in as_completed(futures):
            try:
                outcome = future.result()
            except BrokenExecutor:
                lost = Notice("a worker process died, perhaps for lack of memory", severity="error")
                outcome = Outcome(None, [lost])
            except Exception as error:  # whatever befalls one cell, the others are kept
                outcome = Outcome(None, [Notice(repr(error), severity="error")])
            yield futures.pop(future), outcome

    return outcomes()


@contextmanager
def local_workers(cells: int) -> Iterator[Executor]:
    """Processes, because building and compiling a model hold the interpreter's lock."""
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(min(cells, limits.cores()), initializer=_serve_parent) as executor:
        try:
            yield executor
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
