"""The result of a run or a sweep as a table, as CSV or as JSON."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bugs_cli.analysis.summary import FIGURES, Summary
from bugs_cli.report.figures import HEADINGS, UNDEFINED, figure_cells
from bugs_cli.report.ledger import open_ledger, warning_objects
from bugs_cli.report.streams import plural, write
from bugs_cli.report.tables import Table, show

if TYPE_CHECKING:
    from bugs_cli.api.jobs import Result
    from bugs_cli.api.sweep.grids import Cell, Grid
    from bugs_cli.api.sweep.run import Outcome

    Finished = Sequence[tuple[Cell, Outcome]]


def show_result(model: str, result: Result, style: str) -> None:
    if style == "json":
        write_json(result._asdict())
    elif style == "csv":
        write_figures(["node"], (([name], row) for name, row in result.nodes.items()))
    else:
        show(summary_table(result.nodes, _title(model, result)))


def summary_table(summary: Summary, title: str) -> Table:
    rows = [[name, *figure_cells(row)] for name, row in summary.items()]
    return Table(["node", *HEADINGS], rows, title)


def show_sweep(model: str, grid: Grid, finished: Finished, style: str) -> None:
    if style == "json":
        write_json({"grid": list(grid), "cells": [cell_object(*pair) for pair in finished]})
        return
    results = [(cell, outcome.result) for cell, outcome in finished if outcome.result]
    rows = [
        ([*cell.settings.values(), name], row)
        for cell, result in results
        for name, row in result.nodes.items()
    ]
    if style == "csv":
        write_figures([*grid, "node"], rows)
    elif results:
        title = _title(model, *(result for _, result in results))
        if len(grid) == 2 and len({labels[-1] for labels, _ in rows}) == 1:
            show(_crossed(grid, rows, title))
        else:
            cells = [[*labels, *figure_cells(row)] for labels, row in rows]
            show(Table([*grid, "node", *HEADINGS], cells, title, left=range(len(grid) + 1)))


def write_json(document: Mapping[str, Any]) -> None:
    """A command that keeps a ledger writes it as it ends, with its warnings."""
    import json

    if ledger := open_ledger.get():
        ledger.document = dict(document)
    else:
        write(json.dumps(_strict(document), allow_nan=False))


def _title(model: str, *results: Result) -> str:
    """The results differ at most in their lengths."""

    def least(lengths: list[int]) -> str:
        return f"{min(lengths)} to " if min(lengths) < max(lengths) else ""

    result, kept, burnins = results[0], [r.iter for r in results], [r.burnin for r in results]
    thinned = f", thinned by {result.thin}" if result.thin > 1 else ""
    return (
        f"{model}: seed {result.seed}, {plural(result.chains, 'chain')}, "
        f"{least(kept)}{plural(max(kept), 'iteration')} after a burn-in of "
        f"{least(burnins)}{max(burnins)}{thinned}"
    )


def _crossed(grid: Grid, rows: Sequence[tuple[list[str], dict[str, float]]], title: str) -> Table:
    """One node under two settings: a row for each value of the first, as in MacKay's paper."""
    (down, firsts), (across, seconds) = grid.items()
    found = {(labels[0], labels[1]): figure_cells(row) for labels, row in rows}
    lines = []
    for first in firsts:
        line = [first]
        for second in seconds:
            cells = found.get((first, second))
            line += [*cells[:2], ":".join(cells[2:4])] if cells else [UNDEFINED] * 3
        lines.append(line)
    headings = [down, *["mean", "sd", "2.5%:97.5%"] * len(seconds)]
    above = [rows[0][0][-1], *(text for value in seconds for text in (f"{across}={value}", "", ""))]
    return Table(headings, lines, title, left=range(0, len(headings), 3), above=above)


def cell_object(cell: Cell, outcome: Outcome) -> dict[str, Any]:
    if outcome.result is None:
        return {"set": cell.settings, "error": outcome.notices[-1].message}
    warnings = warning_objects(outcome.notices)
    return {"set": cell.settings, **outcome.result._asdict(), "warnings": warnings}


def write_figures(
    labels: list[str],
    rows: Iterable[tuple[list[str], dict[str, float]]],
    columns: Sequence[str] = FIGURES,
) -> None:
    """As CSV."""
    import csv

    from bugs_cli.files.draws.exporting import as_text

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*labels, *columns])
    writer.writerows(
        [*map(as_text, names), *(_strict(row[key]) for key in columns)] for names, row in rows
    )
    write(text.getvalue().removesuffix("\n"))


def _strict(value: Any) -> Any:
    """With None for each number that JSON cannot hold."""
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
