"""Bending the coordinates whose draws are skewed, so that they look normal to the sampler.

The log of a scale with few data has one long tail and one steep side, and no step suits both. A
standardised coordinate w is replaced by v = w + k sqrt(1 + w^2). With k between -1 and 1 the slope
is bounded on both sides, so tails keep their kind.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.programs import Call, Program, region
from bugs_cli.jit.routines import Floats, log, record, routine, sqrt
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density, copy

# The cells of a bend: its coordinate, the centre and unit that give w, and k. Then, at the last
# point, the derivatives in v of the coordinate and of the log of that derivative.
PLACE, CENTRE, UNIT, STRENGTH, SLOPE, CURVING, _CELLS = range(7)
_STRENGTHS = np.array([0.0, 0.2, 0.35, 0.5, 0.65, 0.8])[:, None]
# In sds, the width of a bend, and its distance from the mean for each unit of strength.
_WIDTH, _OFFSET = 1.2, 1.25


@record
class Bends:
    table: Floats
    count: Floats  # one cell: the rows of the table that are in use
    most: int
    plain: Floats  # the position in the model's own coordinates
    bent: Floats  # and as the sampler sees it
    size: int
    n: int


@routine
def _place(bends: Bends, bend: Floats) -> int:
    return min(max(int(bend[PLACE]), 0), bends.size - 1)


@routine
def _bend(bends: Bends) -> None:
    copy(bends.bent, bends.plain, bends.n)
    for row in range(min(int(bends.count[0]), bends.most)):
        bend = bends.table[_CELLS * row :]
        w = (bends.plain[_place(bends, bend)] - bend[CENTRE]) / bend[UNIT]
        bends.bent[_place(bends, bend)] = w + bend[STRENGTH] * sqrt(1 + w * w)


@routine
def _unbend(bends: Bends) -> None:
    copy(bends.plain, bends.bent, bends.n)
    for row in range(min(int(bends.count[0]), bends.most)):
        bend = bends.table[_CELLS * row :]
        v, k = bends.bent[_place(bends, bend)], bend[STRENGTH]
        unit, root = bend[UNIT] / (1 - k * k), sqrt(v * v + (1 - k * k))
        bends.plain[_place(bends, bend)] = bend[CENTRE] + unit * (v - k * root)
        bend[SLOPE] = unit * (root - k * v) / root
        bend[CURVING] = -k * (1 - k * k) / (root * root * (root - k * v))


@routine
def _add_jacobian(bends: Bends, gradient: Floats, value: Floats, has_value: int) -> None:
    count, volume = min(int(bends.count[0]), bends.most), 1.0
    for row in range(count):
        bend = bends.table[_CELLS * row :]
        place = _place(bends, bend)
        gradient[place] = gradient[place] * bend[SLOPE] + bend[CURVING]
        volume *= bend[SLOPE] / bend[UNIT]
    if has_value and count > 0:
        value[0] += log(volume)


class Bending(NamedTuple):
    bends: Bends
    density: Density  # in the bent coordinates
    bend: Program  # sets its position from the plain one
    unbend: Program


def bending_of(arena: Arena, plain: Density) -> Bending:
    """At first no coordinate is bent."""
    most, bent = min(plain.size, tuning.SKEW_MOST_BENDS), arena.allocate_aligned(plain.n)
    table, count = arena.allocate(most, _CELLS), arena.allocate(1)
    bends = Bends(table, count, most, plain.position, bent, plain.size, plain.n)
    bend, unbend = (Call(each, bends, operations=plain.n) for each in (_bend, _unbend))

    def around(steps: Program, has_value: bool) -> Program:
        outputs = region(plain.gradient), region(plain.value), int(has_value)
        return [unbend, *steps, Call(_add_jacobian, bends, *outputs, operations=most)]

    evaluate, differentiate = around(plain.evaluate, True), around(plain.differentiate, False)
    density = replace(plain, evaluate=evaluate, differentiate=differentiate, position=bent)
    return Bending(bends, density, [bend], [unbend])


def _converted(points: np.ndarray, table: np.ndarray, is_bending: bool) -> np.ndarray:
    """Pairs of position and gradient, with a column for each bend, bent or made plain again."""
    (_, centre, unit, k), (x, g) = table.T, points.swapaxes(0, 1)
    w = (x - centre) / unit if is_bending else (x - k * np.sqrt(x * x + (1 - k * k))) / (1 - k * k)
    root = np.sqrt(1 + w * w)
    slope, curving = unit * root / (root + k * w), -k / (root * (root + k * w) ** 2)
    if is_bending:
        return np.stack([w + k * root, g * slope + curving], 1)
    return np.stack([centre + unit * w, (g - curving) / slope], 1)


def _fitted(draws: np.ndarray, most: int) -> np.ndarray:
    """The first four columns of the table. Each k is the one that makes a normal fit best."""
    count, mean = len(draws), draws.sum(0) / len(draws)
    squares = (z := draws - mean) * z
    sd = np.sqrt(squares.sum(0) / count)
    skewness = (squares * z).sum(0) / (count * sd**3)
    # The first term is about the largest of this many standard normals.
    errors = math.sqrt(2 * math.log(len(mean))) + tuning.SKEW_MARGIN
    places = np.flatnonzero(np.abs(skewness) > errors * math.sqrt(6 / count))
    if not len(places):
        return np.empty((0, SLOPE))
    places = places[np.argsort(-np.abs(skewness[places]), kind="stable")[:most]]
    strengths = -np.sign(skewness[places]) * _STRENGTHS
    centres, units = mean[places] + _OFFSET * strengths * sd[places], _WIDTH * sd[places]
    w, k = (draws.T[places] - centres[..., None]) / units[:, None], strengths[..., None]
    roots = np.sqrt(1 + w * w)
    fits = np.log(1 + k * w / roots).sum(-1) - count * np.log((w + k * roots).std(-1))
    best = fits.argmax(0), np.arange(len(places))
    return np.array([places, centres[best], units, strengths[best]]).T[best[0] > 0]


def _are_worthwhile(points: np.ndarray, table: np.ndarray) -> np.ndarray:
    plain = points[:, :, table[:, PLACE].astype(int)]
    before, after = (each.std(0).prod(0) for each in (plain, _converted(plain, table, True)))
    return after < before * (
        1 - np.minimum(tuning.SKEW_LEAST_GAIN * before, tuning.SKEW_AMPLE_GAIN)
    )


def _convert(ring: np.ndarray, table: np.ndarray, is_bending: bool) -> None:
    if len(table):
        places = table[:, PLACE].astype(int).clip(0, ring.shape[-1] - 1)
        ring[:, :, places] = _converted(ring[:, :, places], table, is_bending)


def fit_bends(memory: np.ndarray, bends: Bends, ring: np.ndarray, rows: np.ndarray) -> bool:
    """Fit them anew to some rows of the history, and convert all of it. Returns whether it did."""
    before = memory[bends.table[np.arange(bends.most) < memory[bends.count], :SLOPE]]
    _convert(ring, before, False)
    points = ring[rows]
    if len(table := _fitted(points[:, 0], bends.most)):
        table = table[_are_worthwhile(points, table)]
    _convert(ring, table, True)
    memory[bends.table[: len(table), :SLOPE]], memory[bends.count] = table, len(table)
    return bool(len(before) or len(table))
