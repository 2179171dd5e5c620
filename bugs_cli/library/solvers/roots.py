"""`solution`: the root of a function between two ends, by bisection.

It bisects until the ends are neighbouring doubles, whatever the tolerance. If the ends have the
same sign, a scan tells a function with no root from one with several, which is an error.
"""

from __future__ import annotations

from bugs_cli.jit.routines import INF, NAN, Floats, Memory, routine
from bugs_cli.library.solvers.frames import (
    GAP,
    POLE,
    SEVERAL_ROOTS,
    SOLVED,
    UNBOUNDED,
    UNDEFINED,
    Problem,
    Pullback,
    collect,
    enter,
    give_up,
    pull_back_at,
    value_at,
)

_SCANNED = 64  # parts in which a change of sign is looked for, when the ends show none


@routine
def _inside(memory: Memory, problem: Problem, end: float, other: float) -> float:
    """The end or, if the function is undefined there as x log(x) is at 0, a point just inside."""
    value = value_at(memory, problem, end)
    if value == value:
        return end
    return end + (other - end) * max(1e-15 * abs(end / (other - end)), 1e-100)


@routine
def _bisect(memory: Memory, problem: Problem, a: float, b: float) -> int:
    """The frame is left with the root, or with the place where the search failed."""
    a, b = _inside(memory, problem, a, b), _inside(memory, problem, b, a)
    at_a = value_at(memory, problem, a)
    if at_a == 0:
        return SOLVED
    at_b = value_at(memory, problem, b)
    if at_b == 0:
        return SOLVED
    if not (at_a < 0 < at_b or at_b < 0 < at_a):
        sign, finding = at_a if at_a == at_a else at_b, SEVERAL_ROOTS
        if at_a != at_a or at_b != at_b:
            finding = GAP
        for k in range(1, _SCANNED):
            value = value_at(memory, problem, a + (b - a) * k / _SCANNED)
            if value * sign < 0:
                return finding
            sign = sign if sign == sign else value
        return UNDEFINED
    middle, first, value = 0.5 * a + 0.5 * b, max(abs(at_a), abs(at_b)), 0.0
    while middle != a and middle != b:
        value = value_at(memory, problem, middle)
        if value != value:
            return GAP
        if value == 0:
            return SOLVED
        if (value < 0) == (at_a < 0):
            a = middle
        else:
            b = middle
        middle = 0.5 * a + 0.5 * b
    problem.frame[0] = middle
    return POLE if abs(value) > 1e6 * first else SOLVED


@routine
def find_root(memory: Memory, given: Floats, out: Floats, problem: Problem) -> None:
    """`given` starts with the two ends and the tolerance."""
    enter(memory, problem, given[3:])
    problem.frame[0], ending = given[0], UNBOUNDED
    if abs(given[1] - given[0]) != INF:
        ending = _bisect(memory, problem, given[0], given[1])
    out[0] = problem.frame[0] if ending == SOLVED else NAN
    if ending > UNDEFINED:
        give_up(memory, problem, given, 3, ending, problem.frame[0])


@routine
def find_root_backward(
    memory: Memory,
    given: Floats,
    out: Floats,
    problem: Problem,
    pull: Pullback,
    given_adjoint: Floats,
    out_adjoint: Floats,
) -> None:
    """By the implicit function theorem."""
    if out_adjoint[0] != 0:
        enter(memory, problem, given[3:])
        pull_back_at(memory, problem, pull, out[0], 1.0)
        collect(memory, problem, pull, given_adjoint[3:], -out_adjoint[0] / pull.argument[0])
