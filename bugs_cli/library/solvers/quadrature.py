"""`integral`: globally adaptive quadrature, as in QUADPACK's QAG (Piessens and others 1983).

The piece with the largest error is halved until the total error is small. There are three
departures. The error is the difference of a Gauss and a Lobatto rule, not of a Gauss-Kronrod pair.
The range is first cut wherever the function jumps or has a corner. And interval bounds on the
function reveal narrow peaks that the points of the rules miss.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.routines import INF, NAN, Floats, Memory, Steps, log, record, routine
from bugs_cli.library.solvers.frames import (
    SINGULAR,
    SOLVED,
    TOO_MANY_PIECES,
    UNBOUNDED,
    UNDEFINED,
    Problem,
    Pullback,
    collect,
    enter,
    give_up,
    pull_back_at,
    strict,
    value_at,
)
from bugs_cli.library.solvers.switches import (
    AFTER,
    BEFORE,
    COARSENESS,
    FIELDS,
    RESOLUTION,
    find_switch,
    survey,
)

MOST_PIECES = 4000
_FIRST_PIECES, _FIRST_PIECES_UNSEEN = 8, 256
_GAUSS, _LOBATTO = 12, 9  # points of the two rules whose difference estimates the error
_POINTS = _GAUSS + _LOBATTO
# A piece: its ends, its integral, the error of that, the integral of the absolute value, and the
# mass that the function's bounds allow to lie unseen between the points. SINGULARITY is an end at
# which the function is not finite, or NaN. LAST is 1 in the last piece that is in use.
START, END, VALUE, ERROR, SIZE, UNSEEN, SINGULARITY, LAST, COLUMNS = range(9)


@record
class Quadrature:
    """What `integrate` needs beside the function."""

    switches: Steps  # tells whether an interval may hold a switch
    bounds: Steps  # bounds the function over an interval
    box: Floats  # the input and the output of those two programs
    bounded: int  # 0 if the function has no such bounds
    points: Floats  # from `rules`
    table: Floats  # a row for each piece


def rules() -> np.ndarray:
    """A row for each point on [0, 1], the ends last: where it is, and its weight in each rule."""
    legendre = np.polynomial.legendre
    gauss, fine = legendre.leggauss(_GAUSS)
    polynomial = legendre.Legendre.basis(_LOBATTO - 1)
    lobatto = np.append(polynomial.deriv().roots(), [-1, 1])
    coarse = 2 / (_LOBATTO * (_LOBATTO - 1) * polynomial(lobatto) ** 2)
    return 0.5 * np.column_stack(
        [np.append(gauss, lobatto) + 1, np.append(fine, 0 * coarse), np.append(0 * fine, coarse)]
    )


@routine
def _is_narrow(a: float, b: float) -> bool:
    return abs(b - a) <= max(4 * RESOLUTION * abs(a), 1e-200)


@routine
def _singular_end(
    memory: Memory, problem: Problem, piece: Floats, end: float, other: float
) -> None:
    """Where the function has no finite value at an end, take it as a power of the distance."""
    width, piece[SINGULARITY] = other - end, end
    half = end + 0.5 * width
    near = end + width * max(1e-6, min(RESOLUTION * abs(end / width), 0.25))
    at_other = value_at(memory, problem, other)
    at_half = value_at(memory, problem, half)
    at_near = value_at(memory, problem, near)
    outer = 1 + log(at_other / at_half) / log(width / (half - end))
    inner = 1 + log(at_half / at_near) / log((half - end) / (near - end))
    if 1e-9 < outer < INF and 1e-9 < inner < INF:
        base = at_other * (piece[END] - piece[START])
        piece[VALUE], piece[SIZE] = base / outer, abs(base / outer)
        piece[ERROR] = 4 * abs(base / outer - base / inner)
    elif not _is_narrow(end, other) and (piece[SIZE] > 0 or abs(width) > 1e-30):
        piece[ERROR] = INF
    elif outer <= 1e-9 and inner <= 1e-9 and abs(outer - inner) < 0.1:
        piece[SIZE] = INF  # the integral diverges
    else:
        piece[ERROR] = piece[SIZE]


@routine
def _fill(
    memory: Memory, problem: Problem, solver: Quadrature, piece: Floats, a: float, b: float
) -> None:
    points, box = solver.points, solver.box
    fine = coarse = size = largest = 0.0
    singular, narrow = -1, _is_narrow(a, b)
    for k in range(_POINTS):
        x = b if k == _POINTS - 1 else a + (b - a) * points[3 * k]
        value = value_at(memory, problem, x)
        if not abs(value) < INF and (k >= _POINTS - 2 or narrow):
            singular = k
        else:
            fine += points[3 * k + 1] * value * (b - a)
            coarse += points[3 * k + 2] * value * (b - a)
            size += points[3 * k + 1] * abs(value * (b - a))
            largest = max(largest, abs(value))
    piece[START], piece[END], piece[VALUE], piece[SIZE], piece[UNSEEN] = a, b, fine, size, 0.0
    piece[ERROR] = largest * abs(b - a) - size if narrow else abs(fine - coarse)
    piece[SINGULARITY], piece[LAST] = NAN, 0.0
    if not size < INF:
        return
    if singular == _POINTS - 1:
        _singular_end(memory, problem, piece, b, a)
    elif singular == _POINTS - 2:
        _singular_end(memory, problem, piece, a, b)
    elif not narrow:
        survey(memory, solver.bounds, box, a, b)
        highest = max(-box[FIELDS], box[FIELDS + 1])
        piece[UNSEEN] = highest * abs(b - a) if highest > 4 * largest else 0.0


@routine
def _cut(memory: Memory, solver: Quadrature, a: float, b: float, parts: int) -> int:
    """Set the ends of the first pieces, and count them: MOST_PIECES if there are too many."""
    box, table = solver.box, solver.table
    used, start, box[COARSENESS] = 0, a, 0.0
    for k in range(1, parts + 1):
        end = b if k == parts else a + (b - a) * k / parts
        while start != end:
            find_switch(memory, solver.switches, box, start, end, 1e-9 * min(abs(b - a), 1.0))
            for side in range(BEFORE, AFTER + 1):
                if used == MOST_PIECES:
                    return used
                if box[side] != start:
                    table[COLUMNS * used + START], table[COLUMNS * used + END] = start, box[side]
                    used, start = used + 1, box[side]
    return used


@routine
def _refine(
    memory: Memory, problem: Problem, solver: Quadrature, first: int, tolerance: float
) -> int:
    """Halve the worst piece repeatedly. The frame is left with its place and the integral."""
    frame, table = problem.frame, solver.table
    for k in range(0, COLUMNS * first, COLUMNS):
        _fill(memory, problem, solver, table[k:], table[k], table[k + END])
    for used in range(first, MOST_PIECES + 1):
        # Bounds that stay loose after many cuts are put down to terms that cancel, and from then
        # on only huge ones count.
        harmless = 0.0 if used < first + MOST_PIECES // 2 else 1e30
        total = error = size = curable = most = largest = unseen = 0.0
        worst = 0
        for k in range(0, COLUMNS * used, COLUMNS):
            total += table[k + VALUE]
            error += table[k + ERROR]
            size += table[k + SIZE]
            if table[k + ERROR] >= largest:
                largest, frame[0] = table[k + ERROR], table[k + START]
            if not _is_narrow(table[k + START], table[k + END]):
                doubt = table[k + ERROR]
                if table[k + UNSEEN] > harmless:
                    doubt, unseen = doubt + table[k + UNSEEN], max(unseen, table[k + UNSEEN])
                curable += doubt
                if doubt > most:
                    worst, most = k, doubt
        frame[1] = total
        if not size < INF:
            return UNDEFINED
        if curable <= strict(tolerance) * size or used == MOST_PIECES:
            if max(error, unseen) <= max(tolerance, 1e-10) * size:
                table[COLUMNS * (used - 1) + LAST] = 1.0
                return SOLVED
            return TOO_MANY_PIECES if used == MOST_PIECES else SINGULAR
        a, b = table[worst + START], table[worst + END]
        middle = 0.5 * a + 0.5 * b
        _fill(memory, problem, solver, table[worst:], a, middle)
        _fill(memory, problem, solver, table[COLUMNS * used :], middle, b)
    return TOO_MANY_PIECES


@routine
def integrate(
    memory: Memory, given: Floats, out: Floats, problem: Problem, solver: Quadrature
) -> None:
    """`given` starts with the two ends and the tolerance.

    A function that is not `bounded` cannot be shown to be 0, so a 0 is checked on more pieces.
    """
    enter(memory, problem, given[3:])
    a, b, ending = given[0], given[1], UNBOUNDED
    if a == b or a != a or b != b:
        out[0] = 0.0 if a == b else NAN
        return
    value_at(memory, problem, a)  # for the values that its bounds share with it
    for look in range(2 if abs(b - a) < INF else 0):
        parts = _FIRST_PIECES_UNSEEN if look else _FIRST_PIECES
        first, ending = _cut(memory, solver, a, b, parts), TOO_MANY_PIECES
        if first < MOST_PIECES:
            ending = _refine(memory, problem, solver, first, given[2])
        if solver.bounded or ending != SOLVED or problem.frame[1] != 0:
            break
    out[0] = problem.frame[1] if ending == SOLVED else NAN
    if ending > UNDEFINED:
        give_up(memory, problem, given, 3, ending, problem.frame[0])


@routine
def _pull_back_piece(
    memory: Memory,
    problem: Problem,
    points: Floats,
    pull: Pullback,
    a: float,
    b: float,
    sign: float,
) -> None:
    for k in range(_GAUSS):
        x = a + (b - a) * points[3 * k]
        pull_back_at(memory, problem, pull, x, sign * points[3 * k + 1] * (b - a))


@routine
def integrate_backward(
    memory: Memory,
    given: Floats,
    out: Floats,
    problem: Problem,
    solver: Quadrature,
    pull: Pullback,
    given_adjoint: Floats,
    out_adjoint: Floats,
) -> None:
    """By Leibniz's rule. The derivatives are integrated on the function's own pieces."""
    if out_adjoint[0] == 0 or out[0] != out[0]:
        return
    integrate(memory, given, out, problem, solver)
    for k in range(0, COLUMNS * MOST_PIECES if given[0] != given[1] else 0, COLUMNS):
        piece = solver.table[k:]
        near, far, sign = piece[START], piece[END], 1.0
        if piece[SINGULARITY] == far:
            near, far, sign = far, near, -1.0
        # Towards a singular end, the parts shrink until what is left no longer counts.
        while piece[SINGULARITY] == near and not _is_narrow(near, far):
            x = near + 0.1 * (far - near)
            _pull_back_piece(memory, problem, solver.points, pull, x, far, sign)
            far = x
            if abs(value_at(memory, problem, x) * (far - near)) <= 1e-8 * piece[SIZE]:
                break
        if not _is_narrow(near, far):
            _pull_back_piece(memory, problem, solver.points, pull, near, far, sign)
        if piece[LAST]:
            break
    collect(memory, problem, pull, given_adjoint[3:], out_adjoint[0])
    for k in range(2):
        value = value_at(memory, problem, given[k])
        given_adjoint[k] += (2 * k - 1) * value * out_adjoint[0] if abs(value) < INF else 0.0
