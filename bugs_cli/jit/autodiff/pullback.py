"""The pullback of a small program, for a routine that runs it many times and seeds it itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.autodiff.derivatives import behind_jumps
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.definitions import Definitions, mark_reads
from bugs_cli.jit.ir.expressions import Node, cell, total
from bugs_cli.jit.ir.programs import Definition, Kernel, Program, accumulate
from bugs_cli.jit.ir.schedule import clear


def mark_jumps(readers: Iterable[Definition], mask: np.ndarray) -> np.ndarray:
    """Add to the mask the cells that are read with no gradient, and return it."""
    for reader in readers:
        if isinstance(reader, Kernel):
            for leaf in (leaf for value in reader.values for leaf in behind_jumps(value)):
                mask[leaf.array] = True
        elif reader.backward is None:
            mark_reads([reader], mask)
    return mask


def pullback(
    arena: Arena,
    definitions: Definitions,
    results: Sequence[Node],
    seeds: np.ndarray,
    inputs: np.ndarray,
) -> tuple[Program, np.ndarray]:
    """Steps that add the gradient of the seeded results to the inputs' adjoints, and their cells.

    The steps run the definitions first. Consecutive inputs have consecutive adjoints.
    """
    weighted = total(cell(seed) * result for seed, result in zip(seeds, results, strict=True))
    summand = accumulate(1, cell(seeds[0]), weighted)
    moving = definitions.spread(arena.mask(inputs), inputs[:0])
    changing = definitions.where(moving)
    adjoints = Adjoints(arena, moving, changing, [summand])
    program = [
        *definitions.program(),
        *clear(adjoints.of(join(cells for step in changing for cells in step.writes()))),
        Kernel(1, adjoints.with_slopes(summand).effects[1:]),
        *adjoints.backward(changing.ordered_steps()),
    ]
    return program, adjoints.of(inputs)
