"""Shadow cells: a new cell for each of some given cells, to hold its adjoint or a statistic."""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.ir.expressions import ZERO, Node, apply, cell, const, select


class Shadow:
    """Shadows are in the same order as their cells.

    Consecutive cells thus have consecutive shadows, and the shadow of a cell that is indexed at run
    time (a pick) is found by adding a constant to the offset.
    """

    def __init__(self, arena: Arena, mask: np.ndarray, definitions: Definitions) -> None:
        """Every cell that a pick among the definitions may read gets a shadow too."""
        hubs, members = definitions.hubs()
        covered = mask.copy()
        covered[members] = True
        self.cells = np.flatnonzero(covered)
        self._place = np.zeros(len(mask), np.int32)
        self._place[self.cells] = np.arange(len(self.cells))
        self._shift = np.zeros(len(mask), np.int32)
        self._shift[hubs] = self._place[members] - members
        self.arena = arena

    def layer(self) -> np.ndarray:
        """Allocate one shadow for each cell."""
        return self.arena.allocate(len(self.cells))

    def places(self, cells: np.ndarray) -> np.ndarray:
        """The positions of these cells' shadows within any layer."""
        return self._place[cells]

    def target(self, reference: Node, layer: np.ndarray) -> Node:
        """The shadow of a cell, of a pick, or of a choice between such."""
        if reference.op == "cell":
            return cell(layer[0] + self._place[reference.array])
        return apply("pick", self._offset(reference, int(layer[0])), ZERO)

    def _offset(self, reference: Node, start: int) -> Node:
        if reference.op == "cell":
            return const(start + self._place[reference.array])
        if reference.op == "pick":
            offset, hub = reference.args
            return offset + const(start + self._shift[hub.array])
        condition, *sides = reference.args
        return select(condition, *(self._offset(side, start) for side in sides))
