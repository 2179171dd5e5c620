"""Discrete nodes with few values, drawn from the probability of each."""

from __future__ import annotations

import itertools
import math
from functools import reduce

from bugs_cli.jit.ir.expressions import ZERO, Node, apply, cell, const, select, total
from bugs_cli.jit.ir.programs import Call, Program, accumulate, assign, region
from bugs_cli.jit.ir.schedule import clear
from bugs_cli.jit.passes.streamline import fuse, share
from bugs_cli.jit.routines import (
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
from bugs_cli.posterior.marginal.by_value import MOST_UNROLLED, TermByValue, by_value
from bugs_cli.sampling.samplers.batched import Batch
from bugs_cli.sampling.updates import Update, commit, report_fault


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
            report_fault(memory, name)
        for k in range(values):
            if row[k] > highest - 45:
                mass += exp(row[k] - highest)
            row[k] = mass
        level, chosen = uniform(memory) * mass, 0
        while chosen < values - 1 and row[chosen] <= level:
            chosen += 1
        trials[i] = chosen


def _drawn(heights: list[Node], level: Node) -> Node:
    """Positions among the log densities, from uniform numbers; NaN where none is possible."""
    heights = [select(height < math.inf, height, -math.inf) for height in heights]
    if len(heights) == 2:
        chance = apply("ilogit", heights[1] - heights[0])
        return select(chance >= 0, level < chance, math.nan)
    highest = reduce(lambda a, b: apply("max", a, b), heights)
    sums = list(itertools.accumulate(apply("exp", height - highest) for height in heights))
    return select(sums[-1] > 0, total(s <= level * sums[-1] for s in sums[:-1]), math.nan)


def _unrolled(group: Batch, found: list[TermByValue], values: int, stream: int) -> Program:
    table = group.arena.allocate(values, group.count)
    pairs = [
        share(group.arena, accumulate(len(cases.owners), cell(row[cases.owners]), value))
        for cases in found
        for row, value in zip(table, cases.values, strict=True)
        if value is not ZERO
    ]
    steps = group.conditional.fixed.program()
    steps += fuse(definition for shared, _ in pairs for definition in shared)
    level = apply("uniform", stream)
    if group.count == 1 and all(kernel.rows == 1 for _, kernel in pairs):
        heights = [total(k.value for _, k in pairs if k.target is cell(row)) for row in table]
    else:
        heights, levels = list(map(cell, table)), cell(group.arena.allocate(group.count))
        steps += [*clear(table), *fuse(kernel for _, kernel in pairs)]
        steps.append(assign(group.count, levels, level))
        level = levels
    return [*steps, commit(group.cells, const(group.support.lower) + _drawn(heights, level))]


def enumeration_update(group: Batch, stream: int = MAIN_STREAM) -> Update:
    """Only nodes that can be summed out may be drawn from another stream."""
    support, arena, count = group.support, group.arena, group.count
    values = int((support.upper - support.lower).max()) + 1
    assert group.owners is not None
    if values <= MOST_UNROLLED and (found := by_value(group.conditional, group.owners, support)):
        steps = _unrolled(group, found, values, stream)
        return Update("enumeration", group.cells, steps, is_exact=True)
    assert stream == MAIN_STREAM
    trials, upper = arena.allocate(count), const(support.upper)
    wanted = const(support.lower) + cell(trials)
    value = apply("min", wanted, upper)
    prepare, evaluate = group.programs(value, select(wanted <= upper, 0, -math.inf))
    regions = map(region, (trials, group.log_density, arena.allocate(count, values)))
    call = Call(_enumerate, evaluate, *regions, count, values, int(group.cells[0]))
    steps = [*prepare, call, assign(count, cell(group.cells), value)]
    return Update("enumeration", group.cells, steps, is_exact=True)
