"""Ancillarity-sufficiency interweaving (Yu and Meng 2011), for the scale of random effects.

The usual update of a scale is centred: it holds the effects fixed. That mixes slowly when the data
say little about each effect. This second update is non-centred: it holds the standardised effects
fixed, so the effects stretch as the scale moves.

The scale is slice sampled, and the burn-in drops the update if it adds little to the others.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.ir.definitions import touching
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import assign
from bugs_cli.jit.passes.inlining import Inliner
from bugs_cli.jit.traced import node_of, read
from bugs_cli.posterior.factors import Factors, without_own, written_out
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.supports import support_of
from bugs_cli.posterior.transforms.noncentre import location_and_precision, scale_parents
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part, without
from bugs_cli.sampling.samplers.on_trial import on_trial
from bugs_cli.sampling.samplers.single_site import batches_of
from bugs_cli.sampling.samplers.slice import slice_update
from bugs_cli.sampling.updates import Update


def interweaving(part: Part) -> Iterator[Claim]:
    plates = without(part.smooth, part.moved_by_gradient())
    for effects in plates:
        if scales := _scales_of(part.factors, effects, without(plates, [effects])):
            reason = f"it sets the spread of {effects.variable.name}, which NUTS does not move"
            yield Claim(scales, reason, partial(_updates, part.factors, effects, scales))


def _scales_of(factors: Factors, effects: Plate, among: Sequence[Plate]) -> list[Plate]:
    """The nodes that set the precision of the effects, if they are few and set no shape."""
    logic = factors.logic
    if not effects.distribution.location_scale:
        return []
    if (parents := scale_parents(logic, effects)) is None:
        return []
    scalars = [plate for plate in among if not plate.distribution.axes]
    scales = [part for plate in scalars for part in plate.where(parents[plate.cells])]
    cells = cells_of(scales)
    sets_shape = logic.parents(*effects.params[2:])[cells].any()
    return [] if sets_shape or len(cells) > tuning.INTERWEAVING_MOST_SCALES else scales


def _updates(factors: Factors, effects: Plate, scales: Sequence[Plate]) -> list[Update]:
    arena, logic, cells = factors.arena, factors.logic, cells_of(scales)
    found = location_and_precision(effects)
    assert found is not None
    own = arena.mask(effects.cells)
    near = factors.around(np.concatenate([effects.cells, cells]))
    # The density of the standardised effects does not depend on the scale, so it is left out.
    terms = without_own(near.terms, own, "density")
    rows = sum(touching(term.kernel, own).sum() for term in terms)
    if rows > tuning.INTERWEAVING_MOST_ROWS_PER_EFFECT * effects.count:
        return []
    (mean, precision), scores = found, arena.allocate(effects.count)
    value, root = read(arena, effects.cells), ops.sqrt(precision)
    standardise = assign(effects.count, cell(scores), node_of((value - mean) * root))
    restore = assign(effects.count, cell(effects.cells), node_of(mean + read(arena, scores) / root))
    definitions = logic.expand([restore])
    beneath = logic.needed_by([*definitions, *(term.kernel for term in terms)])
    others = near.definitions.where(~logic.defined())
    inliner = Inliner(arena, [*beneath, *others, *definitions], logic.cut_definitions(beneath))
    noncentred = Factors(logic, written_out(terms, inliner), inliner.definitions)
    slices = [
        slice_update(batch)
        for plate in scales
        for support in support_of(plate, logic.intervals).by_kind()
        for batch in batches_of(noncentred, support)
    ]
    steps = [
        *logic.complete([standardise]).program(),
        *(step for update in slices for step in update.steps),
        *inliner.definitions.upstream(arena.mask(effects.cells)).program(),
    ]
    return [on_trial(arena, "interwoven slice", cells, steps, tuning.INTERWEAVING_LEAST_GAIN)]
