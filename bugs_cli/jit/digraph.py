"""Directed graphs as compressed sparse rows, with the searches that numpy cannot vectorise.

Strongly connected components are found by the algorithm of Tarjan (1972), here with an explicit
stack, and extended to give each component's depth. scipy.sparse.csgraph is not used, because
importing it would slow the start of every run.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.routines import Ints, Routine, routine

_SMALL = 4000  # up to this many vertices and edges, Python is quicker than compiling


@routine
def _mark_reachable(starts: Ints, heads: Ints, marks: Ints, stack: Ints, depth: int) -> None:
    while depth:
        depth -= 1
        vertex = stack[depth]
        for edge in range(starts[vertex], starts[vertex + 1]):
            head = heads[edge]
            if not marks[head]:
                marks[head], stack[depth] = 1, head
                depth += 1


@routine
def _tarjan(starts: Ints, heads: Ints, component: Ints, level: Ints, work: Ints, size: int) -> None:
    number, low, cursor, path, stack = (
        work,
        work[size:],
        work[2 * size :],
        work[3 * size :],
        work[4 * size :],
    )
    visited = found = top = 0
    for root in range(size):
        if number[root]:
            continue
        path[0], depth = root, 1
        while depth:
            vertex = path[depth - 1]
            if not number[vertex]:
                visited += 1
                number[vertex] = low[vertex] = visited
                cursor[vertex], stack[top] = starts[vertex], vertex
                top += 1
            if cursor[vertex] < starts[vertex + 1]:
                head = heads[cursor[vertex]]
                if not number[head]:
                    path[depth] = head
                    depth += 1
                    continue
                cursor[vertex] += 1
                if component[head] < 0:
                    low[vertex] = min(low[vertex], low[head])
                    level[vertex] = max(level[vertex], level[head])
                else:
                    level[vertex] = max(level[vertex], level[head] + 1)
                continue
            depth -= 1
            if low[vertex] == number[vertex]:
                while component[vertex] < 0:
                    top -= 1
                    component[stack[top]], level[stack[top]] = found, level[vertex]
                found += 1


@routine
def _claim(starts: Ints, heads: Ints, owner: Ints, trail: Ints, roots: Ints, count: int) -> None:
    for k in range(count):
        if owner[roots[k]] >= 0:
            continue
        owner[roots[k]], trail[0] = k, roots[k]
        done, length, clash = 0, 1, False
        while done < length and not clash:
            vertex = trail[done]
            done += 1
            for edge in range(starts[vertex], starts[vertex + 1]):
                head = heads[edge]
                if owner[head] < 0:
                    owner[head], trail[length] = k, head
                    length += 1
                elif owner[head] != k:
                    clash = True
                    break
        if clash:
            for step in range(length):
                owner[trail[step]] = -1


class Digraph:
    """The vertices are 0 to `size` - 1, and edge k leads from `tails[k]` to `heads[k]`."""

    def __init__(self, size: int, tails: np.ndarray, heads: np.ndarray) -> None:
        self.size = size
        self.starts = np.zeros(size + 1, np.int32)
        np.cumsum(np.bincount(tails, minlength=size), out=self.starts[1:])
        self.heads = heads.astype(np.int32, copy=False)[np.argsort(tails, kind="stable")]
        self._lists: list[list[int]] = []

    def _run(self, walk: Routine, result: list[np.ndarray], *rest: np.ndarray | int) -> None:
        if self.size + len(self.heads) > _SMALL:
            from bugs_cli.jit.codegen.native import call_routine

            call_routine(walk, self.starts, self.heads, *result, *rest)
            return
        self._lists = self._lists or [self.starts.tolist(), self.heads.tolist()]
        views = [memoryview(a) if isinstance(a, np.ndarray) else a for a in (*result, *rest)]  # type: ignore[arg-type,unused-ignore]
        walk(*self._lists, *views)

    def reach(self, sources: np.ndarray, barrier: np.ndarray | None = None) -> np.ndarray:
        """A mask of the sources and all that they lead to. No path enters the barrier."""
        marks, stack = np.zeros(self.size, np.int32), np.empty(self.size, np.int32)
        marks[sources] = 1
        first = np.flatnonzero(marks)
        stack[: len(first)] = first
        if barrier is not None:
            marks[barrier & (marks == 0)] = 2
        self._run(_mark_reachable, [marks], stack, len(first))
        return marks == 1

    def components(self) -> tuple[np.ndarray, np.ndarray]:
        """The strongly connected component of each vertex, and its level.

        The level is the length of the longest path from the component through other components.
        Edges never lead to a component of a higher number.
        """
        component, level = np.full(self.size, -1, np.int32), np.zeros(self.size, np.int32)
        self._run(_tarjan, [component, level], np.zeros(5 * self.size, np.int32), self.size)
        return component, level

    def claim(self, roots: np.ndarray) -> np.ndarray:
        """Assign each root, in turn, all that it reaches, unless that overlaps an earlier root's.

        Returns each vertex's owner, as a position in `roots`, or -1.
        """
        owner = np.full(self.size, -1, np.int32)
        roots = np.ascontiguousarray(roots, np.int32)
        self._run(_claim, [owner], np.empty(self.size, np.int32), roots, len(roots))
        return owner

    @property
    def tails(self) -> np.ndarray:
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.starts))

    def undirected(self) -> Digraph:
        """With each edge in both directions, so that components are the connected ones."""
        ends = [self.tails, self.heads]
        return Digraph(self.size, np.concatenate(ends), np.concatenate(ends[::-1]))

    def successors(self, vertex: int) -> np.ndarray:
        return self.heads[self.starts[vertex] : self.starts[vertex + 1]]

    def on_cycles(self, component: np.ndarray) -> np.ndarray:
        """A mask of the vertices that lead back to themselves."""
        tails, mask = self.tails, np.zeros(self.size, bool)
        mask[tails[component[tails] == component[self.heads]]] = True
        return mask
