"""Single steps of a differential equation: explicit, or implicit for stiff stretches.

The explicit step is the 5(4) Runge-Kutta pair of Dormand and Prince (1980). The implicit one is
extrapolation of the linearly implicit Euler method (Deuflhard 1985), here at a fixed order and
with a Jacobian from finite differences.

The frame is the state, the time and the derivatives. A step leaves those of its end there, and an
estimate of each component's error in `work`. The latest steps are kept on a tape, for the gradient.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.routines import WIDTH, Floats, Memory, Steps, lanes, record, routine, run
from bugs_cli.library.solvers.frames import Problem

STAGES, ORDER = 7, 6
# Rows of `work`. A component's error is measured against its scale. LOST adds up the errors that
# could not be controlled, and NEXT keeps the end of a step. From DERIVATIVES on, there is one
# row for each stage.
CURRENT, PEAKS, SCALES, ERRORS, LOST, NEXT, NEXT_DERIVATIVES, DERIVATIVES = range(8)
TABLEAU = DERIVATIVES + 1
JACOBIAN = DERIVATIVES + STAGES
MOST_IMPLICIT = 200  # equations
# An entry of the tape: the time, the length and the kind of a step, and the number of the time
# of the grid that it leads to. From STATES on, each component has its value at each stage.
STARTS_AT, STEP, IS_IMPLICIT, INTERVAL, STATES = 0, 1, 2, 3, WIDTH
TAPE_ENTRIES = 512
SHARES, _IS_STATE, TRANSPOSED = (WIDTH * (STAGES + k) for k in range(3))  # places in the weights


@record
class Integrator:
    """What solving a differential equation needs beside its derivatives."""

    switches: Steps  # tells whether an interval of time may hold a switch
    bounds: Steps  # bounds the derivatives over an interval of time
    crossings: Steps  # tells whether a range of states may hold a switch
    box: Floats  # the input and the output of those three programs
    risks: int  # a bit for each of the last two programs that is needed
    weights: Floats  # from `dormand_prince`
    work: Floats
    control: Floats
    tape: Floats  # a ring of TAPE_ENTRIES entries
    n: int  # the number of equations
    times: int  # the length of the grid


def work_rows(n: int) -> int:
    return JACOBIAN + (2 * n + 1 if n <= MOST_IMPLICIT else 0)


def dormand_prince() -> np.ndarray:
    """A row for each stage: its weight in each later one, the solution last, and in the error.

    Then come the stages' times as shares of the step, a 1 for each stage, and the table transposed.
    """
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
    table = np.array([row + [0.0] * (WIDTH - len(row)) for row in rows])
    shares = [0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1, 0]
    return np.vstack([table.T[:STAGES], shares, np.arange(WIDTH) < STAGES, table])


@routine
def tape_entry(ode: Integrator, number: int) -> Floats:
    return ode.tape[(number & (TAPE_ENTRIES - 1)) * (STATES + WIDTH * ode.n) :]


@routine
def evaluate(memory: Memory, problem: Problem, ode: Integrator, time: float) -> None:
    """Put the derivatives at the current state and this time in the frame."""
    for i in range(ode.n):
        problem.frame[i] = ode.work[i]
    problem.frame[ode.n] = time
    run(memory, problem.function)


@routine
def explicit_step(
    memory: Memory, problem: Problem, ode: Integrator, time: float, step: float, states: Floats
) -> None:
    """One step of the Dormand-Prince pair. Each component's stages and error are one vector."""
    frame, work, n = problem.frame, ode.work, ode.n
    derivatives = work[DERIVATIVES * n :]
    latest = derivatives
    for i in range(n):
        states[WIDTH * i : WIDTH * i + WIDTH] = (
            lanes(work[i]) * ode.weights[_IS_STATE : _IS_STATE + WIDTH]
        )
    for stage in range(1, STAGES):
        weights = ode.weights[WIDTH * (stage - 1) :]
        for i in range(n):
            own, change = states[WIDTH * i :], step * latest[i]
            derivatives[(stage - 1) * n + i] = latest[i]
            frame[i] = own[stage] + weights[stage] * change
            own[0:WIDTH] += weights[0:WIDTH] * change
        frame[n] = time + step * ode.weights[SHARES + stage]
        run(memory, problem.function)
        latest = frame[n + 1 :]
    weight = step * ode.weights[WIDTH * (STAGES - 1) + STAGES]
    for i in range(n):
        derivatives[(STAGES - 1) * n + i] = latest[i]
        work[ERRORS * n + i] = states[WIDTH * i + STAGES] + weight * latest[i]


@routine
def is_stable(weights: Floats, work: Floats, n: int) -> bool:
    """Whether the last explicit step was short beside the time in which the state reacts to itself.

    Its last two stages are at one time, so they differ only through the state.
    """
    derivatives, last = work[DERIVATIVES * n :], STAGES - 1
    effect = cause = 0.0
    for i in range(n):
        apart = 0.0
        for stage in range(last):
            weight = weights[WIDTH * stage + last] - weights[WIDTH * stage + last - 1]
            apart += weight * derivatives[stage * n + i]
        cause = max(cause, abs(apart))
        effect = max(effect, abs(derivatives[last * n + i] - derivatives[(last - 1) * n + i]))
    return effect <= 0.01 * cause


@routine
def factorise(jacobian: Floats, step: float, n: int) -> None:
    """The LU factors of I - step * jacobian, and then the pivots, go after the Jacobian."""
    matrix, pivots = jacobian[n * n :], jacobian[2 * n * n :]
    for k in range(n * n):
        matrix[k] = -step * jacobian[k]
    for k in range(n):
        matrix[k * n + k] += 1
    for k in range(n):
        pivot = k
        for i in range(k + 1, n):
            if abs(matrix[i * n + k]) > abs(matrix[pivot * n + k]):
                pivot = i
        pivots[k] = pivot
        for j in range(k, n):
            matrix[k * n + j], matrix[pivot * n + j] = matrix[pivot * n + j], matrix[k * n + j]
        for i in range(k + 1, n):
            matrix[i * n + k] /= matrix[k * n + k]
            for j in range(k + 1, n):
                matrix[i * n + j] -= matrix[i * n + k] * matrix[k * n + j]


@routine
def solve(matrix: Floats, pivots: Floats, n: int, x: Floats) -> None:
    for k in range(n):
        pivot = int(pivots[k])
        x[k], x[pivot] = x[pivot], x[k]
        for i in range(k + 1, n):
            x[i] -= matrix[i * n + k] * x[k]
    for k in range(n - 1, -1, -1):
        for j in range(k + 1, n):
            x[k] -= matrix[k * n + j] * x[j]
        x[k] /= matrix[k * n + k]


@routine
def extrapolation_weight(parts: int) -> float:
    """The weight of the result with this many parts in the extrapolation."""
    weight = 1.0
    for other in range(1, ORDER + 1):
        if other != parts:
            weight *= parts / (parts - other)
    return weight


@routine
def implicit_step(
    memory: Memory, problem: Problem, ode: Integrator, time: float, step: float
) -> None:
    """Linearly implicit Euler steps in 1, 2, ... parts, extrapolated to infinitely many."""
    frame, work, n = problem.frame, ode.work, ode.n
    jacobian, tableau, change = work[JACOBIAN * n :], work[TABLEAU * n :], frame[n + 1 :]
    matrix, pivots = jacobian[n * n :], jacobian[2 * n * n :]
    # No part looks at the very start of the step. A jump there shows in how the first derivatives
    # differ from those extrapolated back from the first parts.
    jump = work[NEXT * n :]
    for j in range(n):
        kept = work[j]
        work[j] = kept + 1e-8 * (abs(kept) + work[SCALES * n + j])
        evaluate(memory, problem, ode, time)
        for i in range(n):
            jacobian[i * n + j] = (change[i] - work[DERIVATIVES * n + i]) / (work[j] - kept)
        work[j], jump[j] = kept, work[DERIVATIVES * n + j]
    for parts in range(1, ORDER + 1):
        factorise(jacobian, step / parts, n)
        for i in range(n):
            frame[i] = work[i]
        for part in range(1, parts + 1):
            frame[n] = time + step * (part / parts)
            run(memory, problem.function)
            for i in range(n if part == 1 else 0):
                jump[i] -= extrapolation_weight(parts) * change[i]
            solve(matrix, pivots, n, change)
            for i in range(n):
                frame[i] += step / parts * change[i]
        for i in range(n):
            for k in range(1, parts):
                work[ERRORS * n + i] = (frame[i] - tableau[(k - 1) * n + i]) * (parts - k) / k
                tableau[(k - 1) * n + i] = frame[i]
                frame[i] += work[ERRORS * n + i]
            tableau[(parts - 1) * n + i] = frame[i]
    solve(matrix, pivots, n, jump)
    for i in range(n):
        work[ERRORS * n + i] = abs(work[ERRORS * n + i]) + abs(step / ORDER * jump[i])
    run(memory, problem.function)
