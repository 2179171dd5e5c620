"""Relabelling a run's draws alike, so that only a real disagreement between chains is left.

Each draw takes the labelling that is nearest to a common centre, as in the relabelling algorithms
of Stephens (2000), though the distance is a scaled absolute one and the search is greedy. Only
relabellings that leave the whole posterior unchanged are used. Where the priors tell the components
apart, chains with different labels do disagree.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.inference.labels.symmetries import Move, Search, closure, transposition
from bugs_cli.posterior.evaluate import LogDensity, Probe
from bugs_cli.posterior.roles import cells_of
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.engine import Engine

_SWEEPS = 24  # a copy of each chain runs so long, to give states to test relabellings on
_MOST_CHAINS, _MOST_NODES, _MOST_ROWS = 4, 20_000, 100_000
_MOST_CHANGED, _MOST_MOVES = 400, 200
_ROUNDS = 3


class Matched(NamedTuple):
    draws: np.ndarray  # (chains, draws, columns)
    moved: np.ndarray  # the columns that were relabelled in some draws
    labels: np.ndarray  # the columns that hold the labels themselves, which are left as they were


def match_labels(chains: Sequence[Chain], cells: np.ndarray, draws: np.ndarray) -> Matched | None:
    """Relabel the `draws` of `cells`, or return None if no symmetry of the model changes them."""
    engine = chains[0].engine
    free = cells_of(sorted(engine.roles.free, key=lambda plate: plate.distribution.discrete))
    rows = sum(step.rows for step in engine.factors.kernels)
    if not 0 < len(free) <= _MOST_NODES or rows > _MOST_ROWS:
        return None
    recorder = engine.recorder(free)
    states = np.empty((min(len(chains), _MOST_CHAINS), _SWEEPS, len(free)))
    for chain, out in zip(chains, states, strict=False):
        chain.copy().advance(_SWEEPS, recorder, out)
    samples = states[:, :: _SWEEPS // 6].reshape(-1, len(free))
    images = list(_images(engine, Search(engine, free, states), samples))
    if not images:
        return None
    rng = np.random.default_rng(0)
    compute = Probe(engine.arena, engine.recorder(cells).steps, free, cells, rng)
    before = compute(samples)
    moves = [_induced(before, compute(image)) for image in images]
    matched = _matched(draws, [move for move in moves if len(move.moved)])
    discrete = engine.arena.mask(cells_of(p for p in engine.roles.free if p.distribution.discrete))
    changed = engine.arena.mask(free[np.any([image != samples for image in images], axis=(0, 1))])
    labels = np.flatnonzero((discrete & changed)[cells])
    moved = np.flatnonzero(((matched != draws) & np.isfinite(draws)).any(axis=(0, 1)))
    return Matched(matched, moved, labels) if len(moved) else None


def _images(engine: Engine, search: Search, samples: np.ndarray) -> Iterator[np.ndarray]:
    """The samples under each relabelling that keeps their joint density."""
    if not (symmetries := list(search.symmetries())):
        return
    total = LogDensity(engine.factors, search.cells)
    wanted = total(samples)
    relabelled = [
        labels.permuted(samples, transposition(labels.size, first))
        for labels in search.labels
        for first in range(labels.size - 1)
    ]
    # The two signs of a single node are different answers, and not a matter of labelling.
    for symmetry in (found for found in symmetries if len(found.move.moved) > 1):
        for image in map(np.copy, (samples, *relabelled)):
            image[:, : search.size] = symmetry.move(samples[:, : search.size])
            if np.isfinite(wanted).all() and np.allclose(total(image), wanted, 1e-9, 1e-6):
                yield image
                break


def _induced(before: np.ndarray, after: np.ndarray) -> Move:
    """The move that a relabelling induces on some nodes, found from their values before and after.

    A node is left alone unless it takes the value of another, or the reflection of one.
    """
    move = Move(np.arange(before.shape[1]), np.ones(before.shape[1]), np.zeros(before.shape[1]))
    with np.errstate(invalid="ignore"):
        tolerance = 1e-6 * np.ptp(after, axis=0)
        changed = np.flatnonzero((np.abs(after - before) > tolerance).any(axis=0))
    # Whole numbers can match by chance.
    changed = changed[(after[:, changed] != np.rint(after[:, changed])).any(axis=0)]
    for column in changed if len(changed) <= _MOST_CHANGED else ():
        new, old = after[:, column, None], before[:, changed]
        same = np.abs(new - old).max(axis=0) < tolerance[column]
        opposite = np.ptp(new + old, axis=0) < tolerance[column]
        if same.any():
            move.source[column] = changed[same.argmax()]
        elif opposite.any():
            move.source[column], move.sign[column] = changed[opposite.argmax()], -1
            move.shift[column] = np.round((new + old)[0, opposite.argmax()], 9)
    return move


def _matched(draws: np.ndarray, generators: list[Move]) -> np.ndarray:
    """Each draw takes any exchange or reflection that brings it nearer to the others."""
    if not generators:
        return draws
    columns = np.unique(np.concatenate([move.moved for move in generators]))
    columns = np.union1d(columns, np.concatenate([move.source[columns] for move in generators]))
    swaps = [
        Move(np.searchsorted(columns, m.source[columns]), m.sign[columns], m.shift[columns])
        for m in generators
    ]
    # Conjugation turns exchanges of neighbours into those of any two. Each is its own inverse.
    moves = closure(swaps, lambda move: (swap.then(move).then(swap) for swap in swaps), _MOST_MOVES)
    rows = draws[:, :, columns].reshape(-1, len(columns))
    # Steps between draws measure the spread within one labelling.
    spread = np.median(np.abs(np.diff(rows, axis=0)), axis=0)
    centre, spread = rows[-1].copy(), np.where(spread > 0, spread, rows.std(axis=0) + 1e-300)
    for _ in range(_ROUNDS):
        distance = np.abs((rows - centre) / spread).sum(axis=1)
        for _ in moves:
            earlier = distance.sum()
            for move in moves:
                image = move(rows)
                other = np.abs((image - centre) / spread).sum(axis=1)
                nearer = other < distance
                rows[nearer], distance[nearer] = image[nearer], other[nearer]
            if distance.sum() == earlier:
                break
        centre = np.median(rows, axis=0)
    matched = draws.copy()
    matched[:, :, columns] = rows.reshape(*draws.shape[:2], -1)
    return matched
