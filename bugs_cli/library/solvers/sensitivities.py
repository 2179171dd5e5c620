"""The gradient of `ode`: the adjoint of the steps that were taken (Sandu 2006).

The steps are read from the tape, last first, so the cost does not grow with the number of
parameters. What the tape no longer holds is solved again from checkpoints that halve the stretch
(Griewank 1992). The lengths of the steps and the matrix of an implicit one count as constants.
"""

from __future__ import annotations

from bugs_cli.jit.routines import INF, NAN, WIDTH, Floats, Memory, lanes, routine, run
from bugs_cli.library.solvers.equations import (
    TAKEN,
    TAPED_ROW,
    advance,
    begin,
    reset,
    solve_equations,
)
from bugs_cli.library.solvers.frames import SOLVED, Problem, Pullback, collect
from bugs_cli.library.solvers.stepping import (
    INTERVAL,
    IS_IMPLICIT,
    JACOBIAN,
    MOST_IMPLICIT,
    ORDER,
    SHARES,
    STAGES,
    STARTS_AT,
    STATES,
    STEP,
    TABLEAU,
    TAPE_ENTRIES,
    TRANSPOSED,
    Integrator,
    extrapolation_weight,
    factorise,
    solve,
    tape_entry,
)

_MOST_CHECKPOINTS = 40


def scratch_size(n: int) -> int:
    """A vector for each component's stages, the state's adjoint, and the checkpoints."""
    return WIDTH * n + n + _MOST_CHECKPOINTS * (n + 1)


@routine
def _reverse_explicit(
    memory: Memory, problem: Problem, ode: Integrator, pull: Pullback, entry: Floats, sums: Floats
) -> None:
    """`sums` gathers the adjoint of each stage's derivative, and the state's adjoint follows it."""
    frame, n, step, last = problem.frame, ode.n, entry[STEP], STAGES - 1
    adjoint = sums[WIDTH * n :]
    for i in range(n):
        sums[WIDTH * i : WIDTH * i + WIDTH] = lanes(0.0)
        pull.argument[i], adjoint[i] = adjoint[i], 0.0
    for stage in range(last - 1, -1, -1):
        weights = ode.weights[TRANSPOSED + WIDTH * (stage + 1) :]
        for i in range(n):
            own, later = sums[WIDTH * i :], pull.argument[i]
            adjoint[i] += later
            pull.seeds[i] = own[stage] + step * weights[stage] * later
            own[0:WIDTH] += weights[0:WIDTH] * (step * later)
            frame[i], pull.argument[i] = entry[STATES + WIDTH * i + stage], 0.0
        frame[n] = entry[STARTS_AT] + step * ode.weights[SHARES + stage]
        run(memory, pull.program)
    for i in range(n):
        adjoint[i] += pull.argument[i]


@routine
def _solve_transposed(matrix: Floats, pivots: Floats, n: int, x: Floats) -> None:
    for k in range(n):
        x[k] /= matrix[k * n + k]
        for j in range(k + 1, n):
            x[j] -= matrix[k * n + j] * x[k]
    for k in range(n - 1, -1, -1):
        for i in range(k + 1, n):
            x[k] -= matrix[i * n + k] * x[i]
        pivot = int(pivots[k])
        x[k], x[pivot] = x[pivot], x[k]


@routine
def _take_jacobian(
    memory: Memory, problem: Problem, ode: Integrator, pull: Pullback, entry: Floats
) -> None:
    """At the start of the step. The slots' adjoints are left meaningless."""
    frame, n = problem.frame, ode.n
    for i in range(n):
        for j in range(n):
            frame[j], pull.seeds[j], pull.argument[j] = entry[STATES + WIDTH * j], i == j, 0.0
        frame[n] = entry[STARTS_AT]
        run(memory, pull.program)
        for j in range(n):
            ode.work[(JACOBIAN + i) * n + j] = pull.argument[j]


@routine
def _reverse_implicit(
    memory: Memory, problem: Problem, ode: Integrator, pull: Pullback, entry: Floats, sums: Floats
) -> None:
    frame, n, time, step = problem.frame, ode.n, entry[STARTS_AT], entry[STEP]
    jacobian, states, change = ode.work[JACOBIAN * n :], ode.work[TABLEAU * n :], frame[n + 1 :]
    matrix, pivots, adjoint = jacobian[n * n :], jacobian[2 * n * n :], sums[WIDTH * n :]
    for i in range(n):
        sums[i], adjoint[i], states[i] = adjoint[i], 0.0, entry[STATES + WIDTH * i]
    for parts in range(1, ORDER + 1):
        factorise(jacobian, step / parts, n)
        weight = extrapolation_weight(parts)
        for i in range(n):
            frame[i], pull.argument[i] = states[i], weight * sums[i]
        for part in range(1, parts):
            frame[n] = time + step * (part / parts)
            run(memory, problem.function)
            solve(matrix, pivots, n, change)
            for i in range(n):
                frame[i] = states[part * n + i] = frame[i] + step / parts * change[i]
        for part in range(parts, 0, -1):
            for i in range(n):
                frame[i] = states[(part - 1) * n + i]
                pull.seeds[i] = step / parts * pull.argument[i]
            frame[n] = time + step * (part / parts)
            _solve_transposed(matrix, pivots, n, pull.seeds)
            run(memory, pull.program)
        for i in range(n):
            adjoint[i] += pull.argument[i]


@routine
def _may_be_unstable(entry: Floats, adjoint: Floats, n: int) -> bool:
    """A component at rest shows no error, however far an explicit step is from being stable."""
    for i in range(n):
        first, last = entry[STATES + WIDTH * i], entry[STATES + WIDTH * i + STAGES - 1]
        if first == last and (first != 0 or abs(adjoint[i]) > 1e50):
            return n <= MOST_IMPLICIT
    return False


@routine
def _refill(
    memory: Memory,
    problem: Problem,
    ode: Integrator,
    checkpoint: Floats,
    end: float,
    interval: int,
) -> bool:
    """Solve from a checkpoint, which is a state and its time, and put another halfway after it."""
    n = ode.n
    middle = 0.5 * checkpoint[n] + 0.5 * end
    reset(ode, checkpoint, checkpoint[n])
    ode.control[TAPED_ROW] = NAN
    solved = begin(memory, problem, ode, middle) == SOLVED
    solved = solved and advance(memory, problem, ode, middle, interval) == SOLVED
    for i in range(n):
        checkpoint[n + 1 + i] = ode.work[i]
    checkpoint[2 * n + 1] = middle
    return solved and advance(memory, problem, ode, end, interval) == SOLVED


@routine
def _rate_along(
    memory: Memory, problem: Problem, n: int, state: Floats, time: float, adjoint: Floats
) -> float:
    """The product of an adjoint with the derivatives at this state and time."""
    frame, product = problem.frame, 0.0
    for i in range(n):
        frame[i] = state[i]
    frame[n] = time
    run(memory, problem.function)
    for i in range(n):
        product += adjoint[i] * frame[n + 1 + i]
    return product if abs(product) < INF else 0.0


@routine
def solve_equations_backward(
    memory: Memory,
    given: Floats,
    out: Floats,
    problem: Problem,
    ode: Integrator,
    pull: Pullback,
    scratch: Floats,
    given_adjoint: Floats,
    out_adjoint: Floats,
) -> None:
    n, control = ode.n, ode.control
    grid, inputs, adjoint = given[n + 2 :], given_adjoint[n + 2 + ode.times :], scratch[WIDTH * n :]
    checkpoints, intervals = adjoint[n:], 0
    for k in range(ode.times * n):
        if out_adjoint[k] != 0 and out[k] == out[k]:
            intervals = k // n + 1
    if intervals == 0:
        return
    if control[TAPED_ROW] != problem.row[0]:
        solve_equations(memory, given, out, problem, ode)
    for i in range(n):
        adjoint[i] = 0.0
    # The entries from `oldest` up to `left` are still to be read. The first began at `origin`.
    left, origin = int(control[TAKEN]), given[n]
    oldest = max(left - TAPE_ENTRIES + 1, 0)
    for k in range(intervals - 1, -1, -1):
        now, depth, ahead = grid[k], 0, out_adjoint[k * n :]
        given_adjoint[n + 2 + k] += _rate_along(memory, problem, n, out[k * n :], now, ahead)
        for i in range(n):
            adjoint[i] += ahead[i]
            checkpoints[i] = out[(k - 1) * n + i] if k else given[i]
        start = checkpoints[n] = grid[k - 1] if k else given[n]
        while now != start:
            if left == oldest:
                while depth and abs(checkpoints[depth * (n + 1) + n] - start) >= abs(now - start):
                    depth -= 1
                checkpoint = checkpoints[depth * (n + 1) :]
                if not _refill(memory, problem, ode, checkpoint, now, k):
                    adjoint[0] = NAN
                    break
                left, origin = int(control[TAKEN]), checkpoint[n]
                oldest = max(left - TAPE_ENTRIES + 1, 0)
                depth = min(depth + 1, _MOST_CHECKPOINTS - 2)
            else:
                entry = tape_entry(ode, left - 1)
                if entry[INTERVAL] < k:
                    break
                left -= 1
                if entry[INTERVAL] > k:
                    continue
                if entry[IS_IMPLICIT] or _may_be_unstable(entry, adjoint, n):
                    collect(memory, problem, pull, inputs, 1.0)
                    _take_jacobian(memory, problem, ode, pull, entry)
                    collect(memory, problem, pull, inputs, 0.0)
                    _reverse_implicit(memory, problem, ode, pull, entry, scratch)
                else:
                    _reverse_explicit(memory, problem, ode, pull, entry, scratch)
                now = entry[STARTS_AT]
            if left == 0:
                now = origin
    collect(memory, problem, pull, inputs, 1.0)
    for i in range(n):
        given_adjoint[i] += adjoint[i]
    given_adjoint[n] -= _rate_along(memory, problem, n, given, given[n], adjoint)
