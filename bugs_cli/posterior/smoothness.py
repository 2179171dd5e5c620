"""Which continuous nodes the posterior is differentiable in."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.autodiff.derivatives import behind_jumps
from bugs_cli.jit.ir.definitions import mark_reads
from bugs_cli.jit.ir.programs import Kernel
from bugs_cli.posterior.factors import Factors, without_own
from bugs_cli.posterior.roles import cells_of


def split_by_mask(plates: Sequence[Plate], mask: np.ndarray) -> tuple[list[Plate], list[Plate]]:
    """The nodes that have no unknown cell in the mask, and the others."""
    hits = [(plate, mask[plate.unknown_cells].any(1)) for plate in plates]
    return (
        [part for plate, hit in hits for part in plate.where(~hit)],
        [part for plate, hit in hits for part in plate.where(hit)],
    )


def outside_the_joint(factors: Factors) -> np.ndarray:
    """A mask of the nodes on a cycle or above a cut, whose conditionals fit no joint density."""
    graph = factors.logic.graph
    mask = factors.arena.mask(graph.cuts, np.flatnonzero(graph.cycles >= 0))
    factors.definitions.upstream(mask)
    return mask


def smooth_and_rough(factors: Factors, plates: Sequence[Plate]) -> tuple[list[Plate], list[Plate]]:
    """The nodes in which the density has a gradient, and those in which it may jump.

    The limits of a parameter's domain do not count as jumps, since sound models stay far from them.
    """
    rough = outside_the_joint(factors)
    densities = [term.kernel for term in factors.terms if term.kind == "density"]
    for reader in (*factors.definitions, *densities):
        if isinstance(reader, Kernel):
            for leaf in behind_jumps(reader.value):
                rough[leaf.array] = True
        elif reader.backward is None:
            mark_reads([reader], rough)
    count = -1
    while True:
        factors.definitions.upstream(rough)
        smooth, others = split_by_mask(plates, rough)
        transformed = factors.arena.mask(cells_of(smooth))
        if count == (count := int(transformed.sum())):
            return smooth, others
        # A smooth node's bounds are built into its transform. Those of any other node are jumps.
        bounds = without_own(factors.terms, transformed, "support")
        mark_reads([term.kernel for term in bounds if term.kind == "support"], rough)
