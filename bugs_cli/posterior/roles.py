"""Which unknown nodes need a sampler, and which can simply be drawn when they are wanted."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.forward_draws import can_draw
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.grouping import join


class Roles(NamedTuple):
    observed: list[Plate]
    free: list[Plate]
    integrated: list[Plate]  # censored nodes that are no parent of any node with evidence below it
    forward: list[Plate]  # with no evidence at or below them
    simulated: list[Plate]  # taken as data, and drawn afresh after every sweep

    @property
    def unknown(self) -> list[Plate]:
        return [*self.free, *self.integrated, *self.forward, *self.simulated]


def cells_of(plates: Iterable[Plate]) -> np.ndarray:
    return join(plate.unknown_cells for plate in plates)


def assign_roles(graph: Graph, simulated: Collection[str] = ()) -> Roles:
    """`simulated` names the variables that are data in a joint distribution test (Geweke 2004)."""
    roles, evidence, unknown = Roles([], [], [], [], []), [], []
    for plate in graph.plates if simulated else graph.rolled:
        if plate.observed or plate.variable.name in simulated:
            (roles.observed if plate.observed else roles.simulated).append(plate)
            evidence.append(plate.heads)
        else:
            unknown.append(plate)
            informs = plate.is_censored or not can_draw(plate)
            evidence.append(plate.heads[informs | (graph.cycles[plate.heads] >= 0)])
    parents = graph.parents
    informed = parents.reach(join(evidence))
    is_parent = np.zeros(parents.size, bool)
    is_parent[parents.heads[informed.repeat(np.diff(parents.starts))]] = True
    for plate in unknown:
        needed = informed[plate.heads]
        roles.forward.extend(plate.where(~needed))
        if plate.is_censored and can_draw(plate) and plate.distribution.has("log_cdf"):
            roles.integrated.extend(plate.where(~is_parent[plate.heads]))
            needed = is_parent[plate.heads]
        roles.free.extend(plate.where(needed))
    return roles
