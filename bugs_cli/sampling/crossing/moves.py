"""What one chain does between its sweeps to cross between modes, and how well that has gone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.graph.graph import Graph
from bugs_cli.sampling import tuning
from bugs_cli.sampling.crossing.jumps import Jumps
from bugs_cli.sampling.crossing.ladder import Ladder
from bugs_cli.sampling.engine import Engine
from bugs_cli.sampling.updates import ADAPTING, SWEEPS
from bugs_cli.wording import listed, plural

# For each border: its two fields, the chain's side of it, and since the burn-in the passages over
# it, the iterations on its light side, and all iterations.
THRESHOLD, LIGHT_SIDE, SIDE, PASSAGES, STRAYS, ITERATIONS, _FIELDS = range(7)


class Border(NamedTuple):
    """A value of one cell that tells two known basins apart."""

    threshold: float
    light_side: int = -1  # 1 above or 0 below, if almost no mass lies there


class Crossing:
    """States can make round trips and yet all come back to one basin.

    So it also counts the passages over `borders`, which are given by their cells.
    """

    def __init__(
        self,
        jumps: Jumps | None,
        ladder: Ladder | None,
        borders: dict[int, Border],
        needs_trips: bool,
    ) -> None:
        self.jumps, self.ladder, self.needs_trips = jumps, ladder, needs_trips
        self.borders, self.tallies = np.array(list(borders), int), np.zeros((_FIELDS, len(borders)))
        self.tallies[:SIDE] = np.reshape(list(borders.values()), (-1, SIDE)).T
        # Until then the chain makes the draws of its scout, and so takes the labels that that did.
        self._wait = 0 if needs_trips else tuning.JUMP_WAIT
        self.least_tuning = self._wait + (tuning.LADDER_LEAST_TUNING if ladder else 0)
        self._moves = [move for move in (jumps, ladder) if move]
        self._engine: Engine | None = None

    def prepare(self, engine: Engine) -> None:
        """This may allocate cells."""
        if engine is not self._engine:
            self._engine = engine
            for move in self._moves:
                move.prepare(engine)

    def work(self) -> float:
        return sum(move.work() for move in self._moves)

    def between(self, sweeps: Callable[..., int], memory: np.ndarray, *args: Any) -> int:
        """As the routine `sweeps`, with the moves before each sweep."""
        address, steps, record, cells, width, out, due, thin, count = args
        for done in range(count):
            for move in self._moves if memory[SWEEPS] >= self._wait else ():
                move.move(memory, address)
            if not sweeps(address, steps, record, cells, width, out, due - done, thin, 1):
                return done
            if done == due:
                out, due = out + width * memory.itemsize, due + thin
            if len(self.borders):
                self._tally(memory)
        return int(count)

    def _tally(self, memory: np.ndarray) -> None:
        tallies = self.tallies
        sides = memory[self.borders] > tallies[THRESHOLD]
        if memory[ADAPTING]:
            tallies[PASSAGES:] = 0
        else:
            tallies[PASSAGES] += sides != tallies[SIDE]
            tallies[STRAYS] += sides == tallies[LIGHT_SIDE]
            tallies[ITERATIONS] += 1
        tallies[SIDE] = sides

    def snapshot(self) -> dict[str, np.ndarray]:
        parts = {key: array for move in self._moves for key, array in move.snapshot().items()}
        parts["needs_trips"] = np.array(self.needs_trips)
        return parts | {"borders": self.borders, "tallies": self.tallies.copy()}

    @staticmethod
    def restored(
        engine: Engine, memory: np.ndarray, snapshot: dict[str, np.ndarray]
    ) -> Crossing | None:
        """None if the snapshot does not fit the engine."""
        jumps = ladder = None
        if "jump_shapes" in snapshot and not (jumps := Jumps.restored(engine, snapshot)):
            return None
        if "rung_table" in snapshot:
            ladder = Ladder(engine, memory, np.random.SeedSequence(0))
            if not ladder.restore(snapshot):
                return None
        borders, tallies = snapshot["borders"], snapshot.get("tallies", np.empty(0))
        if borders.dtype != int or (_FIELDS, *borders.shape) != tallies.shape or borders.ndim != 1:
            return None
        if not (np.isin(borders, engine.plan.sweep.cells).all() and np.isfinite(tallies).all()):
            return None
        crossing = Crossing(jumps, ladder, {}, bool(np.any(snapshot.get("needs_trips", True))))
        crossing.borders, crossing.tallies = borders.copy(), tallies.astype(float)
        return crossing


def _misled(graph: Graph, cells: np.ndarray) -> Notice:
    return Notice(
        f"tempering has put many draws of {listed(map(graph.name_at, cells))} in a mode that "
        "short runs gave almost no mass",
        graph.span_at(cells[0]),
        hint="rule that mode out in the prior, and compare",
    )


def shortage(graph: Graph, crossings: Sequence[Crossing], trips: int) -> tuple[Notice, ...]:
    """A warning, if tempering has not done enough for the modes to have their weights."""
    borders, is_light = crossings[0].borders, crossings[0].tallies[LIGHT_SIDE] >= 0
    passages, strays, iterations = np.sum([each.tallies[PASSAGES:] for each in crossings], axis=0)
    if len(misled := borders[strays > tuning.LADDER_MOST_STRAYS * iterations]):
        return (_misled(graph, misled),)
    borders, passages = borders[~is_light], passages[~is_light]
    is_enough = trips >= tuning.LADDER_LEAST_TRIPS or not crossings[0].needs_trips
    doubtful = borders[passages < tuning.LADDER_LEAST_TRIPS] if is_enough else borders
    made = f"tempering made {plural(trips, 'round trip')}"
    if len(doubtful):
        names = listed(map(graph.name_at, doubtful))
        notice = Notice(
            f"the posterior has separate modes that differ in {names}, and the draws pass between "
            "them too seldom to give them their weights",
            graph.span_at(doubtful[0]),
            notes=(f"{made}, and the draws passed {plural(int(passages.min()), 'time')}",),
            hint="run for longer, or rule all but one mode out in the prior",
        )
    else:
        notice = Notice(
            f"{made}, too few to find separate modes and give them their weights",
            hint=f"run until there are {tuning.LADDER_LEAST_TRIPS} or more; "
            "a longer burn-in or less vague priors make them quicker",
        )
    return () if is_enough and not len(doubtful) else (notice,)
