"""Which counts move jointly, and which continuous nodes go with them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.ir.definitions import mark_reads
from bugs_cli.jit.ir.expressions import cells_in, walk
from bugs_cli.jit.ir.programs import Kernel
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.smoothness import outside_the_joint, split_by_mask
from bugs_cli.posterior.supports import support_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part, without
from bugs_cli.sampling.updates import Update, in_turn


def _must_be_whole(factors: Factors) -> np.ndarray:
    """A mask of the cells that an index or a routine reads, which may rely on their support."""
    mask = outside_the_joint(factors)
    for reader in (*factors.definitions, *factors.kernels):
        if isinstance(reader, Kernel):
            indices = [node.args[0] for node in walk(*reader.values) if node.op == "pick"]
            for leaf in cells_in(*indices):
                mask[leaf.array] = True
        else:
            mark_reads([reader], mask)
    factors.definitions.upstream(mask)
    return mask


def _wide_counts(part: Part, plate: Plate) -> list[Plate]:
    """The nodes of a plate that have a least value, and too many values to enumerate."""
    if plate.distribution.axes or any(param.axes for param in plate.distribution.params):
        return []
    support = support_of(plate, part.factors.logic.intervals)
    is_wide = support.upper - support.lower >= tuning.ENUMERATION_MOST_VALUES
    return plate.where(is_wide & np.isfinite(support.lower))


def _updates(part: Part, counts: list[Plate], rates: list[Plate]) -> list[Update]:
    from bugs_cli.sampling.samplers.rounded_nuts.sampler import rounded_nuts_update

    return [rounded_nuts_update(part.factors, counts, rates, in_turn(part.updates[:]))]


def rounded_nuts(part: Part) -> Iterator[Claim]:
    counts = [wide for plate in part.discrete for wide in _wide_counts(part, plate)]
    if not counts or part.is_below_a_cut:
        return
    counts = split_by_mask(counts, _must_be_whole(part.factors))[0]
    rates: list[Plate] = []
    while more := part.neighbours([*counts, *rates], without(part.smooth, rates)):
        rates += more
    rates = [plate for plate in part.smooth if plate in rates]
    if counts and len(cells_of([*counts, *rates])) > 1:
        reason = "large counts mix slowly one at a time, and so do their rates"
        build = partial(_updates, part, counts, rates)
        yield Claim([*counts, *rates], reason, build, uses_gradient=True)
