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
    with_sums_by_lines,
)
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
    moving = every.spread(arena.mask(conditional.cells), conditional.logic.graph.cuts)
    changing, fixed = (with_sums_by_lines(every.where(mask)) for mask in (moving, ~moving))
    stages = [stage(arena, kernel, moving, keep_constants) for kernel in rest]
    prepare = [*fixed.program(), *fuse(kernel for before, _ in stages for kernel in before)]
    moving = arena.mask(np.flatnonzero(moving))
    return Streamlined(prepare, changing, [kernel for _, kernel in stages], moving)


def total_density(conditional: Conditional, log_density: np.ndarray) -> tuple[Program, Program]:
    """Steps to run first, and steps that put the block's log conditional in `log_density`."""
    total = cell(log_density)
    prepare, changing, kernels, _ = streamlined(conditional, conditional.added_to(total))
    return prepare, [assign(1, total, ZERO), *changing.program(), *fuse(kernels)]
