"""Drawing a scenario's unknown nodes from their parents, some of which a posterior supplies."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.graph.generating import can_draw
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.variables import UNKNOWN
from bugs_cli.inference.freezing import FITTED
from bugs_cli.inference.replay import Replay, States
from bugs_cli.inference.scenarios import Scenario
from bugs_cli.jit.grouping import join
from bugs_cli.jit.routines import SIDE_STREAM
from bugs_cli.jit.traced import Traced
from bugs_cli.sampling.factors import Logic
from bugs_cli.sampling.recording import forward_draws
from bugs_cli.sampling.roles import assign_roles, cells_of


class Forward:
    """Draws of the `wanted` cells. `needs` are the cells of the `fitted` graph that they take."""

    def __init__(self, scenario: Scenario, wanted: np.ndarray, fitted: Graph | None = None) -> None:
        self.graph = graph = scenario.graph
        pairs = list(_carried(scenario, fitted)) if fitted else []
        sources, targets = join(pair[0] for pair in pairs), join(pair[1] for pair in pairs)
        carried = np.zeros(graph.parents.size, bool)
        carried[targets] = True
        needed = graph.parents.reach(wanted[~carried[wanted]], carried)
        self.plates = [
            part
            for plate in graph.plates
            if not plate.observed
            for part in plate.where(needed[plate.unknown_cells].any(1))
        ]
        self.plates.sort(key=lambda plate: graph.depth[plate.heads].min())
        for plate in self.plates:
            _check(graph, plate, carried)
        logic = Logic(graph)
        self._replay = Replay(logic, forward_draws(logic, self.plates, SIDE_STREAM), wanted)
        read = self._replay.reads[targets]
        self.needs, self._targets = sources[read], targets[read]

    def draw(self, parents: np.ndarray, seed: np.random.SeedSequence) -> np.ndarray:
        """One draw for each of `parents`, which is (chains, draws, the cells of `needs`)."""
        return self._replay.at(States(self._targets, parents), seed)

    def notices(self) -> list[Notice]:
        found = {
            plate.variable.name: plate.statement.span
            for plate in self.plates
            if plate.bounding in ("censored", "confined")
            and any(isinstance(param, Traced) for param in plate.params)
        }
        words = (
            "is drawn inside its bounds given its parents; in a run the bounds also bear on them"
        )
        return [Notice(f"{name} {words}", span) for name, span in found.items()]


def _carried(scenario: Scenario, fitted: Graph) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Cells that the posterior informs, and those of the same elements in the scenario."""
    informed = fitted.tape.mask(cells_of(assign_roles(fitted).free))
    for name, variable in scenario.graph.variables.items():
        old = fitted.variables.get(name.removesuffix(FITTED))
        if old is None or name in scenario.fresh or len(old.shape) != len(variable.shape):
            continue
        shared = tuple(map(slice, np.minimum(old.shape, variable.shape).astype(int)))
        sources, targets = np.ravel(old.cells[shared]), np.ravel(variable.cells[shared])
        kept = variable.roles[targets - variable.offset] == UNKNOWN
        kept &= informed[sources] | name.endswith(FITTED)
        yield sources[kept], targets[kept]


def _check(graph: Graph, plate: Plate, carried: np.ndarray) -> None:
    node, statement = plate.variable.element(plate.heads[0]), plate.statement
    name, hint = (
        statement.distribution.name,
        f"give it a value with --fix {plate.variable.name}=...",
    )
    if (graph.cycles[plate.heads] >= 0).any():
        why = "it lies on a cycle of nodes whose distributions refer to each other"
    elif carried[plate.unknown_cells].any():
        why, hint = f"its {name} node is longer than the one that was fitted", ""
    elif name == "dloglik":
        why, hint = "dloglik gives a likelihood, and no distribution", ""
    elif not plate.distribution.proper:
        why, hint = f"{name} is an improper prior", f"{hint}, or give it a proper prior"
    elif not can_draw(plate):
        why = f"there is no direct way to draw from {name} as it is used here"
    else:
        return
    raise BugsError(f"{node} cannot be drawn, because {why}", statement.span, hint=hint)
