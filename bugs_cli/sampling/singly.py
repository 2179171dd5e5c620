"""Updates of one node at a time: each gets the best sampler that its conditional allows."""

from __future__ import annotations

import math
from collections.abc import Iterator

from bugs_cli.graph.plates import Plate
from bugs_cli.sampling.carriers import carry, charts_of
from bugs_cli.sampling.conjugate import constrained_update, exact_update, family_of
from bugs_cli.sampling.curvature import is_log_concave
from bugs_cli.sampling.enumeration import enumeration_update
from bugs_cli.sampling.factors import Conditional, Factors
from bugs_cli.sampling.lockstep import Lockstep
from bugs_cli.sampling.running_sums import turns
from bugs_cli.sampling.slice import metropolis_update, slice_update
from bugs_cli.sampling.supports import Support, support_of, unbounded
from bugs_cli.sampling.updates import Update

_MOST_ENUMERATED = 20
_MOST_CATEGORIES = 5000  # categories have no order for a slice to follow


def separable(conditional: Conditional, support: Support) -> Lockstep | None:
    """The cells as one group, if their statistics are all there is to their conditional."""
    cycles = conditional.logic.graph.cycles
    if support.discrete or (cycles.take(support.cells, mode="clip") >= 0).any():
        return None
    group = Lockstep(conditional, support, None)
    return None if group.statistics.direct else group


def groups_of(factors: Factors, support: Support) -> list[Lockstep]:
    conditional = factors.around(support.cells)
    if (whole := separable(conditional, support)) is not None:
        return [whole]
    return [
        Lockstep(group, support.only(group.cells), owners)
        for group, owners in conditional.independent_groups()
    ]


def group_update(group: Lockstep, sampler: str, unordered: bool = False) -> Update:
    support = group.support
    if support.discrete:
        most = _MOST_CATEGORIES if unordered else _MOST_ENUMERATED
        few = (support.upper - support.lower).max() < most
        return enumeration_update(group) if few else slice_update(group)
    if sampler == "metropolis":
        return metropolis_update(group)
    if (family := family_of(group.statistics, support)) is not None:
        return exact_update(group.statistics, *family, group.cells)
    if sampler == "gibbs" and is_log_concave(group.conditional):
        from bugs_cli.sampling.ars import rejection_update

        return rejection_update(group)
    return slice_update(group)


def _through_carriers(factors: Factors, plate: Plate, sampler: str) -> list[Update]:
    if not (charts := charts_of(factors.tape, plate)):
        return []
    carriers = factors.tape.allocate(sum(math.prod(chart.shape) for chart in charts))
    conditional, enter, leave, _ = carry(factors, charts, carriers)
    parts = [group_update(g, sampler) for g in groups_of(conditional, unbounded(carriers))]
    steps = [*enter, *(step for part in parts for step in part.steps), *leave]
    return [parts[0]._replace(cells=plate.unknown_cells.ravel(), steps=steps)]


def plate_updates(factors: Factors, plate: Plate, sampler: str) -> list[Update]:
    distribution = plate.distribution
    if distribution.constraint:
        exact = None if sampler == "metropolis" else constrained_update(factors, plate)
        return [exact] if exact else _through_carriers(factors, plate, sampler)
    unordered = any(param.axes for param in distribution.params)
    return [
        update
        for support in support_of(plate, factors.logic.intervals).by_kind()
        for update in _in_turn(factors, support, sampler, unordered)
    ]


def _in_turn(factors: Factors, support: Support, sampler: str, unordered: bool) -> Iterator[Update]:
    conditional = factors.around(support.cells)
    if (whole := separable(conditional, support)) is not None:
        yield group_update(whole, sampler)
        return
    for group, owners, before, after in turns(conditional):
        update = group_update(
            Lockstep(group, support.only(group.cells), owners), sampler, unordered
        )
        yield update._replace(steps=[*before, *update.steps, *after])


def is_conjugate_singly(factors: Factors, support: Support) -> bool:
    """Judged by the first group of the cells."""
    group, owners, _, _ = next(turns(factors.around(support.cells)))
    first = Lockstep(group, support.only(group.cells), owners)
    return family_of(first.statistics, first.support) is not None
