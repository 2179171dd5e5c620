"""Initial values that meet fixed sums: each shortfall is shared among the nodes that have room."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bugs_cli.posterior.sum_constraints import Ties
from bugs_cli.posterior.supports import Limits

_MOST_ROUNDS = 400


def balance(
    ties: Ties,
    movable: Limits,
    memory: np.ndarray,
    rng: np.random.Generator,
    define: Callable[[np.ndarray], None],
) -> None:
    entries = ties.slopes[:, movable.cells].tocoo()
    linear = ~np.isnan(entries.data)
    tie, slopes, nodes = entries.row[linear], entries.data[linear], entries.col[linear]
    cells, lower, upper, whole = (column[nodes] for column in movable)
    count = len(ties.gaps)
    for _ in range(_MOST_ROUNDS):
        define(memory)
        gaps = np.nan_to_num(memory[ties.gaps], posinf=0, neginf=0)
        sizes = np.bincount(tie, np.abs(slopes * memory[cells]), count)
        # Ties that share a node take turns, so that they do not overshoot together.
        turns = np.where(np.abs(gaps) > 1e-15 * sizes, rng.random(count), -1)[tie]
        if (turns < 0).all():
            return
        first = np.zeros(len(movable.cells))
        np.maximum.at(first, nodes, turns)
        wanted = -gaps[tie] / slopes  # if the node closed the gap alone
        room = np.where(wanted > 0, upper - memory[cells], memory[cells] - lower)
        room = np.minimum(np.where(whole, room, 0.5 * room), np.abs(wanted))
        room *= turns == first[nodes]
        shares = room * rng.uniform(0.5, 1, len(room))
        scale = np.abs(gaps) / np.maximum(np.bincount(tie, shares * np.abs(slopes), count), 1e-300)
        with np.errstate(over="ignore"):
            steps = np.minimum(shares * scale[tie], room)
        # Rounding the running sum keeps each total whole.
        rounded = np.diff(np.floor(np.cumsum(steps * whole) + rng.random()), prepend=0)
        steps = np.where(whole, np.minimum(rounded, np.ceil(room)), steps)
        np.add.at(memory, cells, np.sign(wanted) * steps)
