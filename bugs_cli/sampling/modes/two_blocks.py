"""A quick test for further modes, where a sweep is two exact draws and one block is tiny.

That block, such as the precision of a regression, is then in effect the chain's whole state. So
runs can start from all over its range, and there is one basin if they all come to the chain's own.
"""

from __future__ import annotations

from itertools import product

import numpy as np

from bugs_cli.jit.codegen.linker import Bound, Linked, aligned_copy, link
from bugs_cli.jit.foreign import point_to_streams
from bugs_cli.jit.routines import FAULT
from bugs_cli.posterior.supports import Limits
from bugs_cli.sampling import tuning
from bugs_cli.sampling.inits.search import Starter
from bugs_cli.sampling.planner import Plan
from bugs_cli.sampling.sweeps.recorded import sweeps
from bugs_cli.sampling.updates import Update

_MOST_STRAYS = 4
_MOST_STATES = 16  # of a block of discrete nodes
_BATCHES = (2, 4, 24)  # sweeps from each other start, which end when the run is home
# Distances from home on the log or logit scale. The ends lead to the outermost modes.
_SHIFTS = np.outer([60, 24, 3, 8, 1.5, 5, 13], [1, -1]).reshape(-1, 1)
_HIGHEST_LOGIT = 30  # above it a share would round to 1
_LATER_STARTS = 2  # of a later chain, which only checks the first


class TwoBlocks:
    def __init__(self, tiny: Limits, other: Update, sweep: Linked) -> None:
        self._tiny, self._cells, self._sweep = tiny, tiny.cells.astype(np.int32), sweep
        self._draw_other, self._nothing = link(other.steps, [])

    def _home_and_starts(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The two ends of the chain's own range, or its usual state, and a row for each start."""
        _, lower, upper, whole = self._tiny
        if whole[0]:
            usual = np.array(max(rows := own.tolist(), key=rows.count))
            return usual, usual, np.array(list(product(*map(np.arange, lower, upper + 1))))
        logs = np.log(own[-1] - lower) + _SHIFTS
        if np.isinf(upper[0]):
            return own.min(0), own.max(0), lower + np.exp(logs)
        logits = np.minimum(logs - np.log(upper - own[-1]), _HIGHEST_LOGIT)
        return own.min(0), own.max(0), lower + (upper - lower) / (1 + np.exp(-logits))

    def strays(
        self, start: np.ndarray, is_first: bool, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """The memories of some runs that have not come to the basin of the one at `start`."""
        memory, cells = aligned_copy(start), self._cells
        point_to_streams(memory, rng.bit_generator)
        draws = np.empty((tuning.SCOUT_SETTLING + tuning.SCOUT_WATCHED, len(cells)))
        run = Bound(sweeps, memory, self._sweep, self._nothing, cells, len(cells), draws, 0, 1)
        if run(len(draws)) < len(draws):
            return [start]
        low, high, starts = self._home_and_starts(draws[tuning.SCOUT_SETTLING :])
        home, strays = memory.copy(), list[np.ndarray]()

        def comes_home(values: np.ndarray) -> bool:
            memory[cells] = values
            self._draw_other(memory)
            for count in _BATCHES:
                if memory[FAULT] or run(count) < count:
                    return False
                if ((low <= draws[:count]) & (draws[:count] <= high)).all(1).any():
                    return True
            return False

        for values in starts if is_first else starts[:_LATER_STARTS]:
            if len(strays) < _MOST_STRAYS and not comes_home(values):
                strays.append(memory.copy())
                memory[:] = home
        return strays


def _is_tiny(limits: Limits) -> bool:
    if limits.whole.all():
        return bool(np.log2(limits.upper - limits.lower + 1).sum() <= np.log2(_MOST_STATES))
    return len(limits.cells) == 1 and bool(np.isfinite(limits.lower[0]))


def two_blocks_of(plan: Plan, starter: Starter, sweep: Linked) -> TwoBlocks | None:
    updates = plan.updates
    if plan.reductions or len(updates) != 2 or not all(update.is_exact for update in updates):
        return None
    supports = [support for _, support in starter.supports]
    limits, mask = Limits.of(supports), starter.factors.arena.mask
    # A node that can lie nearer to an end than a double shows has no bounded range of logs.
    coded = mask(*(support.cells for support in supports if any(support.coded)))
    for other in updates:
        tiny = limits.without(mask(other.cells))
        if len(tiny.cells) and _is_tiny(tiny) and not coded[tiny.cells].any():
            return TwoBlocks(tiny, other, sweep)
    return None
