"""Indicators that switch a coefficient on or off, flipped together with that coefficient.

A coefficient that is off wanders over its prior, and seldom comes by a value that the data would
let in. So a flip is proposed with a new coefficient, from a normal fitted to its conditional under
the new indicator. Where that is normal, this is a flip with the coefficient integrated out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from bugs_cli.jit.grouping import number_rows
from bugs_cli.jit.ir.expressions import Node, walk
from bugs_cli.jit.ir.programs import Call, Kernel, Program, region
from bugs_cli.jit.routines import (
    INF,
    Floats,
    Memory,
    Steps,
    exponential,
    log,
    normal,
    routine,
    run,
    sqrt,
)
from bugs_cli.posterior.algebra.quadratic import quadratic_form
from bugs_cli.posterior.conditional_code import total_density
from bugs_cli.posterior.factors import Conditional, Factors, Group
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.smoothness import outside_the_joint, split_by_mask
from bugs_cli.posterior.supports import support_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part
from bugs_cli.sampling.samplers.running_sums import turns
from bugs_cli.sampling.updates import Update

CENTRE, SD, FIELDS = range(3)


@routine
def _fit(
    memory: Memory, evaluate: Steps, height: Floats, fit: Floats, value: Floats, fits: int
) -> None:
    """Parabolas through three points. To be a proposal it must not start from the present value."""
    centre, sd = 0.0, 1.0
    for _ in range(fits):
        value[0] = centre - sd
        run(memory, evaluate)
        left, value[0] = height[0], centre + sd
        run(memory, evaluate)
        right, value[0] = height[0], centre
        run(memory, evaluate)
        bend = 2 * height[0] - left - right
        if 0 < bend < INF:
            shift = 0.5 * (right - left) / bend
            centre += shift * sd
            sd *= max(1 / sqrt(bend), 0.03 if fits > 1 else 0.0)
            if 0.2 < bend < 5 and abs(shift) < 1.5:
                break
        else:
            sd *= 0.1
    fit[CENTRE], fit[SD] = centre, sd


@routine
def _flip(
    memory: Memory,
    evaluate: Steps,
    height: Floats,
    fit: Floats,
    indicator: Floats,
    value: Floats,
    ends: float,
    fits: int,
) -> None:
    """`ends` is the sum of the indicator's two values."""
    run(memory, evaluate)
    level, before = height[0] - exponential(memory), value[0]
    _fit(memory, evaluate, height, fit, value, fits)
    score = (before - fit[CENTRE]) / fit[SD]
    level += 0.5 * score * score + log(fit[SD])
    indicator[0] = ends - indicator[0]
    _fit(memory, evaluate, height, fit, value, fits)
    score = normal(memory)
    value[0] = fit[CENTRE] + fit[SD] * score
    run(memory, evaluate)
    if not level <= height[0] + 0.5 * score * score + log(fit[SD]) < INF:
        indicator[0], value[0] = ends - indicator[0], before


def _meetings(kernel: Kernel, indicators: np.ndarray, free: np.ndarray) -> Iterator[np.ndarray]:
    """Cells of the two masks that are alone together in a part of the kernel, a pair to a row."""
    inside: dict[Node, frozenset[Node]] = {}
    for node in walk(kernel.value):
        leaves = frozenset().union(*(inside[arg] for arg in node.args))
        if node.op == "cell" and (indicators[node.array].all() or free[node.array].all()):
            leaves = frozenset([node])
        inside[node] = leaves if len(leaves) < 3 else frozenset([*leaves][:3])
        if node.op in ("mul", "zmul") and len(leaves) == 2:
            first, second = sorted(leaves, key=lambda leaf: bool(free[leaf.array].all()))
            if indicators[first.array].all() and free[second.array].all():
                yield np.column_stack([kernel.column(first), kernel.column(second)])


def _pairs(near: Conditional, free: np.ndarray) -> np.ndarray:
    """Indicators and coefficients that meet no other."""
    indicators = near.arena.mask(near.cells)
    kernels = [k for k in (*near.kernels, *near.changing) if isinstance(k, Kernel)]
    met = [rows for kernel in kernels for rows in _meetings(kernel, indicators, free)]
    if not met:
        return np.empty((0, 2), np.int32)
    every = np.concatenate(met)
    pairs = every[number_rows(list(every.T))[0]]
    cells, counts = np.unique(pairs, return_counts=True)
    return pairs[np.isin(pairs, cells[counts == 1]).all(1)]


def _in_pairs(block: Conditional, pairs: np.ndarray) -> Iterator[Group]:
    for pair in pairs:
        terms = block.around(pair).terms
        yield pair, terms, [np.zeros(term.kernel.rows, np.int32) for term in terms]


def spike_and_slab(part: Part) -> Iterator[Claim]:
    factors, by_ends = part.factors, defaultdict(list)
    for plate in split_by_mask(part.discrete, outside_the_joint(factors))[0]:
        lower, upper = support_of(plate, factors.logic.intervals).common_ends
        if upper - lower == 1 and not plate.distribution.axes:
            by_ends[lower + upper].append(plate)
    for ends, plates in by_ends.items():
        indicators, coefficients = (
            cells_of(plates),
            cells_of(filter(part.is_unbounded, part.smooth)),
        )
        if not len(coefficients) or len(indicators) > tuning.FLIP_MOST_PAIRS:
            continue
        pairs = _pairs(factors.around(indicators), factors.arena.mask(coefficients))
        if (
            len(pairs)
            and sum(k.rows for k in factors.around(pairs[0]).kernels) >= tuning.FLIP_LEAST_ROWS
        ):
            build = partial(_updates, factors, pairs, ends)
            yield Claim(part.plates_at(pairs), "an indicator switches a coefficient on", build)


def _updates(factors: Factors, pairs: np.ndarray, ends: float) -> list[Update]:
    """The indicators have two values, which sum to `ends`."""
    arena = factors.arena
    fits = 1 if quadratic_form(factors.around(pairs[:, 1])) else tuning.FLIP_MOST_FITS
    block, height, fit = factors.around(pairs.ravel()), arena.allocate(1), arena.allocate(FIELDS)
    steps: Program = []
    for pair, _, before, after in turns(block, _in_pairs(block, pairs)):
        prepare, evaluate = total_density(pair, height)
        regions = map(region, (height, fit, pair.cells[:1], pair.cells[1:]))
        steps += [*before, *prepare, Call(_flip, evaluate, *regions, ends, fits), *after]
    return [Update("joint flip", pairs.ravel(), steps)]
