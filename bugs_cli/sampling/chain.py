"""One Markov chain: a memory, its random streams, and the loop that sweeps it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.archive import Damaged
from bugs_cli.jit.blas import one_thread
from bugs_cli.jit.codegen import native
from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.codegen.native import address_of
from bugs_cli.jit.foreign import point_to_streams
from bugs_cli.jit.routines import FAULT, FAULT_CELL, LAST_CELL, MAIN_STREAM, STREAMS, SUMMED_STREAM
from bugs_cli.sampling import tuning
from bugs_cli.sampling.cost import solver_steps
from bugs_cli.sampling.engine import Engine, Variant
from bugs_cli.sampling.failures import failed_update, undefined_draws
from bugs_cli.sampling.modes.rivals import Mirror
from bugs_cli.sampling.recorder import Recorder
from bugs_cli.sampling.streams import new_streams, set_streams, stream_words
from bugs_cli.sampling.sweeps.recorded import sweeps
from bugs_cli.sampling.updates import ADAPTING, DIVERGENCES, SWEEPS

if TYPE_CHECKING:
    from bugs_cli.sampling.crossing.moves import Crossing

_MOST_PROBES = 500  # sweeps that may be spent to find a state in which a monitor is NaN


class Chain:
    def __init__(self, engine: Engine, seed: np.random.SeedSequence, number: int) -> None:
        with native.lock:
            memory = new_memory(engine.arena.values)
        memory[ADAPTING] = 1
        self._begin(engine, memory, new_streams(seed), number)

    def _begin(
        self, engine: Engine, memory: np.ndarray, streams: list[np.random.SFC64], number: int
    ) -> None:
        self.engine, self.memory, self.streams = engine, memory, streams
        self.number, self.iteration = number, 0
        self._just_recorded = np.empty(0, np.int32)
        self.notices: list[Notice] = []  # about its start and its draws
        self.mirror: Mirror | None = None  # if the mode that it starts in has a mirror image
        self.crossing: Crossing | None = None  # a snapshot or a copy leaves this out
        self.review: Callable[[Chain], None] | None = None  # after each window; left out too
        self._undefined = False
        self._point_to_streams()

    def _point_to_streams(self) -> None:
        point_to_streams(self.memory, *self.streams)

    @property
    def adapting(self) -> bool:
        return bool(self.memory[ADAPTING])

    @property
    def divergences(self) -> int:
        return int(self.memory[DIVERGENCES])

    @one_thread
    def end_adaptation(self) -> None:
        """After too short a burn-in, the samplers first take the sweeps that they need."""
        if self.adapting:
            needed = self.engine.plan.sweep.least_tuning
            needed = max(needed, self.crossing.least_tuning if self.crossing else 0)
            self.advance_uncounted(max(needed - int(self.memory[SWEEPS]), 0))
            self.memory[ADAPTING] = 0
            self.engine.watch.clear(self.memory)
            self._gather_notices()

    def _gather_notices(self) -> None:
        found = self.engine.plan.sweep.notices(self.memory)
        self.notices += [notice for notice in found if notice not in self.notices]

    def iteration_operations(self) -> float:
        """The mean cost of an iteration so far, in counted operations."""
        work = self.engine.plan.sweep.work_in(self.memory)
        work += self.crossing.work() if self.crossing else 0
        return solver_steps(self.engine.factors) * work

    def renew_adaptation(self) -> None:
        """The draws so far become part of the burn-in."""
        self.memory[ADAPTING], self.memory[DIVERGENCES] = 1, 0

    def make_room(self) -> None:
        """Take in the cells that were allocated since the chain began."""
        arena, size = self.engine.arena, int(self.memory[LAST_CELL])
        if size < arena.size:
            with native.lock:  # another chain may be widening
                before, self.memory, end = self.memory, new_memory(arena.values), arena.size
            old, new = before[:size].view(np.int64), self.memory[:size].view(np.int64)
            np.copyto(new, old, where=old != new)
            self.memory[LAST_CELL] = end

    def watch_windows(self) -> None:
        """From now on, widen the ranges that counts are summed over whenever they are too short."""
        for watch in self.engine.plan.watches:
            watch.turn_on(self.memory)

    def switch_to(self, engine: Engine) -> None:
        """Go on with other samplers, untuned, from a draw of the nodes that these sum out."""
        pointers = self.memory.view(np.int64)
        pointers[SUMMED_STREAM] = pointers[MAIN_STREAM]  # which no monitor has moved
        self.engine.state_recorder.steps(self.memory)
        self._point_to_streams()
        self.engine = engine
        self.make_room()
        self.memory[[FAULT, FAULT_CELL, SWEEPS, ADAPTING]] = 0, 0, 0, 1

    def become(self, other: Chain) -> None:
        self.engine, self.memory, self.streams = other.engine, other.memory, other.streams

    def widen_windows(self) -> None:
        first = self.engine.first
        self.switch_to(first.sibling(Variant(self.engine.variant.widenings + 1)))
        self.notices += [notice for notice in self.engine.notices if notice not in first.notices]
        self.memory[first.tried] = 0

    def _widen(self) -> None:
        adapting = self.adapting
        self.widen_windows()
        self.watch_windows()
        self.advance_uncounted(tuning.WINDOW_TUNING)
        self.memory[ADAPTING] = adapting
        self.engine.watch.clear(self.memory)

    def advance_uncounted(self, count: int, *recording: Any) -> None:
        iteration = self.iteration
        self.advance(count, *recording)
        self.iteration = iteration

    @one_thread
    def advance(
        self,
        count: int,
        recorder: Recorder | None = None,
        out: np.ndarray | None = None,
        thin: int = 1,
        skip: int = 0,
    ) -> int:
        """Sweep, writing every `thin`-th state after the first `skip` to a row of `out`."""
        rows = 0
        if recorder is not None:
            assert out is not None and out.flags.c_contiguous and out.dtype == float
            assert out.shape[0] >= len(range(skip, count, thin))
            assert out.shape[1:] == recorder.cells.shape
        while count:
            swept = int(self.memory[SWEEPS])
            ends = tuning.WINDOW_ENDS if self.adapting else ()
            window = next((end for end in ends if end > swept), None)
            batch = count if window is None else min(count, window - swept)
            done = self._sweep(batch, recorder, None if out is None else out[rows:], thin, skip)
            kept = len(range(skip, done, thin)) if recorder else 0
            rows, count, skip = rows + kept, count - done, skip + kept * thin - done
            if done < batch:
                self._widen()
            elif swept + batch == window:
                self.engine.plan.sweep.tune(self.memory)
                if self.review:
                    self.review(self)
        self._gather_notices()
        if recorder and out is not None and not self._undefined and np.isnan(out[:rows]).any():
            self._undefined = True
            self._explain_undefined(recorder, int(np.isnan(out[:rows]).any(0).argmax()), rows)
        return rows

    def _explain_undefined(self, recorder: Recorder, column: int, tries: int) -> None:
        """The state that gave a NaN is gone, so a copy of the chain looks for another."""
        engine, cell = self.engine, int(recorder.cells[column])
        probe, row = self.copy(), np.zeros((1, len(recorder.cells)))
        with suppress(BugsError):
            for _ in range(min(10 * tries, _MOST_PROBES)):
                if not np.isnan(row[0, column]):
                    probe._sweep(1, recorder, row, 1, 0)
        engine.starter.define_all(probe.memory)
        memory = probe.memory if np.isnan(row[0, column]) else None
        self.notices.append(undefined_draws(engine.graph, engine.roles.forward, cell, memory))

    def _sweep(
        self, count: int, recorder: Recorder | None, out: np.ndarray | None, thin: int, skip: int
    ) -> int:
        """Returns the sweeps that were done, which are fewer only if a window is too short."""
        recording: tuple[Any, ...] = (None, None, 0, 0, -1, 1)
        if recorder is not None and out is not None:
            recorder = self.engine.own(recorder)
            self.make_room()
            cells = recorder.cells
            recording = (recorder.steps.address, address_of(cells), len(cells), address_of(out))
            recording += (skip, thin)
        run = native.function_of(sweeps)
        if self.crossing:
            with native.lock:
                self.crossing.prepare(self.engine)
            self.make_room()
            run = partial(self.crossing.between, run, self.memory)
        memory, engine = self.memory, self.engine
        done = run(address_of(memory), engine.sweep.address, *recording, count)
        self.iteration += done
        last = recorder is not None and done - 1 in range(skip, done, thin)
        self._just_recorded = recorder.cells if recorder and last else self._just_recorded[:0]
        if done < count and any(watch.is_outgrown(memory) for watch in engine.plan.watches):
            return int(done)
        if done < count or not self.adapting:
            engine.arena.check_alarms(memory)
        if done < count:
            memory = self._first_failure()
            engine.starter.define_all(memory)
            when = f"at iteration {self.iteration + 1} of chain {self.number + 1}"
            cell = int(memory[FAULT_CELL] / memory[FAULT])
            raise failed_update(engine.factors, memory, cell, when)
        return count

    def _first_failure(self) -> np.ndarray:
        """A memory in which only one update has failed, so that the right node is blamed.

        FAULT_CELL holds the sum of the blamed cells, which for several updates names no node.
        """
        if self.memory[FAULT] > 1:
            trial = self.memory.copy()
            trial[[FAULT, FAULT_CELL]] = 0
            for update in self.engine.plan.updates:
                link(update.steps)[0](trial)
                if trial[FAULT]:
                    return trial
        return self.memory

    def _completed(self) -> np.ndarray:
        """The memory with a draw of each node that no sampler moves. The chain is left as it is."""
        if not self.iteration or (recorder := self.engine.unsampled) is None:
            return self.memory
        self.make_room()
        memory = self.memory.copy()
        stream = np.random.SFC64(self.streams[0].state["state"]["state"])
        point_to_streams(memory, stream)
        recorder.steps(memory)
        memory[self._just_recorded] = self.memory[self._just_recorded]
        return memory

    def values(self) -> dict[str, np.ndarray]:
        """The unknown nodes, with NaN for the other elements of their variables."""
        graph, found, memory = self.engine.graph, {}, self._completed()
        for name, selection in graph.unobserved().items():
            variable = graph.variables[name]
            values = np.full(variable.size, np.nan)
            values[selection.cells - variable.offset] = memory[selection.cells]
            found[name] = values.reshape(variable.shape)
        return found

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that `restored` needs, for an engine with the same fingerprint."""
        memory = self.memory[: self.engine.first.state_size].copy()
        memory[:STREAMS] = 0
        streams = stream_words(self.streams)
        further = np.append(self.engine.variant, self.memory[self.engine.further])
        state = {"memory": memory, "further": further, "streams": streams}
        return state | {"iteration": np.array(self.iteration)}

    def copy(self) -> Chain:
        return Chain.restored(self.engine, self.snapshot(), self.number)

    def shows_mirror(self, recorder: Recorder) -> bool:
        """Whether a recorded node differs between its mode and that mode's mirror image."""
        copy = self.copy()  # the recorder draws from its streams
        return self.mirror is not None and self.mirror.shows(copy.memory, recorder)

    @staticmethod
    def restored(engine: Engine, snapshot: dict[str, np.ndarray], number: int = 0) -> Chain:
        engine.first.compile(for_new_chains=False)
        variant, further = snapshot["further"][:2], snapshot["further"][2:]
        found = engine.numbered(*variant) if len(variant) == 2 else None
        if found is None or len(further) < (size := found.further.stop - found.further.start):
            raise Damaged("the state of its samplers does not fit its model")
        engine = found
        chain = Chain(engine, np.random.SeedSequence(0), number)
        last = chain.memory[LAST_CELL]
        chain.memory[: engine.first.state_size] = snapshot["memory"]
        chain.memory[engine.further] = further[:size]
        chain.memory[LAST_CELL], chain.iteration = last, int(snapshot["iteration"])
        set_streams(chain.streams, snapshot["streams"])
        chain._point_to_streams()
        return chain
