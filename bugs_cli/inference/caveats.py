"""Warnings that an evidence, however well it is estimated, may not mean what it seems to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.graph.forward_draws import can_draw, drawn
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.meanings.verdicts import written_with_c
from bugs_cli.graph.plates import Plate
from bugs_cli.inference.joint import Visits
from bugs_cli.inference.requirements import with_fixed_inputs
from bugs_cli.jit.ops import Draws
from bugs_cli.wording import listed

_WIDER = 20  # how far a vague prior reaches, in units of the size of the posterior's values
_DECADES = 6  # or how many powers of ten its middle two thirds cover
_MOST_ROWS, _DRAWS = 50, 1000


def vague_priors(plates: Sequence[Plate], visits: Visits) -> list[Notice]:
    """Warn of priors so much wider than the posterior that they dominate the evidence."""
    fixed = filter(None, map(with_fixed_inputs, plates))
    vague = [plate for plate in fixed if _is_vague(plate, visits)]
    if not vague:
        return []
    names = listed(plate.variable.name for plate in vague)
    notice = Notice(
        f"the evidence depends on the very vague prior of {names}",
        vague[0].statement.distribution.span,
        notes=(
            "a prior ten times as wide takes 2.3 from the log evidence for each node, and leaves "
            "the posterior as it is; the effect cancels only between models that share the prior",
        ),
        hint="use priors that cover the values you think possible, and little more",
    )
    return [notice]


def _is_vague(plate: Plate, visits: Visits) -> bool:
    if plate.distribution.constraint or not can_draw(plate):
        return False
    plate = plate.take(np.arange(min(plate.count, max(1, _MOST_ROWS // plate.unknown.size))))
    copies = plate.take(np.tile(np.arange(plate.count), _DRAWS))
    with np.errstate(all="ignore"):
        draws = drawn(copies, Draws(np.random.default_rng(0)))
        low, high = np.quantile(np.reshape(draws, (_DRAWS, -1)), [1 / 6, 5 / 6], axis=0)
    seen = visits(plate.cells.ravel())
    # An effect that is near 0 is judged with the others of its statement.
    size = np.quantile(np.abs(seen), 0.9, axis=0).max()
    over_decades = (low >= 0) & (low <= high * 10.0**-_DECADES)
    return bool((over_decades | ((high - low) / 2 > _WIDER * size)).any())


def unknown_constants(graph: Graph) -> list[Notice]:
    """Warn where the likelihood as written differs by a constant from that of the data."""
    meanings, notices = graph.meanings, {}
    for plate in meanings.plates(Meaning.OBSERVED):
        name = plate.variable.name
        if not plate.distribution.discrete and (sources := meanings.usage.transformed(plate)):
            notices[name] = Notice(
                f"{name} is computed from {listed(sources)}, so this is the evidence for the "
                "transformed data",
                plate.statement.target.span,
                hint="to compare it with a model of the original data, add the sum of the log "
                "of the transformation's slope at each observation",
            )
    return [*tricks(graph, "the evidence"), *notices.values(), *censored_priors(graph)]


def censored_priors(graph: Graph) -> list[Notice]:
    """Warn of priors that are bounded with C(,), as in OpenBUGS's own examples."""
    plates = filter(written_with_c, graph.meanings.plates(Meaning.BOUNDED))
    return [
        Notice(
            f"{name} is taken as a parameter with bounds, though C(,) is meant for data",
            plate.statement.span,
            hint=f"write T(,) if that is right; if {name} is data, give it as NA in the data",
        )
        for name, plate in {plate.variable.name: plate for plate in plates}.items()
    ]


def tricks(graph: Graph, figure: str) -> list[Notice]:
    """Warn that the zeros or ones trick leaves the `figure` off by an unknown constant."""
    notices = {}
    for plate in graph.meanings.plates(Meaning.TRICK):
        if graph.meanings.usage.is_random(*plate.inputs) or _reads_data(graph, plate):
            name, value = plate.variable.name, graph.arena.values[plate.heads[0]]
            trick = f"the {'ones' if value else 'zeros'} trick"
            trick = trick if plate.distribution.proper else "a likelihood written by hand"
            notices[name] = Notice(
                f"{name} looks like {trick}, so {figure} is off by any constant that was "
                "added to its log likelihood or left out of it",
                plate.statement.distribution.span,
                hint="correct for the constant, or compare only models that share it",
            )
    return list(notices.values())


def _reads_data(graph: Graph, plate: Plate) -> bool:
    return bool(graph.meanings.usage.inputs_in(plate, plate.statement.distribution.arguments))
