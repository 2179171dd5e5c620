"""Choosing a sampler for every node that needs one.

Exact draws are cheap, but crawl where nodes depend strongly on each other; NUTS follows such
dependence, at several gradients a draw. So nodes that are jointly normal are drawn as a block,
if the others only set their precisions, and nodes with no standard conditional go to NUTS,
together with the conjugate ones that they touch.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.definitions import mark_reads
from bugs_cli.jit.nodes import cells_in
from bugs_cli.jit.routines import SUMMED_STREAM
from bugs_cli.sampling.collapsing import collapsed
from bugs_cli.sampling.confined import discrete_updates
from bugs_cli.sampling.conjugate import constrained_statistics, family_of
from bugs_cli.sampling.correlated import is_correlated
from bugs_cli.sampling.cuts import nested, stages_of
from bugs_cli.sampling.dependent_counts import redraw_updates
from bugs_cli.sampling.enumeration import enumeration_update
from bugs_cli.sampling.factors import Factors
from bugs_cli.sampling.gaussian import GaussianBlock
from bugs_cli.sampling.interweaving import interweaving_updates
from bugs_cli.sampling.marginal import summed_out
from bugs_cli.sampling.nuts import nuts_update
from bugs_cli.sampling.quadratic import quadratic_form
from bugs_cli.sampling.repeating import repeated
from bugs_cli.sampling.rescaling import scale_parents
from bugs_cli.sampling.ridges import ridge_updates
from bugs_cli.sampling.roles import Roles, cells_of
from bugs_cli.sampling.singly import groups_of, is_conjugate_singly, plate_updates, separable
from bugs_cli.sampling.smoothness import outside_the_joint, smooth_and_rough, split_by_mask
from bugs_cli.sampling.supports import support_of
from bugs_cli.sampling.switches import switch_updates
from bugs_cli.sampling.totals import tied_updates
from bugs_cli.sampling.updates import Update

# How a plate could be updated by itself: by exact draws, by slices on a few statistics, or neither.
_EXACT, _CHEAP, _HARD = range(3)


def _singly(factors: Factors, plates: Sequence[Plate], sampler: str = "auto") -> list[Update]:
    return [update for plate in plates for update in plate_updates(factors, plate, sampler)]


def _difficulty(factors: Factors, plate: Plate) -> int:
    if plate.distribution.constraint:
        return _HARD if constrained_statistics(factors, plate) is None else _EXACT
    worst = _EXACT
    for support in support_of(plate, factors.logic.intervals).by_kind():
        if (group := separable(factors.around(support.cells), support)) is None:
            return _HARD
        worst = max(worst, _CHEAP if family_of(group.statistics, support) is None else _EXACT)
    return worst


def _neighbours(factors: Factors, plates: Sequence[Plate], among: Sequence[Plate]) -> list[Plate]:
    """Those that share a term with one of the plates."""
    if not plates or not among:
        return []
    near = factors.around(cells_of(plates))
    read = mark_reads([*near.kernels, *near.definitions], factors.tape.mask())
    return [plate for plate in among if read[plate.unknown_cells].any()]


def _without(plates: Sequence[Plate], *others: Sequence[Plate]) -> list[Plate]:
    gone = {plate for some in others for plate in some}
    return [plate for plate in plates if plate not in gone]


def _is_unbounded(factors: Factors, plate: Plate) -> bool:
    ends = support_of(plate, factors.logic.intervals).common_ends
    return ends == (-math.inf, math.inf) and not plate.distribution.constraint


def _are_normal_singly(factors: Factors, plate: Plate) -> bool:
    support = support_of(plate, factors.logic.intervals)
    return _is_unbounded(factors, plate) and is_conjugate_singly(factors, support)


def _jointly_normal(factors: Factors, plates: Sequence[Plate]) -> list[Plate]:
    members: list[Plate] = []
    for plate in sorted(plates, key=lambda plate: -plate.unknown_cells.size):
        trial = [*members, plate]
        if _is_unbounded(factors, plate) and quadratic_form(factors.around(cells_of(trial))):
            members = trial
    return members


def _normal_block(factors: Factors, plates: Sequence[Plate]) -> tuple[list[Plate], list[Update]]:
    """The plates that are jointly normal, unless another of them moves their means."""
    if not (members := _jointly_normal(factors, plates)):
        return [], []
    conditional = factors.around(cells_of(members))
    form = quadratic_form(conditional) or []
    means = cells_in(*(node for _, product in form for node in product[1:]))
    in_means = factors.tape.mask(*(leaf.array for leaf in means))
    factors.definitions.upstream(in_means)
    if in_means[cells_of(_without(plates, members))].any():
        return [], []
    block = GaussianBlock(conditional, form)
    return (members, [block.update()]) if block.pattern else ([], [])


def _read_by_maps(factors: Factors, plates: Sequence[Plate]) -> np.ndarray:
    """A mask of what NUTS and interweaving read to map the plates onto the real line."""
    logic, moving = factors.logic, cells_of(plates)
    inputs = [bound for plate in plates for bound in plate.support()]
    for plate in plates:
        scales = scale_parents(logic, plate)
        if is_correlated(plate) or (scales is not None and scales[moving].any()):
            inputs += plate.inputs
    return logic.parents(*inputs)


def _sum_out(factors: Factors, roles: Roles, discrete: Sequence[Plate]) -> Factors:
    for plate in discrete:
        smaller, gone = summed_out(factors, [plate])
        if gone:
            (group,) = groups_of(factors, support_of(plate, factors.logic.intervals))
            roles.summed.insert(0, (plate, enumeration_update(group, SUMMED_STREAM).steps))
            factors = smaller
    return factors


def _continuous(
    factors: Factors, smooth: list[Plate], jumping: list[Plate], difficulty: dict[Plate, int]
) -> tuple[list[Update], list[Plate]]:
    """Updates for the plates that are better off without NUTS, and the other plates."""
    normal, updates = _normal_block(factors, smooth)
    rest = _without(smooth, normal)
    # NUTS is tuned to one shape, and a discrete node can change a conditional beyond recognition.
    shaken = [
        plate
        for plate in _neighbours(factors, jumping, rest)
        if difficulty[plate] == _EXACT or _are_normal_singly(factors, plate)
    ]
    joint = [
        plate
        for plate in _without(rest, shaken)
        if difficulty[plate] == _HARD
        or (
            difficulty[plate] == _CHEAP
            and _neighbours(factors, [plate], _without(rest, shaken, [plate]))
        )
        or (_is_unbounded(factors, plate) and not jumping)
    ]
    matrices = [p for p in rest if p.distribution.constraint == "positive definite"]
    matrices = [plate for plate in matrices if difficulty[plate] == _EXACT]
    while more := _neighbours(factors, joint, _without(rest, joint, shaken, matrices)):
        joint += more
    apart = _without(rest, joint)
    updates += _singly(factors, apart)
    # A precision matrix gets its exact draw, and also moves with its effects in NUTS.
    joint += _neighbours(factors, [*filter(is_correlated, joint)], _without(matrices, joint))
    for plate in [*normal, *shaken]:
        updates += interweaving_updates(factors, plate, _without(apart, [plate]))
    return updates, [plate for plate in rest if plate in joint]


def _flips(factors: Factors, discrete: Sequence[Plate], smooth: Sequence[Plate]) -> list[Update]:
    if not discrete:
        return []
    coefficients = cells_of(plate for plate in smooth if _is_unbounded(factors, plate))
    by_lowest: dict[float, list[Plate]] = {}
    for plate in split_by_mask(discrete, outside_the_joint(factors))[0]:
        lower, upper = support_of(plate, factors.logic.intervals).common_ends
        if upper - lower == 1 and not plate.distribution.axes:
            by_lowest.setdefault(lower, []).append(plate)
    return [
        update
        for lower, plates in by_lowest.items()
        for update in switch_updates(factors, cells_of(plates), 2 * lower + 1, coefficients)
    ]


def _stage(
    factors: Factors, roles: Roles, plates: Sequence[Plate], sampler: str, only: bool
) -> tuple[list[Update], Factors]:
    """The updates, and the factors less what is summed out. `only` means no other stage."""
    depth = factors.logic.graph.depth
    # Children first, so that vague hyperparameters are drawn given effects that fit the data.
    plates = sorted(plates, key=lambda plate: -depth[plate.heads].max())
    tied, plates = tied_updates(factors, plates)
    if sampler in ("gibbs", "metropolis"):
        return tied + _singly(factors, plates, sampler) + redraw_updates(factors, plates), factors
    discrete = [plate for plate in plates if plate.distribution.discrete]
    joint, rough = smooth_and_rough(factors, _without(plates, discrete))
    updates: list[Update] = []
    flips: list[Update] = []
    if sampler == "auto":
        # A later stage reads these nodes at every sweep, so they must stay in the chain.
        passed_on = factors.tape.mask(factors.logic.graph.cuts)
        factors.logic.definitions.upstream(passed_on)
        # The updates of tied nodes have been made, and may read any node.
        for plate in () if tied else [p for p in joint if not passed_on[p.cells].any()]:
            if (found := collapsed(factors, plate, roles.free)) is not None:
                factors, joint = found[0], _without(joint, [plate])
                roles.summed.insert(0, (plate, found[1]))
        difficulty = {plate: _difficulty(factors, plate) for plate in joint}
        hard = [p for p in joint if difficulty[p] >= (_CHEAP if p.count > 4 else _HARD)]
        # The updates of tied nodes read the discrete ones, which must then stay in the chain.
        if discrete and not tied and (hard := _without(hard, _jointly_normal(factors, joint))):
            near = _neighbours(factors, hard, discrete)
            alone = [p for p in near if not _neighbours(factors, [p], _without(discrete, [p]))]
            # A node that is summed out has no value for a map to read.
            needed = _read_by_maps(factors, joint)
            alone = [plate for plate in alone if not needed[plate.cells].any()]
            alone = [plate for plate in alone if not passed_on[plate.cells].any()]
            factors = _sum_out(factors, roles, alone)
        if roles.summed:
            discrete = _without(discrete, [plate for plate, _ in roles.summed])
            difficulty = {plate: _difficulty(factors, plate) for plate in joint}
        flips = _flips(factors, discrete, joint)
        updates, joint = _continuous(factors, joint, discrete, difficulty)
    jumps = [update for plate in discrete for update in discrete_updates(factors, plate)]
    jumps += redraw_updates(factors, discrete)
    updates = tied + jumps + flips + _singly(factors, rough) + updates
    if joint and sampler == "auto":
        # Under improper priors a ridge can be level for ever, and strides would run off along it.
        held = [p for p in joint if p.distribution.proper and _is_unbounded(factors, p)]
        updates += ridge_updates(factors, cells_of(held))
    if joint:
        is_alone = only and not updates and not roles.simulated
        shared = factors.tape.mask(*(update.cells for update in updates))
        updates.append(nuts_update(factors, joint, is_alone, shared))
    return updates, factors


def plan(factors: Factors, roles: Roles, sampler: str) -> list[Update]:
    """Plates that are summed out are added to the roles."""
    first, *later = stages_of(factors, roles.free) or [[]]
    own = factors.around(cells_of(first)) if later else factors
    updates, _ = _stage(own, roles, first, sampler, only=not later)
    updates = repeated(factors.tape, updates) if sampler == "auto" else updates
    for plates in later:
        steps, own = _stage(factors.around(cells_of(plates)), roles, plates, sampler, only=False)
        updates += nested(own, steps)
    return updates
