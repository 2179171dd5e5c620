"""What the solvers share: calling the function, and noting that they gave up."""

from __future__ import annotations

from bugs_cli.jit.routines import FAULT, Floats, Ints, Memory, Steps, record, routine, run

# How a solver ends. After the first two come the reasons to give up.
SOLVED, UNDEFINED = range(2)
TOO_MANY_STEPS, TOO_MANY_PIECES, SINGULAR, UNBOUNDED, POLE, SEVERAL_ROOTS, GAP = range(2, 9)
# A record counts the failures of one call, and keeps the first: why, where, and what was given.
FAILURES, CAUSE, ROW, PLACE, GIVEN = range(5)
MOST_FAILURES = 20  # then a chain stops, even in its burn-in


@record
class Problem:
    """The function that a solver works on, and where to record a failure."""

    frame: Floats  # the function's argument, followed by its result
    function: Steps
    slots: Ints  # the cells from which it reads its other inputs
    count: int  # of the slots
    record: Floats
    row: Floats  # the number of the row that is being solved


@record
class Pullback:
    """Passes adjoints from the function's results back to its argument and its other inputs."""

    program: Steps  # evaluates the function at the frame, and adds to the last two fields
    seeds: Floats  # the adjoints of the results
    argument: Floats  # those of the argument, or of a state
    slots: Ints  # the cell that holds each slot's adjoint


@routine
def collect(memory: Memory, problem: Problem, pull: Pullback, sums: Floats, factor: float) -> None:
    """Add a multiple of the slots' adjoints to `sums`, and clear them."""
    for k in range(problem.count):
        if factor != 0:
            sums[k] += factor * memory[pull.slots[k]]
        memory[pull.slots[k]] = 0.0


@routine
def pull_back_at(memory: Memory, problem: Problem, pull: Pullback, x: float, seed: float) -> None:
    problem.frame[0], pull.seeds[0], pull.argument[0] = x, seed, 0.0
    run(memory, pull.program)


@routine
def enter(memory: Memory, problem: Problem, values: Floats) -> None:
    for k in range(problem.count):
        memory[problem.slots[k]] = values[k]


@routine
def strict(tolerance: float) -> float:
    """A tolerance tighter than the one asked for, so that a loose one cannot bias a posterior."""
    return min(max(0.01 * tolerance, 1e-12), 1e-6)


@routine
def value_at(memory: Memory, problem: Problem, x: float) -> float:
    problem.frame[0] = x
    run(memory, problem.function)
    return problem.frame[1]


@routine
def give_up(
    memory: Memory, problem: Problem, given: Floats, own: int, cause: int, place: float
) -> None:
    """Record a failure. `given` starts with `own` arguments of the solver itself."""
    record = problem.record
    if record[FAILURES] == 0:
        record[CAUSE], record[ROW], record[PLACE] = cause, problem.row[0], place
        for k in range(own + problem.count):
            record[GIVEN + k] = given[k]
    record[FAILURES] += 1
    if record[FAILURES] > MOST_FAILURES:
        memory[FAULT] += 1
