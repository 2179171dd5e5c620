"""One transition of the multinomial No-U-Turn sampler, in native code.

The inverse mass matrix is S (I + U' (L - I) U) S, for diagonal S and L and orthonormal rows U.
Vectors have a length `n` that is a multiple of WIDTH.
"""

from __future__ import annotations

from bugs_cli.jit.routines import (
    ADAPTING,
    DIVERGENCES,
    FAULT,
    FAULT_CELL,
    INF,
    WIDTH,
    Floats,
    Memory,
    Steps,
    exp,
    lanes,
    log,
    normal,
    routine,
    run,
    sqrt,
    uniform,
)

DEEPEST, DIVERGENT = 10, 1000.0
# The scalars of the sampler's state.
STEP, LOG_STEP, MEAN_LOG_STEP, AGE, AIM, RANK, SEEN, LEAPS, ENTERED, HEIGHT, SCALARS = range(11)
# Vectors at an end of the trajectory: position, momentum, velocity, gradient, acceleration.
Q, P, V, G, A, END = range(6)
# In the work space: two of (position, gradient), then one and two stacks of (position, momentum).
DRAW, CANDIDATE, NEAR, FIRSTS = 2 * END, 2 * END + 2, 2 * END + 4, 2 * END + 6
LASTS = FIRSTS + 2 * DEEPEST
VECTORS = LASTS + 2 * DEEPEST


@routine
def copy(target: Floats, source: Floats, n: int) -> None:
    for i in range(0, n, WIDTH):
        target[i : i + WIDTH] = source[i : i + WIDTH]


@routine
def _stretch(out: Floats, x: Floats, rows: Floats, factors: Floats, rank: int, n: int) -> None:
    """out += U' diag(factors) U x"""
    for k in range(rank):
        row, sums = rows[k * n :], lanes(0.0)
        for i in range(0, n, WIDTH):
            sums += row[i : i + WIDTH] * x[i : i + WIDTH]
        along = sums.sum() * factors[k]
        for i in range(0, n, WIDTH):
            out[i : i + WIDTH] += along * row[i : i + WIDTH]


@routine
def _accelerate(out: Floats, x: Floats, metric: Floats, rank: int, most: int, n: int) -> None:
    """`metric` holds S, U S, U, and then L - 1 and 1 / sqrt(L) - 1 for `most` rows each."""
    for i in range(0, n, WIDTH):
        out[i : i + WIDTH] = metric[i : i + WIDTH] * metric[i : i + WIDTH] * x[i : i + WIDTH]
    _stretch(out, x, metric[n:], metric[(1 + 2 * most) * n :], rank, n)


@routine
def _turned(first: Floats, last: Floats, direction: float, n: int) -> bool:
    near, far = lanes(0.0), lanes(0.0)
    for i in range(0, n, WIDTH):
        span = last[i : i + WIDTH] - first[i : i + WIDTH]
        near += span * first[n + i : n + i + WIDTH]
        far += span * last[n + i : n + i + WIDTH]
    return not (direction * near.sum() > 0 and direction * far.sum() > 0)


@routine
def _drift(end: Floats, position: Floats, step: float, n: int) -> None:
    p, v, g, a = end[P * n :], end[V * n :], end[G * n :], end[A * n :]
    for i in range(0, n, WIDTH):
        p[i : i + WIDTH] += 0.5 * step * g[i : i + WIDTH]
        velocity = v[i : i + WIDTH] + 0.5 * step * a[i : i + WIDTH]
        v[i : i + WIDTH] = velocity
        position[i : i + WIDTH] = end[i : i + WIDTH] = end[i : i + WIDTH] + step * velocity


@routine
def _kick(end: Floats, step: float, n: int) -> float:
    """Returns the kinetic energy."""
    p, v, g, a, sums = end[P * n :], end[V * n :], end[G * n :], end[A * n :], lanes(0.0)
    for i in range(0, n, WIDTH):
        momentum = p[i : i + WIDTH] + 0.5 * step * g[i : i + WIDTH]
        velocity = v[i : i + WIDTH] + 0.5 * step * a[i : i + WIDTH]
        p[i : i + WIDTH], v[i : i + WIDTH] = momentum, velocity
        sums += momentum * velocity
    return 0.5 * sums.sum()


@routine
def _subtree_turned(work: Floats, end: Floats, leaf: int, direction: float, n: int) -> bool:
    """Check each subtree that ends at this leaf, and keep the leaf for those that it bounds."""
    ones, rest = 0, leaf
    while rest:
        ones += rest & 1
        rest = rest >> 1
    firsts, lasts, k = work[FIRSTS * n :], work[LASTS * n :], 0
    if not leaf & 1:
        copy(firsts[2 * n * ones :], end, 2 * n)
        return False
    while (leaf >> k) & 1:
        k += 1
        first = firsts[2 * n * (ones - k) :]
        if _turned(first, end, direction, n):
            return True
        if k > 1 and (
            _turned(first, first[2 * n :], direction, n)
            or _turned(lasts[2 * n * (k - 1) :], end, direction, n)
        ):
            return True
    copy(lasts[2 * n * k :], end, 2 * n)
    return False


@routine
def _launch(
    memory: Memory, work: Floats, metric: Floats, rank: int, most: int, size: int, n: int
) -> float:
    """Draw a momentum for the first end, copy that to the second, and return its energy."""
    p, v = work[P * n :], work[V * n :]
    for i in range(n):
        p[i] = normal(memory) if i < size else 0.0
    copy(v, p, n)
    _stretch(p, v, metric[(1 + most) * n :], metric[(1 + 2 * most) * n + most :], rank, n)
    for i in range(0, n, WIDTH):
        p[i : i + WIDTH] /= metric[i : i + WIDTH]
    _accelerate(v, p, metric, rank, most, n)
    _accelerate(work[A * n :], work[G * n :], metric, rank, most, n)
    copy(work[END * n :], work, END * n)
    return _kick(work, 0.0, n)


@routine
def _adapt_step(state: Floats, acceptance: float, diverged: bool) -> None:
    """Robbins-Monro on the log of the step, aiming higher after each late divergence."""
    state[AGE] += 1
    if diverged and state[SEEN] > 150:
        state[AIM] += 0.1 * (0.97 - state[AIM])
    change = (acceptance - state[AIM]) * 1.6 * exp(-0.65 * log(state[AGE] + 1))
    if state[SEEN] < 60 and acceptance > 0.98:
        change = 0.4
    elif state[SEEN] < 60 and acceptance < 0.02:
        change = -1.2
    state[LOG_STEP] = min(max(state[LOG_STEP] + change, -40.0), 0.7)
    state[MEAN_LOG_STEP] += (state[LOG_STEP] - state[MEAN_LOG_STEP]) * 3 / (state[AGE] + 2)
    state[STEP] = exp(state[MEAN_LOG_STEP])


@routine
def _remember(
    state: Floats, history: Floats, metric: Floats, work: Floats, capacity: int, n: int
) -> None:
    if not state[SEEN]:
        for i in range(n):
            metric[i] = 1 / sqrt(max(abs(work[G * n + i]), 1.0))
    slot = history[2 * n * (max(int(state[SEEN]), 0) % capacity) :]
    copy(slot, work, n)
    copy(slot[n:], work[G * n :], n)
    state[SEEN] += 1


@routine
def transition(
    memory: Memory,
    enter: Steps,
    resume: Steps,
    evaluate: Steps,
    observe: Steps,
    position: Floats,
    gradient: Floats,
    height: Floats,
    state: Floats,
    metric: Floats,
    work: Floats,
    history: Floats,
    size: int,
    n: int,
    most: int,
    capacity: int,
    alone: int,
    name: int,
) -> None:
    """`resume` does for `enter` after the first time. `alone` means that nothing else moves."""
    draw, candidate = work[DRAW * n :], work[CANDIDATE * n :]
    if memory[ADAPTING] or not (alone and state[ENTERED]):
        run(memory, resume if state[ENTERED] else enter)
        run(memory, evaluate)
        state[ENTERED], state[HEIGHT] = 1, height[0]
        copy(draw, position, n)
        for i in range(n):
            draw[n + i] = gradient[i] if abs(gradient[i]) < INF else 0.0
    if not abs(state[HEIGHT]) < INF:
        memory[FAULT] += 1
        memory[FAULT_CELL] += name
        return
    copy(work, draw, n)
    copy(work[G * n :], draw[n:], n)
    step, deepest, rank = state[STEP], DEEPEST, min(max(int(state[RANK]), 0), most)
    if memory[ADAPTING]:
        run(memory, observe)
        _remember(state, history, metric, work, capacity, n)
        # Long trajectories are wasted while the metric is still rough.
        step, deepest = exp(state[LOG_STEP]), min(5 + max(int(state[SEEN]), 0) // 30, DEEPEST)
    step *= 0.8 + 0.4 * uniform(memory)
    energy = _launch(memory, work, metric, rank, most, size, n) - state[HEIGHT]
    mass, accepted, leaps, diverged, stopped = 1.0, 0.0, 0, False, False
    for depth in range(deepest):
        side = int(uniform(memory) < 0.5)
        end, other, direction = work[side * END * n :], work[(1 - side) * END * n :], 2.0 * side - 1
        copy(work[NEAR * n :], end, 2 * n)
        added = candidate_height = 0.0
        for leaf in range(1 << depth):
            _drift(end, position, direction * step, n)
            run(memory, evaluate)
            copy(end[G * n :], gradient, n)
            _accelerate(end[A * n :], gradient, metric, rank, most, n)
            error = _kick(end, direction * step, n) - height[0] - energy
            leaps += 1
            diverged = not -INF < error < DIVERGENT
            if diverged:
                break
            weight = exp(min(-error, 600.0))
            accepted += min(weight, 1.0)
            added += weight
            if not leaf or uniform(memory) * added < weight:
                copy(candidate, end, n)
                copy(candidate[n:], gradient, n)
                candidate_height = height[0]
            stopped = _subtree_turned(work, end, leaf, direction, n)
            if stopped:
                break
        if diverged or stopped:
            break
        if added >= mass or uniform(memory) * mass < added:
            copy(draw, candidate, 2 * n)
            state[HEIGHT] = candidate_height
        mass += added
        if _turned(other, end, direction, n) or (
            depth > 0
            and (
                _turned(other, work[FIRSTS * n :], direction, n)
                or _turned(work[NEAR * n :], end, direction, n)
            )
        ):
            break
    copy(position, draw, n)
    state[LEAPS] += leaps
    if memory[ADAPTING]:
        _adapt_step(state, accepted / leaps, diverged)
    elif diverged:
        memory[DIVERGENCES] += 1
