"""Watching a chain for the errors that its log density cannot show: the arena's alarms."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.jit.codegen.linker import link
from bugs_cli.jit.ir.expressions import ZERO
from bugs_cli.jit.ir.programs import Call, Kernel, Program
from bugs_cli.jit.routines import FAULT, Ints, Memory, Steps, routine, run
from bugs_cli.posterior.logic import Logic
from bugs_cli.sampling.rationing import Rationing
from bugs_cli.sampling.updates import SWEEPS

_PERIOD = 10  # the rules are tested once in so many sweeps, as a test may cost a whole sweep


@routine
def _test_rules(memory: Memory, rules: Steps, alarms: Ints, count: int) -> None:
    if int(memory[SWEEPS]) % _PERIOD == 0:
        run(memory, rules)
        for k in range(count):
            memory[FAULT] += memory[alarms[k]]


class Watch:
    """`steps` test the rules that unknown nodes could break.

    Rules that hold by the form of the model need no steps.
    """

    def __init__(self, logic: Logic) -> None:
        self.arena = arena = logic.arena
        alarms = np.array([alarm.cell for alarm in arena.alarms], np.int32)
        self.rationing = Rationing(logic)
        self.steps: Program = []
        if len(alarms):
            setters = logic.definitions.where(arena.mask(alarms))
            tests = [d for d in setters if isinstance(d, Kernel) and d.value is not ZERO]
            cells = alarms[arena.mask(*(test.target.array for test in tests))[alarms]]
            self._rules = logic.definitions.upstream(arena.mask(cells)).program()
            self.steps += [Call(_test_rules, self._rules, cells, len(cells))] if len(cells) else []

    def clear(self, memory: np.ndarray) -> None:
        """Clear the alarms. A solver that gave up in a search or a burn-in has biased no draw."""
        self.arena.clear_alarms(memory)
        memory[FAULT] = 0
        self.rationing.pause(memory)

    @contextmanager
    def starting(self, memory: np.ndarray) -> Iterator[None]:
        """Wraps the search for a start. If that fails, an alarm is reported as the cause."""
        try:
            yield
        except BugsError:
            self._check_rules(memory)
            raise
        self.clear(memory)
        self._check_rules(memory)
        self.rationing.begin(memory)

    def _check_rules(self, memory: np.ndarray) -> None:
        if self.steps:
            link(self._rules)[0](memory)
        self.arena.check_alarms(memory)
