"""Native programs as Python functions of many states at once, such as a posterior's draws."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from bugs_cli.jit.codegen.linker import Linked, link, new_memory
from bugs_cli.jit.codegen.native import call_routine
from bugs_cli.jit.foreign import point_to_streams
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.definitions import Definitions, mark_reads
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import Definition, Program
from bugs_cli.jit.ir.schedule import clear
from bugs_cli.jit.routines import FAULT, NAN, Floats, Ints, Memory, Steps, routine, run
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.logic import Logic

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
    alarms: Ints,
    alarm_count: int,
    nan_on_fault: int,
) -> int:
    """Stops at a row that sets an alarm, so that the memory can explain it."""
    for n in range(count):
        for k in range(width):
            memory[given[k]] = rows[n * width + k]
        memory[FAULT] = 0.0
        run(memory, steps)
        for k in range(alarm_count):
            if memory[alarms[k]]:
                return n
        for k in range(breadth):
            out[n * breadth + k] = NAN if memory[FAULT] * nan_on_fault else memory[wanted[k]]
    return count


class Probe:
    """A function from values of the `given` cells to those of the `wanted` cells, by a program.

    With `nan_on_fault`, a state at which any index is out of bounds gives NaN for every cell.
    """

    def __init__(
        self,
        arena: Arena,
        program: Program | Linked,
        given: np.ndarray,
        wanted: np.ndarray,
        rng: np.random.Generator | None = None,
        nan_on_fault: bool = True,
    ) -> None:
        self.given, self.wanted = (np.array(c, np.int32).ravel() for c in (given, wanted))
        self.steps = program if isinstance(program, Linked) else link(program)[0]
        self.arena, self.memory = arena, new_memory(arena.values)
        alarms = np.array([alarm.cell for alarm in arena.alarms], np.int32)
        self._checks = (alarms, len(alarms), int(nan_on_fault))
        self.draw_from(rng or np.random.default_rng(0))

    @classmethod
    def of_definitions(
        cls,
        logic: Logic,
        added: Iterable[Definition],
        offered: np.ndarray,
        wanted: np.ndarray,
        alarms: Iterable[int] = (),
    ) -> Probe:
        """Compute the `wanted` cells from the graph's logical nodes and the `added` definitions.

        The function takes those of the `offered` cells that it needs. At each state it tests the
        rules behind the cells of `alarms`.
        """
        arena, every = logic.arena, Definitions.sorted([*logic.definitions, *added])
        needed = every.upstream(arena.mask(wanted, np.fromiter(alarms, np.intp)))
        given = offered[mark_reads(needed, arena.mask(wanted))[offered]]
        return cls(arena, needed.program(), given, wanted, nan_on_fault=False)

    def draw_from(self, rng: np.random.Generator) -> None:
        """Take the program's random numbers from this generator."""
        self._rng = rng  # the memory holds only its address
        point_to_streams(self.memory, rng.bit_generator)

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """The last axis runs over the cells, and the others are kept as they are."""
        *shape, width = states.shape
        assert width == len(self.given)
        rows = np.ascontiguousarray(states, float).reshape(math.prod(shape), width)
        out = np.empty((len(rows), len(self.wanted)))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            inputs = (len(rows[part]), self.given, width, rows[part])
            outputs = (self.wanted, len(self.wanted), out[part])
            call_routine(
                _each_row, self.memory, self.steps.address, *inputs, *outputs, *self._checks
            )
            self.arena.check_alarms(self.memory)
        return out.reshape(*shape, len(self.wanted))


class LogDensity:
    """The sum of some terms at each row of values of the `given` cells."""

    def __init__(self, factors: Factors, given: np.ndarray) -> None:
        total = factors.arena.allocate(1)
        program = [*clear(total), *factors.definitions.program(), *factors.added_to(cell(total))]
        self._probe = Probe(factors.arena, program, given, total)
        self.rows = sum(step.rows for step in (*factors.definitions, *factors.kernels))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return possible(self._probe(rows)[:, 0])


def possible(log_densities: np.ndarray) -> np.ndarray:
    """The log densities with -inf in place of any that is NaN or +inf."""
    return np.where(log_densities < np.inf, log_densities, -np.inf)
