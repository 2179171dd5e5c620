"""Variable elimination (Zhang and Poole, 1994): exact sums over discrete nodes that share terms.

The nodes are eliminated in minimum-degree order. Unlike in the usual algorithm, the factors' tables
are not filled one by one. Nodes get colours such that no term reads two of one colour, and trying
every combination of a value for each colour fills all the tables at once. So a hidden Markov chain
of any length takes as many passes as it has pairs of states.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count, pairwise

import numpy as np

from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import apply, cell, const
from bugs_cli.jit.ir.programs import accumulate, assign
from bugs_cli.jit.ir.schedule import clear
from bugs_cli.posterior.evaluate import LogDensity, Probe, possible
from bugs_cli.posterior.factors import Conditional, Factors, not_reading
from bugs_cli.posterior.supports import Support

MOST_WORK = 500_000  # rows of terms and entries of tables, for one value of the density
_VALUES_AT_ONCE = 4_000_000

Visits = Callable[[np.ndarray], np.ndarray]  # from cells to their posterior draws, a row each
Scope = tuple[int, ...]  # positions among the nodes, ascending


class TooManyCombinations(Exception):
    pass


class Elimination:
    """The log of the terms' product, summed over the nodes, at rows of the `given` cells."""

    def __init__(self, factors: Factors, given: np.ndarray, nodes: Support) -> None:
        logic, arena = factors.logic, factors.arena
        if not (nodes.upper - nodes.lower).sum() < MOST_WORK:
            raise TooManyCombinations
        self.nodes = nodes
        self.sizes = (nodes.upper - nodes.lower + 1).astype(int)
        inner = factors.around(nodes.cells)
        self.scopes, group_of_row = _scopes(inner)
        neighbours = _neighbours(self.scopes, len(self.sizes))
        self.colours = _colours(neighbours)
        self.palette = [int(self.sizes[self.colours == c].max()) for c in set(self.colours)]
        rows = sum(step.rows for step in (*inner.definitions, *inner.kernels))
        self.rows = math.prod(self.palette) * rows
        if self.rows > MOST_WORK:
            raise TooManyCombinations
        self.alone = np.array([not others for others in neighbours])
        self.order = _order(neighbours, self.sizes.tolist())

        moving = factors.definitions.spread(arena.mask(nodes.cells), logic.graph.cuts)
        rest = not_reading(factors.terms, moving)
        self._rest = LogDensity(Factors(logic, rest, factors.definitions), given)
        trial, tables = arena.allocate(len(self.palette)), arena.allocate(len(self.scopes))
        values = apply("min", const(nodes.lower) + cell(trial[self.colours]), const(nodes.upper))
        targets = np.split(tables[group_of_row], np.cumsum([k.rows for k in inner.kernels]))
        program = [assign(len(self.sizes), cell(nodes.cells), values), *clear(tables)]
        program += inner.definitions.program()
        for kernel, target in zip(inner.kernels, targets, strict=False):
            program.append(accumulate(kernel.rows, cell(target), kernel.value))
        self._tables = Probe(arena, program, join([given, trial]), tables)
        self._trials = np.indices(self.palette).reshape(len(self.palette), -1).T

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        step = max(1, _VALUES_AT_ONCE // (len(self._trials) * (len(self.scopes) + rows.shape[1])))
        sums = [self._sum(rows[start : start + step]) for start in range(0, len(rows), step)]
        return self._rest(rows) + np.concatenate(sums)

    def _sum(self, rows: np.ndarray) -> np.ndarray:
        trials = self._trials.repeat(len(rows), 0)
        found = possible(self._tables(np.hstack([np.tile(rows, (len(self._trials), 1)), trials])))
        tables = np.ascontiguousarray(found.T).reshape(-1, *self.palette, len(rows))
        lone = [k for k, scope in enumerate(self.scopes) if scope and self.alone[scope[0]]]
        total = self._sum_lone(tables, lone)
        rank = {node: place for place, node in enumerate(self.order)}
        waiting: dict[int, list[tuple[Scope, np.ndarray]]] = {node: [] for node in self.order}

        def keep(scope: Scope, table: np.ndarray) -> None:
            if scope:
                waiting[min(scope, key=rank.__getitem__)].append((scope, table))
            else:
                total[:] += table

        for k in sorted(set(range(len(self.scopes))).difference(lone)):
            keep(self.scopes[k], self._own_axes(tables[k], self.scopes[k]))
        for node in self.order:
            parts = waiting.pop(node)
            union = sorted({other for scope, _ in parts for other in scope})
            product = sum(
                table[tuple(slice(None) if other in scope else None for other in union)]
                for scope, table in parts
            )
            remaining = tuple(other for other in union if other != node)
            keep(remaining, np.logaddexp.reduce(np.asarray(product), union.index(node)))
        return total

    def _sum_lone(self, tables: np.ndarray, groups: list[int]) -> np.ndarray:
        """Sum out the nodes that share no term. They all have the first colour."""
        nodes = [self.scopes[k][0] for k in groups]
        own = tables.reshape(len(tables), self.palette[0], -1, tables.shape[-1])[groups, :, 0]
        own[np.arange(self.palette[0]) >= self.sizes[nodes, None]] = -np.inf
        unread = self.alone.copy()  # such as a node with a uniform distribution on 0 and 1
        unread[nodes] = False
        return np.logaddexp.reduce(own, 1).sum(0) + np.log(self.sizes[unread]).sum()

    def _own_axes(self, table: np.ndarray, scope: Scope) -> np.ndarray:
        """Turn a table with an axis for each colour into one with an axis for each of its nodes."""
        colours = [int(self.colours[node]) for node in scope]
        index: list[int | slice] = [0] * len(self.palette)
        for node, colour in zip(scope, colours, strict=True):
            index[colour] = slice(self.sizes[node])
        axes = [sorted(colours).index(colour) for colour in colours]
        return table[tuple(index)].transpose(*axes, len(axes))


def eliminate(
    factors: Factors, given: np.ndarray, nodes: Support, visits: Visits
) -> Elimination | None:
    """The sum over the nodes' whole ranges, or else over a window; None if both cost too much."""
    with suppress(TooManyCombinations):
        return Elimination(factors, given, nodes)
    # The window holds the values that the posterior's draws take, and as many again on either side.
    seen = visits(nodes.cells)
    low, high = seen.min(0), seen.max(0)
    lower = np.maximum(nodes.lower, 2 * low - high - 3)
    upper = np.minimum(nodes.upper, 2 * high - low + 3)
    with suppress(TooManyCombinations):
        return Elimination(factors, given, nodes._replace(lower=lower, upper=upper))
    return None


def _scopes(inner: Conditional) -> tuple[list[Scope], np.ndarray]:
    """The distinct sets of nodes that rows of terms depend on, and which is each row's."""
    from scipy.sparse import csr_array

    graph, nodes = inner.influence, len(inner.cells)
    edges = csr_array(
        (np.ones(len(graph.heads), bool), graph.heads, graph.starts), [graph.size] * 2
    )
    ones = np.ones(nodes, bool)
    reached = front = csr_array((ones, (np.arange(nodes), inner.cells)), (nodes, graph.size))
    while front.nnz:
        if np.diff(edges.indptr)[front.indices].sum() + reached.nnz > 20 * MOST_WORK:
            raise TooManyCombinations
        front = (front @ edges) > reached
        reached = reached + front
    by_row = reached[:, int(inner.row_starts[0]) :].tocsc().sorted_indices()
    if np.diff(by_row.indptr).max(initial=0) > math.log2(MOST_WORK):
        raise TooManyCombinations
    numbers: dict[Scope, int] = {}
    members = by_row.indices.tolist()
    rows = [
        numbers.setdefault(tuple(members[a:b]), len(numbers)) for a, b in pairwise(by_row.indptr)
    ]
    return list(numbers), np.array(rows, int)


def _neighbours(scopes: Sequence[Scope], nodes: int) -> list[set[int]]:
    found: list[set[int]] = [set() for _ in range(nodes)]
    for scope in scopes:
        for node in scope:
            found[node].update(other for other in scope if other != node)
    return found


def _colours(neighbours: Sequence[set[int]]) -> np.ndarray:
    colours = [-1] * len(neighbours)
    for node, others in enumerate(neighbours):
        taken = {colours[other] for other in others}
        colours[node] = next(colour for colour in count() if colour not in taken)
    return np.array(colours)


def _order(neighbours: Sequence[set[int]], sizes: list[int]) -> list[int]:
    """The order of elimination: each time, the node with the fewest remaining neighbours."""
    left = {node: set(others) for node, others in enumerate(neighbours) if others}
    heap = sorted((len(others), node) for node, others in left.items())
    order, work = [], 0
    while heap:
        degree, node = heapq.heappop(heap)
        if node not in left or degree != len(left[node]):
            continue
        others = left.pop(node)
        order.append(node)
        work += sizes[node] * math.prod(sizes[other] for other in others)
        if work > MOST_WORK:
            raise TooManyCombinations
        for other in others:
            left[other] = (left[other] | others) - {other, node}
            heapq.heappush(heap, (len(left[other]), other))
    return order
