"""What every sampler builds: steps that move some cells, and the way to tune them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import Node, apply, cell, const, select
from bugs_cli.jit.ir.programs import Effect, Kernel, Program
from bugs_cli.jit.routines import CALLERS_CELLS, FAULT, FAULT_CELL, Ints, Memory, routine
from bugs_cli.sampling.cost import operations

# The cells that a chain shares with its samplers: whether they may still tune themselves, whether
# they are catching up with a cut (sweeps/nested.py), and the counts of divergences and of sweeps.
ADAPTING, CATCHING_UP, DIVERGENCES, SWEEPS = CALLERS_CELLS


class Update(NamedTuple):
    """Steps that leave the posterior unchanged. All their state is in the chain's memory.

    An update that cannot go on calls `report_fault`, or writes its values through `commit`.
    """

    method: str  # as `pybugs check` shows it
    cells: np.ndarray
    steps: Program
    is_exact: bool = False  # an independent draw from the cells' conditional
    may_rest: bool = False  # if so, a node that never moves is no sign of a stuck chain
    tune: Callable[[np.ndarray], None] = lambda memory: None  # after each window of the burn-in
    least_tuning: int = 0  # sweeps that it needs before it is fit for use
    usual_steps: Program | None = None  # what a sweep costs, if some `steps` are seldom run
    work: Callable[[np.ndarray], float] | None = None  # an iteration's operations, if they vary
    notices: Callable[[np.ndarray], list[Notice]] = lambda memory: []  # its warnings so far
    caches: tuple[int, ...] = ()  # cells to be set to 0 by whatever moves nodes between sweeps

    def work_in(self, memory: np.ndarray) -> float:
        """The operations in an iteration, at the rate that a chain has kept so far."""
        return self.work(memory) if self.work else operations(self.usual_steps or self.steps)


def in_turn(updates: Sequence[Update]) -> Update:
    """One update that runs them all in order."""

    def tune(memory: np.ndarray) -> None:
        for update in updates:
            update.tune(memory)

    return Update(
        "sweep",
        join(update.cells for update in updates),
        [step for update in updates for step in update.steps],
        is_exact=len(updates) == 1 and updates[0].is_exact,
        tune=tune,
        least_tuning=max((update.least_tuning for update in updates), default=0),
        usual_steps=[step for update in updates for step in update.usual_steps or update.steps],
        work=lambda memory: sum(update.work_in(memory) for update in updates),
        notices=lambda memory: [notice for update in updates for notice in update.notices(memory)],
        caches=tuple(cell for update in updates for cell in update.caches),
    )


@routine
def report_fault(memory: Memory, blamed: int) -> None:
    """Stop the chain after this sweep, with an error that names the node of the cell `blamed`."""
    memory[FAULT] += 1
    memory[FAULT_CELL] += blamed


@routine
def clear_caches(memory: Memory, caches: Ints, count: int) -> None:
    for i in range(count):
        memory[caches[i]] = 0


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
