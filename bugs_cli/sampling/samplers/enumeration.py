"""Gibbs sampling of discrete nodes, by computing the probability of each of their values.

For a few values, the terms are written out once for each value, so that whatever is constant in
them is folded away. For more, a loop stores each value in turn and evaluates the conditional.
"""

from __future__ import annotations

import itertools
import math
from functools import reduce

from bugs_cli.jit.ir.expressions import ZERO, Node, apply, cell, const, select, total
from bugs_cli.jit.ir.programs import Call, Program, accumulate, assign
from bugs_cli.jit.ir.schedule import clear
from bugs_cli.jit.passes.streamline import fuse, share
from bugs_cli.jit.routines import INF, MAIN_STREAM, Memory, exp, routine, run, uniform
from bugs_cli.posterior.marginal.by_value import MOST_UNROLLED, TermByValue, by_value
from bugs_cli.sampling.samplers.batched import Batch, Scalars
from bugs_cli.sampling.updates import Update, commit, report_fault


@routine
def _enumerate(memory: Memory, batch: Scalars, count: int, values: int) -> None:
    """Draw a value for each node, and leave its offset from the lowest value as its point."""
    trials, log_densities, table = batch.points, batch.log_densities, batch.work
    for k in range(values):
        for i in range(count):
            trials[i] = k
        run(memory, batch.evaluate)
        for i in range(count):
            table[i * values + k] = log_densities[i] if log_densities[i] < INF else -INF
    for i in range(count):
        row, highest, mass = table[i * values :], -INF, 0.0
        for k in range(values):
            highest = max(highest, row[k])
        if highest == -INF:
            report_fault(memory, batch.blamed)
        for k in range(values):
            if row[k] > highest - 45:  # a smaller probability would be lost in the sum
                mass += exp(row[k] - highest)
            row[k] = mass
        level, chosen = uniform(memory) * mass, 0
        while chosen < values - 1 and row[chosen] <= level:
            chosen += 1
        trials[i] = chosen


def _drawn(log_densities: list[Node], level: Node) -> Node:
    """The position of the value that a uniform `level` picks, or NaN if no value is possible."""
    log_densities = [select(value < math.inf, value, -math.inf) for value in log_densities]
    if len(log_densities) == 2:
        chance = apply("ilogit", log_densities[1] - log_densities[0])
        return select(chance >= 0, level < chance, math.nan)
    highest = reduce(lambda a, b: apply("max", a, b), log_densities)
    sums = list(itertools.accumulate(apply("exp", value - highest) for value in log_densities))
    return select(sums[-1] > 0, total(s <= level * sums[-1] for s in sums[:-1]), math.nan)


def _unrolled(batch: Batch, found: list[TermByValue], values: int, stream: int) -> Program:
    table = batch.arena.allocate(values, batch.count)
    pairs = [
        share(batch.arena, accumulate(len(cases.owners), cell(row[cases.owners]), value))
        for cases in found
        for row, value in zip(table, cases.values, strict=True)
        if value is not ZERO
    ]
    steps = batch.conditional.fixed.program()
    steps += fuse(definition for shared, _ in pairs for definition in shared)
    level = apply("uniform", stream)
    if batch.count == 1 and all(kernel.rows == 1 for _, kernel in pairs):
        log_densities = [total(k.value for _, k in pairs if k.target is cell(row)) for row in table]
    else:
        log_densities, levels = list(map(cell, table)), cell(batch.arena.allocate(batch.count))
        steps += [*clear(table), *fuse(kernel for _, kernel in pairs)]
        steps.append(assign(batch.count, levels, level))
        level = levels
    return [*steps, commit(batch.cells, const(batch.support.lower) + _drawn(log_densities, level))]


def enumeration_update(batch: Batch, stream: int = MAIN_STREAM) -> Update:
    """Another `stream` serves to draw back nodes that are summed out, which have few values."""
    support, arena, count = batch.support, batch.arena, batch.count
    values = int((support.upper - support.lower).max()) + 1
    assert batch.owners is not None
    if values <= MOST_UNROLLED and (found := by_value(batch.conditional, batch.owners, support)):
        steps = _unrolled(batch, found, values, stream)
        return Update("enumeration", batch.cells, steps, is_exact=True)
    assert stream == MAIN_STREAM
    trials, upper = arena.allocate(count), const(support.upper)
    wanted = const(support.lower) + cell(trials)
    value = apply("min", wanted, upper)
    prepare, scalars = batch.scalars(trials, value, select(wanted <= upper, 0, -math.inf), values)
    call = Call(_enumerate, scalars, count, values)
    steps = [*prepare, call, assign(count, cell(batch.cells), value)]
    return Update("enumeration", batch.cells, steps, is_exact=True)
