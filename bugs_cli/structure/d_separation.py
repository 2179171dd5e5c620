"""Conditional independence, read off the model's graph by d-separation.

The search for an active trail is the Bayes-ball algorithm (Shachter, 1998), run breadth first so
that the trail is a shortest one. A logical node whose parents are all given counts as given.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csgraph, csr_array

from bugs_cli.errors import BugsError
from bugs_cli.graph.folding import is_draw
from bugs_cli.graph.freeing import with_data_freed
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.variables import OBSERVED
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.programs import Call
from bugs_cli.language.syntax import Reference
from bugs_cli.structure.hidden_data import HiddenData


class Network:
    """The model as a directed acyclic graph.

    Each cell has a vertex, whether it is observed or not. A group of cells that is drawn or
    computed as a whole has one more vertex, which is the parent of them all.
    """

    def __init__(self, fitted: Graph) -> None:
        if (fitted.cycles >= 0).any():
            plate = next(p for p in fitted.plates if (fitted.cycles[p.heads] >= 0).any())
            message = f"{plate.variable.name} is on a cycle, where d-separation does not apply"
            raise BugsError(message, plate.statement.span)
        self.fitted = fitted
        self.graph, self.kept = with_data_freed(fitted)  # `kept` variables count as given
        graph, self.size = self.graph, self.graph.parents.size
        self.whole_nodes: list[tuple[int, str]] = []  # the first vertex of a plate's, and its name
        groups, random = [], [join(d.writes()) for d in graph.arena.definitions if is_draw(d)]
        for plate in graph.plates:
            if plate.distribution.axes and not plate.observed:
                self.whole_nodes.append((self.size, plate.statement.target.span.text))
                groups.append((plate.unknown_cells, self._new_vertices(plate.count)))
                random.append(groups[-1][1])
            elif not plate.observed:
                random.append(plate.heads)
        for call in graph.arena.definitions:
            if isinstance(call, Call):
                groups.append((call.writes()[0], self._new_vertices(call.rows)))
        self.hidden = hidden = HiddenData(fitted, self._new_vertices, self._moved)
        self.random = self._mask(join([*random, *hidden.random]))
        children, parents = self._edges(groups)
        for own, twins in hidden.stand_ins:
            twin_of = np.full(self.size, -1, np.int32)
            twin_of[own] = twins
            hidden.children.append(twin_of[children][twin_of[children] >= 0])
            hidden.parents.append(parents[twin_of[children] >= 0])
        self.children = join([children, *hidden.children])
        self.parents = join([parents, *hidden.parents])
        self.up = Digraph(self.size, self.children, self.parents)
        self.down = Digraph(self.size, self.parents, self.children)

    def _new_vertices(self, count: int) -> np.ndarray:
        self.size += count
        return np.arange(self.size - count, self.size, dtype=np.int32)

    def _mask(self, vertices: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.size, bool)
        mask[vertices] = True
        return mask

    def _edges(self, groups: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        """The child and the parent of each edge.

        In the model's graph the first cell of a group stands for the group. A query can give that
        cell alone, so here its edges move to the group's own vertex.
        """
        edges = self.graph.parents
        owner = np.arange(edges.size, dtype=np.int32)
        for cells, wholes in groups:
            owner[cells], owner[cells[:, 0]] = -1, wholes
        children = owner.repeat(np.diff(edges.starts))
        members = [cells for cells, _ in groups]
        behind = [wholes.repeat(cells.shape[1]) for cells, wholes in groups]
        kept = children >= 0
        return join([children[kept], *members]), join([edges.heads[kept], *behind])

    def cells(self, references: Iterable[Reference]) -> np.ndarray:
        references = list(references)
        for reference in references:
            if reference.name == "deviance" and "deviance" not in self.graph.variables:
                raise BugsError("the deviance is not a node of the graph")
        # Indices are read in the fitted graph, where they may follow from observed nodes.
        chosen = [self.fitted.select(reference) for reference in references]
        found = [self._moved(selection.variable, selection.cells) for selection in chosen]
        for selection in chosen:
            places = selection.cells - self.fitted.variables[selection.variable].offset
            found.append(self.hidden.standing_for(selection.variable, places))
        return join(found)

    def _moved(self, name: str, cells: np.ndarray) -> np.ndarray:
        """The vertices that stand for these cells of the fitted graph."""
        if name not in self.graph.variables:  # data that the model does not read
            return cells[:0]
        return cells - self.fitted.variables[name].offset + self.graph.variables[name].offset

    def observed(self) -> np.ndarray:
        variables = self.fitted.variables.values()
        found = [self._moved(v.name, v.cells.ravel()[v.roles == OBSERVED]) for v in variables]
        for name, (variable, _) in self.hidden.twins.items():
            found.append(self.hidden.standing_for(name, np.arange(variable.size)))
        return join(found)

    def _has_data(self, plate: Plate) -> bool:
        return plate.variable.name in self.kept and not plate.unknown.all()

    def _evidence(self) -> np.ndarray:
        """The nodes that make their parents dependent whatever is given, such as constraints."""
        meanings = self.fitted.meanings
        plates = [plate for plate in self.fitted.plates if plate.bounding == "censored"]
        confiners = (plate for plate, _ in meanings.usage.confiners)
        plates += meanings.plates(Meaning.CONSTRAINT, among=confiners)
        plates += meanings.plates(Meaning.CONSTRAINT)
        plates += [p for p in meanings.plates(Meaning.TRICK) if not meanings.usage.arrays_in(p)]
        return join(
            [
                *(self._moved(plate.variable.name, plate.heads) for plate in plates),
                *(self._moved(plate.variable.name, plate.unknown_cells) for plate in plates),
                *(plate.heads for plate in self.graph.plates if self._has_data(plate)),
            ]
        )

    def _with_copies(self, given: np.ndarray) -> np.ndarray:
        """Add the transformed data that are computed from given nodes alone."""
        if not self.hidden.copies:
            return given
        barrier, ends = self._mask(given), np.diff(self.down.starts) == 0
        pending = self.up.reach(np.flatnonzero(ends & self.random & ~barrier), barrier)
        return join([given, *(own[~pending[twins]] for own, twins in self.hidden.copies)])

    def trail(self, first: np.ndarray, second: np.ndarray, given: np.ndarray) -> str | None:
        """A shortest active trail from some cell of `first` to one of `second`, if there is any."""
        given = self._with_copies(given)
        barrier = self._mask(join([given, np.flatnonzero(self.graph.arena.known)]))
        # A logical node whose parents are all given is as good as given.
        free = self.down.reach(np.flatnonzero(self.random & ~barrier), barrier)
        informed = self.up.reach(join([given, self._evidence()]))
        # State v is vertex v reached from a child, and state v + size is v reached from a parent.
        size, child, parent = self.size, self.children, self.parents
        starts = first[free[first]]
        moves = [
            (np.full(len(starts), 2 * size), starts),
            (child[free[child]], parent[free[child]]),
            (parent[free[parent]], child[free[parent]] + size),
            (parent[free[parent]] + size, child[free[parent]] + size),
            (child[informed[child]] + size, parent[informed[child]]),
        ]
        tails, tips = (join(side) for side in zip(*moves, strict=True))
        matrix = csr_array((np.ones(len(tails), bool), (tails, tips)), (2 * size + 1,) * 2)
        order, before = csgraph.breadth_first_order(matrix, 2 * size)
        ends = order[1:][(self._mask(second) & free)[order[1:] % size]]
        if not len(ends):
            return None
        states = [int(ends[0])]
        while before[states[-1]] != 2 * size:
            states.append(int(before[states[-1]]))
        return self._written(states[::-1], free, informed)

    def _written(self, states: Sequence[int], free: np.ndarray, informed: np.ndarray) -> str:
        """The trail as text.

        A vertex without a name is left out. Where the trail turns at one, a named neighbour is
        shown instead.
        """
        parts: list[str] = []
        for state, following in zip(states, [*states[1:], None], strict=True):
            downwards, vertex = divmod(state, self.size)
            turning = following is not None and downwards != following // self.size
            while turning and not self._name(vertex) and (downwards or not self.random[vertex]):
                near, wanted = (self.down, informed) if downwards else (self.up, free)
                vertex = int(next(v for v in near.successors(vertex) if wanted[v]))
            if name := self._name(vertex) or (turning and self._whole_name(vertex)):
                parts += [] if parts[-1:] == [name] else ["->" if downwards else "<-", name]
        return " ".join(parts[1:])

    def _name(self, vertex: int) -> str:
        return self.graph.name_at(vertex) or self.hidden.name(vertex)

    def _whole_name(self, vertex: int) -> str:
        names = [name for start, name in self.whole_nodes if start <= vertex]
        return names[-1] if names else "(a replicate)"
