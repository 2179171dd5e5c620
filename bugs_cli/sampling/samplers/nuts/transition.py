"""One transition of the multinomial No-U-Turn sampler, in native code."""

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
    routine,
    run,
    sqrt,
    uniform,
)
from bugs_cli.sampling.samplers.nuts.climbing import climb, probe
from bugs_cli.sampling.samplers.nuts.leapfrog import POINT, E, G, copy, launch, leap

DEEPEST = 10
# The scalars of the sampler's state.
STEP, LOG_STEP, MEAN_LOG_STEP, AGE, AIM, RANK, SEEN, LEAPS, ENTERED, HEIGHT, SCALARS = range(11)
# In the work space, after four points: two of (position, gradient), then one and two stacks of
# (position, momentum).
DRAW, CANDIDATE, NEAR, FIRSTS = range(4 * POINT, 4 * POINT + 8, 2)
LASTS = FIRSTS + 2 * DEEPEST
VECTORS = LASTS + 2 * DEEPEST


@routine
def _turned(first: Floats, last: Floats, direction: float, n: int) -> bool:
    near, far = lanes(0.0), lanes(0.0)
    for i in range(0, n, WIDTH):
        span = last[i : i + WIDTH] - first[i : i + WIDTH]
        near += span * first[n + i : n + i + WIDTH]
        far += span * last[n + i : n + i + WIDTH]
    return not (direction * near.sum() > 0 and direction * far.sum() > 0)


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
    probing: int,
    name: int,
) -> None:
    """`resume` does for `enter` after the first time. `alone` means that nothing else moves."""
    draw, candidate = work[DRAW * n :], work[CANDIDATE * n :]
    if memory[ADAPTING] or not (alone and state[ENTERED]):
        run(memory, resume if state[ENTERED] else enter)
        run(memory, evaluate)
        if memory[ADAPTING] and not state[SEEN]:
            climb(memory, evaluate, position, gradient, height, work, size)
        if memory[ADAPTING] and probing and state[SEEN] < 10 and int(state[SEEN]) % 3 == 2:
            probe(memory, evaluate, position, height, work, size)
        state[ENTERED], state[HEIGHT] = 1, height[0]
        copy(draw, position, n)
        for i in range(n):
            draw[n + i] = gradient[i] if abs(gradient[i]) < INF else 0.0
    if not abs(state[HEIGHT]) < INF:
        memory[FAULT] += 1
        memory[FAULT_CELL] += name
        return
    end, other, free, spare = work, work[POINT * n :], work[2 * POINT * n :], work[3 * POINT * n :]
    copy(end, draw, n)
    copy(end[G * n :], draw[n:], n)
    end[E * n + 1] = state[HEIGHT]
    step, deepest = state[STEP], DEEPEST
    rank = min(max(int(state[RANK]), 0), most)
    if memory[ADAPTING]:
        run(memory, observe)
        _remember(state, history, metric, work, capacity, n)
        # Long trajectories are wasted while the metric is still rough.
        step, deepest = exp(state[LOG_STEP]), min(5 + max(int(state[SEEN]), 0) // 30, DEEPEST)
        deepest = deepest if state[SEEN] > 10 else 3
    step *= 0.8 + 0.4 * uniform(memory)
    launch(memory, end, metric, rank, most, size, n)
    copy(other, end, E * n + WIDTH)
    energy, mass, accepted, leaps, parts = end[E * n], 1.0, 0.0, 0, 1
    for depth in range(deepest):
        if uniform(memory) < 0.5:
            end, other, step = other, end, -step
        copy(work[NEAR * n :], end, 2 * n)
        added, candidate_height, stopped = 0.0, 0.0, False
        for leaf in range(1 << depth):
            parts = leap(
                memory,
                evaluate,
                position,
                gradient,
                height,
                metric,
                free,
                end,
                spare,
                step,
                rank,
                most,
                n,
            )
            leaps += 1
            stopped = parts <= 0
            if stopped:
                break
            end, free = free, end
            weight = exp(min(energy - end[E * n], 600.0))
            accepted += min(weight, 1.0) if parts == 1 else 0.0
            added += weight
            if not leaf or uniform(memory) * added < weight:
                copy(candidate, end, n)
                copy(candidate[n:], end[G * n :], n)
                candidate_height = end[E * n + 1]
            stopped = _subtree_turned(work, end, leaf, step, n)
            if stopped:
                break
        if stopped:
            break
        if added >= mass or uniform(memory) * mass < added:
            copy(draw, candidate, 2 * n)
            state[HEIGHT] = candidate_height
        mass += added
        if _turned(other, end, step, n) or (
            depth > 0
            and (
                _turned(other, work[FIRSTS * n :], step, n)
                or _turned(work[NEAR * n :], end, step, n)
            )
        ):
            break
    copy(position, draw, n)
    state[LEAPS] += leaps
    if memory[ADAPTING]:
        _adapt_step(state, accepted / leaps, parts == 0)
    elif parts == 0:
        memory[DIVERGENCES] += 1
