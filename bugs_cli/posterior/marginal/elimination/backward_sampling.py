"""Drawing the eliminated variables exactly, the last first (backward sampling; Chib 1996)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.programs import Call, region
from bugs_cli.jit.routines import Floats, Ints, Memory, routine, uniform
from bugs_cli.posterior.marginal.elimination.circuit import Circuit, Table
from bugs_cli.posterior.marginal.elimination.evaluation import NO_LEVEL, rescaled

# The script has for each variable its number and its size, and then two tables. A table has these
# fields, and then for each of its other variables the number and the stride.
START, LAYOUT, STRIDE, OTHERS, FIELDS = range(5)


@routine
def _line(table: Ints, positions: Floats) -> int:
    """Where the table's entries for the variable begin, given the others."""
    at = table[LAYOUT]
    for k in range(table[OTHERS]):
        at += int(positions[table[FIELDS + 2 * k]]) * table[FIELDS + 2 * k + 1]
    return at


@routine
def _draw(
    memory: Memory,
    positions: Floats,
    mantissas: Floats,
    levels: Floats,
    masses: Floats,
    mass_levels: Floats,
    script: Ints,
    layouts: Ints,
    count: int,
    stream: int,
) -> None:
    for _ in range(count):
        variable, size, a = script[0], script[1], script[2:]
        b = a[FIELDS + 2 * a[OTHERS] :]
        script = b[FIELDS + 2 * b[OTHERS] :]
        these, those = layouts[_line(a, positions) :], layouts[_line(b, positions) :]
        highest, total, chosen, choices = NO_LEVEL, 0.0, 0, 0
        for k in range(size):
            i, j = these[k * a[STRIDE]], those[k * b[STRIDE]]
            masses[k], mass_levels[k] = 0.0, NO_LEVEL
            if i >= 0 and j >= 0:
                i, j, chosen, choices = i + a[START], j + b[START], k, choices + 1
                masses[k], mass_levels[k] = mantissas[i] * mantissas[j], levels[i] + levels[j]
                highest = max(highest, mass_levels[k])
        if choices > 1:
            for k in range(size):
                total += rescaled(masses[k], highest - mass_levels[k])
                masses[k] = total
            target, last, chosen = uniform(memory[stream:]) * total, chosen, 0
            while chosen < last and masses[chosen] <= target:
                chosen += 1
        positions[variable] = chosen


def script_of(circuit: Circuit, sizes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The script, and the layouts that it refers to."""
    layouts, starts = circuit.layouts, circuit.starts.tolist()
    used = sorted({table.layout for _, *pair in circuit.steps for table in pair})
    ends = np.cumsum([0, *(layouts[number].size for number in used)]).tolist()
    offsets = dict(zip(used, ends, strict=False))

    def fields(table: Table, variable: int) -> list[int]:
        others, own, stride = [], 0, 1
        for other in reversed(table.scope):
            if other == variable:
                own = stride
            else:
                others += [other, stride]
            stride *= sizes[other]
        return [starts[table.block], offsets[table.layout], own, len(others) // 2, *others]

    script: list[int] = []
    for variable, a, b in reversed(circuit.steps):
        script += [variable, sizes[variable], *fields(a, variable), *fields(b, variable)]
    return np.array(script, np.int32), join(layouts[number] for number in used)


def drawing(
    arena: Arena,
    script: tuple[np.ndarray, np.ndarray],
    sizes: list[int],
    values: Sequence[np.ndarray],
    stream: int,
) -> tuple[Call, np.ndarray]:
    """A step to run after `forward`, and the cells where it leaves each variable's position."""
    positions, scratch = arena.allocate(len(sizes)), arena.allocate(2, max(sizes))
    drawn = [size for size in sizes if size > 1]
    args = *map(region, (positions, *values, *scratch)), *script, len(drawn), stream
    return Call(_draw, *args, operations=60 * len(drawn) + 12 * sum(drawn)), positions
