"""Adaptive rejection sampling without derivatives (Gilks 1992), for a batch of independent scalars.

Outside its own interval, each chord of a concave log density lies above that density. Those lines
make the envelope, and the chords themselves make the squeeze.

Unlike Gilks's, a hull keeps only a few points. While its envelope is too loose to be worth drawing
from, further points are evaluated without being proposed. That choice depends on no proposal, so
every accepted draw is exact. If rounding spoils an envelope, the batch takes a slice step instead.
"""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit.ir.expressions import cell, const, select
from bugs_cli.jit.ir.programs import Call, assign, region
from bugs_cli.jit.routines import (
    INF,
    Floats,
    Ints,
    Memory,
    exp,
    expm1,
    exponential,
    log1p,
    routine,
    run,
    uniform,
)
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.batched import Batch, Scalars, evaluate_start
from bugs_cli.sampling.samplers.slice import slice_sample
from bugs_cli.sampling.updates import Update, report_fault

MOST_POINTS, MOST_PASSES = 8, 150
# The phases of a node. AT_WALL means that its last proposal fell outside the support.
PROBING, AT_WALL, PROPOSING, DONE, FAILED = range(5)
# A hull is what is known of one node's density: the ends LOW and HIGH of its support, and SIZE
# sorted points XS with their log densities HS. It has room for one point too many. At a proposal,
# ENVELOPE is the envelope's value, and LEVEL is the log density that is needed for acceptance.
ORIGIN, LOW, HIGH, PHASE, SIZE, ENVELOPE, LEVEL, XS = range(8)
HS = XS + MOST_POINTS + 1
FIELDS = HS + MOST_POINTS + 1
# A piece of the envelope runs outwards from one end of a chord: even ones left, odd ones right.
SLOPE, LENGTH, TOP, MASS, PIECE = range(5)


@routine
def _highest(hs: Floats, size: int) -> float:
    best = hs[0]
    for k in range(size):
        best = max(best, hs[k])
    return best


@routine
def _least_useful(xs: Floats, hs: Floats, newest: int) -> int:
    """The point to drop from a full hull: an end far down a tail, or else the most crowded one."""
    far_down = _highest(hs, MOST_POINTS + 1) - tuning.REJECTION_LOOSEST_ENVELOPE
    if min(hs[1], hs[MOST_POINTS - 1]) < far_down:
        return 0 if hs[1] < hs[MOST_POINTS - 1] else MOST_POINTS
    chosen = 2 if newest == 1 else 1
    for k in range(1, MOST_POINTS):
        if k != newest and xs[k + 1] - xs[k - 1] < xs[chosen + 1] - xs[chosen - 1]:
            chosen = k
    return chosen


@routine
def _insert(hull: Floats, x: float, log_density: float) -> None:
    xs, hs, size = hull[XS:], hull[HS:], int(hull[SIZE])
    place = 0
    while place < size and xs[place] < x:
        place += 1
    left, right = xs[max(place - 1, 0)], xs[min(place, size - 1)]
    # The chord between two points that nearly coincide is mostly rounding error.
    scale = right - left if 0 < place < size else xs[min(max(place, 1), size) - 1] - xs[size // 2]
    if min(abs(x - left), abs(right - x)) <= 1e-6 * abs(scale):
        return
    for k in range(size - place):
        xs[size - k], hs[size - k] = xs[size - k - 1], hs[size - k - 1]
    xs[place], hs[place] = x, log_density
    if size < MOST_POINTS:
        hull[SIZE] = size + 1
    else:
        for k in range(_least_useful(xs, hs, place), size):
            xs[k], hs[k] = xs[k + 1], hs[k + 1]


@routine
def _beyond(hull: Floats, rightwards: bool, reach: float) -> float:
    """A point past the outermost one, at most halfway to the end of the support."""
    if rightwards:
        last = hull[XS + int(hull[SIZE]) - 1]
        return last + min(reach, 0.5 * (hull[HIGH] - last))
    return hull[XS] - min(reach, 0.5 * (hull[XS] - hull[LOW]))


@routine
def _build_envelope(hull: Floats, pieces: Floats) -> int:
    """Sets the slopes, lengths and tops of the pieces, and returns the highest one."""
    xs, hs, chords = hull[XS:], hull[HS:], int(hull[SIZE]) - 1
    for k in range(chords):
        slope = (hs[k + 1] - hs[k]) / (xs[k + 1] - xs[k])
        pieces[2 * k * PIECE + SLOPE], pieces[(2 * k + 1) * PIECE + SLOPE] = -slope, slope
    pieces[LENGTH] = xs[0] - hull[LOW]
    pieces[(2 * chords - 1) * PIECE + LENGTH] = hull[HIGH] - xs[chords]
    for k in range(chords):
        share = 0.0 if k == 0 else 1.0  # of the interval that the chord to its left bounds
        if 0 < k < chords - 1:
            before, own = pieces[(2 * k - 1) * PIECE], pieces[(2 * k + 1) * PIECE]
            after = pieces[(2 * k + 3) * PIECE]
            share = (own - after) / (before - after) if before > own > after else float(own > after)
        if k > 0:
            pieces[(2 * k - 1) * PIECE + LENGTH] = share * (xs[k + 1] - xs[k])
        if k < chords - 1:
            pieces[(2 * k + 2) * PIECE + LENGTH] = (1 - share) * (xs[k + 1] - xs[k])
    highest = 0
    for p in range(2 * chords):
        piece = pieces[p * PIECE :]
        rise = piece[SLOPE] * piece[LENGTH] if piece[SLOPE] > 0 else 0.0
        piece[TOP] = hs[(p + 1) // 2] + rise
        if piece[TOP] > pieces[highest * PIECE + TOP]:
            highest = p
    return highest


@routine
def _propose(memory: Memory, hull: Floats, pieces: Floats, top: float) -> float:
    """Draw a point from the envelope, and accept it at once if the squeeze allows."""
    xs, hs, count = hull[XS:], hull[HS:], 2 * int(hull[SIZE]) - 2
    mass = 0.0
    for p in range(count):
        piece = pieces[p * PIECE :]
        rate, length = abs(piece[SLOPE]), piece[LENGTH]
        if rate * length > 40:
            length = 1 / rate
        elif rate * length > 1e-5:
            length = (1 - exp(-rate * length)) / rate
        elif rate > 0:
            length *= 1 - 0.5 * rate * length
        if length > 0:
            mass += exp(piece[TOP] - top) * length
        piece[MASS] = mass
    level, p = uniform(memory) * mass, 0
    while p < count - 1 and pieces[p * PIECE + MASS] <= level:
        p += 1
    slope, length = pieces[p * PIECE + SLOPE], pieces[p * PIECE + LENGTH]
    rate, descent = abs(slope), uniform(memory)
    if rate * length > 1e-200:
        descent = -log1p(descent * expm1(-rate * length)) / rate
    else:
        descent *= length
    away, anchor, side = length - descent if slope > 0 else descent, (p + 1) // 2, 2 * (p % 2) - 1
    hull[ENVELOPE] = pieces[p * PIECE + TOP] - rate * descent
    hull[LEVEL], hull[PHASE] = hull[ENVELOPE] - exponential(memory), PROPOSING
    if 0 < p < count - 1:
        chord = (hs[anchor + side] - hs[anchor]) / abs(xs[anchor + side] - xs[anchor])
        if hull[LEVEL] <= hs[anchor] + chord * away:
            hull[PHASE] = DONE
    if not 0 < mass < INF:
        hull[PHASE] = FAILED
    return xs[anchor] + side * away


@routine
def _next_point(memory: Memory, hull: Floats, pieces: Floats, width: float, last: float) -> float:
    """The point to evaluate next: a proposal if the envelope is tight, or one that tightens it."""
    xs, hs, size = hull[XS:], hull[HS:], int(hull[SIZE])
    span, at_wall = xs[size - 1] - xs[0], hull[PHASE] == AT_WALL
    hull[PHASE] = PROBING
    if size == 1:
        return _beyond(hull, hull[HIGH] - xs[0] > xs[0] - hull[LOW], width)
    if size == 2:
        x = _beyond(hull, hs[1] > hs[0], span)
        return x if max(xs[0] - x, x - xs[1]) > 0.1 * span else xs[0] + 0.5 * span
    if at_wall:
        return _beyond(hull, last > xs[0], 2 * span)
    reach, end = span if size == 3 else 2 * span, size - 1
    # A long tail that barely falls would send proposals far astray.
    if xs[0] - hull[LOW] > 4 * span and (hs[1] - hs[0]) * span < 0.5 * (xs[1] - xs[0]):
        return _beyond(hull, False, reach)
    fall = (hs[end - 1] - hs[end]) * span
    if hull[HIGH] - xs[end] > 4 * span and fall < 0.5 * (xs[end] - xs[end - 1]):
        return _beyond(hull, True, reach)
    highest, final = _build_envelope(hull, pieces), 2 * size - 3
    top = pieces[highest * PIECE + TOP]
    if top <= _highest(hs, size) + tuning.REJECTION_LOOSEST_ENVELOPE:
        return _propose(memory, hull, pieces, top)
    if highest == 0 or highest == final:
        return _beyond(hull, highest == final, 2 * span)
    anchor = (highest + 1) // 2
    return 0.5 * (xs[anchor] + xs[anchor + 2 * (highest % 2) - 1])


@routine
def _take_in(hull: Floats, x: float, log_density: float) -> None:
    proposed = hull[PHASE] == PROPOSING
    if not abs(log_density) < INF:
        # The support is an interval, so it ends before this point.
        rightwards = x > hull[XS + int(hull[SIZE]) - 1]
        hull[LOW + int(rightwards)] = x
        hull[PHASE] = AT_WALL if proposed else PROBING
        if not (rightwards or x < hull[XS]):
            hull[PHASE] = FAILED
    elif proposed and log_density > hull[ENVELOPE] + 1e-3:
        hull[PHASE] = FAILED
    elif proposed and log_density >= hull[LEVEL]:
        hull[PHASE] = DONE
    else:
        _insert(hull, x, log_density)


@routine
def _rejection_sample(
    memory: Memory,
    batch: Scalars,
    widths: Floats,
    limits: Floats,
    pieces: Floats,
    cells: Ints,
    count: int,
) -> None:
    """`widths` has two rows: the spacing of the first points, and the width of a fallback slice.

    `limits` has a row of lower bounds and a row of upper bounds.
    """
    if not evaluate_start(memory, batch, count):
        return
    points, log_densities, hulls = batch.points, batch.log_densities, batch.work
    for i in range(count):
        hull = hulls[FIELDS * i :]
        hull[ORIGIN], hull[LOW], hull[HIGH] = points[i], limits[i], limits[count + i]
        hull[PHASE], hull[SIZE], hull[XS], hull[HS] = PROBING, 1, points[i], log_densities[i]
    for passes in range(MOST_PASSES):
        waiting = 0
        for i in range(count):
            hull = hulls[FIELDS * i :]
            if passes and hull[PHASE] < DONE:
                _take_in(hull, points[i], log_densities[i])
            if hull[PHASE] < DONE:
                points[i] = _next_point(memory, hull, pieces, widths[i], points[i])
                waiting += int(hull[PHASE] < DONE)
        if not waiting:
            break
        run(memory, batch.evaluate)
    failed = False
    for i in range(count):
        hull = hulls[FIELDS * i :]
        if hull[PHASE] == DONE:
            # Draws are exact whatever the width, so it may go on adapting after the burn-in.
            jump = abs(points[i] - hull[ORIGIN])
            wanted = tuning.REJECTION_SPACING * jump + 1e-9 * abs(points[i]) + 1e-150
            widths[i] = 0.75 * min(widths[i], 300 * wanted) + 0.25 * wanted
        else:
            failed, points[i] = True, hull[ORIGIN]
            if hull[XS + int(hull[SIZE]) - 1] - hull[XS] > 1e40 + abs(points[i]):
                report_fault(memory, cells[i])  # the density never falls, so it is improper
                return
    if failed:
        # Rounding has spoilt an envelope, and a slice needs none.
        slice_sample(memory, batch, widths[count:], count, 1e-12)


def rejection_update(batch: Batch) -> Update:
    """For a conditional that is known to be log-concave."""
    arena, support, count = batch.arena, batch.support, batch.count
    points, (widths, limits) = arena.allocate(count), arena.allocate(2, 2, count)
    arena.values[widths], arena.values[limits] = 1.0, (support.lower, support.upper)
    own, point = cell(batch.cells), cell(points)
    inside = (point > const(support.lower)) & (point < const(support.upper))
    value = select(inside, point, own)
    prepare, scalars = batch.scalars(points, value, select(inside, 0, -math.inf), FIELDS)
    regions = map(region, (widths, limits, arena.allocate(2 * MOST_POINTS * PIECE)))
    call = Call(_rejection_sample, scalars, *regions, batch.cells.astype(np.int32), count)
    steps = [*prepare, assign(count, point, own), call, assign(count, own, value)]
    return Update("adaptive rejection", batch.cells, steps)
