"""Splitting a model's nodes into the stages that its cuts put in order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.definitions import mark_reads, touching
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.roles import Roles, cells_of
from bugs_cli.posterior.smoothness import split_by_mask


def _below_a_cut(factors: Factors, plates: Sequence[Plate]) -> np.ndarray:
    """A mask of the cells that a cut of these plates bears on, directly or through others."""
    arena, cuts, cells = factors.arena, factors.logic.graph.cuts, cells_of(plates)
    reached = factors.definitions.spread(arena.mask(cells), cuts[:0])
    passed_on = factors.definitions.spread(arena.mask(cuts[reached[cuts]]), cuts[:0])
    conditional = factors.around(cells)
    rows = zip(conditional.kernels, conditional.row_starts, strict=False)
    sources = join(first + np.flatnonzero(touching(kernel, passed_on)) for kernel, first in rows)
    linked = conditional.influence.undirected()
    return arena.mask(cells[linked.reach(sources)[cells]])


def stages_of(factors: Factors, plates: Sequence[Plate]) -> list[list[Plate]]:
    """The plates in groups, in an order such that no group is informed by a later one."""
    cuts = factors.logic.graph.cuts
    # A cut that nothing defines is set from outside, and so is a first stage without nodes.
    stages: list[list[Plate]] = (
        [[]] if len(cuts) and not factors.logic.defined()[cuts].all() else []
    )
    waiting = list(plates)
    while waiting and len(cuts):
        above, below = split_by_mask(waiting, _below_a_cut(factors, waiting))
        if not above:
            break
        stages.append(above)
        waiting = below
    return [*stages, waiting] if waiting else stages


def above_the_cuts(factors: Factors, roles: Roles) -> tuple[Factors, Roles] | None:
    """The first stage as a model of its own, if it has a joint density that reads no later one."""
    first, *later = stages_of(factors, roles.free) or [[]]
    if not first or _below_a_cut(factors, first).any():
        return None
    density, below = factors.around(cells_of(first)), [plate for some in later for plate in some]
    if mark_reads([*density.kernels, *density.definitions], factors.arena.mask())[
        cells_of(below)
    ].any():
        return None
    return density, roles._replace(free=first, forward=[*roles.forward, *below])


def bypassed_cuts(factors: Factors, plates: Sequence[Plate]) -> list[Notice]:
    """Warns of a cut whose two sides share an unknown, since then no stage comes first."""
    if not plates or not len(factors.logic.graph.cuts):
        return []
    last = stages_of(factors, plates)[-1]
    if not (entangled := split_by_mask(last, _below_a_cut(factors, last))[1]):
        return []
    sources = factors.arena.mask(factors.logic.graph.cuts)
    factors.definitions.upstream(sources)
    plate = (split_by_mask(entangled, sources)[1] or entangled)[0]
    return [
        Notice(
            f"{plate.variable.name} is cut, but the nodes on both sides of the cut are also joined "
            "by another path, so the model defines no single posterior",
            plate.statement.span,
            notes=("as in WinBUGS, the draws depend on the samplers and their order",),
            hint="pass every unknown that the two sides share through cut, or give each its own",
        )
    ]
