"""What every sampler gives the engine."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.jit.nodes import Node, apply, cell, const, select
from bugs_cli.jit.routines import FAULT, FAULT_CELL
from bugs_cli.jit.steps import Effect, Kernel, Program


class Update(NamedTuple):
    """Steps that leave the posterior unchanged. All their state is in the chain's memory.

    One that cannot go on adds 1 to the cell FAULT, and a cell of its own to FAULT_CELL.
    """

    sampler: str
    cells: np.ndarray
    steps: Program
    tune: Callable[[np.ndarray], None] | None = None  # called with the memory after each window
    least_tuning: int = 0  # sweeps that it needs before it is fit for use
    usual_steps: Program | None = None  # if the others are seldom run
    work: Callable[[np.ndarray], float] | None = None  # an iteration's operations, if they vary
    doubts: Callable[[np.ndarray], list[Notice]] | None = None  # asked when adaptation ends
    notice: Callable[[np.ndarray], Notice | None] | None = None  # from a chain's memory


def commit(cells: np.ndarray, value: Node) -> Kernel:
    """Set the cells to new values, or report a fault where those are not finite."""
    target, sound = cell(cells), apply("abs", value) < math.inf
    return Kernel(
        cells.size,
        [
            Effect("set", target, select(sound, value, target)),
            Effect("add", cell(FAULT), select(sound, 0, 1)),
            Effect("add", cell(FAULT_CELL), select(sound, 0, const(cells))),
        ],
    )
