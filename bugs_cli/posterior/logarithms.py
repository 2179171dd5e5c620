"""Which cells hold codes for their logarithms (see `graph/underflow.py`), and who reads them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeGuard

import numpy as np

from bugs_cli.graph.graph import Graph
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.definitions import Definitions, Family, mark_reads
from bugs_cli.jit.ir.expressions import (
    ONE,
    Node,
    apply,
    cell,
    cells_in,
    select,
    transform,
    walk,
)
from bugs_cli.jit.ir.log_codes import NEAR_0, NEAR_1
from bugs_cli.jit.ir.programs import Definition, Kernel
from bugs_cli.jit.passes.inlining import Inliner
from bugs_cli.jit.passes.intervals import Intervals
from bugs_cli.jit.traced import Traced, elementwise, node_of, write
from bugs_cli.library.logs import log_sum
from bugs_cli.posterior.decoding import DECODING, PRODUCTS, Reading

_LONGEST_COMPLEMENT = 32
_Places = tuple[np.ndarray, ...]


class _LongSum(NamedTuple):
    cells: np.ndarray
    length: int
    log_of_summand: Node


def _is_sum(definition: Definition) -> TypeGuard[Kernel]:
    return isinstance(definition, Kernel) and definition.effects[0].mode == "add"


class Codes:
    """The cells that hold codes: those of the marked plates, and products and ratios of them."""

    def __init__(self, graph: Graph, intervals: Intervals) -> None:
        self.intervals, self._arena, arena = intervals, graph.arena, graph.arena
        self._plates = graph.plates
        self._logs_of_sums = np.zeros(arena.size + 1, np.int32)
        plates = [plate for plate in graph.plates if any(plate.coded)]
        # For each end. A spare entry stands for every cell that is allocated later.
        self._coded = np.zeros((2, arena.size + 1), bool)
        for plate in plates:
            self._coded[:, plate.unknown_cells.ravel()] = np.array(plate.coded)[:, None]
        self._simplexes = [plate.unknown_cells for plate in plates if plate.distribution.axes]
        # A count keeps its rate or probability from underflow, or else does not read its log.
        self._counts = np.zeros(arena.size + 1, bool)
        for plate in graph.plates:
            distribution = plate.distribution
            if distribution.discrete and not any(param.axes for param in distribution.params):
                self._counts[plate.heads] = True

    def is_coded(self, reference: Node, end: int) -> bool:
        """Decoding leaves ordinary values as they are, so a few of them among the rows are fine."""
        leaf = reference.args[1] if reference.op == "pick" else reference
        if leaf.op != "cell":
            return False
        coded = self._coded[end].take(leaf.array, mode="clip")
        if coded.all() or not coded.any():
            return bool(coded.all())
        low, high = self.intervals(leaf)
        return high <= 1 if end else low >= 0

    def _near_ends(self, cells: np.ndarray, values: np.ndarray) -> Iterator[tuple[int, _Places]]:
        """For each end, where the values of coded cells (the last axis) are within its edge."""
        for end, code in enumerate((NEAR_0, NEAR_1)):
            columns = np.flatnonzero(self._coded[end].take(cells, mode="clip"))
            *rows, found = np.nonzero(np.abs(values[..., columns] - end) < code.edge)
            if len(found):
                yield end, (*rows, columns[found])

    def to_numbers(self, cells: np.ndarray, values: np.ndarray) -> None:
        """Replace each code among the cells' values by the double nearest to what it stands for."""
        for end, places in self._near_ends(cells, values):
            distance = np.exp(elementwise(DECODING[end], values[places]))
            values[places] = 1 - distance if end else distance

    def have_lost_logs(self, cells: np.ndarray, numbers: np.ndarray) -> bool:
        """Whether some of these plain numbers were codes, and so cannot serve as a state."""
        return any(True for _ in self._near_ends(cells, numbers))

    def log_of_sum(self, node: Node) -> Node | None:
        """The cells that hold its logarithm, if the node is a long sum of codes."""
        if node.op != "cell":
            return None
        found = self._logs_of_sums.take(node.array, mode="clip")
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

    def _reads_codes(self, kernel: Kernel) -> bool:
        return any(self._holds_code(leaf).any() for leaf in kernel.leaves)

    def _holds_code(self, leaf: Node) -> np.ndarray:
        is_sum = self._logs_of_sums.take(leaf.array, mode="clip") > 0
        return is_sum | self._coded.take(leaf.array, 1, mode="clip").any(0)

    def decoded(self, kernel: Kernel) -> Kernel:
        if not self._reads_codes(kernel):
            return kernel
        sums = not self._counts.take(kernel.writes()[0], mode="clip").all()
        return kernel.with_values([Reading(self, v, sums).exact[v] for v in kernel.values])

    def _is_made_of_codes(self, value: Node) -> bool:
        """Whether it is arithmetic on coded cells alone, and cannot be negative."""
        return all(
            bool(self._holds_code(node).all())
            if node.op == "cell"
            else (node.array >= 0).all()
            if node.op == "const"
            else node.op in (*PRODUCTS, "add", "sqrt", "pow", "opaque")
            or (node.op == "sub" and node.args[0] is ONE and self.intervals(node)[0] >= 0)
            for node in walk(value)
        )

    def _pass_on(self, kernels: Sequence[Kernel], recursive: bool) -> list[Kernel] | None:
        """Definitions that store codes, if all of them can."""
        cells = join(kernel.writes()[0] for kernel in kernels)
        self._coded[0, cells] = recursive
        readings = [
            Reading(self, kernel.value, sums=True, stored=True)
            for kernel in kernels
            if kernel.effects[0].mode == "set" and self._is_made_of_codes(kernel.value)
        ]
        pairs = list(zip(kernels, readings, strict=False))
        able = len(pairs) == len(kernels) and all(k.value in r.extreme for k, r in pairs)
        self._coded[0, cells] = able
        if not able:
            return None
        return [kernel.with_values([reading.coded(kernel.value)]) for kernel, reading in pairs]

    def _definition(self, definition: Definition) -> Definition:
        if not isinstance(definition, Kernel) or not self._reads_codes(definition):
            return definition
        ((mode, target, value),) = definition.effects
        if mode == "need" or value.op in ("cell", "pick"):
            # A hub stands for the cells behind it, and a copy holds what they do.
            for end in (0, 1) if mode != "add" else ():
                self._coded[end, target.array] |= self.is_coded(value, end)
            return definition
        return definition.with_values([Reading(self, value, sums=True, stored=True).exact[value]])

    def _long_sum(self, kernel: Definition, summands: np.ndarray) -> _LongSum | None:
        """Reserves cells for the logs of a kernel's sums. `summands` counts those of each cell."""
        if not _is_sum(kernel) or not self._is_made_of_codes(kernel.value):
            return None
        (targets,), reading = kernel.writes(), Reading(self, kernel.value, sums=True)
        length = int(summands[targets[0]])
        sums = targets[::length]
        is_whole = np.array_equal(sums.repeat(length), targets) and (summands[sums] == length).all()
        if not is_whole or kernel.value not in reading.extreme:
            return None
        self._logs_of_sums[sums] = self._arena.allocate(len(sums))
        return _LongSum(sums, length, reading.scaled(kernel.value).log)

    def _add_logs_of_sums(self, families: list[Family], sums: dict[int, _LongSum]) -> None:
        """Each after its family, but only if a definition reads it or a distribution may."""
        arena = self._arena
        params = cells_in(*(node_of(value) for plate in self._plates for value in plate.params))
        in_params = arena.mask(*(leaf.array for leaf in params))
        Definitions(families).upstream(in_params)
        read = mark_reads(Definitions(families), arena.mask())
        for place, (cells, length, summand) in reversed(sums.items()):
            logs = self._logs_of_sums[cells]
            if not (read[logs].any() or in_params[cells].any()):
                self._logs_of_sums[cells] = 0
                continue
            read[join(leaf.array for leaf in cells_in(summand))] = True
            terms = Traced(summand, (len(cells) * length,), arena).reshape((len(cells), length))
            with arena.aside() as definitions:
                write(arena, logs, log_sum(terms))
            families[place:place] = [([definition], False) for definition in definitions]

    def definitions(self, plain: Definitions) -> Definitions:
        """Those that are written out where they are read need nothing. The others store codes."""
        families: list[Family] = []
        sums: dict[int, _LongSum] = {}
        summands = np.bincount(join(d.writes()[0] for d in plain if _is_sum(d)))
        for members, recursive in plain.families:
            kernels = [m for m in members if isinstance(m, Kernel) and m.value.op != "cell"]
            coded = None
            if len(kernels) == len(members) and any(map(self._reads_codes, kernels)):
                coded = self._pass_on(kernels, recursive)
            families.append((list(coded or map(self._definition, members)), recursive))
            if not recursive and (found := self._long_sum(members[0], summands)):
                sums[len(families)] = found
        if sums:
            self._add_logs_of_sums(families, sums)
        return Definitions(families)


class DecodingInliner(Inliner):
    """Decodes what has been written out, so that a product is seen whole under its logarithm."""

    _codes: Codes | None = None

    def decode(self, codes: Codes) -> None:
        self._codes, self.definitions = codes, codes.definitions(self.definitions)

    def expand(self, kernel: Kernel) -> list[Kernel]:
        pieces = super().expand(kernel)
        return pieces if self._codes is None else list(map(self._codes.decoded, pieces))


def without_codes(root: Node) -> Node:
    """For values that are written out in full: nothing stores them, so they need no code."""

    def inside_choices(node: Node) -> Node:
        if node.op not in DECODING or node.args[0].op != "select":
            return node
        condition, *sides = node.args[0].args
        return select(condition, *(inside_choices(apply(node.op, side)) for side in sides))

    def plain(node: Node) -> Node:
        return node.args[0] if node.op in ("near_0", "near_1") else node

    if root.op in ("near_0", "near_1"):  # the definition of a cell
        return apply(root.op, without_codes(root.args[0]), without_codes(root.args[1]))
    return transform(transform([root], inside_choices), plain)[0]
