"""Programs laid out as tables of native functions and their arguments."""

from __future__ import annotations

import re
import struct
from dataclasses import is_dataclass
from functools import partial
from typing import Any

import numpy as np

from bugs_cli.jit.codegen import cache, native
from bugs_cli.jit.codegen.kernel_ir import chunk_function, formula_function, kernel_function
from bugs_cli.jit.codegen.matrix_vector import lowered
from bugs_cli.jit.ir.primitives import cost
from bugs_cli.jit.ir.programs import Call, Definition, Interleaved, Kernel, Program, Region
from bugs_cli.jit.routines import LAST_CELL, MOST_LANES, WIDTH, Memory, Routine, Steps, routine, run

# A kernel with less than this, about a tenth of a millisecond, is not shared among threads.
LEAST_SHARED_WORK = 2_000_000
LEAST_SHARED_ROWS = 1000
_FORMULA = re.compile(r"@formula\.(\w+)\.(\d+)\(")


@routine
def _run_once(memory: Memory, steps: Steps) -> None:
    run(memory, steps)


def _on_a_cache_line(raw: np.ndarray) -> np.ndarray:
    start = -native.address_of(raw) % 64 // 8
    return raw[start : start - 8]


def aligned(size: int) -> np.ndarray:
    return _on_a_cache_line(np.zeros(size + 8))


def aligned_copy(memory: np.ndarray) -> np.ndarray:
    copy = _on_a_cache_line(np.empty(len(memory) + 8))
    copy[:] = memory
    return copy


def new_memory(values: np.ndarray) -> np.ndarray:
    """A copy of the values, padded at the end because native code reads whole SIMD vectors."""
    memory = aligned(len(values) + WIDTH + MOST_LANES)
    used = np.flatnonzero(values.view(np.int64))  # untouched pages stay free
    memory[used] = values[used]
    memory[LAST_CELL] = len(values)
    return memory


class Linked:
    """A program in native form. It keeps alive all that its table points to."""

    def __init__(self, table: np.ndarray, kept: list[Any]) -> None:
        self.table, self.kept, self.address = table, kept, table.ctypes.data
        self._run = native.function_of(_run_once)

    def __call__(self, memory: np.ndarray) -> None:
        self._run(native.address_of(memory), self.address)


def _passed(kind: str, value: Any) -> Any:
    return value.address if isinstance(value, Linked) else native.passed(kind, value)


class Bound:
    """A routine in native form with its first arguments fixed, which may be records."""

    def __init__(self, routine: Routine, *first: Any) -> None:
        self._kept = [
            value for arg in first for value in (vars(arg).values() if is_dataclass(arg) else [arg])
        ]
        self._call = partial(native.function_of(routine), *map(_passed, routine.types, self._kept))
        self._kinds = routine.types[len(self._kept) :]

    def __call__(self, *rest: Any) -> Any:
        return self._call(*map(native.passed, self._kinds, rest))


class _Linker:
    def __init__(self) -> None:
        self.kept: list[Any] = []
        self.columns: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.entries: dict[tuple[Definition, bool], tuple[str, int]] = {}
        self.texts: dict[str, str] = {}
        self.pending: list[tuple[np.ndarray, Any, str]] = []  # where each function's address goes

    def column(self, array: np.ndarray) -> int:
        if id(array) not in self.columns:
            size = len(array)
            copy = (
                aligned(size + MOST_LANES)
                if array.dtype == float
                else np.empty(size + MOST_LANES, np.int32)
            )
            copy[:size], copy[size:] = array, array[-1] if size else 0
            self.columns[id(array)] = array, copy
            self.kept.append(copy)
        return self.columns[id(array)][1].ctypes.data

    def word(self, value: Any) -> int:
        if isinstance(value, Region):
            return self.column(value.starts)
        if isinstance(value, np.ndarray):
            return self.column(value)
        if isinstance(value, list):
            return self.table(value).ctypes.data
        return struct.unpack("q", struct.pack("d", value))[0] if isinstance(value, float) else value

    def words(self, args: list[Any]) -> np.ndarray:
        self.kept.append(words := np.array([*map(self.word, args), 0], np.int64))
        return words

    def named(self, text: str) -> str:
        name = f"kernel.{cache.digest(text)}"
        self.texts[name] = text
        return name

    def shared_entry(self, kernel: Definition) -> tuple[str, int] | None:
        """A step that runs a dear kernel in chunks, with the `job` that `sharing_ir` reads."""
        if isinstance(kernel, Call) or kernel.rows < LEAST_SHARED_ROWS:
            return None
        if (work := kernel.rows * (1 + cost(*kernel.values))) < LEAST_SHARED_WORK:
            return None
        from bugs_cli.jit.codegen.chunks import in_chunks
        from bugs_cli.jit.codegen.workers import crew

        if (chunks := in_chunks(kernel, work)) is None:
            return None
        crew().hire()
        text, args = chunk_function(chunks.kernel, native.widest_vector(), chunks.partial)
        self.kept.append(reserve := aligned(len(chunks.cells)))
        layout = len(chunks.rows) - 1, chunks.rows, chunks.starts, chunks.cells
        room = crew().board.ctypes.data, reserve.ctypes.data, 0
        job = self.words([0, self.words(args).ctypes.data, *layout, *room])
        self.pending.append((job, 0, self.named(text)))
        return "share_chunks", job.ctypes.data

    def entry(self, definition: Definition, is_whole: bool) -> tuple[str, int]:
        if is_whole and (shared := self.shared_entry(definition)):
            return shared
        if isinstance(definition, Call):
            native.routine_address(definition.routine, as_step=True)
            name = f"step.{definition.routine.name}"
            kinds = [kind for kind in definition.routine.types if kind != "Memory"]
            pairs = zip(kinds, definition.args, strict=True)
            args = [float(arg) if kind == "float" else arg for kind, arg in pairs]
        else:
            text, args = kernel_function(definition, native.widest_vector(), is_whole)
            name = self.named(text)
        return name, self.words(args).ctypes.data

    def entry_once(self, definition: Definition, is_whole: bool) -> tuple[str, int]:
        if (definition, is_whole) not in self.entries:
            self.entries[definition, is_whole] = self.entry(definition, is_whole)
        return self.entries[definition, is_whole]

    def interleave(self, step: Interleaved, rows: np.ndarray) -> None:
        segments = step.segments
        rows[:, 2:] = segments[:, 1:]
        for number, member in enumerate(step.members):
            if _does_work(member):
                chosen = segments[:, 0] == number
                is_whole = len(segments) == 1 and segments[0, 2] - segments[0, 1] == member.rows
                name, rows[chosen, 1] = self.entry_once(member, is_whole)
                self.pending.append((rows[:, 0], chosen, name))

    def table(self, program: Program) -> np.ndarray:
        """A count, and for each entry its function, its arguments, and its first and last rows."""
        steps = [_working(step) for step in map(lowered, program)]
        sizes = [len(s.segments) if isinstance(s, Interleaved) else _does_work(s) for s in steps]
        self.kept.append(table := np.zeros(1 + 4 * sum(sizes), np.int64))
        table[0], start = sum(sizes), 1
        for step, size in zip(steps, sizes, strict=True):
            if isinstance(step, Interleaved):
                self.interleave(step, table[start : start + 4 * size].reshape(-1, 4))
            elif size:
                name, table[start + 1] = self.entry_once(step, True)
                table[start + 3] = step.rows
                self.pending.append((table, start, name))
            start += 4 * size
        return table

    def finish(self) -> None:
        new = {name: text for name, text in self.texts.items() if name not in native.addresses}

        def module() -> str:
            text = "\n".join(f"define void @{name}{body}" for name, body in new.items())
            called: dict[tuple[str, str], None] = {}
            while more := [pair for pair in _FORMULA.findall(text) if pair not in called]:
                called[more[0]] = None
                text += "\n" + formula_function(more[0][0], int(more[0][1]))
            return text

        if new:
            native.load(" ".join(new), module, list(new), optimise=False)
        for addresses, chosen, name in self.pending:
            addresses[chosen] = native.addresses[name]


def _does_work(definition: Definition) -> bool:
    idle = isinstance(definition, Kernel) and all(e.mode == "need" for e in definition.effects)
    return definition.rows > 0 and not idle


def _working(step: Definition | Interleaved) -> Definition | Interleaved:
    if not isinstance(step, Interleaved):
        return step
    active = np.array([_does_work(member) for member in step.members])
    return Interleaved(step.members, step.segments[active[step.segments[:, 0]]])


def link(*programs: Program) -> list[Linked]:
    """Compile what the programs need as one module."""
    with native.lock:
        linker = _Linker()
        tables = [linker.table(program) for program in programs]
        linker.finish()
    return [Linked(table, linker.kept) for table in tables]
