"""A block's log conditional as programs: the work that is done once, and that for each point."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.ir.definitions import Definitions, mark_reads
from bugs_cli.jit.ir.expressions import ZERO, cell
from bugs_cli.jit.ir.programs import Kernel, Program, assign
from bugs_cli.jit.passes.streamline import (
    by_lines,
    fuse,
    merge_branches,
    share,
    stage,
    with_shared_parts,
    with_sums_by_lines,
)
from bugs_cli.jit.routines import Floats, Memory, Steps, record, routine, run
from bugs_cli.posterior.factors import Conditional


class Streamlined(NamedTuple):
    """A sum of kernels in three parts, of which only the last two depend on the moving cells."""

    prepare: Program
    changing: Definitions
    kernels: list[Kernel]
    moving: np.ndarray


def streamlined(
    conditional: Conditional, kernels: Iterable[Kernel], keep_constants: bool = False
) -> Streamlined:
    arena, shared, rest = conditional.arena, [], []
    for kernel in kernels:
        definitions, kernel = share(arena, kernel.with_values([merge_branches(kernel.value)]))
        shared += definitions
        rest += by_lines(kernel)
    every = conditional.definitions.followed_by(shared).upstream(mark_reads(rest, arena.mask()))
    every = with_shared_parts(arena, every)
    moving = every.spread(arena.mask(conditional.cells), conditional.logic.graph.cuts)
    changing, fixed = (with_sums_by_lines(every.where(mask)) for mask in (moving, ~moving))
    stages = [stage(arena, kernel, moving, keep_constants) for kernel in rest]
    prepare = [*fixed.program(), *fuse(kernel for before, _ in stages for kernel in before)]
    moving = arena.mask(np.flatnonzero(moving))
    return Streamlined(prepare, changing, [kernel for _, kernel in stages], moving)


@record
class BlockDensity:
    """A block's log conditional as a routine takes it, to be given to `log_density`."""

    evaluate: Steps
    total: Floats  # one cell


@routine
def log_density(memory: Memory, density: BlockDensity) -> float:
    """Up to a constant, at the values that the block's cells now hold."""
    run(memory, density.evaluate)
    return density.total[0]


def block_density(
    conditional: Conditional, keep_constants: bool = False
) -> tuple[Program, BlockDensity]:
    """Steps to run before each update, and the record for `log_density`.

    `keep_constants` keeps the summands that do not depend on the block.
    """
    total = conditional.arena.allocate(1)
    summands = conditional.added_to(cell(total))
    prepare, changing, kernels, _ = streamlined(conditional, summands, keep_constants)
    evaluate = [assign(1, cell(total), ZERO), *changing.program(), *fuse(kernels)]
    return prepare, BlockDensity(evaluate, total)
