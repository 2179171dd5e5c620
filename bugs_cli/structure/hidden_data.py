"""Data that have no distribution of their own, as further vertices of a network.

The y in `z[i] <- log(y[i])`, in a zeros trick or in the bounds of a latent value is no constant:
it is the observation. Each such element becomes a child of the nodes whose statements read it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from bugs_cli.graph.builder import Builder
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.sources import builders, readings
from bugs_cli.graph.variables import OBSERVED, UNKNOWN, Piece, Variable
from bugs_cli.jit.grouping import join
from bugs_cli.language.names import variables
from bugs_cli.language.syntax import Expression, Logical


class HiddenData:
    """Gives each element that is involved a twin, which is an extra vertex of the network."""

    def __init__(
        self,
        fitted: Graph,
        new_vertices: Callable[[int], np.ndarray],
        own_vertices: Callable[[str, np.ndarray], np.ndarray],
    ) -> None:
        self.fitted, self._new, self._own = fitted, new_vertices, own_vertices
        self.twins: dict[str, tuple[Variable, np.ndarray]] = {}
        self.children: list[np.ndarray] = []
        self.parents: list[np.ndarray] = []
        self.random: list[np.ndarray] = []
        self.copies: list[tuple[np.ndarray, np.ndarray]] = []  # transformed data, and their twins
        self.stand_ins: list[
            tuple[np.ndarray, np.ndarray]
        ] = []  # nodes, and twins with their parents
        meanings, names = fitted.meanings, set[str]()
        for plate in meanings.plates(Meaning.TRICK, Meaning.CENSORED):
            texts, bounds = plate.statement.distribution.arguments, plate.statement.bounds
            if meanings.of(plate) == Meaning.CENSORED:
                texts = tuple(filter(None, (bounds.lower, bounds.upper))) if bounds else ()
            if texts:
                self._stand_in(plate, texts)
                names |= variables(texts)
        for plate in meanings.plates(Meaning.OBSERVED, Meaning.RECORD, Meaning.FUNCTION):
            if (name := plate.variable.name) in meanings.usage.spellings.logical:
                names.add(name)
                cells = plate.cells.ravel()
                self.copies.append((self._own(name, cells), self._twin(plate.variable, cells)))
                self._link(*self.copies[-1])
                self.random.append(self.copies[-1][1])
        names = meanings.usage.spellings.behind(names)
        for builder in builders(fitted) if names else ():
            for name in sorted(names & builder.definers.keys()):
                for piece in builder.variables[name].pieces:
                    if isinstance(statement := piece.statement, Logical):
                        self._read(builder, builder.variables[name], piece, [statement.value])

    def standing_for(self, name: str, places: np.ndarray) -> np.ndarray:
        """The twins of those of these elements that the model takes for constants."""
        if name not in self.twins:
            return join([])
        if (variable := self.fitted.variables.get(name)) is not None:
            constant = self.fitted.arena.known[variable.offset + places]
            places = places[constant & (variable.roles[places] != OBSERVED)]
        return self.twins[name][1][places]

    def name(self, vertex: int) -> str:
        for variable, twins in self.twins.values():
            if twins[0] <= vertex <= twins[-1] and vertex in join(self.random):
                return variable.element(variable.offset + vertex - twins[0])
        return ""

    def _twin(self, variable: Variable, cells: np.ndarray) -> np.ndarray:
        if variable.name not in self.twins:
            self.twins[variable.name] = variable, self._new(variable.size)
        return self.twins[variable.name][1][cells - variable.offset]

    def _link(self, parents: np.ndarray, children: np.ndarray) -> None:
        parents, children = np.broadcast_arrays(parents, children)
        self.parents.append(parents.ravel())
        self.children.append(children.ravel())

    def _stand_in(self, plate: Plate, texts: Iterable[Expression]) -> None:
        """Give a trick's node, or a censored one, a twin with the same parents.

        The data hang on the twin, because to be given the node's own value is not to be given the
        data.
        """
        variable, heads = plate.variable, plate.heads
        own, twins = self._own(variable.name, heads), self._twin(variable, heads)
        self.stand_ins.append((own, twins))
        self.random.append(twins)
        if not plate.observed:
            self._link(own, twins)
        piece = Piece(variable, plate.statement, plate.rows, heads)
        self._read(self.fitted.builder, variable, piece, texts)

    def _read(
        self, builder: Builder, reader: Variable, piece: Piece, texts: Iterable[Expression]
    ) -> None:
        """Make the elements that the expressions read the children of the twin of their reader."""
        computed = isinstance(piece.statement, Logical)
        for own, variable, cells in readings(builder, piece, texts):
            # A vertex between the two sides saves an edge for each pair of their elements.
            between = self._new(len(cells))[:, None]
            self._link(self._twin(reader, own), between)
            between = np.broadcast_to(between, cells.shape)
            roles, known = variable.roles[cells - variable.offset], builder.arena.known[cells]
            in_model = builder is self.fitted.builder
            stochastic = np.isin(roles, (OBSERVED, UNKNOWN)) & in_model
            twins = self._twin(variable, cells)
            self._link(between[~stochastic], twins[~stochastic])
            self.random.append(twins[known & ~stochastic])
            if computed and builder.arena.known[own].all():
                self._link(between[stochastic], self._own(variable.name, cells[stochastic]))
