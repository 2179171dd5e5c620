"""The cases that a model explains: observed nodes, and censored ones that are known by interval."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.observables import Within
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.grouping import join
from bugs_cli.jit.nodes import cells_in
from bugs_cli.jit.traced import Traced, node_of


def _is_random(graph: Graph, plate: Plate) -> bool:
    """Whether its distribution depends on something unknown."""
    leaves = cells_in(*map(node_of, plate.params))
    return not all(graph.tape.known[leaf.array].all() for leaf in leaves)


def is_censored_case(graph: Graph, plate: Plate) -> bool:
    """As against a prior that is cut off with I(,), which is written in the same way.

    A case lies among data, has unknown parameters and has no children; any two of these decide.
    """
    if plate.observed or plate.bounding not in ("censored", "confined"):
        return False
    among_data = plate.variable.given is not None
    childless = not graph.ancestors(graph.parents_of(_informed(graph)))[plate.heads].any()
    return among_data + _is_random(graph, plate) + childless >= 2


def _informed(graph: Graph) -> np.ndarray:
    heads = (p.heads for p in graph.plates if p.observed or p.bounding in ("censored", "confined"))
    return graph.tape.mask(*heads)[: graph.size]


def is_trick(graph: Graph, plate: Plate) -> bool:
    """Whether the plate looks like the zeros or the ones trick, and so holds no real data."""
    constant = {"dpois": 0, "dloglik": 0, "dbern": 1}.get(plate.statement.distribution.name)
    if constant is None or not plate.observed:
        return False
    values = graph.tape.values[plate.variable.cells]
    return bool((values[~np.isnan(values)] == constant).all())


class Cases:
    """In the order of their variables' names, and then of their elements."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.plates: list[Plate] = []
        self.obstacles: list[Notice] = []  # evidence that has no density of its own, case by case
        self._uncounted: list[Plate] = []
        for plate in graph.plates:
            if isinstance(plate.distribution, Within):
                if _is_random(graph, plate):
                    self._pass_over(plate, "is an observed function of unknown nodes")
            elif plate.observed:
                self.plates.append(plate)
            elif not plate.unknown.all() and _has_data(plate):
                self._pass_over(plate, "is in a multivariate node that is only partly observed")
            elif is_censored_case(graph, plate):
                if plate.distribution.axes or not plate.distribution.has("log_cdf"):
                    self._pass_over(plate, "is censored, and has no distribution function")
                else:
                    self.plates.append(plate)
        self.plates.sort(key=lambda plate: plate.variable.name)
        names = sorted({plate.variable.name for plate in self.plates})
        self.heads = join(
            np.sort(join(p.heads for p in self.plates if p.variable.name == name)) for name in names
        )

    @cached_property
    def positions(self) -> np.ndarray:
        """At each case's head cell, its place among the cases."""
        positions = np.zeros(self.graph.size, np.int32)
        positions[self.heads] = np.arange(len(self.heads))
        return positions

    def _pass_over(self, plate: Plate, why: str) -> None:
        self._uncounted.append(plate)
        message = f"{plate.variable.element(plate.heads[0])} {why}"
        self.obstacles.append(Notice(message, plate.statement.span, plate.rows.label()))

    def name(self, case: int) -> str:
        head = int(self.heads[case])
        plate = next(plate for plate in self.plates if head in plate.heads)
        name = plate.variable.element(head)
        return f"the node that starts at {name}" if plate.cells[0].size > 1 else name

    @cached_property
    def observations(self) -> dict[str, np.ndarray]:
        """For each variable, rows of a cell, its least and greatest value, and 1 if discrete."""
        parts: dict[str, list[np.ndarray]] = {}
        for plate in (*self.plates, *self._uncounted):
            columns = [np.broadcast_to(c, plate.cells.shape) for c in self._columns(plate)]
            rows = np.stack(columns, axis=-1).reshape(-1, len(columns))
            parts.setdefault(plate.variable.name, []).append(rows[~np.isnan(rows[:, 1])])
        joined = {name: np.concatenate(parts[name]) for name in sorted(parts)}
        return {name: rows[np.argsort(rows[:, 0])] for name, rows in joined.items()}

    def _columns(self, plate: Plate) -> Iterator[np.ndarray | float]:
        yield plate.cells
        if plate.observed or not plate.unknown.all():
            yield from [self.graph.tape.values[plate.cells]] * 2
        else:
            for bound, far in zip(plate.support(), (-math.inf, math.inf), strict=True):
                yield far if isinstance(bound, Traced) else bound
        yield float(plate.distribution.discrete)


def _has_data(plate: Plate) -> bool:
    """Elements that the distribution itself fixes at zero are not data."""
    if plate.variable.given is None:
        return False
    free = np.broadcast_to(plate.distribution.free(*plate.params), plate.cells.shape)
    return bool((free & ~plate.unknown).any())
