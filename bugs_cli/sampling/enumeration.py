"""Discrete nodes with few values, drawn from the probability of each."""

from __future__ import annotations

import itertools
import math
from functools import reduce

import numpy as np

from bugs_cli.jit.inlining import split_by
from bugs_cli.jit.nodes import ZERO, Node, apply, cell, const, select, substitute, total, walk
from bugs_cli.jit.routines import (
    FAULT,
    FAULT_CELL,
    INF,
    MAIN_STREAM,
    Floats,
    Memory,
    Steps,
    exp,
    routine,
    run,
    uniform,
)
from bugs_cli.jit.schedule import clear
from bugs_cli.jit.steps import Call, Kernel, Program, accumulate, assign, region
from bugs_cli.jit.streamline import fuse, merge_branches, share
from bugs_cli.sampling.lockstep import Lockstep
from bugs_cli.sampling.updates import Update, commit

MOST_UNROLLED = 6
_LARGEST_UNROLLED = 1500  # in nodes, over all the values


@routine
def _enumerate(
    memory: Memory,
    evaluate: Steps,
    trials: Floats,
    heights: Floats,
    table: Floats,
    count: int,
    values: int,
    name: int,
) -> None:
    """`trials` count from each cell's lowest value, and end as the ones that are drawn."""
    for k in range(values):
        for i in range(count):
            trials[i] = k
        run(memory, evaluate)
        for i in range(count):
            table[i * values + k] = heights[i] if heights[i] < INF else -INF
    for i in range(count):
        row, highest, mass = table[i * values :], -INF, 0.0
        for k in range(values):
            highest = max(highest, row[k])
        if highest == -INF:
            memory[FAULT] += 1
            memory[FAULT_CELL] += name
        for k in range(values):
            if row[k] > highest - 45:
                mass += exp(row[k] - highest)
            row[k] = mass
        level, chosen = uniform(memory) * mass, 0
        while chosen < values - 1 and row[chosen] <= level:
            chosen += 1
        trials[i] = chosen


def tabulated(group: Lockstep, values: int) -> tuple[np.ndarray, list[Kernel]] | None:
    """Cells for each value's log density, and kernels that add to them, if those are few."""
    conditional, (lower, upper) = group.conditional, group.support.common_ends
    size = sum(len(walk(kernel.value)) for kernel in conditional.kernels) * values
    if conditional.changing or upper - lower + 1 != values or size > _LARGEST_UNROLLED:
        return None
    table, kernels = group.tape.allocate(values, group.count), []
    for whole in group.summands(table[0]):
        pieces = split_by(whole, [conditional.moving[leaf.array] for leaf in whole.leaves])
        if pieces is None:
            return None
        for piece in pieces:
            own = [leaf for leaf in piece.leaves if conditional.moving[leaf.array].any()]
            for k in range(values):
                (value,) = substitute([piece.value], dict.fromkeys(own, const(lower + k)))
                target = cell(piece.target.array + k * group.count)
                kernels += [accumulate(piece.rows, target, merge_branches(value))]
    return table, [kernel for kernel in kernels if kernel.value is not ZERO]


def possible(table: np.ndarray) -> list[Node]:
    """The rows of a table of log densities, with undefined ones made impossible."""
    return [select(cell(row) < math.inf, cell(row), -math.inf) for row in table]


def drawn_from(table: np.ndarray, level: Node) -> Node:
    """Positions in the table, from uniform numbers; NaN where no value is possible."""
    heights = possible(table)
    if len(heights) == 2:
        chance = apply("ilogit", heights[1] - heights[0])
        return select(chance >= 0, level < chance, math.nan)
    highest = reduce(lambda a, b: apply("max", a, b), heights)
    sums = list(itertools.accumulate(apply("exp", height - highest) for height in heights))
    return select(sums[-1] > 0, total(s <= level * sums[-1] for s in sums[:-1]), math.nan)


def _unrolled(group: Lockstep, table: np.ndarray, kernels: list[Kernel]) -> Program:
    pairs = [share(group.tape, kernel) for kernel in kernels]
    levels = cell(group.tape.allocate(group.count))
    return [
        *group.conditional.fixed.program(),
        *fuse(definition for shared, _ in pairs for definition in shared),
        *clear(table),
        *fuse(kernel for _, kernel in pairs),
        assign(group.count, levels, apply("uniform", MAIN_STREAM)),
        commit(group.cells, const(group.support.lower) + drawn_from(table, levels)),
    ]


def enumeration_update(group: Lockstep) -> Update:
    support, tape, count = group.support, group.tape, group.count
    values = int((support.upper - support.lower).max()) + 1
    if values <= MOST_UNROLLED and (found := tabulated(group, values)) is not None:
        return Update("enumeration", group.cells, _unrolled(group, *found))
    trials, upper = tape.allocate(count), const(support.upper)
    wanted = const(support.lower) + cell(trials)
    value = apply("min", wanted, upper)
    prepare, evaluate = group.programs(value, select(wanted <= upper, 0, -math.inf))
    regions = map(region, (trials, group.log_density, tape.allocate(count, values)))
    call = Call(_enumerate, evaluate, *regions, count, values, int(group.cells[0]))
    steps = [*prepare, call, assign(count, cell(group.cells), value)]
    return Update("enumeration", group.cells, steps)
