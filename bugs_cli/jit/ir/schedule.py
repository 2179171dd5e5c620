"""The dependence between definitions, and an order in which to run them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.jit.ir.expressions import ZERO, cell
from bugs_cli.jit.ir.programs import Call, Definition, Interleaved, Kernel, Program, Step, assign


class Cycle(Exception):
    """Cells that are defined by each other: each reads the next, and the last the first."""

    def __init__(self, cells: list[int]) -> None:
        self.cells = cells


def heads_of(definition: Definition) -> np.ndarray:
    """The head of each row: the first cell that it writes, by which the row is identified."""
    if isinstance(definition, Call):
        return definition.regions("write")[0].starts
    return definition.column(definition.effects[0].target)


def links_of(definitions: Iterable[Definition]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of some cells and, in a row for each, the cells that it is computed from."""
    for definition in definitions:
        heads = heads_of(definition)
        yield from ((heads, cells) for cells in definition.reads())
        if isinstance(definition, Call):
            rest = definition.writes()[0][:, 1:]
            yield rest.ravel(), heads.repeat(rest.shape[1])


def edges_of(definitions: Iterable[Definition]) -> tuple[np.ndarray, np.ndarray]:
    """(parents, children): an edge from each cell that is read to each that it goes into."""
    links = list(links_of(definitions))
    children = (own if read.ndim == 1 else own.repeat(read.shape[1]) for own, read in links)
    return join(read for _, read in links), join(children)


def rows_for(definitions: Iterable[Definition], wanted: np.ndarray) -> list[Definition]:
    """The rows of the definitions that write the cells of a mask."""
    chosen = []
    for definition in definitions:
        keep = wanted[heads_of(definition)]
        if keep.any():
            chosen.append(definition if keep.all() else definition.take(np.flatnonzero(keep)))
    return chosen


class Dependence:
    """Reachability among the cells of some definitions."""

    def __init__(self, definitions: Sequence[Definition], size: int) -> None:
        self.definitions, self.size = list(definitions), size

    @cached_property
    def up(self) -> Digraph:
        return Digraph(self.size, *edges_of(self.definitions)[::-1])

    @cached_property
    def down(self) -> Digraph:
        return Digraph(self.size, *edges_of(self.definitions))

    def needed_for(self, cells: np.ndarray) -> list[Definition]:
        return rows_for(self.definitions, self.up.reach(cells)) if self.definitions else []


def families(definitions: Sequence[Definition]) -> list[tuple[list[Definition], bool]]:
    """The definitions in topological order, as strongly connected groups called families.

    Each family comes with whether it is recursive, that is, whether it reads its own results.
    """
    if not definitions:
        return []
    written = [join(definition.writes()) for definition in definitions]
    cells = join(written)
    low = int(cells.min()) - 1
    writer = np.full(int(cells.max()) - low + 2, -1, np.int32)
    links: set[tuple[int, int]] = set()
    for number, own in enumerate(written):
        earlier = distinct(writer[own - low])  # several definitions may add to one cell
        links.update((number, int(other)) for other in earlier if other >= 0)
        writer[own - low] = number
    for number, definition in enumerate(definitions):
        read = writer.take(join(definition.reads()) - low, mode="clip")
        links.update((number, int(other)) for other in np.flatnonzero(np.bincount(read + 1)[1:]))
    readers, sources = np.array(sorted(links), np.int32).reshape(-1, 2).T
    component, level = Digraph(len(definitions), readers, sources).components()
    groups: dict[int, list[int]] = {}
    for number in np.argsort(level, kind="stable"):
        groups.setdefault(component[number], []).append(number)
    return [
        ([definitions[k] for k in group], len(group) > 1 or (group[0], group[0]) in links)
        for group in groups.values()
    ]


def levels_of(members: Sequence[Definition]) -> list[np.ndarray]:
    """For each row of a recursive family, the length of the longest chain of rows before it."""
    cells = distinct(join(cells for member in members for cells in member.writes()))
    parents, children = edges_of(members)
    places = np.searchsorted(cells, parents) % len(cells)
    inside = cells[places] == parents
    graph = Digraph(len(cells), np.searchsorted(cells, children[inside]), places[inside])
    component, level = graph.components()
    if (cyclic := graph.on_cycles(component)).any():
        raise Cycle(
            [int(cells[vertex]) for vertex in trace_cycle(graph, component, int(cyclic.argmax()))]
        )
    return [level[np.searchsorted(cells, heads_of(member))] for member in members]


def trace_cycle(graph: Digraph, component: np.ndarray, vertex: int) -> list[int]:
    """The vertices of a cycle within the strongly connected component of this vertex."""
    path: dict[int, int] = {}
    while vertex not in path:
        path[vertex] = len(path)
        following = graph.successors(vertex)
        vertex = int(following[component[following] == component[vertex]][0])
    return list(path)[path[vertex] :]


def _interleave(members: list[Definition]) -> Step:
    """One step that runs the rows of a recursive family, level by level."""
    levels = levels_of(members)
    pieces = []
    for number, level in enumerate(levels):
        order = np.argsort(level, kind="stable")
        members[number], level = members[number].take(order), level[order]
        starts = np.flatnonzero(np.diff(level, prepend=-1))
        ends = np.append(starts[1:], len(level))
        pieces.append(np.column_stack([level[starts], np.full(len(starts), number), starts, ends]))
        member = members[number]
        if isinstance(member, Kernel) and member.rows < 3 * len(starts):
            members[number] = Kernel(member.rows, member.effects, sequential=True)
    if len(members) == 1 and (isinstance(members[0], Call) or members[0].sequential):
        return members[0]
    table = np.concatenate(pieces)
    return Interleaved(tuple(members), table[np.argsort(table[:, 0], kind="stable"), 1:])


def clear(cells: np.ndarray) -> Program:
    """Steps that set the cells to zero. Long runs of consecutive cells get kernels of their own."""
    cells = distinct(cells)
    breaks = np.flatnonzero(np.diff(cells) > 1) + 1
    runs = np.split(cells, breaks) if len(breaks) < 20 else []
    long = [run for run in runs if len(run) > 8]
    rest = join(run for run in runs if len(run) <= 8) if long else cells
    return [assign(len(run), cell(run), ZERO) for run in (*long, rest) if len(run)]


def sums_in(definitions: Iterable[Definition]) -> np.ndarray:
    """The cells that the definitions add to, which must be cleared before they run."""
    kernels = (d for d in definitions if isinstance(d, Kernel))
    return join(e.target.array for k in kernels for e in k.effects if e.mode == "add")


def in_order(definitions: Sequence[Definition]) -> Program:
    """Steps that run each row after the rows it reads. Sums must be cleared beforehand."""
    return [
        _interleave(members) if recursive else members[0]
        for members, recursive in families(definitions)
    ]


def schedule(definitions: Sequence[Definition]) -> Program:
    """A program that computes all the definitions."""
    return clear(sums_in(definitions)) + in_order(definitions)
