"""Jumps between basins by fixed affine maps (compare Sminchisescu and Welling 2011).

A threshold in one coordinate says which side a point is on, and so which way it is mapped. The
image must lie on the other side, so each jump is its own inverse. It is accepted by Barker's rule,
since under that of Metropolis a chain would alternate between two equal modes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.codegen import native
from bugs_cli.jit.grouping import join
from bugs_cli.jit.routines import (
    FAULT,
    FAULT_CELL,
    INF,
    Floats,
    Ints,
    Memory,
    Steps,
    exp,
    record,
    routine,
    run,
    uniform,
)
from bugs_cli.sampling.cost import operations
from bugs_cli.sampling.crossing.coordinates import coordinates_of
from bugs_cli.sampling.engine import Engine
from bugs_cli.sampling.updates import clear_caches


class Jump(NamedTuple):
    """From side s, the `places` of a point u go to `centres[1 - s] + maps[s] (u - centres[s])`."""

    places: np.ndarray  # a point is on side 1 if the first of these is above the threshold
    threshold: float
    centres: np.ndarray
    maps: np.ndarray  # square matrices, or single columns that stand for diagonal ones
    log_stretch: float  # the log of the size of the determinant of maps[0]

    def sides(self, points: np.ndarray) -> np.ndarray:
        return (points[:, self.places[0]] > self.threshold).astype(int)

    def images(self, points: np.ndarray) -> np.ndarray:
        sides, images = self.sides(points), points.copy()
        maps, offsets = self.maps[sides], points[:, self.places] - self.centres[sides]
        is_diagonal = maps.shape[2] == 1
        moved = maps[..., 0] * offsets if is_diagonal else (maps @ offsets[..., None])[..., 0]
        images[:, self.places] = self.centres[1 - sides] + moved
        return images


@record
class Space:
    position: Ints
    lower: Floats
    upper: Floats
    value: int
    unconstrain: Steps
    evaluate: Steps
    constrain: Steps
    draw_back: Steps
    saved: Ints  # cells that a failed jump must leave as they were, the reports of faults first
    reports: int
    saved_count: int
    caches: Ints
    cache_count: int


@routine
def _log_density(memory: Memory, space: Space) -> float:
    memory[FAULT] = 0
    run(memory, space.evaluate)
    return memory[space.value] if memory[space.value] < INF and not memory[FAULT] else -INF


@routine
def _propose(memory: Memory, space: Space, shape: Ints, numbers: Floats, before: Floats) -> float:
    """Map the position. Returns the log of the image's density times the Jacobian."""
    size, width, places = shape[0], shape[1], shape[2:]
    for i in range(size):
        before[i] = memory[space.position[places[i]]]
    side = int(before[0] > numbers[0])
    here, there = numbers[2 + side * size :], numbers[2 + (1 - side) * size :]
    for i in range(size):
        row, image = numbers[2 + 2 * size + (side * size + i) * width :], 0.0
        for j in range(width):
            source = j if width > 1 else i
            image += row[j] * (before[source] - here[source])
        image += there[i]
        if not space.lower[places[i]] <= image <= space.upper[places[i]]:
            return -INF
        memory[space.position[places[i]]] = image
    if int(memory[space.position[places[0]]] > numbers[0]) == side:
        return -INF
    return _log_density(memory, space)


@routine
def _jump(
    memory: Memory, space: Space, shapes: Ints, numbers: Floats, count: int, work: Floats
) -> None:
    """Offer each jump in turn."""
    before, has_moved = work[space.saved_count :], False
    for i in range(space.saved_count):
        work[i] = memory[space.saved[i]]
    run(memory, space.unconstrain)
    level = _log_density(memory, space)
    for _ in range(count if level > -INF else 0):
        size, found = shapes[0], _propose(memory, space, shapes, numbers, before)
        log_stretch = -numbers[1] if before[0] > numbers[0] else numbers[1]
        if uniform(memory) * (1 + exp(level - found - log_stretch)) < 1:
            level, has_moved = found, True
        else:
            for i in range(size):
                memory[space.position[shapes[2 + i]]] = before[i]
        numbers, shapes = numbers[2 + 2 * size * (1 + shapes[1]) :], shapes[2 + size :]
    if has_moved:
        # A node may round to an end of its range, from which no jump would lead back.
        run(memory, space.constrain)
        run(memory, space.unconstrain)
        has_moved = _log_density(memory, space) > -INF
    if has_moved:
        run(memory, space.draw_back)
        clear_caches(memory, space.caches, space.cache_count)
    for i in range(space.reports if has_moved else space.saved_count):
        memory[space.saved[i]] = work[i]


class Jumps:
    """`shapes` and `numbers` hold the jumps end to end, as native code reads them."""

    def __init__(self, shapes: np.ndarray, numbers: np.ndarray, count: int) -> None:
        self.shapes, self.numbers, self.count = shapes, numbers, count
        self._operations = 0.0

    @staticmethod
    def of(jumps: Sequence[Jump]) -> Jumps:
        shapes = [np.r_[jump.maps.shape[1:], jump.places] for jump in jumps]
        numbers = [
            np.r_[jump.threshold, jump.log_stretch, jump.centres.ravel(), jump.maps.ravel()]
            for jump in jumps
        ]
        return Jumps(np.concatenate(shapes).astype(np.int32), np.concatenate(numbers), len(jumps))

    def prepare(self, engine: Engine) -> None:
        self._space = space = coordinates_of(engine)
        reports = [FAULT, FAULT_CELL, *(alarm.cell for alarm in engine.arena.alarms)]
        saved = join([np.array(reports), engine.plan.sweep.cells]).astype(np.int32)
        caches = np.array(engine.plan.sweep.caches, np.int32)
        work = np.empty(len(saved) + len(space.position))
        self._held = saved, caches, work  # native code holds only their addresses
        programs = space.unconstrain, space.evaluate, space.constrain, space.draw_back
        self._args = (
            *(array.ctypes.data for array in (space.position, space.lower, space.upper)),
            *(int(space.value[0]), *(program.address for program in programs)),
            *(saved.ctypes.data, len(reports), len(saved), caches.ctypes.data, len(caches)),
            *(self.shapes.ctypes.data, self.numbers.ctypes.data, self.count, work.ctypes.data),
        )
        self._jump = native.function_of(_jump)
        self._operations = (self.count + 2) * operations(space.steps)

    def work(self) -> float:
        return self._operations

    def move(self, memory: np.ndarray, address: int) -> None:
        self._jump(address, *self._args)

    def snapshot(self) -> dict[str, np.ndarray]:
        return {"jump_shapes": self.shapes.astype(np.int64), "jump_numbers": self.numbers}

    @staticmethod
    def restored(engine: Engine, snapshot: dict[str, np.ndarray]) -> Jumps | None:
        """None if the snapshot would lead native code astray."""
        shapes, numbers = snapshot["jump_shapes"], snapshot.get("jump_numbers", np.empty((0, 0)))
        if (shapes.dtype, shapes.ndim, numbers.dtype, numbers.ndim) != (np.int64, 1, float, 1):
            return None
        movable, rest, count, needed = coordinates_of(engine).movable, shapes.tolist(), 0, 0
        while len(rest) > 2:
            size, width, *rest = rest
            places, rest = rest[:size], rest[size:]
            if not (0 < size == len(set(places)) and width in (1, size)):
                return None
            if not 0 <= min(places) <= max(places) < movable:
                return None
            count, needed = count + 1, needed + 2 + 2 * size * (1 + width)
        is_whole = not rest and needed == len(numbers)
        return Jumps(shapes.astype(np.int32), numbers.copy(), count) if is_whole else None
