"""Non-reversible parallel tempering (Syed, Bouchard-Côté, Deligiannidis and Doucet 2022).

Each rung samples the model at a lower power of the likelihood than the last. Even and odd pairs of
neighbours offer to exchange states in turn, so that a state keeps its direction until it is
refused. The burn-in spaces the rungs so that all pairs refuse equally often.

Rung 0 is the chain itself, which keeps its own samplers and only lends its state for the exchange.
Every rung has a random stream of its own, so the draws do not depend on the threads.
"""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bugs_cli.jit.codegen import native
from bugs_cli.jit.codegen.linker import aligned, link, new_memory
from bugs_cli.jit.foreign import point_to_streams
from bugs_cli.jit.routines import (
    FAULT,
    FAULT_CELL,
    INF,
    LAST_CELL,
    MAIN_STREAM,
    RESERVED_CELLS,
    STREAMS,
    SUMMED_STREAM,
    Floats,
    Ints,
    Memory,
    Steps,
    exp,
    padded,
    record,
    routine,
    run,
    uniform,
)
from bugs_cli.machine import cores, occupying
from bugs_cli.sampling import tuning
from bugs_cli.sampling.crossing.heating import heated
from bugs_cli.sampling.engine import Engine
from bugs_cli.sampling.streams import set_streams, stream_words
from bugs_cli.sampling.updates import ADAPTING, SWEEPS, clear_caches

# The table has a row for each rung: its power, what its state's log density would gain at its
# partner's power, the refusals and offers of exchange with the next rung in this window, and
# whether its state has been to the hottest rung since it was last in the chain.
POWER, GAIN, REFUSALS, OFFERS, IS_FRESH, COLUMNS = range(6)
ITERATIONS, TRIPS, SINCE_TUNING, _COUNTS = range(4)


@record
class Rungs:
    memories: Floats
    stride: int
    count: int
    table: Floats
    kept: Floats  # each rung's state before its sweep
    cells: Ints
    size: int
    caches: Ints
    cache_count: int
    power: int
    value: int
    sweep: Steps
    evaluate: Steps
    redraw: Steps
    draw_back: Steps


@record
class Lender:
    """What the chain must do to lend its state, and to take another."""

    draw_back: Steps
    caches: Ints
    cache_count: int


@routine
def _log_density(memory: Memory, rungs: Rungs, k: int) -> float:
    memory[rungs.power] = rungs.table[COLUMNS * k + POWER]
    run(memory, rungs.evaluate)
    return memory[rungs.value]


@routine
def _gain(memory: Memory, rungs: Rungs, k: int, parity: int) -> float:
    """The rung's own power comes last, so that the memory is left as its samplers expect."""
    partner = k - 1 if (k + parity) % 2 else k + 1
    other = _log_density(memory, rungs, min(max(partner, 0), rungs.count - 1))
    return other - _log_density(memory, rungs, k)


@routine
def _explore(
    chain: Memory, lender: Lender, rungs: Rungs, parity: int, first: int, step: int
) -> None:
    """Sweep some of the rungs. A sweep that overflows, as it may under a vague prior, is undone."""
    for k in range(first, rungs.count, step):
        memory, kept = rungs.memories[k * rungs.stride :], rungs.kept[k * rungs.size :]
        memory[ADAPTING] = chain[ADAPTING]
        if k == 0:
            if not parity:
                # How far the usual stream has come depends on what is monitored.
                usual, chain[SUMMED_STREAM] = chain[SUMMED_STREAM], chain[MAIN_STREAM]
                run(chain, lender.draw_back)
                chain[SUMMED_STREAM] = usual
                for i in range(rungs.size):
                    memory[rungs.cells[i]] = chain[rungs.cells[i]]
                rungs.table[GAIN] = _gain(memory, rungs, k, parity)
            continue
        for i in range(rungs.size):
            kept[i] = memory[rungs.cells[i]]
        if k == rungs.count - 1:
            run(memory, rungs.redraw)
            clear_caches(memory, rungs.caches, rungs.cache_count)
        memory[FAULT] = memory[FAULT_CELL] = 0
        run(memory, rungs.sweep)
        memory[SWEEPS] += 1
        gain = _gain(memory, rungs, k, parity)
        if memory[FAULT] or not abs(gain) < INF:
            for i in range(rungs.size):
                memory[rungs.cells[i]] = kept[i]
            clear_caches(memory, rungs.caches, rungs.cache_count)
            gain = _gain(memory, rungs, k, parity)
        rungs.table[COLUMNS * k + GAIN] = gain


@routine
def _exchange(chain: Memory, lender: Lender, rungs: Rungs, parity: int) -> int:
    """Returns 1 if a state has come back to the chain from the hottest rung."""
    trips = 0
    for k in range(parity, rungs.count - 1, 2):
        row, below = rungs.table[COLUMNS * k :], rungs.table[COLUMNS * (k + 1) :]
        log_ratio = row[GAIN] + below[GAIN]
        chance = exp(min(log_ratio, 0.0)) if log_ratio < INF else 0.0
        row[REFUSALS] += 1 - chance
        row[OFFERS] += 1
        if not uniform(chain) < chance:
            continue
        one, other = rungs.memories[k * rungs.stride :], rungs.memories[(k + 1) * rungs.stride :]
        for i in range(rungs.size):
            own = rungs.cells[i]
            one[own], other[own] = other[own], one[own]
        clear_caches(one, rungs.caches, rungs.cache_count)
        clear_caches(other, rungs.caches, rungs.cache_count)
        row[IS_FRESH], below[IS_FRESH] = below[IS_FRESH], row[IS_FRESH]
        if k == 0:
            trips, row[IS_FRESH] = int(row[IS_FRESH] > 0), 0
            run(one, rungs.draw_back)
            for i in range(rungs.size):
                chain[rungs.cells[i]] = one[rungs.cells[i]]
            clear_caches(chain, lender.caches, lender.cache_count)
    rungs.table[COLUMNS * (rungs.count - 1) + IS_FRESH] = 1
    return trips


def spaced_evenly(powers: np.ndarray, refused: np.ndarray, most: int) -> np.ndarray:
    """New powers, from the share of exchanges that each pair of the present ones has refused."""
    # That share levels off at 1 as the barrier between two rungs grows, much as tanh does.
    barrier = np.r_[0, np.cumsum(np.arctanh(np.clip(refused, 1e-6, 0.995)))]
    wanted = 1 + math.ceil(tuning.LADDER_RUNGS_PER_BARRIER * barrier[-1])
    count = min(max(wanted, tuning.LADDER_LEAST_RUNGS), most)
    logs = np.log(powers)
    # The last gap reaches down to the prior, but its barrier lies near its upper end.
    logs[-1] = max(logs[-2] - 2 - 6 * refused[-1] ** 2, logs[-1])
    spaced = np.exp(np.interp(np.linspace(0, barrier[-1], count), barrier, logs))
    spaced[-1] = powers[-1]
    return spaced


class Ladder:
    """The hot rungs of one chain. They all start at the state in the chain's `memory`."""

    def __init__(self, engine: Engine, memory: np.ndarray, seed: np.random.SeedSequence) -> None:
        self.model = model = heated(engine.graph)
        first = new_memory(model.arena.values)
        first[model.cells] = memory[model.cells]
        watched = memory[model.reference.cells]
        model.reference.fit(first, watched, watched**2)
        affordable = max(tuning.LADDER_MOST_CELLS // len(first), tuning.LADDER_LEAST_RUNGS)
        self.most = min(affordable, tuning.LADDER_MOST_RUNGS)
        self.streams = [np.random.SFC64(child) for child in seed.spawn(self.most)]
        self.counts = np.zeros(_COUNTS)
        self.sums = np.zeros((2, len(watched)))  # of the reference's nodes and their squares
        self._pool: ThreadPoolExecutor | None = None
        powers = tuning.LADDER_FIRST_RATIO ** -np.arange(min(tuning.LADDER_FIRST_RUNGS, self.most))
        powers[-1] = tuning.LADDER_LEAST_POWER
        self._lay_out(np.broadcast_to(first, (len(powers), len(first))), powers)

    @property
    def round_trips(self) -> int:
        """Since adaptation ended."""
        return int(self.counts[TRIPS])

    def _lay_out(self, memories: np.ndarray, powers: np.ndarray) -> None:
        model, (count, length) = self.model, memories.shape
        self.memories = aligned(count * padded(length)).reshape(count, -1)
        self.memories[:, :length] = memories
        self.memories[:, LAST_CELL], self.memories[:, model.power[0]] = model.arena.size, powers
        for memory, stream in zip(self.memories, self.streams, strict=False):
            point_to_streams(memory, stream)
        self.table = np.zeros((count, COLUMNS))
        self.table[:, POWER] = powers
        self._kept = np.empty((count, len(model.cells)))
        self._caches = np.array(model.plan.sweep.caches, np.int32)
        self._rungs = (
            *(self.memories.ctypes.data, padded(length), count, self.table.ctypes.data),
            *(self._kept.ctypes.data, model.cells.ctypes.data, len(model.cells)),
            *(self._caches.ctypes.data, len(self._caches), *map(int, (*model.power, *model.value))),
            *(p.address for p in (model.sweep, model.evaluate, model.redraw, model.draw_back)),
        )
        is_threaded = self.work() > tuning.LADDER_THREADED_WORK
        self._threads = min(cores(), count - 1) if is_threaded else 1

    def prepare(self, engine: Engine) -> None:
        plan = engine.plan
        is_needed = not np.isin(plan.summed, self.model.plan.summed).all()
        (draw_back,) = link(plan.draw_back if is_needed else [])
        caches = np.array(plan.sweep.caches, np.int32)
        self._lent = draw_back, caches  # native code holds only their addresses
        self._lender = (draw_back.address, caches.ctypes.data, len(caches))
        self._explore, self._exchange = map(native.function_of, (_explore, _exchange))

    def work(self) -> float:
        return sum(map(self.model.plan.sweep.work_in, self.memories[1:]))

    def move(self, memory: np.ndarray, address: int) -> None:
        counts, threads = self.counts, self._threads
        args = (address, *self._lender, *self._rungs, int(counts[ITERATIONS]) % 2)
        if threads > 1:
            self._pool = self._pool or ThreadPoolExecutor(cores() - 1, "rung")
            others = [
                self._pool.submit(self._explore, *args, n, threads) for n in range(1, threads)
            ]
            with occupying(threads):
                self._explore(*args, 0, threads)
                for other in others:
                    other.result()
        else:
            self._explore(*args, 0, 1)
        counts[TRIPS] += self._exchange(*args)
        counts[ITERATIONS] += 1
        if memory[ADAPTING]:
            watched = memory[self.model.reference.cells]
            self.sums += watched, watched**2
            counts[TRIPS], counts[SINCE_TUNING] = 0, counts[SINCE_TUNING] + 1
            if counts[ITERATIONS] in tuning.WINDOW_ENDS:
                self._tune()

    def _tune(self) -> None:
        """Each new rung starts as a copy of the old one whose power is nearest."""
        model, table = self.model, self.table
        for memory in self.memories:
            model.reference.fit(memory, *self.sums / self.counts[SINCE_TUNING])
            memory[self._caches] = 0
        with np.errstate(all="ignore"):
            for memory in self.memories[1:]:
                model.plan.sweep.tune(memory)
        refused = table[:-1, REFUSALS] / np.maximum(table[:-1, OFFERS], 1)
        powers = spaced_evenly(table[:, POWER], refused, self.most)
        nearest = 1 + np.abs(np.log(powers[:, None] / table[1:, POWER])).argmin(1)
        self._lay_out(self.memories[nearest], powers)
        self.table[1:, IS_FRESH] = table[nearest[1:], IS_FRESH]
        self.sums[:], self.counts[SINCE_TUNING] = 0, 0

    def snapshot(self) -> dict[str, np.ndarray]:
        memories = self.memories.copy()
        memories[:, :STREAMS] = 0
        return {
            "rung_memories": memories,
            "rung_table": self.table.copy(),
            "rung_streams": stream_words(self.streams),
            "ladder_counts": self.counts.copy(),
            "ladder_sums": self.sums.copy(),
            "round_trips": np.array(self.round_trips),  # for a reader that compiles nothing
        }

    def restore(self, snapshot: dict[str, np.ndarray]) -> bool:
        """Returns whether the snapshot fits. Rows beyond its last rung must be 0."""
        blank = self.snapshot()
        if any(key not in snapshot for key in blank):
            return False
        for key, ours in blank.items():
            rows = int(key in ("rung_memories", "rung_table"))
            theirs = snapshot[key]
            if (theirs.dtype, theirs.shape[rows:]) != (ours.dtype, ours.shape[rows:]):
                return False
        table, counts = snapshot["rung_table"], snapshot["ladder_counts"]
        table = table[: int((table[:, POWER] > 0).sum())]
        memories = snapshot["rung_memories"][: len(table)]
        counters = np.r_[counts, memories[:, :RESERVED_CELLS].ravel(), table[:, POWER]]
        known = np.flatnonzero(self.model.arena.known)
        data = blank["rung_memories"][0, known]
        if not (
            tuning.LADDER_LEAST_RUNGS <= len(table) == len(memories) <= self.most
            and ((counters >= 0) & (counters < 2**53)).all()
            and all(np.array_equal(memory[known], data, equal_nan=True) for memory in memories)
        ):
            return False
        self._lay_out(memories, table[:, POWER])
        self.table[:], self.counts[:], self.sums[:] = table, counts, snapshot["ladder_sums"]
        set_streams(self.streams, snapshot["rung_streams"])
        return True
