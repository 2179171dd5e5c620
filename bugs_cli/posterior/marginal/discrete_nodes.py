"""What every way of summing discrete nodes out must know: their ranges, and their terms."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.posterior.factors import Conditional, Factors
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.supports import Limits, Support, support_of


def ranges_of(logic: Logic, plates: Sequence[Plate]) -> Support:
    """The least and the greatest whole value of each of the plates' nodes."""
    cells, lower, upper, _ = Limits.of([support_of(plate, logic.intervals) for plate in plates])
    return Support(cells, np.ceil(lower), np.floor(upper), True)


def separate_terms(factors: Factors, plate: Plate) -> tuple[Conditional, list[np.ndarray]] | None:
    """The terms of a plate's nodes and the node of each row, unless two nodes share a row."""
    conditional = factors.around(plate.heads)
    chosen, owners = conditional.owners(plate.heads)
    return (conditional, owners) if len(chosen) == plate.count else None
