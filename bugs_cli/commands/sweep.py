"""`pybugs sweep`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from bugs_cli.commands.main import INTERRUPTED
from bugs_cli.commands.options import (
    assignments,
    check_stem,
    job_from,
    model_options,
    sampling_options,
)
from bugs_cli.errors import Notice
from bugs_cli.report.notices import tell
from bugs_cli.report.progress import progress_bar

if TYPE_CHECKING:
    from bugs_cli.api.sweeps import Cell, Grid, Outcome


def _grid(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> Grid:
    from bugs_cli.api.selecting import split_list

    grid = {name: split_list(text) for name, text in assignments(context, option, texts).items()}
    for name, values in grid.items():
        if not all(values) or len(set(values)) < len(values):
            raise click.BadParameter(f"{name} has an empty or repeated value")
    return grid


@click.command(
    epilog="\b\nExample:\n  pybugs sweep astro10.bug --grid KW=2,10 --grid KB=1,10 --monitor dy"
)
@click.option(
    "--grid",
    multiple=True,
    required=True,
    metavar="NAME=V1,V2,...",
    callback=_grid,
    help="Values to try for a const or a scalar of the data. Repeatable.",
)
@model_options
@sampling_options
def sweep(grid: Grid, style: str, coda: str | None, **options: Any) -> int:
    """Run MODEL for every combination of the --grid values, on all cores.

    A cell that fails is reported, and the others are kept.
    """
    from bugs_cli.api.sweeps import grid_cells, local_workers, run_cells
    from bugs_cli.report.results import show_sweep
    from bugs_cli.report.saving import save_coda

    if both := grid.keys() & options["overrides"].keys():
        raise click.UsageError(f"{min(both)} is given to both --grid and --set")
    check_stem(coda)
    job = job_from(options)
    cells = grid_cells(job, grid)

    outcomes: dict[int, Outcome] = {}
    interrupted = False
    try:
        with local_workers(len(cells)) as workers:
            # Workers are forked here, before the progress bar has a thread.
            finishing = run_cells(cells, workers, with_draws=coda is not None)
            with progress_bar(lambda _: "cells", len(cells)) as progress:
                for n, outcome in finishing:
                    outcomes[n] = outcome._replace(traces=())
                    if outcome.traces:
                        stem = f"{coda}{_file_label(cells[n])}_"
                        save_coda(outcome.traces, stem, outcome.notices.append)
                    if progress:
                        progress(len(outcomes))
    except KeyboardInterrupt:
        interrupted = True
        tell(Notice(f"interrupted with {len(outcomes)} of {len(cells)} cells finished"))

    finished = [(cells[n], outcomes[n]) for n in sorted(outcomes)]
    show_sweep(job.model, grid, finished, style)
    _tell_once(finished)
    if interrupted:
        return INTERRUPTED
    return 0 if all(outcome.result for outcome in outcomes.values()) else 1


def _file_label(cell: Cell) -> str:
    label = "_".join(f"{name}={value}" for name, value in cell.settings.items())
    return re.sub(r"[^\w=.+-]", lambda mark: f"%{ord(mark[0]):02X}", label)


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
