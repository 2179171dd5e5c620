"""Values for one cell in several styles, and fits that try such values one cell at a time."""

from __future__ import annotations

from bugs_cli.jit.routines import (
    INF,
    NAN,
    Floats,
    Ints,
    Memory,
    exp,
    floor,
    log,
    record,
    routine,
    uniform,
)
from bugs_cli.sampling.inits.attempts import Guesser, trial

# The styles of drawing a value: over the prior, on the data's scale, over orders of magnitude, and
# within a few units of 0 or of a bound.
PRIOR, DATA, MAGNITUDES, MODEST = range(4)
# What is known of a cell: its fixed limits, a typical value and sd, and whether it is whole.
LOWER, UPPER, CENTRE, SD, WHOLE, FEATURES = range(6)
REFINEMENTS = 4  # evenly spaced values between the neighbours of the best candidate


@record
class Ranges:
    features: Floats  # a row for each cell
    pool: Floats  # values on the data's scale
    pool_size: int
    widest: float  # the log of the largest magnitude to be tried


@routine
def _held(value: float, own: Floats) -> float:
    """The value, rounded if it must be, or NaN if that lies outside the limits."""
    if own[WHOLE]:
        value = floor(value + 0.5)
        return value if own[LOWER] <= value <= own[UPPER] and abs(value) < INF else NAN
    return value if own[LOWER] < value < own[UPPER] else NAN


@routine
def _value(memory: Memory, ranges: Ranges, own: Floats, style: int, level: float) -> float:
    """`level` is between 0 and 1. A value outside the limits gives way to one from the prior."""
    lower, upper, centre, sd, even = own[LOWER], own[UPPER], own[CENTRE], own[SD], 2 * level - 1
    is_bounded, edge, sign = lower > -INF or upper < INF, lower, 1.0
    if not lower > -INF:
        edge = upper if is_bounded else 0.0
        sign = -1.0 if is_bounded or uniform(memory) < 0.5 else 1.0
    value = NAN
    if style == DATA:
        value = ranges.pool[int(uniform(memory) * ranges.pool_size)]
    elif style == MAGNITUDES:
        most = min(ranges.widest, log(upper - lower))
        value = edge + sign * exp(most - (most + ranges.widest) * level)
    elif style == MODEST:
        value = edge + sign * exp(6 * even) if is_bounded else 8 * even
    value = _held(value, own)
    if abs(value) < INF:
        return value
    if upper - lower < INF:
        value = lower - 0.5 * own[WHOLE] + (upper - lower + own[WHOLE]) * level
    elif is_bounded:
        room = abs(centre - edge) + (sd if sign * (centre - edge) <= 0 else 0.0)
        value = edge + sign * room * exp(2.5 * min(sd / room, 1.5) * even)
    else:
        value = centre + 2.5 * sd * even
    return _held(value, own)


@routine
def draw_values(
    memory: Memory, ranges: Ranges, places: Ints, counts: Ints, size: int, out: Floats
) -> None:
    """For each place, as many values of each style as its row of `counts` says.

    They are stratified, so that they leave no wide gap. Some may be NaN.
    """
    for i in range(4 * size):
        own = ranges.features[FEATURES * places[i // 4] :]
        for k in range(counts[i]):
            out[k] = _value(memory, ranges, own, i % 4, (k + uniform(memory)) / counts[i])
        out = out[counts[i] :]


@routine
def _refine(values: Floats, count: int, best: float) -> None:
    """Put values between the neighbours of `best` in place of the first few."""
    low = high = best
    for k in range(count):
        if values[k] < best and (low == best or values[k] > low):
            low = values[k]
        if values[k] > best and (high == best or values[k] < high):
            high = values[k]
    for k in range(REFINEMENTS):
        share = (k + 1) / (REFINEMENTS + 1)
        values[k] = low + share * (high - low)
        if low * high > 0:
            values[k] = low * exp(share * log(high / low))


@routine
def _vertex(values: Floats, found: Floats, own: Floats) -> float:
    """The top of the parabola through the first, second and last refinements, or NaN."""
    x, y, z = values[0], values[1], values[REFINEMENTS - 1]
    rise, fall = (found[1] - found[0]) / (y - x), (found[REFINEMENTS - 1] - found[1]) / (z - y)
    return _held(0.5 * (x + y + rise * (z - x) / (rise - fall)), own) if rise > fall else NAN


@routine
def fit_cells(
    memory: Memory,
    guesser: Guesser,
    ranges: Ranges,
    counts: Ints,
    values: Floats,
    found: Floats,
    is_guessing: int,
    cells: Ints,
    places: Ints,
    size: int,
) -> float:
    """Give the cell at each place in turn the best of some values, and return the log density.

    `values` and `found` are work space for the candidates and one more.
    """
    best, drawn = -INF, counts[0] + counts[1] + counts[2] + counts[3]
    for i in range(size):
        cell, count = cells[places[i]], drawn + 1
        chosen = values[drawn] = memory[cell]
        draw_values(memory, ranges, places[i:], counts, 1, values)
        for stage in range(3):
            if stage == 1:
                _refine(values, count, chosen)
                count = REFINEMENTS
            elif stage == 2:
                values[0], count = (
                    _vertex(values, found, ranges.features[FEATURES * places[i] :]),
                    1,
                )
            for k in range(count):
                memory[cell] = values[k]
                found[k] = trial(memory, guesser, is_guessing) if abs(values[k]) < INF else -INF
                if found[k] > best:
                    best, chosen = found[k], values[k]
        memory[cell] = chosen
    return trial(memory, guesser, is_guessing)
