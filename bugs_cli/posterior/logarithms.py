"""Rewriting a model's definitions and terms so that they read and pass on coded logarithms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeGuard

import numpy as np

from bugs_cli.graph.graph import Graph
from bugs_cli.jit.grouping import groups_of, join
from bugs_cli.jit.ir.definitions import Definitions, Family, mark_reads
from bugs_cli.jit.ir.expressions import ONE, Node, apply, cells_in, select, transform, walk
from bugs_cli.jit.ir.programs import Definition, Kernel
from bugs_cli.jit.passes.inlining import Inliner
from bugs_cli.jit.traced import Traced, node_of, write
from bugs_cli.library.logs import log_sum
from bugs_cli.posterior.coded_cells import DECODING, Codes
from bugs_cli.posterior.decoding import PRODUCTS, Reading


class _LongSum(NamedTuple):
    place: int  # in the list of families, just after the sum
    cells: np.ndarray
    length: int
    log_of_summand: Node


def _is_sum(definition: Definition) -> TypeGuard[Kernel]:
    return isinstance(definition, Kernel) and definition.effects[0].mode == "add"


class _Decoder:
    """Rewrites definitions and terms, and adds to `codes` the cells that come to hold codes."""

    def __init__(self, graph: Graph, codes: Codes) -> None:
        self.codes, self._plates, self._arena = codes, graph.rolled, graph.arena
        # The term of a count needs no exact log of a sum: a positive count keeps its rate or
        # probability from underflow, and a count of 0 does not read that log.
        self._counts = np.zeros(graph.arena.size + 1, bool)
        for plate in graph.rolled:
            distribution = plate.distribution
            if distribution.discrete and not any(param.axes for param in distribution.params):
                self._counts[plate.heads] = True

    def _reads_codes(self, kernel: Kernel) -> bool:
        return any(self.codes.holds_code(leaf).any() for leaf in kernel.leaves)

    def decoded(self, kernel: Kernel) -> Kernel:
        if not self._reads_codes(kernel):
            return kernel
        sums = not self._counts.take(kernel.writes()[0], mode="clip").all()
        return kernel.with_values([Reading(self.codes, v, sums).exact[v] for v in kernel.values])

    def _is_made_of_codes(self, value: Node) -> bool:
        """Whether it is arithmetic on coded cells alone, and cannot be negative."""
        return all(
            bool(self.codes.holds_code(node).all())
            if node.op == "cell"
            else (node.array >= 0).all()
            if node.op == "const"
            else node.op in (*PRODUCTS, "add", "sqrt", "pow", "opaque")
            or (node.op == "sub" and node.args[0] is ONE and self.codes.intervals(node)[0] >= 0)
            for node in walk(value)
        )

    def _storing_codes(self, kernels: Sequence[Kernel], recursive: bool) -> list[Kernel] | None:
        """The kernels rewritten to store codes, or None unless all of them can."""
        cells = join(kernel.writes()[0] for kernel in kernels)
        self.codes.coded[0, cells] = recursive
        readings = [
            Reading(self.codes, kernel.value, sums=True, stored=True)
            for kernel in kernels
            if kernel.effects[0].mode == "set" and self._is_made_of_codes(kernel.value)
        ]
        pairs = list(zip(kernels, readings, strict=False))
        able = len(pairs) == len(kernels) and all(k.value in r.extreme for k, r in pairs)
        self.codes.coded[0, cells] = able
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
                self.codes.coded[end, target.array] |= self.codes.is_coded(value, end)
            return definition
        reading = Reading(self.codes, value, sums=True, stored=True)
        return definition.with_values([reading.exact[value]])

    def _long_sums(
        self, kernel: Definition, summands: np.ndarray, place: int
    ) -> Iterator[_LongSum]:
        """Reserves cells for the logs of a kernel's sums. `summands` counts those of each cell."""
        if not _is_sum(kernel) or not self._is_made_of_codes(kernel.value):
            return
        for rows in groups_of(summands[kernel.writes()[0]]):
            part = kernel.take(rows)
            (targets,), reading = part.writes(), Reading(self.codes, part.value, sums=True)
            length = int(summands[targets[0]])
            sums = targets[::length]
            if np.array_equal(sums.repeat(length), targets) and part.value in reading.extreme:
                self.codes.logs_of_sums[sums] = self._arena.allocate(len(sums))
                yield _LongSum(place, sums, length, reading.scaled(part.value).log)

    def _add_logs_of_sums(self, families: list[Family], sums: list[_LongSum]) -> None:
        """Define the log of each sum after the sum, if a definition or a distribution reads it."""
        arena = self._arena
        params = cells_in(*(node_of(value) for plate in self._plates for value in plate.params))
        in_params = arena.mask(*(leaf.array for leaf in params))
        Definitions(families).upstream(in_params)
        read = mark_reads(Definitions(families), arena.mask())
        for place, cells, length, summand in reversed(sums):
            logs = self.codes.logs_of_sums[cells]
            if not (read[logs].any() or in_params[cells].any()):
                self.codes.logs_of_sums[cells] = 0
                continue
            read[join(leaf.array for leaf in cells_in(summand))] = True
            terms = Traced(summand, (len(cells) * length,), arena).reshape((len(cells), length))
            with arena.aside() as definitions:
                write(arena, logs, log_sum(terms))
            families[place:place] = [([definition], False) for definition in definitions]

    def definitions(self, plain: Definitions) -> Definitions:
        """The definitions, rewritten so that products and ratios of codes are stored as codes."""
        families: list[Family] = []
        sums: list[_LongSum] = []
        summands = np.bincount(join(d.writes()[0] for d in plain if _is_sum(d)))
        for members, recursive in plain.families:
            kernels = [m for m in members if isinstance(m, Kernel) and m.value.op != "cell"]
            coded = None
            if len(kernels) == len(members) and any(map(self._reads_codes, kernels)):
                coded = self._storing_codes(kernels, recursive)
            families.append((list(coded or map(self._definition, members)), recursive))
            if not recursive:
                sums += self._long_sums(members[0], summands, len(families))
        if sums:
            self._add_logs_of_sums(families, sums)
        return Definitions(families)


class DecodingInliner(Inliner):
    """Decodes what has been written out, so that a product is seen whole under its logarithm."""

    _decoder: _Decoder | None = None

    def decode(self, graph: Graph, codes: Codes) -> None:
        self._decoder = _Decoder(graph, codes)
        self.definitions = self._decoder.definitions(self.definitions)

    def expand(self, kernel: Kernel) -> list[Kernel]:
        pieces = super().expand(kernel)
        return pieces if self._decoder is None else list(map(self._decoder.decoded, pieces))


def without_codes(root: Node) -> Node:
    """Drop the encoding of values that have been inlined, since nothing stores those."""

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
