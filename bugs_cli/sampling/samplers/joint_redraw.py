"""An independence Metropolis-Hastings step for counts and the discrete parents that can fix them.

Single-site updates can be reducible. Under N ~ dpois(40 * z), z cannot become 0 until N is, and N
cannot leave 0 until z has. Under K ~ dbin(1, N) neither can move at all. So the parents and counts
are proposed afresh from their priors. Each connected set of them is accepted or rejected by itself,
by the ratio of the remaining terms. The same step takes a node across a gap in its range, and a
chance from one of its ends to another.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from bugs_cli.graph.forward_draws import can_draw
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import apply, cell, select
from bugs_cli.jit.ir.programs import Program, accumulate, assign
from bugs_cli.jit.ir.schedule import clear
from bugs_cli.jit.passes.streamline import fuse
from bugs_cli.jit.routines import MAIN_STREAM
from bugs_cli.jit.traced import Traced, arena_of
from bugs_cli.library.parameters import PROBABILITY
from bugs_cli.posterior.connected import connected_sets
from bugs_cli.posterior.factors import Factors, rows_of
from bugs_cli.posterior.forward import forward_draws
from bugs_cli.posterior.marginal.discrete_nodes import is_ordered
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.smoothness import outside_the_joint, split_by_mask
from bugs_cli.posterior.supports import support_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part
from bugs_cli.sampling.updates import Update


def _is_class(factors: Factors, plate: Plate) -> bool:
    """Whether it is categorical or binary, as opposed to a count."""
    support = support_of(plate, factors.logic.intervals)
    return not is_ordered(plate) or bool((support.upper - support.lower <= 1).all())


def _can_be_certain(factors: Factors, plate: Plate) -> bool:
    """Whether its probability is 1 in the data, or is never anything but 0 or 1."""
    for param, value in zip(plate.distribution.params, plate.params, strict=True):
        if param.domain is not PROBABILITY:
            continue
        if not isinstance(value, Traced):
            return bool((value == 1).any())
        return factors.logic.intervals.is_whole(value.node)
    return False


def _fixing_parents(factors: Factors, plate: Plate, others: Sequence[Plate]) -> list[Plate]:
    certain = _can_be_certain(factors, plate)
    if not certain and _is_class(factors, plate):
        return []
    _, parents = split_by_mask(others, factors.logic.parents(*plate.params))
    return [parent for parent in parents if certain or _is_class(factors, parent)]


def redraw_update(factors: Factors, plates: Sequence[Plate]) -> Update:
    arena, logic, cells = factors.arena, factors.logic, cells_of(plates)
    conditional, is_drawn = factors.around(cells), arena.mask(cells)
    sets, owners = connected_sets(conditional)
    count = int(sets.max()) + 1
    before, after, levels = arena.allocate(3, count)

    def summing(sums: np.ndarray) -> Program:
        kernels = []
        for term, owner in zip(conditional.terms, owners, strict=True):
            # The priors are the proposal, and so cancel.
            remains = ~is_drawn[term.kernel.writes()[0]] | (term.kind != "density")
            kernels += [
                accumulate(part.kernel.rows, cell(sums[owner[remains]]), part.kernel.value)
                for part in rows_of(term, remains)
            ]
        return [*clear(sums), *conditional.definitions.program(), *fuse(kernels)]

    own, kept = cell(cells), cell(arena.allocate(len(cells)))
    log_ratio = cell(after[sets]) - cell(before[sets])
    accepted = (cell(levels[sets]) < apply("exp", log_ratio)) & (log_ratio < math.inf)
    steps = [
        assign(len(cells), kept, own),
        *summing(before),
        *logic.complete(forward_draws(logic, plates, MAIN_STREAM)).program(),
        *summing(after),
        accumulate(len(cells), cell(after[sets]), select(own < math.inf, 0, -math.inf)),
        assign(count, cell(levels), apply("uniform", MAIN_STREAM)),
        assign(len(cells), own, select(accepted, own, kept)),
    ]
    return Update("joint redraw", cells, steps)


def joint_redraw(part: Part) -> Iterator[Claim]:
    yield from _across_gaps(part)
    yield from _with_fixing_parents(part)


def _across_gaps(part: Part) -> Iterator[Claim]:
    for plate in part.untied:
        if plate.distribution.has_gap and can_draw(plate) and not plate.is_censored:
            for free in split_by_mask([plate], outside_the_joint(part.factors))[0]:
                reason = "small steps cannot cross the gap in its distribution"
                yield Claim([free], reason, partial(_redraws, part.factors, [free]))


def _redraws(factors: Factors, *groups: Sequence[Plate]) -> list[Update]:
    return [redraw_update(factors, plates) for plates in groups]


def _drawable(part: Part) -> list[Plate]:
    scalars = (plate for plate in part.discrete if not plate.distribution.axes)
    return [plate for plate in scalars if can_draw(plate) and not plate.is_censored]


def _with_fixing_parents(part: Part) -> Iterator[Claim]:
    """Makes one claim for all such nodes, so that all the counts below a parent move with it."""
    factors = part.factors
    discrete = _drawable(part)
    if len({plate.variable for plate in discrete}) < 2:
        return
    left_out = outside_the_joint(factors)
    left_out[join(states.nodes.cells for states in part.hidden)] = True  # drawn together already
    discrete, _ = split_by_mask(discrete, left_out)
    chosen = factors.arena.mask()
    for plate in discrete:
        others = [other for other in discrete if other.variable is not plate.variable]
        if parents := _fixing_parents(factors, plate, others):
            chosen[cells_of([plate, *parents])] = True
    if together := part.plates_at(np.flatnonzero(chosen)):
        reason = "a discrete node can fix the value of a count below it"
        yield Claim(together, reason, partial(_redraws, factors, together))


def is_all_or_nothing(plate: Plate) -> bool:
    """Whether it holds chances whose fixed prior has nearly all its mass at the ends."""
    shapes = plate.distribution.end_shapes(*plate.params)
    if len(shapes) < 2 or arena_of(*plate.inputs) or plate.is_censored or not can_draw(plate):
        return False
    return any(((shape > 0) & (shape < tuning.ALL_OR_NOTHING_SHAPE)).any() for shape in shapes)


def redraw_of_chances(part: Part) -> Iterator[Claim]:
    """At either end a chance and the states below it hold each other fast.

    If the states are summed out, each end is a plateau, and NUTS may tune itself to just one.
    """
    if not (plates := list(filter(is_all_or_nothing, part.smooth))):
        return
    factors = part.factors
    reason = "its prior is nearly all at its ends, and it governs hidden states"
    if part.summed:
        alone = plates
        if sum(plate.count for plate in plates) <= tuning.ALL_OR_NOTHING_SINGLY:
            alone = [plate.take(row) for plate in plates for row in np.arange(plate.count)[:, None]]
        yield Claim(alone, reason, partial(_redraws, factors, *([plate] for plate in alone)))
    chances, parents = cells_of(plates), factors.logic.parents
    states = [plate for plate in _drawable(part) if parents(*plate.params)[chances].any()]
    governing = parents(*(value for plate in states for value in plate.params))
    together = [*split_by_mask(plates, governing)[1], *states]
    if states and not outside_the_joint(factors)[cells_of(together)].any():
        yield Claim(together, reason, partial(_redraws, factors, together))
