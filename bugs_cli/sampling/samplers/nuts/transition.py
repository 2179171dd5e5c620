"""One transition of the No-U-Turn sampler (Hoffman and Gelman 2014).

The draw is multinomial, and favours the newer half of the trajectory (Betancourt 2017). The tree is
built without recursion, from one checkpoint a level (Phan, Pradhan and Jankowiak 2019). As in Stan,
U-turns are also looked for across the join of two subtrees. Nothing here adapts.

A tree whose steps have too many parts in all counts as turning. That depends only on the steps
between its own leaves, so it keeps the sampler reversible, as a U-turn does.
"""

from __future__ import annotations

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.routines import WIDTH, Floats, Memory, exp, lanes, record, routine, uniform
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density, copy
from bugs_cli.sampling.samplers.nuts.leapfrog import (
    DIVERGED,
    POINT,
    E,
    G,
    refresh_momentum,
    split_step,
)
from bugs_cli.sampling.samplers.nuts.mass_matrix import MassMatrix

# The cells of `Tree.info`, which describe the last transition: its first energy, its number of
# steps and of their parts, the sum of their acceptance probabilities, and whether it diverged.
ENERGY, STEPS, PARTS, ACCEPTED, DIVERGENT, INFO = range(6)
_ABANDONED = -1.0


@record
class Tree:
    draw: Floats  # the state of the chain: position, gradient, and then the log density
    candidate: Floats  # the same for the draw from the newest subtree
    ends: Floats  # two points: the ends of the trajectory
    scratch: Floats  # two more points
    # Checkpoints are pairs of position and momentum.
    joint: Floats  # the end that the newest subtree grew from
    firsts: Floats  # the first leaf of each unfinished subtree
    lasts: Floats  # the last leaf of the latest finished subtree of each size
    info: Floats


def new_tree(arena: Arena, n: int) -> Tree:
    draws, points = arena.allocate_aligned(2, 2 * n + WIDTH), arena.allocate_aligned(2, 2, POINT, n)
    firsts, lasts = arena.allocate_aligned(2, tuning.NUTS_MAX_DEPTH, 2, n)
    joint, info = arena.allocate_aligned(2, n), arena.allocate(INFO)
    return Tree(draws[0], draws[1], points[0], points[1], joint, firsts, lasts, info)


@routine
def _is_turning(first: Floats, last: Floats, direction: float, n: int) -> bool:
    """Whether the momentum at either end points against the line from one end to the other."""
    at_first, at_last = lanes(0.0), lanes(0.0)
    for i in range(0, n, WIDTH):
        span = last[i : i + WIDTH] - first[i : i + WIDTH]
        at_first += span * first[n + i : n + i + WIDTH]
        at_last += span * last[n + i : n + i + WIDTH]
    return not (direction * at_first.sum() > 0 and direction * at_last.sum() > 0)


@routine
def _is_turning_at_leaf(tree: Tree, point: Floats, leaf: int, direction: float, n: int) -> bool:
    """Check each subtree that ends at this leaf, and keep the leaf as a checkpoint.

    An even leaf starts subtrees, and its number of 1 bits is its place in `firsts`. An odd leaf
    ends one subtree for each of its trailing 1 bits.
    """
    ones, rest = 0, leaf
    while rest:
        ones += rest & 1
        rest = rest >> 1
    if not leaf & 1:
        copy(tree.firsts[2 * n * ones :], point, 2 * n)
        return False
    level = 0
    while (leaf >> level) & 1:
        level += 1
        first = tree.firsts[2 * n * (ones - level) :]
        if _is_turning(first, point, direction, n):
            return True
        if level > 1 and (
            _is_turning(first, first[2 * n :], direction, n)
            or _is_turning(tree.lasts[2 * n * (level - 1) :], point, direction, n)
        ):
            return True
    copy(tree.lasts[2 * n * level :], point, 2 * n)
    return False


@routine
def _build_subtree(
    memory: Memory,
    density: Density,
    mass: MassMatrix,
    tree: Tree,
    end: Floats,
    step: float,
    depth: int,
    most_parts: int,
    finest: int,
) -> float:
    """Move `end` on by 2^depth steps, draw the candidate from them, and return their total weight.

    Returns _ABANDONED if a step fails or some part of the subtree turns back.
    """
    n, info, total = density.n, tree.info, 0.0
    point, free, spare, own_parts = end, tree.scratch, tree.scratch[POINT * n :], 0
    for leaf in range(1 << depth):
        parts = split_step(memory, density, mass, free, point, spare, step, finest)
        info[STEPS] += 1
        if parts <= 0:
            info[DIVERGENT] = parts == DIVERGED
            return _ABANDONED
        info[PARTS] += parts
        own_parts += parts if leaf else 0  # the first step only joins the subtree to the tree
        if own_parts > most_parts:
            return _ABANDONED
        point, free = free, point
        weight = exp(min(info[ENERGY] - point[E * n], 600.0))  # capped, so that sums stay finite
        # A step that had to be split counts as rejected, so that adaptation shortens the step.
        info[ACCEPTED] += min(weight, 1.0) if parts == 1 else 0.0
        total += weight
        if not leaf or uniform(memory) * total < weight:
            copy(tree.candidate, point, n)
            copy(tree.candidate[n:], point[G * n :], n)
            tree.candidate[2 * n] = point[E * n + 1]
        if _is_turning_at_leaf(tree, point, leaf, step, n):
            return _ABANDONED
    if not depth:  # after an even number of steps the last point is in `end` already
        copy(end, point, E * n + WIDTH)
    return total


@routine
def transition(
    memory: Memory,
    density: Density,
    mass: MassMatrix,
    tree: Tree,
    step: float,
    max_depth: int,
    most_parts: int,
    finest: int,
) -> None:
    """Replace `tree.draw` by the next draw, and describe the transition in `tree.info`.

    The whole tree may have `most_parts`, and a single step `finest`.
    """
    n, info = density.n, tree.info
    end, other = tree.ends, tree.ends[POINT * n :]
    copy(end, tree.draw, n)
    copy(end[G * n :], tree.draw[n:], n)
    end[E * n + 1] = tree.draw[2 * n]
    refresh_momentum(memory, density, mass, end)
    copy(other, end, E * n + WIDTH)
    info[ENERGY], info[STEPS], info[ACCEPTED], info[DIVERGENT] = end[E * n], 0, 0, 0
    info[PARTS], total = 0, 1.0
    for depth in range(max_depth):
        if uniform(memory) < 0.5:
            end, other, step = other, end, -step
        copy(tree.joint, end, 2 * n)
        added = _build_subtree(memory, density, mass, tree, end, step, depth, most_parts, finest)
        if added == _ABANDONED:
            return
        if added >= total or uniform(memory) * total < added:
            copy(tree.draw, tree.candidate, 2 * n + WIDTH)
        total += added
        if info[PARTS] > most_parts or _is_turning(other, end, step, n):
            return
        if depth and (
            _is_turning(other, tree.firsts, step, n) or _is_turning(tree.joint, end, step, n)
        ):
            return
