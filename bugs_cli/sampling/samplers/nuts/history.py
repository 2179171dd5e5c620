"""The warm-up's positions and gradients, from which the sampler is tuned."""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.routines import Floats, record, routine
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density, copy


@record
class History:
    draws: Floats  # a ring of pairs of position and gradient
    count: Floats  # one cell: the iterations of warm-up so far
    capacity: int


def new_history(arena: Arena, density: Density) -> History:
    most = tuning.MASS_MOST_DRAWS[density.size > tuning.MASS_SIZE]
    capacity = min(max(tuning.MASS_HISTORY_CELLS // (2 * density.n), tuning.WINDOW_ENDS[0]), most)
    return History(arena.allocate_aligned(capacity, 2, density.n), arena.allocate(1), capacity)


@routine
def record_draw(history: History, draw: Floats, n: int) -> None:
    copy(history.draws[2 * n * (max(int(history.count[0]), 0) % history.capacity) :], draw, 2 * n)
    history.count[0] += 1


def ring_of(
    memory: np.ndarray, history: History, done: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """A view of the history, and its rows for the later half of the `done` iterations."""
    used = min(max(done // 2, tuning.MASS_LEAST_DRAWS), history.capacity)
    first = history.draws.item(0)
    ring = memory[first : first + history.draws.size].reshape(history.draws.shape)
    oldest = (done - used) % history.capacity
    return ring[:, :, :size], (oldest + np.arange(used)) % history.capacity
