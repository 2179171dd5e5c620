"""What compiling found: the counts of nodes, and the sampler for each variable."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bugs_cli.report.tables import Table

if TYPE_CHECKING:
    from bugs_cli.api.model import Model


def node_counts(model: Model) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in model.graph.counts().items()) + " nodes"


def sampler_table(model: Model, title: str = "") -> Table:
    rows = [[row.variable, str(row.nodes), row.sampler] for row in model.engine.assignments()]
    return Table(["variable", "nodes", "sampler"], rows, title, left=(0, 2))
