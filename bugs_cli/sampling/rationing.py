"""A limit on the steps of `ode`, in the search for modes and in a chain's first sweeps.

Those try absurd points, at which one solution can cost as much as a whole run. The chain has the
same limit as the search's scouts, since it is expected to retrace the path of one.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.ir.expressions import ZERO, cell, select
from bugs_cli.jit.ir.programs import Program, assign
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.roles import cells_of
from bugs_cli.sampling.updates import ADAPTING, SWEEPS

_RATIONED_SWEEPS = 100
_TIMES_THE_START, _LEAST_STEPS = 10, 2000


class Rationing:
    """A cut or a discrete input could force a dear point on a solver, which then gets no limit."""

    def __init__(self, logic: Logic) -> None:
        arena, graph, rations = logic.arena, logic.graph, []
        for ration in [] if len(graph.cuts) else arena.rations:
            logic.definitions.upstream(inputs := arena.mask(ration.results))
            discrete = (p for p in graph.plates if p.distribution.discrete and not p.observed)
            if not inputs[cells_of(discrete)].any():
                rations.append((ration.most_taken, ration.allowed))
        self.most_taken, self.allowed = np.array(rations, np.int32).reshape(-1, 2).T
        self.limits = arena.allocate(len(rations))

    def begin(self, memory: np.ndarray) -> None:
        """At a possible start. Until `pause`, the limit also holds outside the sweeps."""
        limits = np.maximum(_TIMES_THE_START * memory[self.most_taken], _LEAST_STEPS)
        memory[self.limits] = memory[self.allowed] = limits

    def pause(self, memory: np.ndarray) -> None:
        memory[self.allowed] = 0

    def around(self, sweep: Program) -> Program:
        """The sweep under the limit, which is lifted for good early in the burn-in."""
        if not (count := len(self.limits)):
            return sweep
        limits, allowed = cell(self.limits), cell(self.allowed)
        is_early = cell(ADAPTING) & (cell(SWEEPS) < _RATIONED_SWEEPS)
        lift = assign(count, limits, select(is_early, limits, ZERO))
        return [lift, assign(count, allowed, limits), *sweep, assign(count, allowed, ZERO)]
