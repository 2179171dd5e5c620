"""A local search for a state that the data allow, when the first guesses are impossible.

Nodes that an impossible term depends on jump at random, and a jump is kept if it lowers a weighted
count of the impossible terms. The weights of terms that stay impossible grow, which lifts the
search out of dead ends, as in the breakout method (Morris 1993).
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from bugs_cli.graph.special.observables import Within
from bugs_cli.graph.terms import Term
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.interpreter import values_of
from bugs_cli.jit.ir.expressions import ZERO, Node, apply, select, walk
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.supports import Limits

_MOST_ROUNDS, _PATIENCE, _IDLE_WORK = 3000, 300, 10**7


def _gap(term: Term) -> Node:
    """How far the failing comparisons of a guard are from holding."""
    gap = ZERO
    if term.kind != "density" or isinstance(term.plate.distribution, Within):
        for node in walk(term.kernel.value):
            if node.op in ("lt", "le"):
                gap = gap + select(node, 0, apply("abs", node.args[0] - node.args[1]))
    return gap


def _jumps(
    now: np.ndarray, gaps: np.ndarray, whole: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Random new values: a step of any size, one in proportion, or one just across the gap."""
    count = len(now)
    counts = 1 + rng.geometric(0.6, count) ** 2 // 2
    sizes = np.where(whole, counts, 10 ** rng.uniform(-2, 2, count))
    absolute = whole | (rng.random(count) < 0.5)
    sizes = np.where(absolute, sizes, np.abs(now) * rng.exponential(size=count))
    # Exactly the gap would leave a continuous node on the edge of what is possible.
    beyond = rng.exponential(size=count) * rng.choice([0.05, 1], count)
    across = gaps * (1 + beyond * (~whole | (rng.random(count) < 0.5)))
    sizes = np.where((gaps > 0) & (rng.random(count) < 0.6), across, sizes)
    sizes = np.where(whole & (rng.random(count) < 0.4), 1, sizes)
    values = now + rng.choice([-1, 1], count) * sizes
    return np.where(whole, np.rint(values), values)


def repair(
    factors: Factors,
    movable: Limits,
    memory: np.ndarray,
    rng: np.random.Generator,
    define: Callable[[np.ndarray], None],
) -> None:
    cells, lower, upper, whole = movable
    conditional = factors.around(cells)
    if not conditional.terms:
        return
    nodes = [node for term in conditional.terms for node in (term.kernel.value, _gap(term))]
    rows = [kernel.rows for kernel in conditional.kernels]
    influence, first_row = conditional.influence, conditional.row_starts[0]
    causes = Digraph(influence.size, influence.heads, influence.tails)

    def faults() -> tuple[np.ndarray, np.ndarray]:
        """For each row of each term, a penalty that is 0 if it is possible, and its gap."""
        define(memory)
        values = values_of(nodes, memory)
        logs, gaps = (
            np.concatenate([np.broadcast_to(v, n) for v, n in zip(values[k::2], rows, strict=True)])
            for k in (0, 1)
        )
        gaps = np.where(np.isfinite(gaps), gaps, 0)
        return np.where(np.isfinite(logs), 0, 1 + np.log1p(gaps)), gaps

    memory[cells] = np.where(np.isfinite(memory[cells]), memory[cells], np.clip(1, lower, upper))
    (penalties, gaps), weights = faults(), np.ones(sum(rows))
    least, kept, idle = math.inf, memory[cells], 0
    patience = min(_PATIENCE, 20 + _IDLE_WORK // (sum(rows) + influence.size))
    for _ in range(_MOST_ROUNDS):
        idle += 1
        if penalties.sum() < least:
            idle *= penalties.sum() > 0.999 * least
            least, kept = penalties.sum(), memory[cells]
        suspects = np.flatnonzero(causes.reach(first_row + np.flatnonzero(penalties))[cells])
        if not len(suspects) or idle > patience:
            break
        # Nodes with few terms go first, or one that all terms share would crowd them out.
        chosen = rng.permutation(suspects)
        if rng.random() < 0.7:
            is_shared = np.diff(influence.starts)[cells[chosen]] > 50
            chosen = chosen[np.argsort(is_shared, kind="stable")]
        owner = influence.claim(cells[chosen])
        moved, owner = owner[cells[chosen]] >= 0, owner[first_row:] + 1
        widest = np.zeros(len(chosen) + 1)
        np.maximum.at(widest, owner, np.where(penalties > 0, gaps, 0))
        before = memory[cells[chosen]]
        after = _jumps(before, widest[1:], whole[chosen], rng)
        after = np.where(whole[chosen], np.clip(after, lower[chosen], upper[chosen]), after)
        moved &= whole[chosen] | ((after > lower[chosen]) & (after < upper[chosen]))
        memory[cells[chosen[moved]]] = after[moved]
        new, new_gaps = faults()
        change = np.bincount(owner, weights * (new - penalties), len(chosen) + 1)
        undone = (change > 0) | ((change == 0) & (rng.random(len(change)) < 0.8))
        memory[cells[chosen[undone[1:]]]] = before[undone[1:]]
        penalties = np.where(undone[owner], penalties, new)
        gaps = np.where(undone[owner], gaps, new_gaps)
        weights += 0.3 * (penalties > 0)
    if penalties.any():
        memory[cells] = kept
