"""Stops a chain at a state where the range that counts are summed over has become too short."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.jit.codegen.linker import link
from bugs_cli.jit.ir.programs import Call, region
from bugs_cli.jit.routines import FAULT, Floats, Memory, Steps, routine, run
from bugs_cli.sampling import tuning
from bugs_cli.sampling.updates import ADAPTING, SWEEPS

if TYPE_CHECKING:
    from bugs_cli.posterior.marginal.elimination.eliminated import Eliminated

IS_ON, IS_OUTGROWN = range(2)


@routine
def _watch(memory: Memory, measure: Steps, neglected: Floats, state: Floats, most: float) -> None:
    is_early = memory[ADAPTING] and memory[SWEEPS] < tuning.WINDOW_GRACE
    # An update fails if the data need counts that lie beyond the window.
    if state[IS_ON] and (memory[FAULT] or not is_early):
        run(memory, measure)
        if not neglected[0] < most:
            state[IS_OUTGROWN] = 1
            memory[FAULT] += 1


class WindowWatch:
    """It is off until a chain has started, since the trial runs before that go anywhere."""

    def __init__(self, states: Eliminated, most: float) -> None:
        self._state = states.inner.arena.allocate(2)
        measure, neglected = states.neglected()
        self._measure, self._neglected, self._most = measure, neglected, most
        self.step = Call(_watch, measure, region(neglected), region(self._state), most)

    def turn_on(self, memory: np.ndarray) -> None:
        memory[self._state[IS_ON]] = 1

    def is_short_at(self, memory: np.ndarray) -> bool:
        link(self._measure)[0](memory)
        return not memory[self._neglected[0]] < self._most

    def is_outgrown(self, memory: np.ndarray) -> bool:
        return bool(memory[self._state[IS_OUTGROWN]])
