"""A joint Metropolis-Hastings flip of an indicator and its coefficient, for variable selection.

Under a spike-and-slab prior (George and McCulloch 1993; Kuo and Mallick 1998), a coefficient that
is switched off wanders over its prior, and seldom comes by a value that the data would accept. So a
flip is proposed with a new coefficient, drawn from a normal approximation to its conditional under
the new indicator. If that is exact, this is a flip with the coefficient integrated out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from bugs_cli.jit.grouping import number_rows
from bugs_cli.jit.ir.expressions import Node, walk
from bugs_cli.jit.ir.programs import Call, Kernel, Program, region
from bugs_cli.jit.routines import INF, Floats, Memory, exponential, log, normal, routine, sqrt
from bugs_cli.posterior.algebra.quadratic import quadratic_form
from bugs_cli.posterior.conditional_code import BlockDensity, block_density, log_density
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
def _fit_normal(
    memory: Memory, density: BlockDensity, fit: Floats, value: Floats, fits: int
) -> None:
    """Fit a normal to the conditional of `value`, by successive parabolas through three points.

    The fit starts from 0, since an independence proposal must not depend on the present value.
    """
    centre, sd = 0.0, 1.0
    for _ in range(fits):
        value[0] = centre - sd
        left = log_density(memory, density)
        value[0] = centre + sd
        right = log_density(memory, density)
        value[0] = centre
        curvature = 2 * log_density(memory, density) - left - right
        if 0 < curvature < INF:
            shift = 0.5 * (right - left) / curvature
            centre += shift * sd
            sd *= max(1 / sqrt(curvature), 0.03 if fits > 1 else 0.0)
            if 0.2 < curvature < 5 and abs(shift) < 1.5:
                break
        else:
            sd *= 0.1
    fit[CENTRE], fit[SD] = centre, sd


@routine
def _flip(
    memory: Memory,
    density: BlockDensity,
    fit: Floats,
    indicator: Floats,
    value: Floats,
    ends: float,
    fits: int,
) -> None:
    """`ends` is the sum of the indicator's two values."""
    level, before = log_density(memory, density) - exponential(memory), value[0]
    _fit_normal(memory, density, fit, value, fits)
    z = (before - fit[CENTRE]) / fit[SD]
    level += 0.5 * z * z + log(fit[SD])
    indicator[0] = ends - indicator[0]
    _fit_normal(memory, density, fit, value, fits)
    z = normal(memory)
    value[0] = fit[CENTRE] + fit[SD] * z
    if not level <= log_density(memory, density) + 0.5 * z * z + log(fit[SD]) < INF:
        indicator[0], value[0] = ends - indicator[0], before


def _pairs_in_products(
    kernel: Kernel, indicators: np.ndarray, free: np.ndarray
) -> Iterator[np.ndarray]:
    """Rows of (indicator, coefficient), for each product that reads one of each and no other."""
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
    """The rows of (indicator, coefficient) in which neither node has any other partner."""
    indicators = near.arena.mask(near.cells)
    kernels = [k for k in (*near.kernels, *near.changing) if isinstance(k, Kernel)]
    found = [rows for kernel in kernels for rows in _pairs_in_products(kernel, indicators, free)]
    if not found:
        return np.empty((0, 2), np.int32)
    every = np.concatenate(found)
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
        indicators = cells_of(plates)
        coefficients = cells_of(filter(part.is_unbounded, part.smooth))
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
    block, fit = factors.around(pairs.ravel()), arena.allocate(FIELDS)
    steps: Program = []
    for pair, _, before, after in turns(block, _in_pairs(block, pairs)):
        prepare, density = block_density(pair)
        regions = map(region, (fit, pair.cells[:1], pair.cells[1:]))
        steps += [*before, *prepare, Call(_flip, density, *regions, ends, fits), *after]
    return [Update("joint flip", pairs.ravel(), steps)]
