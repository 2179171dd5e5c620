"""Computing again, at stored draws, whatever follows from them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.ir.definitions import Definitions, mark_reads
from bugs_cli.jit.ir.programs import Definition
from bugs_cli.jit.routines import STREAMS
from bugs_cli.posterior.logic import Logic


class States(NamedTuple):
    """Draws of some unknown cells, all kept at the same iterations."""

    cells: np.ndarray
    values: np.ndarray  # (chains, draws, cells)

    def only(self, mask: np.ndarray) -> States:
        kept = mask[self.cells]
        return States(self.cells[kept], self.values[:, :, kept])


class Replay:
    """Native code for the `wanted` cells, from the graph's logic and the `added` definitions."""

    def __init__(
        self,
        logic: Logic,
        added: Iterable[Definition],
        wanted: np.ndarray,
        alarms: Iterable[int] = (),
    ) -> None:
        """The rules behind the cells `alarms` are tested at each state."""
        self.arena, self.wanted = logic.arena, wanted
        every = Definitions.sorted([*logic.definitions, *added])
        needed = every.upstream(self.arena.mask(wanted, np.fromiter(alarms, np.intp)))
        self.reads = mark_reads(needed, self.arena.mask(wanted))
        (self._run,) = link(needed.program())

    def at(self, states: States, seed: np.random.SeedSequence | None = None) -> np.ndarray:
        """The wanted cells at each state, as (chains, draws, cells)."""
        memory, stream = new_memory(self.arena.values), np.random.SFC64(seed)
        memory.view(np.int64)[:STREAMS] = stream.ctypes.bit_generator.value
        cells, values = states.only(self.reads)
        cells, wanted = cells.astype(np.intp), self.wanted.astype(np.intp)
        found = np.empty((*values.shape[:2], len(wanted)))
        for chain, rows in zip(values, found, strict=True):
            for state, row in zip(chain, rows, strict=True):
                memory[cells] = state
                self._run(memory)
                self.arena.check_alarms(memory)
                memory.take(wanted, out=row, mode="clip")
        return found
