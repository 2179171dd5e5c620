"""Which cells hold a code for the logarithm of a value near 0 or 1 (`jit/ir/log_codes.py`)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bugs_cli.graph.graph import Graph
from bugs_cli.jit.ir.expressions import (
    Node,
    cell,
)
from bugs_cli.jit.ir.log_codes import NEAR_0, NEAR_1
from bugs_cli.jit.passes.intervals import Intervals
from bugs_cli.jit.traced import elementwise

DECODING = ("log_near_0", "log_near_1")  # the operation that reads a code, for each end
_LONGEST_COMPLEMENT = 32
_Places = tuple[np.ndarray, ...]


class Codes:
    """Which cells hold codes: those of coded plates, and logical nodes that `logarithms` adds."""

    def __init__(self, graph: Graph, intervals: Intervals) -> None:
        self.intervals, plates = intervals, [plate for plate in graph.rolled if any(plate.coded)]
        # In both arrays, a spare entry stands for every cell that is allocated later.
        self.coded = np.zeros((2, graph.arena.size + 1), bool)  # for each end
        self.logs_of_sums = np.zeros(graph.arena.size + 1, np.int32)  # the cell of each sum's log
        for plate in plates:
            self.coded[:, plate.unknown_cells.ravel()] = np.array(plate.coded)[:, None]
        self._simplexes = [plate.unknown_cells for plate in plates if plate.distribution.axes]

    def is_coded(self, reference: Node, end: int) -> bool:
        """Whether to decode the reference's distance from `end`, which is 0 or 1.

        Decoding is right for ordinary values too, if they lie on the right side of the end.
        """
        leaf = reference.args[1] if reference.op == "pick" else reference
        if leaf.op != "cell":
            return False
        coded = self.coded[end].take(leaf.array, mode="clip")
        if coded.all() or not coded.any():
            return bool(coded.all())
        low, high = self.intervals(leaf)
        return high <= 1 if end else low >= 0

    def _near_ends(self, cells: np.ndarray, values: np.ndarray) -> Iterator[tuple[int, _Places]]:
        """For each end, where the values of coded cells (the last axis) are within its edge."""
        for end, code in enumerate((NEAR_0, NEAR_1)):
            columns = np.flatnonzero(self.coded[end].take(cells, mode="clip"))
            *rows, found = np.nonzero(np.abs(values[..., columns] - end) < code.edge)
            if len(found):
                yield end, (*rows, columns[found])

    def to_numbers(self, cells: np.ndarray, values: np.ndarray) -> None:
        """Replace each code among the cells' values by the double nearest to what it stands for."""
        for end, places in self._near_ends(cells, values):
            distance = np.exp(elementwise(DECODING[end], values[places]))
            values[places] = 1 - distance if end else distance

    def have_lost_logs(self, cells: np.ndarray, numbers: np.ndarray) -> bool:
        """Whether some of these plain numbers were codes, so that no chain can resume from them."""
        return any(True for _ in self._near_ends(cells, numbers))

    def log_of_sum(self, node: Node) -> Node | None:
        """The cells that hold its logarithm, if the node is a long sum of codes."""
        if node.op != "cell":
            return None
        found = self.logs_of_sums.take(node.array, mode="clip")
        return cell(found) if found.all() else None

    def rest_of_simplex(self, leaf: Node) -> list[Node]:
        """The other elements, if the leaf is of one short Dirichlet plate."""
        for cells in self._simplexes:
            size = cells.shape[1]
            if size <= _LONGEST_COMPLEMENT and np.isin(leaf.array, cells).all():
                order = np.argsort(cells, axis=None)
                row, place = divmod(order[np.searchsorted(cells.ravel()[order], leaf.array)], size)
                return [cell(cells[row, (place + k) % size]) for k in range(1, size)]
        return []

    def holds_code(self, leaf: Node) -> np.ndarray:
        is_sum = self.logs_of_sums.take(leaf.array, mode="clip") > 0
        return is_sum | self.coded.take(leaf.array, 1, mode="clip").any(0)
