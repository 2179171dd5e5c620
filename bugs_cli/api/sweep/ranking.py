"""The cells of a sweep weighed by their evidence, and their nodes averaged."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bugs_cli.analysis.summary import Summary
from bugs_cli.api.tasks.evidence import evidence_of
from bugs_cli.errors import BugsError, Notice
from bugs_cli.inference.compare.averaging import average, posterior_weights
from bugs_cli.inference.compare.observations import Observations, observations_of
from bugs_cli.inference.compare.same_data import pair_cases
from bugs_cli.inference.evidence.estimate import Evidence

if TYPE_CHECKING:
    from bugs_cli.api.model import Model
    from bugs_cli.api.schedule import Schedule
    from bugs_cli.api.sweep.grids import Cell
    from bugs_cli.api.sweep.run import Outcome


class Weighed(NamedTuple):
    evidence: Evidence
    observations: Observations

    @classmethod
    def of(cls, model: Model, schedule: Schedule) -> Weighed:
        return cls(evidence_of(model, schedule), observations_of(model.graph))


class Ranking(NamedTuple):
    weights: dict[str, float]  # by the cells' labels, the heaviest first
    average: Summary
    refusal: Notice | None = None


def rank(finished: Sequence[tuple[Cell, Outcome]]) -> Ranking:
    """The cells that have an evidence, taken as equally probable beforehand."""
    cells = [(cell, o.weighed, o.traces) for cell, o in finished if o.weighed]
    if not cells:
        return Ranking({}, {})
    first, seen = cells[0][0].label, cells[0][1].observations
    for cell, weighed, _ in cells:
        try:
            pair_cases((first, cell.label), seen, weighed.observations, lambda _: None)
        except BugsError as error:
            refusal = Notice(
                f"the cells cannot be ranked: {first} and {cell.label} have different observations",
                notes=error.notice.notes,
                hint="evidence compares models of the same data; sweep without --evidence",
                severity="error",
            )
            return Ranking({}, {}, refusal)
    cells.sort(key=lambda row: -row[1].evidence.log_evidence)
    found = [weighed.evidence for _, weighed, _ in cells]
    weights = posterior_weights([one.log_evidence for one in found], [1.0] * len(found))
    mixed = average([traces for *_, traces in cells], weights, [one.se for one in found])
    return Ranking({c.label: float(w) for (c, *_), w in zip(cells, weights, strict=True)}, mixed)
