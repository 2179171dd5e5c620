"""The evidence of one model, and of the cells of a sweep."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from bugs_cli.analysis.summary import FIGURES, Summary
from bugs_cli.report.results import (
    cell_object,
    show_sweep,
    summary_table,
    write_figures,
    write_json,
)
from bugs_cli.report.streams import plural, write
from bugs_cli.report.tables import Table, show

if TYPE_CHECKING:
    from bugs_cli.api.sweep.grids import Grid
    from bugs_cli.api.sweep.ranking import Ranking
    from bugs_cli.inference.evidence.estimate import Evidence
    from bugs_cli.report.results import Finished

COLUMNS = ("log_evidence", "se", "reliable")
_HEADINGS = ("log evidence", "SE", "reliable")


def evidence_figures(found: Evidence) -> dict[str, Any]:
    return {column: getattr(found, column) for column in COLUMNS}


def evidence_cells(log_evidence: float, se: float) -> list[str]:
    """To the second digit of the error, with one decimal at least and three at most."""
    places = min(max(1 - math.floor(math.log10(se)), 1), 3) if 0 < se < math.inf else 3
    return [f"{log_evidence:z.{places}f}", f"{se:.{places}f}"]


def _cells(figures: dict[str, Any]) -> list[str]:
    reliable = "yes" if figures["reliable"] else "no"
    return [*evidence_cells(figures["log_evidence"], figures["se"]), reliable]


def show_evidence(model: str, found: Evidence, seed: int, nodes: Summary, style: str) -> None:
    figures = evidence_figures(found)
    if style == "json":
        method = {"draws": found.draws, "labellings": found.labellings, "seed": seed}
        write_json(figures | method | ({"nodes": nodes} if nodes else {}))
    elif style == "csv" and nodes:
        rows = (([name], row | figures) for name, row in nodes.items())
        write_figures(["node"], rows, (*FIGURES, *COLUMNS))
    elif style == "csv":
        write_figures([], [([], figures)], COLUMNS)
    else:
        how = f"bridge sampling from {plural(found.draws, 'draw')}" if found.draws else "exact"
        how += f", over {found.labellings} labellings" if found.labellings > 1 else ""
        show(Table(_HEADINGS, [_cells(figures)], f"{model}: seed {seed}, {how}", left=()))
        if nodes:
            write("")
            show(summary_table(nodes, ""))


def show_ranking(model: str, grid: Grid, finished: Finished, ranking: Ranking, style: str) -> None:
    """A sweep, with the evidence and the weight of each cell, and the average over them."""
    figures = {
        cell.label: evidence_figures(outcome.weighed.evidence)
        | {"weight": ranking.weights.get(cell.label, math.nan)}
        for cell, outcome in finished
        if outcome.weighed
    }
    if style == "json":
        cells = [cell_object(cell, done) | figures.get(cell.label, {}) for cell, done in finished]
        write_json({"grid": list(grid), "cells": cells, "average": ranking.average})
    elif style == "csv":
        rows = [
            ([*cell.settings.values(), name], row | figures[cell.label])
            for cell, outcome in finished
            if outcome.result
            for name, row in outcome.result.nodes.items()
        ]
        blank = dict.fromkeys((*COLUMNS, "weight"), math.nan)
        rows += [(["average"] * len(grid) + [n], row | blank) for n, row in ranking.average.items()]
        write_figures([*grid, "node"], rows, (*FIGURES, *blank))
    else:
        show_sweep(model, grid, finished, style)
        settings = {cell.label: cell.settings for cell, _ in finished}
        lines = [
            [*settings[label].values(), *_cells(figures[label]), f"{weight:.3f}"]
            for label, weight in ranking.weights.items()
        ]
        if lines:
            write("")
            show(Table([*grid, *_HEADINGS, "weight"], lines, "By evidence", left=range(len(grid))))
        if ranking.average:
            write("")
            show(summary_table(ranking.average, "Averaged with these weights"))
