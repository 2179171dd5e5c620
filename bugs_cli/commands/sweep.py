"""`pybugs sweep`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from bugs_cli.commands.extras import require
from bugs_cli.commands.main import INTERRUPTED
from bugs_cli.commands.options import (
    assignments,
    job_from,
    model_options,
    sampling_options,
    stopping_options,
    strict_option,
)
from bugs_cli.commands.outputs import check_outputs
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.guard import note_input
from bugs_cli.report.notices import failure_notice, tell
from bugs_cli.report.progress import progress_bar

if TYPE_CHECKING:
    from bugs_cli.api.sweep.grids import Cell, Grid
    from bugs_cli.api.sweep.run import Outcome


def _grid(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> Grid:
    from bugs_cli.api.sweep.grids import grid_values

    given = assignments(context, option, texts)
    try:
        return {name: grid_values(name, text) for name, text in given.items()}
    except BugsError as error:
        raise click.BadParameter(error.notice.message) from None


@click.command(
    epilog="\b\nExample:\n  pybugs sweep astro10.bug --grid KW=2,10 --grid KB=1,10 --monitor dy"
)
@click.option(
    "--grid",
    multiple=True,
    required=True,
    metavar="NAME=V1,V2,...",
    callback=_grid,
    help="Values or ranges (1:10) for a const or a scalar; data=F1,F2 for files. Repeatable.",
)
@click.option(
    "--evidence", is_flag=True, help="Rank the cells by evidence, and average the nodes over them."
)
@model_options
@sampling_options
@stopping_options
@click.option(
    "--out",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Save each cell here, and reuse those whose inputs have not changed.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the cells on this Dask cluster.")
@strict_option
def sweep(
    grid: Grid,
    evidence: bool,
    style: str,
    coda: str | None,
    out: str | None,
    scheduler: str | None,
    **options: Any,
) -> int:
    """Run MODEL for every combination of the --grid values, on all cores.

    A cell that fails is reported, and the others are kept.
    """
    from bugs_cli.api.sweep.grids import grid_cells
    from bugs_cli.api.sweep.result_cache import Shelf
    from bugs_cli.api.sweep.run import run_cells
    from bugs_cli.api.sweep.workers import cluster_workers, local_workers
    from bugs_cli.files.draws.coda import write_coda
    from bugs_cli.report.results import show_sweep

    if both := grid.keys() & options["overrides"].keys():
        raise click.UsageError(f"{min(both)} is given to both --grid and --set")
    if scheduler is not None:
        require("cluster", "--scheduler")
    job = job_from(options)
    cells = grid_cells(job, grid)
    shelf = None if out is None else Shelf(out)
    if coda is not None:
        _check_coda(cells, coda)
    place = local_workers(len(cells)) if scheduler is None else cluster_workers(scheduler, tell)

    outcomes: dict[int, Outcome] = {}
    interrupted = False
    try:
        with place as workers:
            finishing = run_cells(cells, workers, coda is not None or evidence, shelf, evidence)
            with progress_bar(lambda _: "cells", len(cells)) as progress:
                for n, outcome in finishing:
                    outcomes[n] = outcome if evidence else outcome._replace(traces=())
                    if outcome.traces and coda is not None:
                        try:
                            write_coda(outcome.traces, _stem(coda, cells[n]))
                        except (BugsError, OSError) as error:  # the other cells go on
                            outcome.notices.append(failure_notice(error))
                    if progress:
                        progress(len(outcomes))
    except KeyboardInterrupt:
        interrupted = True
        tell(Notice(f"interrupted with {len(outcomes)} of {len(cells)} cells finished"))

    finished = [(cells[n], outcomes[n]) for n in sorted(outcomes)]
    refusal = None
    if evidence:
        from bugs_cli.api.sweep.ranking import rank
        from bugs_cli.report.evidence import show_ranking

        show_ranking(job.model, grid, finished, ranking := rank(finished), style)
        refusal = ranking.refusal
    else:
        show_sweep(job.model, grid, finished, style)
    _tell_once(finished)
    if refusal:
        tell(refusal)
    if reused := sum(outcome.reused for outcome in outcomes.values()):
        tell(Notice(f"{reused} of {len(cells)} cells came from {out}", severity="note"))
    if interrupted:
        return INTERRUPTED
    notices = (notice for outcome in outcomes.values() for notice in outcome.notices)
    return int(bool(refusal) or any(notice.severity == "error" for notice in notices))


def _stem(coda: str, cell: Cell) -> str:
    return f"{coda}{cell.file_label}_"


def _check_coda(cells: Sequence[Cell], coda: str) -> None:
    """Workers read the files, so one cell is read here too. The others differ only in data."""
    chains = 1
    for cell in cells:
        with suppress(BugsError):  # it is reported with its cell
            inits = cell.job.load().inits
            chains = cell.job.schedule.chains or len(inits) or 1
            break
    for path in {path for cell in cells for path in cell.job.data}:
        note_input(path, "data file")
    check_outputs(chains, coda=[_stem(coda, cell) for cell in cells])


def _tell_once(finished: Sequence[tuple[Cell, Outcome]]) -> None:
    """Each distinct notice, with the cells that it concerns unless those are all of them."""
    labels: dict[Notice, list[str]] = {}
    for cell, outcome in finished:
        for notice in dict.fromkeys(outcome.notices):
            labels.setdefault(notice, []).append(cell.label)
    for notice, cells in labels.items():
        everywhere = len(cells) == len(finished) > 1
        where = "" if everywhere else f"with {'; '.join(cells)}: "
        tell(replace(notice, message=where + notice.message))
