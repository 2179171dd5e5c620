"""Integrals, roots and differential equations of a function that is given as a program.

Each routine takes one row of `given` values: its own arguments, and then what the function reads,
which it first copies to the cells `slots`. The program reads `frame` and leaves its result further
along it. A result that cannot be had to the tolerance is NaN.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.routines import INF, NAN, Floats, Ints, Memory, Steps, exp, log, routine, run

MOST_STEPS = 200_000  # from one time of the grid to the next
MOST_INTERVALS = 500
_FIRST_INTERVALS = 8
_COARSE, _FINE = 7, 12  # points of the two Gauss rules whose difference estimates the error
STAGES = 7


def gauss_rules() -> np.ndarray:
    """A row for each point on (0, 1): where it is, and its weight in the fine and coarse rules."""
    (a, fine), (b, coarse) = map(np.polynomial.legendre.leggauss, (_FINE, _COARSE))
    return 0.5 * np.column_stack(
        [np.append(a, b) + 1, np.append(fine, 0 * coarse), np.append(0 * fine, coarse)]
    )


def dormand_prince() -> np.ndarray:
    """A row for each stage's weights, the last being the solution's; then those of the error."""
    rows = [
        [],
        [1 / 5],
        [3 / 40, 9 / 40],
        [44 / 45, -56 / 15, 32 / 9],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
        [71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40],
    ]
    return np.array([row + [0.0] * (STAGES - len(row)) for row in rows])


@routine
def _enter(memory: Memory, values: Floats, slots: Ints, count: int) -> None:
    for k in range(count):
        memory[slots[k]] = values[k]


@routine
def _strict(tolerance: float) -> float:
    """Tighter than is asked for, so that a loose tolerance cannot show in a posterior."""
    return min(max(0.01 * tolerance, 1e-12), 1e-6)


@routine
def _at(memory: Memory, function: Steps, frame: Floats, x: float) -> float:
    frame[0] = x
    run(memory, function)
    return frame[1]


@routine
def find_root(
    memory: Memory,
    given: Floats,
    out: Floats,
    frame: Floats,
    function: Steps,
    slots: Ints,
    count: int,
) -> None:
    """Bisection to the last digit. Its own arguments are the two ends and the tolerance."""
    _enter(memory, given[3:], slots, count)
    a, b = given[0], given[1]
    at_a, at_b = _at(memory, function, frame, a), _at(memory, function, frame, b)
    out[0] = a if at_a == 0 else b if at_b == 0 else NAN
    if not (at_a < 0 < at_b or at_b < 0 < at_a) or not abs(b - a) < INF:
        return
    middle = 0.5 * a + 0.5 * b
    while middle != a and middle != b:
        value = _at(memory, function, frame, middle)
        if value != value:
            return
        if value == 0:
            break
        if (value < 0) == (at_a < 0):
            a = middle
        else:
            b = middle
        middle = 0.5 * a + 0.5 * b
    out[0] = middle


@routine
def _interval(
    memory: Memory, function: Steps, frame: Floats, rules: Floats, row: Floats, a: float, b: float
) -> None:
    """Fill a row with the ends, the integral, its error and the integral of the absolute value."""
    fine = coarse = size = 0.0
    for k in range(_FINE + _COARSE):
        value = _at(memory, function, frame, a + (b - a) * rules[3 * k]) * (b - a)
        fine += rules[3 * k + 1] * value
        coarse += rules[3 * k + 2] * value
        size += rules[3 * k + 1] * abs(value)
    row[0], row[1], row[2], row[3], row[4] = a, b, fine, abs(fine - coarse), size


@routine
def integrate(
    memory: Memory,
    given: Floats,
    out: Floats,
    frame: Floats,
    function: Steps,
    slots: Ints,
    count: int,
    rules: Floats,
    table: Floats,
) -> None:
    """Halve the interval with the largest error, again and again. Arguments as for a root."""
    _enter(memory, given[3:], slots, count)
    out[0], width = NAN, (given[1] - given[0]) / _FIRST_INTERVALS
    if width == 0:
        out[0] = 0.0
        return
    for k in range(_FIRST_INTERVALS):
        start = given[0] + k * width
        _interval(memory, function, frame, rules, table[5 * k :], start, start + width)
    for used in range(_FIRST_INTERVALS, MOST_INTERVALS):
        total = error = size = 0.0
        worst = 0
        for k in range(0, 5 * used, 5):
            total += table[k + 2]
            error += table[k + 3]
            size += table[k + 4]
            worst = k if table[k + 3] > table[worst + 3] else worst
        if not size + error < INF:
            return  # with the last estimate, if halving has run into a singular end
        out[0] = total if error <= max(given[2], 1e-12) * size else NAN
        if error <= _strict(given[2]) * size:
            out[0] = total
            return
        a, b = table[worst], table[worst + 1]
        _interval(memory, function, frame, rules, table[worst:], a, 0.5 * (a + b))
        _interval(memory, function, frame, rules, table[5 * used :], 0.5 * (a + b), b)


@routine
def _try_step(
    memory: Memory,
    function: Steps,
    frame: Floats,
    weights: Floats,
    work: Floats,
    n: int,
    time: float,
    step: float,
) -> float:
    """Leave the new state in the frame, and return its error relative to its size."""
    state, peaks, slopes = work, work[n:], work[2 * n :]
    for stage in range(1, STAGES):
        frame[n] = time
        for i in range(n):
            frame[i] = state[i]
        for earlier in range(stage):
            weight = step * weights[stage * STAGES + earlier]
            frame[n] += weight
            for i in range(n):
                frame[i] += weight * slopes[earlier * n + i]
        run(memory, function)
        for i in range(n):
            slopes[stage * n + i] = frame[n + 1 + i]
    largest, worst = 1e-280, 0.0
    for i in range(n):
        largest = max(largest, peaks[i])
    for i in range(n):
        error = 0.0
        for stage in range(STAGES):
            error += step * weights[STAGES * STAGES + stage] * slopes[stage * n + i]
        if not abs(error) + abs(frame[i]) < INF:
            return INF
        size = max(abs(state[i]), abs(frame[i])) + 1e-6 * peaks[i] + 1e-12 * largest
        worst = max(worst, abs(error) / size)
    return worst


@routine
def solve_equations(
    memory: Memory,
    given: Floats,
    out: Floats,
    frame: Floats,
    function: Steps,
    slots: Ints,
    count: int,
    weights: Floats,
    work: Floats,
    n: int,
    times: int,
) -> None:
    """Runge-Kutta steps of adaptive length, which stop at each time of the grid.

    Its own arguments are the first state, the first time, the tolerance and the grid.
    The frame is the state, the time and the slopes.
    """
    grid, state, peaks, slopes = given[n + 2 :], work, work[n:], work[2 * n :]
    _enter(memory, grid[times:], slots, count)
    time, tolerance, span = given[n], _strict(given[n + 1]), 0.0
    for k in range(times * n):
        out[k] = NAN
    for k in range(times):
        span = max(span, abs(grid[k] - time))
    for i in range(n + 1):
        frame[i] = given[i]
    run(memory, function)
    for i in range(n):
        state[i], peaks[i], slopes[i] = given[i], abs(given[i]), frame[n + 1 + i]
    # The shortest step is taken whatever its error, to get over a jump in the slopes.
    length, shortest = 1e-3 * span, 1e-13 * (span + abs(time))
    for k in range(times):
        tried = 0
        while time != grid[k]:
            left = abs(grid[k] - time)
            size = min(length, left)
            step = size if grid[k] > time else -size
            error = _try_step(memory, function, frame, weights, work, n, time, step) / tolerance
            tried += 1
            if tried > MOST_STEPS or not left < INF or (error == INF and size <= shortest):
                return
            if error <= 1 or size <= shortest:
                time = grid[k] if size == left else time + step
                for i in range(n):
                    state[i], peaks[i] = frame[i], max(peaks[i], abs(frame[i]))
                    slopes[i] = frame[n + 1 + i]
            if error > 1 or size == length:
                factor = 0.9 * exp(-0.2 * log(min(max(error, 1e-4), 1e4)))
                length = min(max(size * factor, shortest), 0.05 * span)
        for i in range(n):
            out[k * n + i] = state[i]
