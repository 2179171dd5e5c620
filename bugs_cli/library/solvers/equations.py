"""`ode`: an initial value problem, solved with adaptive control of the step length.

The control is the usual one for an embedded pair (Hairer, Norsett and Wanner 1993), with two
additions. A much longer implicit step is tried now and then, to detect stiffness. And steps stop
at each time of the grid and at each switch, so that nothing is interpolated.
"""

from __future__ import annotations

from bugs_cli.jit.routines import INF, NAN, WIDTH, Floats, Memory, exp, log, routine
from bugs_cli.library.solvers.frames import (
    SINGULAR,
    SOLVED,
    TOO_MANY_STEPS,
    UNBOUNDED,
    UNDEFINED,
    Problem,
    enter,
    give_up,
    strict,
)
from bugs_cli.library.solvers.stepping import (
    DERIVATIVES,
    ERRORS,
    INTERVAL,
    IS_IMPLICIT,
    LOST,
    MOST_IMPLICIT,
    NEXT,
    NEXT_DERIVATIVES,
    PEAKS,
    SCALES,
    STARTS_AT,
    STATES,
    STEP,
    Integrator,
    evaluate,
    explicit_step,
    implicit_step,
    is_stable,
    tape_entry,
)
from bugs_cli.library.solvers.switches import (
    AFTER,
    BEFORE,
    COARSENESS,
    FIELDS,
    STATE_SWITCHES,
    find_switch,
    survey,
)

MOST_STEPS = 1_000_000  # from one time of the grid to the next
_COARSER = 100.0  # the factor on the tolerance while steps are rationed
_STEPS_A_SWITCH = 10  # what finding one costs, roughly
# The cells of `control`. BREAK_EVEN is the length below which implicit steps do not pay, or 0
# while steps are explicit. ROUGHEST is the time of the last error that could not be controlled.
TIME, LENGTH, SPAN, TOLERANCE, SHORTEST, TRIED, EXPLICIT, BREAK_EVEN, DOUBTS, ROUGHEST = range(10)
# TAKEN counts the steps that were put on the tape, and TAPED_ROW is the row that they solve.
# MOST_TAKEN and ALLOWED are the cells of a `Ration`.
TAKEN, TAPED_ROW, MOST_TAKEN, ALLOWED, CONTROLS = range(10, 15)
# What may happen inside a step without showing at its ends.
PULSES, CROSSINGS = 1, 2


@routine
def _accept_state(work: Floats, n: int, state: Floats, derivatives: Floats) -> None:
    largest = 1e-280
    for i in range(n):
        work[i], work[DERIVATIVES * n + i] = state[i], derivatives[i]
        work[PEAKS * n + i] = max(work[PEAKS * n + i], abs(state[i]))
        largest = max(largest, work[PEAKS * n + i])
    for i in range(n):
        work[SCALES * n + i] = 1e-6 * work[PEAKS * n + i] + 1e-12 * largest


@routine
def _restart(memory: Memory, problem: Problem, ode: Integrator, time: float) -> bool:
    """Take the derivatives afresh, and tell whether all are finite."""
    frame, n = problem.frame, ode.n
    evaluate(memory, problem, ode, time)
    _accept_state(ode.work, n, frame, frame[n + 1 :])
    size = 0.0
    for i in range(n):
        size += abs(frame[n + 1 + i])
    return size < INF


@routine
def _relative_error(frame: Floats, work: Floats, n: int) -> float:
    """The largest relative error of the step that ends in the frame, which is copied to NEXT."""
    worst = 0.0
    for i in range(n):
        work[NEXT * n + i], work[NEXT_DERIVATIVES * n + i] = frame[i], frame[n + 1 + i]
        error = abs(work[ERRORS * n + i])
        if not error + abs(frame[i]) + abs(frame[n + 1 + i]) < INF:
            return INF
        worst = max(worst, error / (max(abs(work[i]), abs(frame[i])) + work[SCALES * n + i]))
    return worst


@routine
def _may_hide_pulse(
    memory: Memory, problem: Problem, ode: Integrator, time: float, step: float
) -> bool:
    """Whether the time alone may take a derivative far from its values at the step's ends."""
    box, work, n = ode.box, ode.work, ode.n
    evaluate(memory, problem, ode, time + step)
    for i in range(n):
        box[FIELDS + i] = box[FIELDS + n + i] = work[i]
    survey(memory, ode.bounds, box, time, time + step)
    for i in range(n):
        first, last = work[DERIVATIVES * n + i], problem.frame[n + 1 + i]
        low, high = box[FIELDS + 2 * n + i], box[FIELDS + 3 * n + i]
        beyond = max(high - max(first, last), min(first, last) - low)
        size = abs(work[NEXT * n + i]) + work[SCALES * n + i]
        if beyond > 4 * max(abs(first), abs(last)) and beyond * abs(step) > 1e-5 * size:
            return True
    return False


@routine
def _may_cross(memory: Memory, ode: Integrator, time: float, step: float) -> bool:
    """Whether the step may pass a switch of the state, or a sharp turn of the derivatives."""
    box, work, n = ode.box, ode.work, ode.n
    for i in range(n):
        first, last, derivative = work[i], work[NEXT * n + i], work[DERIVATIVES * n + i]
        turns = derivative * work[NEXT_DERIVATIVES * n + i] < 0
        farthest = first + 0.5 * step * derivative if turns else first
        box[FIELDS + i] = min(min(first, last), farthest)
        box[FIELDS + n + i] = max(max(first, last), farthest)
    survey(memory, ode.crossings, box, time, time + step)
    return box[STATE_SWITCHES] > 0


@routine
def _is_stalled(work: Floats, n: int, size: float) -> bool:
    for i in range(n):
        if size * abs(work[DERIVATIVES * n + i]) > 1e-12 * (abs(work[i]) + work[SCALES * n + i]):
            return False
    return True


@routine
def _deplete(work: Floats, n: int) -> bool:
    """Set to 0 the components that are nearly 0, since a square root is undefined just below."""
    changed = False
    for i in range(n):
        if 0 < abs(work[i]) < 1e-9 * work[PEAKS * n + i]:
            work[i], changed = 0.0, True
    return changed


@routine
def _march(memory: Memory, problem: Problem, ode: Integrator, target: float, interval: int) -> int:
    """Step to the target. No switch of the time alone is known on the way."""
    work, control, risks, n = ode.work, ode.control, ode.risks, ode.n
    implicit_cost = 8 + n / 3 + n * n / 15  # twice what an implicit step costs, in explicit ones
    span, control[DOUBTS] = control[SPAN], 0.0
    while control[TIME] != target:
        time, length, implicit = control[TIME], control[LENGTH], control[BREAK_EVEN] > 0
        left, shortest = abs(target - time), control[SHORTEST] + 1e-13 * abs(time)
        control[TRIED] += 1
        if control[TRIED] > MOST_STEPS:
            return TOO_MANY_STEPS
        if 0 < control[ALLOWED] < control[TAKEN]:
            return UNDEFINED
        # Now and then a far longer implicit step is tried. If it holds, the equations are stiff.
        trial = control[EXPLICIT] > 10 * implicit_cost and n <= MOST_IMPLICIT
        trial = trial and implicit_cost * length < min(left, 0.05 * span)
        size = implicit_cost * length if trial else min(length, left)
        step = size if target > time else -size
        entry = tape_entry(ode, int(control[TAKEN]))
        entry[STARTS_AT], entry[STEP], entry[INTERVAL] = time, step, interval
        entry[IS_IMPLICIT] = implicit or trial
        if implicit or trial:
            control[EXPLICIT] = 0.0
            for i in range(n):
                entry[STATES + WIDTH * i] = work[i]
            implicit_step(memory, problem, ode, time, step)
        else:
            control[EXPLICIT] += 1
            explicit_step(memory, problem, ode, time, step, entry[STATES:])
        error = _relative_error(problem.frame, work, n) / control[TOLERANCE]
        if trial and error > 1:
            continue
        if trial:
            control[BREAK_EVEN] = 0.5 * size
        elif error > 1 and size <= shortest:
            control[BREAK_EVEN] = 0.0
            if error == INF and _is_stalled(work, n, size):
                if not (_deplete(work, n) and _restart(memory, problem, ode, time)):
                    return UNDEFINED
                continue
            if error < INF and not implicit and is_stable(ode.weights, work, n):
                # The derivatives jump here, so no shorter step would do better.
                error, control[ROUGHEST] = 0.1, time
                for i in range(n):
                    work[LOST * n + i] += abs(work[ERRORS * n + i])
        # Interval bounds can be too loose ever to accept a step. So each step that they reject
        # raises the length below which they are not consulted.
        doubted = span * exp(min(0.02 * control[DOUBTS] - 28, -9.0)) if risks else INF
        if error <= 1 and size > max(doubted, shortest):
            doubtful = risks & CROSSINGS and _may_cross(memory, ode, time, step)
            if doubtful or (risks & PULSES and _may_hide_pulse(memory, problem, ode, time, step)):
                error, control[DOUBTS] = 100.0, control[DOUBTS] + 1
        if error <= 1:
            control[TIME] = target if size == left else time + step
            control[TAKEN] += 1
            _accept_state(work, n, work[NEXT * n :], work[NEXT_DERIVATIVES * n :])
        if error > 1 or size >= length:
            factor = 0.9 * exp(-0.2 * log(min(max(error, 1e-4), 1e4)))
            control[LENGTH] = min(size * factor, 0.05 * span)
        if control[LENGTH] < control[BREAK_EVEN]:
            control[BREAK_EVEN] = 0.0
    return SOLVED


@routine
def begin(memory: Memory, problem: Problem, ode: Integrator, target: float) -> int:
    """A derivative may be singular at the first time, as a hazard can be. Then start just after."""
    work, control, n = ode.work, ode.control, ode.n
    time = control[TIME]
    if _restart(memory, problem, ode, time):
        return SOLVED
    control[SHORTEST] *= 1e-90
    offset = min(100 * control[SHORTEST] + 1e-13 * abs(time), abs(target - time))
    control[TIME] += offset if target > time else -offset
    if not _restart(memory, problem, ode, control[TIME]):
        return UNDEFINED
    for i in range(n):
        work[LOST * n + i] += 10 * offset * abs(work[DERIVATIVES * n + i])
    return SOLVED


@routine
def reset(ode: Integrator, state: Floats, time: float) -> None:
    """Forget all steps, and stand at this state and time."""
    work, control, n = ode.work, ode.control, ode.n
    for i in range(n):
        work[i], work[PEAKS * n + i], work[LOST * n + i] = state[i], 0.0, 0.0
    control[TIME] = control[ROUGHEST] = time
    control[LENGTH], control[SHORTEST] = 1e-3 * control[SPAN], 1e-13 * control[SPAN]
    control[EXPLICIT] = control[BREAK_EVEN] = control[TAKEN] = ode.box[COARSENESS] = 0.0


@routine
def advance(memory: Memory, problem: Problem, ode: Integrator, end: float, interval: int) -> int:
    """Go to the end, from switch to switch."""
    box, control, ending = ode.box, ode.control, SOLVED
    control[TRIED] = 0.0
    while control[TIME] != end and ending == SOLVED:
        find_switch(memory, ode.switches, box, control[TIME], end, control[SPAN])
        control[TRIED] += _STEPS_A_SWITCH
        for side in range(BEFORE, AFTER + 1):
            target, gap = box[side], abs(box[side] - control[TIME])
            if ending != SOLVED or gap == 0:
                continue
            if side == AFTER and gap <= 1e-13 * (control[SPAN] + abs(target)):
                control[TIME] = target
                _restart(memory, problem, ode, target)
            else:
                ending = _march(memory, problem, ode, target, interval)
        if control[TRIED] > MOST_STEPS and ending == SOLVED:
            ending = TOO_MANY_STEPS
    return ending


@routine
def solve_equations(
    memory: Memory, given: Floats, out: Floats, problem: Problem, ode: Integrator
) -> None:
    """`given` starts with the first state, the first time, the tolerance and the grid."""
    work, control, n, times = ode.work, ode.control, ode.n, ode.times
    grid, span, ending, begun = given[n + 2 :], 0.0, SOLVED, False
    enter(memory, problem, grid[times:])
    for k in range(times * n):
        out[k] = NAN
    for k in range(times):
        distance = abs(grid[k] - given[n])
        span = max(span, distance) if distance < INF else span
    control[SPAN] = span
    control[TOLERANCE] = strict(given[n + 1] * (_COARSER if control[ALLOWED] else 1.0))
    control[TAPED_ROW] = problem.row[0]
    reset(ode, given, given[n])
    for k in range(times):
        distance = abs(grid[k] - control[TIME])
        if not distance < INF:
            ending = UNBOUNDED if distance == INF else UNDEFINED
        elif distance > 0 and not begun:
            ending, begun = begin(memory, problem, ode, grid[k]), True
        if ending == SOLVED:
            ending = advance(memory, problem, ode, grid[k], k)
        if ending != SOLVED:
            break
        for i in range(n):
            out[k * n + i] = work[i]
        control[MOST_TAKEN] = max(control[MOST_TAKEN], control[TAKEN])
    for i in range(n if ending == SOLVED and begun else 0):
        if work[LOST * n + i] > 1e-4 * (work[PEAKS * n + i] + work[SCALES * n + i]):
            ending, control[TIME] = SINGULAR, control[ROUGHEST]
    if ending > UNDEFINED:
        give_up(memory, problem, given, n + 2 + times, ending, control[TIME])
        for k in range(times * n):
            out[k] = NAN
