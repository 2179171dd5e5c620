"""The cut distribution, by nested MCMC (Plummer 2015, "Cuts in Bayesian graphical models").

Nodes below a `cut` must follow their conditional given the present values above it. One sweep does
not get there after those have moved, so the nodes below are swept until they have forgotten where
they were. The inner chain has no fixed length here. It runs in blocks, whose length the burn-in
sets from the autocorrelations, until its log density stops rising.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.jit.codegen.linker import Linked, link
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.programs import Call, region
from bugs_cli.jit.routines import FAULT, Floats, Memory, Steps, routine, run
from bugs_cli.posterior.conditional_code import BlockDensity, block_density, log_density
from bugs_cli.posterior.factors import Factors
from bugs_cli.sampling import tuning
from bugs_cli.sampling.cost import operations
from bugs_cli.sampling.updates import ADAPTING, CATCHING_UP, Update, in_turn

# The state: the sweeps in a block, the cell that mixes too slowly if there is one, and the running
# mean and mean deviation of the log density at the end of an iteration.
LENGTH, SLOWEST, LEVEL, SPREAD, FIELDS = range(5)
_LEARNING_RATE = 0.1
_MOST_WATCHED = 64


@routine
def _settle(
    memory: Memory, sweep: Steps, density: BlockDensity, state: Floats, noise: float, blamed: int
) -> None:
    """Run blocks of sweeps until the log density stops rising, and then one block more.

    The last block keeps the stopping rule from selecting the draw. In a heavy tail the rise is
    small beside the noise, so it takes many sweeps without a new best to show that it has ended.
    That wait is skipped once the log density exceeds `bar`: its usual final value, plus a margin
    if that value varies by more than the `noise` of sampling explains.

    Only the last block must keep the conditional, so until then samplers may take shortcuts.
    """
    bar = state[LEVEL] + tuning.NESTED_LEVEL_MARGIN * max(state[SPREAD] - noise, 0.0)
    sweeps = min(max(int(state[LENGTH]), 1), tuning.NESTED_LONGEST_BLOCK)
    present = best = log_density(memory, density)
    idle = 0
    last = False
    for _ in range(tuning.NESTED_MOST_SWEEPS // sweeps):
        memory[CATCHING_UP] = not last
        for _sweep in range(sweeps):
            run(memory, sweep)
            if memory[FAULT]:
                return
        present = log_density(memory, density)
        if last:
            break
        idle += 1
        if present > best:
            best = present
            idle = 0
        last = idle > 0 and (best > bar or idle * sweeps >= tuning.NESTED_PATIENCE)
    if memory[CATCHING_UP] and not memory[ADAPTING]:  # the sweeps have run out
        state[SLOWEST] = blamed
    memory[CATCHING_UP] = 0
    if abs(present) < math.inf:
        state[SPREAD] += _LEARNING_RATE * (abs(present - state[LEVEL]) - state[SPREAD])
        state[LEVEL] += _LEARNING_RATE * (present - state[LEVEL])


def _decorrelation_lags(draws: np.ndarray) -> np.ndarray:
    """For each column, the first lag at which its ranks and folded ranks are hardly correlated."""
    count, ranks = len(draws), np.empty(draws.shape)
    for rank, column in zip(ranks.T, draws.T, strict=True):
        rank[:] = np.searchsorted(np.sort(column), column)
    ranks -= ranks.mean(0)
    series = np.hstack([ranks, np.abs(ranks) - np.abs(ranks).mean(0)])
    sums = np.fft.irfft(np.abs(np.fft.rfft(series, 2 * count, 0)) ** 2, axis=0)[:count]
    return (sums <= tuning.NESTED_AUTOCORRELATION * sums[0]).argmax(0).reshape(2, -1).max(0).clip(1)


class _Nested:
    def __init__(self, factors: Factors, updates: Sequence[Update]) -> None:
        arena, self.inner = factors.arena, in_turn(updates)
        # Hyperparameters mix slowest. They have small updates, or come last in a large one.
        self.watched = join(update.cells[-_MOST_WATCHED:] for update in updates)
        self.graph = factors.logic.graph
        state = arena.allocate(FIELDS)
        self.length, self.slowest = state[[LENGTH, SLOWEST]]
        arena.values[self.length] = 3
        # Levels are compared between iterations, so terms in the nodes above the cut must stay.
        conditional = factors.around(np.unique(self.inner.cells))
        prepare, density = block_density(conditional, keep_constants=True)
        density.evaluate = prepare + density.evaluate
        noise = math.sqrt(len(conditional.cells) / 2)  # the sd of a normal vector's log density
        self.call = Call(
            _settle, self.inner.steps, density, region(state), noise, int(self.watched[0])
        )

    @cached_property
    def _sweep(self) -> Linked:
        return link(self.inner.steps)[0]

    def tune(self, memory: np.ndarray) -> None:
        """Sweep with the nodes above the cut fixed, to set the length and tune the samplers."""
        length = int(memory[self.length])
        count = max(tuning.NESTED_LEAST_TRIAL, tuning.NESTED_BLOCKS_IN_A_TRIAL * length)
        draws = np.empty((count, len(self.watched)))
        for row in draws:
            self._sweep(memory)
            if memory[FAULT]:
                return
            row[:] = memory[self.watched]
        lags, longest = _decorrelation_lags(draws), tuning.NESTED_LONGEST_BLOCK
        memory[self.length] = min(np.ceil(tuning.NESTED_LAGS_IN_A_BLOCK * lags.max()), longest)
        memory[self.slowest] = self.watched[lags.argmax()] if lags.max() > longest / 2 else 0
        self.inner.tune(memory)

    def notices(self, memory: np.ndarray) -> list[Notice]:
        cell, found = int(memory[self.slowest]), self.inner.notices(memory)
        if memory[ADAPTING] or not cell or not (name := self.graph.name_at(cell)):
            return found
        notice = Notice(
            f"{name} is below a cut and moves too slowly to keep up with the nodes above it, "
            "so its draws may be biased",
            self.graph.span_at(cell),
            hint="make the nodes below the cut less correlated, or try --sampler nuts",
        )
        return [*found, notice]


def nested(factors: Factors, updates: Sequence[Update]) -> Update:
    """Runs a later stage's updates until they have forgotten where they were."""
    if not any(update.steps for update in updates):
        return in_turn(updates)
    stage = _Nested(factors, updates)
    each = operations(stage.inner.steps)

    def work(memory: np.ndarray) -> float:
        # An iteration runs at least two blocks, and about half of them also wait for a new best.
        sweeps = 2 * float(memory[stage.length]) + tuning.NESTED_PATIENCE / 2
        return stage.inner.work_in(memory) + each * sweeps

    return Update(
        "nested sweeps",
        stage.inner.cells,
        [stage.call],
        tune=stage.tune,
        least_tuning=max(tuning.NESTED_LEAST_TUNING, stage.inner.least_tuning),
        work=work,
        notices=stage.notices,
    )
