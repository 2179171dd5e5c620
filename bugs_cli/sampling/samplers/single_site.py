"""Gibbs sampling one node at a time, each with the best method that its conditional allows.

As in BUGS, the methods are tried in order (Lunn et al. 2000). Unlike there, nodes that share no
term are updated together as a batch, which gives the same chain as updating them in turn.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from bugs_cli.graph.plates import Plate
from bugs_cli.posterior.algebra.log_concavity import is_log_concave
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.marginal.discrete_nodes import is_ordered
from bugs_cli.posterior.smoothness import split_by_mask
from bugs_cli.posterior.supports import Support, support_of, unbounded
from bugs_cli.posterior.transforms.reparameterise import reparameterise
from bugs_cli.posterior.transforms.unconstrain import transforms_of
from bugs_cli.posterior.walls import behind_curved_walls
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part
from bugs_cli.sampling.samplers.batched import Batch, separable
from bugs_cli.sampling.samplers.conjugate import conjugate_update, constrained_update, family_of
from bugs_cli.sampling.samplers.enumeration import enumeration_update
from bugs_cli.sampling.samplers.metropolis import metropolis_update
from bugs_cli.sampling.samplers.running_sums import turns
from bugs_cli.sampling.samplers.slice import slice_update
from bugs_cli.sampling.updates import Update

# A way to update a batch of continuous nodes, or None where it does not apply.
Method = Callable[[Batch], Update | None]


def _adaptive_rejection(batch: Batch) -> Update | None:
    from bugs_cli.sampling.samplers.adaptive_rejection import rejection_update

    return rejection_update(batch) if is_log_concave(batch.conditional) else None


_BEST: Sequence[Method] = (conjugate_update, slice_update)
_CLASSIC: Sequence[Method] = (conjugate_update, _adaptive_rejection, slice_update)


def batches_of(factors: Factors, support: Support) -> list[Batch]:
    """The nodes, split into batches that are each conditionally independent."""
    conditional = factors.around(support.cells)
    if (whole := separable(conditional, support)) is not None:
        return [whole]
    return [
        Batch(group, support.only(group.cells), owners)
        for group, owners in conditional.independent_groups()
    ]


def _batch_update(batch: Batch, methods: Sequence[Method], unordered: bool = False) -> Update:
    support = batch.support
    if support.discrete:
        most = tuning.ENUMERATION_MOST_CATEGORIES if unordered else tuning.ENUMERATION_MOST_VALUES
        few = (support.upper - support.lower).max() < most
        return enumeration_update(batch) if few else slice_update(batch)
    return next(update for method in methods if (update := method(batch)) is not None)


def _unconstrained_updates(
    factors: Factors, plate: Plate, methods: Sequence[Method]
) -> list[Update]:
    """Update constrained vectors or matrices one unconstrained coordinate at a time."""
    if not (transforms := transforms_of(factors.arena, plate)):
        return []
    coordinates = factors.arena.allocate(sum(math.prod(t.shape) for t in transforms))
    conditional, unconstrain, constrain, _ = reparameterise(factors, transforms, coordinates)
    updates = [_batch_update(g, methods) for g in batches_of(conditional, unbounded(coordinates))]
    steps = [*unconstrain, *(step for update in updates for step in update.steps), *constrain]
    return [updates[0]._replace(cells=plate.unknown_cells.ravel(), steps=steps, is_exact=False)]


def plate_updates(
    factors: Factors, plate: Plate, methods: Sequence[Method] = _BEST
) -> list[Update]:
    distribution = plate.distribution
    if distribution.constraint:
        exact = constrained_update(factors, plate) if conjugate_update in methods else None
        return [exact] if exact else _unconstrained_updates(factors, plate, methods)
    unordered = not is_ordered(plate)
    return [
        update
        for support in support_of(plate, factors.logic.intervals).by_kind()
        for update in _in_turn(factors, support, methods, unordered)
    ]


def _in_turn(
    factors: Factors, support: Support, methods: Sequence[Method], unordered: bool
) -> Iterator[Update]:
    conditional = factors.around(support.cells)
    if (whole := separable(conditional, support)) is not None:
        yield _batch_update(whole, methods)
        return
    for group, owners, before, after in turns(conditional):
        update = _batch_update(Batch(group, support.only(group.cells), owners), methods, unordered)
        yield update._replace(steps=[*before, *update.steps, *after])


def is_conjugate_singly(factors: Factors, support: Support) -> bool:
    """Whether each node is conjugate given the others, judged by the first batch of them."""
    group, owners, _, _ = next(turns(factors.around(support.cells)))
    first = Batch(group, support.only(group.cells), owners)
    return family_of(first.statistics, first.support) is not None


def best_method(part: Part) -> Iterator[Claim]:
    """Claims every node that is left, so it comes last in a strategy."""
    reasons = dict.fromkeys(part.unclaimed(part.discrete), "it is discrete")
    reasons |= dict.fromkeys(part.unclaimed(part.rough), "the density has no gradient in it")
    reasons |= {plate: part.form(plate).value for plate in part.unclaimed(part.smooth)}
    for plate, reason in reasons.items():
        yield Claim([plate], reason, partial(plate_updates, part.factors, plate))


def across_walls(part: Part) -> Iterator[Claim]:
    """A further move for nodes in NUTS, which never leaves the region that it starts in."""
    if part.walls.size:
        curved = behind_curved_walls(part.factors, part.walls.margins)
        for plate in split_by_mask(part.moved_by_gradient(), curved)[1]:
            reason = "its constraint may allow several regions"
            yield Claim([plate], reason, partial(plate_updates, part.factors, plate))


def _every_plate(methods: Sequence[Method], part: Part) -> Iterator[Claim]:
    for plate in part.unclaimed(part.untied):
        build = partial(plate_updates, part.factors, plate, methods)
        yield Claim([plate], "this sampler takes one node at a time", build)


gibbs = partial(_every_plate, _CLASSIC)


def metropolis(part: Part) -> Iterator[Claim]:
    """A random walk of one width cannot follow a conditional that a cut moves and stretches."""
    return _every_plate([slice_update if part.is_below_a_cut else metropolis_update], part)
