"""The edges between cells, gathered and walked without holding several copies of them."""

from __future__ import annotations

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import cells_in
from bugs_cli.jit.ir.schedule import links_of
from bugs_cli.jit.routines import Ints, routine
from bugs_cli.jit.traced import Traced

Edges = tuple[np.ndarray, np.ndarray]  # children, and for each its parent or its row of parents
FEW_EDGES = 500_000  # up to here, sorting them is quicker than compiling


@routine
def _count(ends: Ints, tails: Ints, count: int) -> None:
    for k in range(count):
        ends[tails[k]] += 1


@routine
def _file(ends: Ints, heads: Ints, tails: Ints, tips: Ints, count: int) -> None:
    for k in range(count - 1, -1, -1):
        ends[tails[k]] -= 1
        heads[ends[tails[k]]] = tips[k]


def _digraph(starts: np.ndarray, heads: np.ndarray) -> Digraph:
    graph = Digraph(0, join([]), join([]))
    graph.size, graph.starts, graph.heads = len(starts) - 1, starts, heads
    return graph


def parent_graph(arena: Arena, plates: list[Plate]) -> Digraph:
    """Edges from each cell to the unknown ones that it is computed or drawn from.

    A multivariate node's cells lead to its head. Vertices past the cells stand for arrays that
    every row of a plate reads, which would otherwise need an edge for each row and element.
    """
    batches, size = list(links_of(arena.definitions)), arena.size
    for plate in plates:
        heads = plate.heads
        if not plate.observed and plate.distribution.axes:
            rest = plate.unknown_cells[:, 1:]
            batches.append((rest.ravel(), heads.repeat(rest.shape[1])))
        for value in plate.inputs:
            for leaf in cells_in(value.node) if isinstance(value, Traced) else ():
                if len(leaf.shape) == value.ndim:
                    batches.append((heads, leaf.array))
                elif leaf.shape:
                    hub = np.array([size], np.int32)
                    batches += [(hub, leaf.array[None]), (heads, np.broadcast_to(hub, len(heads)))]
                    size += 1
                else:
                    batches.append((heads, np.broadcast_to(leaf.array, len(heads))))
    unknown = np.append(~arena.known, np.ones(size - arena.size, bool))

    def live(children: np.ndarray, parents: np.ndarray) -> Edges:
        tails, tips = children.repeat(parents.size // max(len(children), 1)), parents.ravel()
        kept = unknown[tips]
        return tails[kept].astype(np.int32, copy=False), tips[kept].astype(np.int32, copy=False)

    if sum(parents.size for _, parents in batches) <= FEW_EDGES:
        pairs = [live(*batch) for batch in batches]
        return Digraph(size, join(pair[0] for pair in pairs), join(pair[1] for pair in pairs))
    from bugs_cli.jit.codegen.native import call_routine  # loads LLVM

    ends = np.zeros(size + 1, np.int32)
    for batch in batches:
        tails, _ = live(*batch)
        call_routine(_count, ends, tails, len(tails))
    np.cumsum(ends, dtype=np.int32, out=ends)
    found = np.empty(ends[-1], np.int32)
    for batch in reversed(batches):
        tails, tips = live(*batch)
        call_routine(_file, ends, found, tails, tips, len(tails))
    return _digraph(ends, found)


def depths(graph: Digraph) -> np.ndarray | None:
    """The longest path from each vertex, or None if there is a cycle.

    Most cells of a large model are data, with no edges at all, and are left out of the walk.
    """
    linked = graph.starts[1:] > graph.starts[:-1]
    linked[graph.heads] = True
    vertices = np.flatnonzero(linked).astype(np.int32)
    numbers = np.zeros(graph.size, np.int32)
    numbers[vertices] = np.arange(len(vertices), dtype=np.int32)
    small = _digraph(np.append(graph.starts[vertices], graph.starts[-1]), numbers[graph.heads])
    component, level = small.components()
    if (component.repeat(np.diff(small.starts)) == component[small.heads]).any():
        return None
    numbers[vertices] = level
    return numbers
