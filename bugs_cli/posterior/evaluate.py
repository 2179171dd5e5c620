"""Native programs as functions from rows of values to rows of values."""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.codegen.linker import Linked, link, new_memory
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import ZERO, cell
from bugs_cli.jit.ir.programs import Program, assign
from bugs_cli.jit.routines import FAULT, NAN, STREAMS, Floats, Ints, Memory, Steps, routine, run
from bugs_cli.posterior.factors import Factors

_ROWS_AT_ONCE = 512  # Ctrl-C is noticed between calls


@routine
def _each_row(
    memory: Memory,
    steps: Steps,
    count: int,
    given: Ints,
    width: int,
    rows: Floats,
    wanted: Ints,
    breadth: int,
    out: Floats,
) -> None:
    for n in range(count):
        for k in range(width):
            memory[given[k]] = rows[n * width + k]
        memory[FAULT] = 0.0
        run(memory, steps)
        for k in range(breadth):
            out[n * breadth + k] = NAN if memory[FAULT] else memory[wanted[k]]


class Probe:
    """Sets the `given` cells from each row, runs a program and reads the `wanted` cells.

    A row at which an index is out of bounds gives NaN.
    """

    def __init__(
        self,
        arena: Arena,
        program: Program | Linked,
        given: np.ndarray,
        wanted: np.ndarray,
        rng: np.random.Generator | None = None,
    ) -> None:
        self.given, self.wanted = (np.array(c, np.int32).ravel() for c in (given, wanted))
        self.steps = program if isinstance(program, Linked) else link(program)[0]
        self.arena, self.memory, self.rng = arena, new_memory(arena.values), rng
        if rng is not None:
            self.memory.view(np.int64)[:STREAMS] = rng.bit_generator.ctypes.bit_generator.value

    def prepare(self, program: Program) -> None:
        """Run, once, steps whose results every row shares."""
        link(program)[0](self.memory)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(rows, float)
        assert rows.shape[1:] == self.given.shape
        out = np.empty((len(rows), len(self.wanted)))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            inputs = (self.given, len(self.given), rows[part])
            outputs = (self.wanted, len(self.wanted), out[part])
            _each_row.native(self.memory, self.steps.address, len(rows[part]), *inputs, *outputs)
            self.arena.check_alarms(self.memory)
        return out


class Total:
    """The sum of some terms at each row of values of the `given` cells."""

    def __init__(self, factors: Factors, given: np.ndarray) -> None:
        total = factors.arena.allocate(1)
        program = [
            assign(1, cell(total), ZERO),
            *factors.definitions.program(),
            *factors.added_to(cell(total)),
        ]
        self._probe = Probe(factors.arena, program, given, total)
        self.rows = sum(step.rows for step in (*factors.definitions, *factors.kernels))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return possible(self._probe(rows)[:, 0])


def possible(log_densities: np.ndarray) -> np.ndarray:
    """With undefined densities made impossible."""
    return np.where(log_densities < np.inf, log_densities, -np.inf)


def log_sum(values: np.ndarray, axis: int = 0) -> np.ndarray:
    top = values.max(axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - top).sum(axis)) + top.squeeze(axis)
