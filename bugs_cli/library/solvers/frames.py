"""What the solvers share: calling the function, and noting that they gave up."""

from __future__ import annotations

from bugs_cli.jit.routines import FAULT, Floats, Ints, Memory, Steps, routine, run

# How a solver ends. After the first two come the reasons to give up.
SOLVED, UNDEFINED = range(2)
TOO_MANY_STEPS, TOO_MANY_PIECES, SINGULAR, UNBOUNDED, POLE, SEVERAL_ROOTS, GAP = range(2, 9)
# A record counts the failures of one call, and keeps the first: why, where, and what was given.
FAILURES, CAUSE, ROW, PLACE, GIVEN = range(5)
MOST_FAILURES = 20  # then a chain stops, even in its burn-in


@routine
def enter(memory: Memory, values: Floats, slots: Ints, count: int) -> None:
    for k in range(count):
        memory[slots[k]] = values[k]


@routine
def strict(tolerance: float) -> float:
    """A tolerance tighter than the one asked for, so that a loose one cannot bias a posterior."""
    return min(max(0.01 * tolerance, 1e-12), 1e-6)


@routine
def value_at(memory: Memory, function: Steps, frame: Floats, x: float) -> float:
    frame[0] = x
    run(memory, function)
    return frame[1]


@routine
def give_up(
    memory: Memory, record: Floats, row: Floats, given: Floats, size: int, cause: int, place: float
) -> None:
    if record[FAILURES] == 0:
        record[CAUSE], record[ROW], record[PLACE] = cause, row[0], place
        for k in range(size):
            record[GIVEN + k] = given[k]
    record[FAILURES] += 1
    if record[FAILURES] > MOST_FAILURES:
        memory[FAULT] += 1
