"""The evidence of a model as a table, as CSV or as JSON."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from bugs_cli.analysis.summary import FIGURES, Summary
from bugs_cli.report.formats import write_rows
from bugs_cli.report.ledger import write_json
from bugs_cli.report.results import summary_table
from bugs_cli.report.tables import Table, show
from bugs_cli.wording import plural

if TYPE_CHECKING:
    from bugs_cli.inference.evidence.estimate import Evidence

COLUMNS = ("log_evidence", "se", "reliable")
EVIDENCE_HEADINGS = ("log evidence", "SE", "reliable")


def evidence_figures(found: Evidence) -> dict[str, Any]:
    return {column: getattr(found, column) for column in COLUMNS}


def evidence_cells(log_evidence: float, se: float) -> list[str]:
    """Round to the second digit of the error, with one decimal at least and three at most."""
    places = min(max(1 - math.floor(math.log10(se)), 1), 3) if 0 < se < math.inf else 3
    return [f"{log_evidence:z.{places}f}", f"{se:.{places}f}"]


def evidence_row(figures: dict[str, Any]) -> list[str]:
    reliable = "yes" if figures["reliable"] else "no"
    return [*evidence_cells(figures["log_evidence"], figures["se"]), reliable]


def show_evidence(model: str, found: Evidence, seed: int, nodes: Summary, style: str) -> None:
    figures = evidence_figures(found)
    if style == "json":
        method = {"draws": found.draws, "labellings": found.labellings, "seed": seed}
        write_json(figures | method | ({"nodes": nodes} if nodes else {}))
    elif style == "csv" and nodes:
        rows = (([name], row | figures) for name, row in nodes.items())
        write_rows(["node"], rows, (*FIGURES, *COLUMNS))
    elif style == "csv":
        write_rows([], [([], figures)], COLUMNS)
    else:
        how = f"bridge sampling from {plural(found.draws, 'draw')}" if found.draws else "exact"
        how += f", over {found.labellings} labellings" if found.labellings > 1 else ""
        title = f"{model}: seed {seed}, {how}"
        tables = [Table(EVIDENCE_HEADINGS, [evidence_row(figures)], title, left=())]
        show(*tables, *[summary_table(nodes, "")] * bool(nodes))
