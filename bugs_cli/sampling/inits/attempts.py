"""The joint density at given values or at guesses, in native code, since searches try thousands."""

from __future__ import annotations

from bugs_cli.jit.routines import FAULT, INF, Floats, Ints, Memory, Steps, record, routine, run


@record
class Guesser:
    """Its `Ints` are cells."""

    guess: Steps  # sets each node to its requested value, or else to a guess
    sum_terms: Steps
    total: int  # the cell in which that leaves the log density
    nodes: Ints
    node_count: int
    cyclic: Ints  # nodes on a cycle, whose guesses wait in `waiting` until all have been made
    waiting: Ints
    cyclic_count: int
    rounds: int
    redraw: Steps  # draws the hidden states given the rest
    hidden_requests: Ints
    hidden_count: int


@routine
def density_here(memory: Memory, guesser: Guesser) -> float:
    """It is -inf if it cannot be computed."""
    run(memory, guesser.sum_terms)
    found = memory[guesser.total]
    return found if abs(found) < INF else -INF


@routine
def attempt(memory: Memory, guesser: Guesser) -> float:
    """Guess every node that has no requested value, and return the log density."""
    for i in range(guesser.node_count):
        memory[guesser.nodes[i]] = 0
    for _ in range(guesser.rounds):
        run(memory, guesser.guess)
        for i in range(guesser.cyclic_count):
            memory[guesser.cyclic[i]] = memory[guesser.waiting[i]]
    run(memory, guesser.guess)
    found = density_here(memory, guesser)
    if found > -INF or not guesser.hidden_count:
        return found
    for i in range(guesser.hidden_count):
        if abs(memory[guesser.hidden_requests[i]]) <= INF:
            return found
    run(memory, guesser.redraw)
    return density_here(memory, guesser)


@routine
def trial(memory: Memory, guesser: Guesser, is_guessing: int) -> float:
    """The log density at a point that may be absurd, and so make a solver fail."""
    memory[FAULT] = 0
    found = attempt(memory, guesser) if is_guessing else density_here(memory, guesser)
    return -INF if memory[FAULT] else found


@routine
def trials(
    memory: Memory,
    guesser: Guesser,
    is_guessing: int,
    cells: Ints,
    width: int,
    rows: Floats,
    count: int,
    out: Floats,
) -> None:
    """A trial with each row of values in the cells."""
    for row in range(count):
        for i in range(width):
            memory[cells[i]] = rows[row * width + i]
        out[row] = trial(memory, guesser, is_guessing)
