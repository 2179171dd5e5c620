"""Native code for the logarithms of a circuit's roots, and for their gradient.

A node's value is its mantissa times exp(UNIT * level), with a whole level. Each node has a level
of its own, because one scale for a whole table would lose a class that is far behind for a while.
Levels seldom differ, so nearly every edge takes one multiplication and no exponential.
"""

from __future__ import annotations

import math

from bugs_cli.jit.routines import INF, WIDTH, Floats, Ints, exp, floor, log, routine

UNIT = 200.0
_DOWN, _UP = math.exp(-UNIT), math.exp(UNIT)
_LEAST, _MOST = math.exp(-UNIT / 2), math.exp(UNIT / 2)  # mantissas are kept between these
NO_LEVEL = -1e300  # the level of 0
_NEGLIGIBLE = 1e-15  # a share that would be lost in the rounding of others
_LARGEST_LOG = 1e15  # beyond this a level leaves no digits for the mantissa


@routine
def rescaled(value: float, levels: float) -> float:
    """A product of two mantissas, as seen from a level that is so many above its own."""
    if levels == 0:
        return value
    if levels < 0:
        return value * _UP
    if levels > 2:
        return 0.0
    return value * _DOWN if levels == 1 else value * _DOWN * _DOWN


@routine
def _set_weights(logs: Floats, mantissas: Floats, levels: Floats, count: int) -> None:
    for i in range(count):
        value, level = logs[i], 0.0
        if not abs(value) < UNIT / 2:
            if abs(value) < _LARGEST_LOG:
                level = floor(value / UNIT + 0.5)
                value -= level * UNIT
            else:
                value, level = -INF, NO_LEVEL
        mantissas[i], levels[i] = value, level
    for i in range(0, count, WIDTH):
        mantissas[i : i + WIDTH] = exp(mantissas[i : i + WIDTH])


@routine
def forward(
    logs: Floats,
    results: Floats,
    mantissas: Floats,
    levels: Floats,
    shares: Floats,
    ends: Ints,
    left: Ints,
    right: Ints,
    roots: Ints,
    weights: int,
    size: int,
    count: int,
) -> None:
    """A weight that is undefined or infinite counts as 0."""
    _set_weights(logs, mantissas, levels, weights)
    edge = 0
    for node in range(weights, size):
        a, b, end = left[edge], right[edge], ends[node - weights + 1]
        total, level = mantissas[a] * mantissas[b], levels[a] + levels[b]
        for other in range(edge + 1, end):
            a, b = left[other], right[other]
            value, own = mantissas[a] * mantissas[b], levels[a] + levels[b]
            if own == level:
                total += value
            elif own < level:
                total += rescaled(value, level - own)
            else:
                total, level = rescaled(total, own - level) + value, own
        if total < _LEAST:
            total, level = total * _UP, level - 1 if total else NO_LEVEL
        elif total > _MOST:
            total, level = total * _DOWN, level + 1
        mantissas[node], levels[node], edge = total, level, end
    for k in range(count):
        results[k] = log(mantissas[roots[k]]) + UNIT * levels[roots[k]]


@routine
def backward(
    logs: Floats,
    results: Floats,
    mantissas: Floats,
    levels: Floats,
    shares: Floats,
    ends: Ints,
    left: Ints,
    right: Ints,
    roots: Ints,
    weights: int,
    size: int,
    count: int,
    of_logs: Floats,
    of_results: Floats,
) -> None:
    """A node's share is the derivative in its logarithm: the posterior chance that it is used."""
    for node in range(0, size, WIDTH):
        shares[node : node + WIDTH] = 0.0
    for k in range(count):
        shares[roots[k]] = of_results[k] if mantissas[roots[k]] else 0.0
    for node in range(size - 1, weights - 1, -1):
        if abs(shares[node]) > _NEGLIGIBLE:
            factor, level = shares[node] / mantissas[node], levels[node]
            for edge in range(ends[node - weights], ends[node - weights + 1]):
                a, b = left[edge], right[edge]
                value = rescaled(mantissas[a] * mantissas[b], level - levels[a] - levels[b])
                shares[a] += factor * value
                shares[b] += factor * value
    for i in range(weights):
        of_logs[i] += shares[i]
