"""Inlining: a cell that a kernel reads is replaced by the expression that defines it.

One kernel then does the work of several, and simplification can see across definitions. Rows that
read different definitions are first split into kernels of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from bugs_cli.jit.grouping import groups_of, number_rows
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.definitions import Definitions, Family
from bugs_cli.jit.ir.expressions import Node, const, substitute, take, walk
from bugs_cli.jit.ir.primitives import RANDOM
from bugs_cli.jit.ir.programs import Definition, Kernel
from bugs_cli.jit.ir.schedule import families, levels_of

MOST_PATTERNS = 24
_LARGEST_SOURCE, _LARGEST_KERNEL = 400, 2500  # in nodes
_LARGEST_TRIANGLE = (
    6  # as in the row sums of an m-array, where each row would be its own long kernel
)
LONGEST_WRITTEN_OUT = 12  # rows of a recurrence that may be substituted into its readers
_DEEPEST_UNROLLED, _DEEPEST_UNROLLED_IF_LONGER = 8, 3


def split_by(kernel: Kernel, keys: Sequence[np.ndarray]) -> list[Kernel] | None:
    """Pieces in each of which every key is constant, unless there would be too many."""
    keys = [key for key in keys if key.shape and key.min() != key.max()]
    if not keys:
        return [kernel]
    first, pattern = number_rows(keys)
    if len(first) > MOST_PATTERNS or min(len(first), len(keys)) > _LARGEST_TRIANGLE:
        return None
    return [kernel.take(rows) for rows in groups_of(pattern)]


class Inliner:
    """Inlines definitions into each other, giving `definitions`, and into kernels by `expand`."""

    def __init__(
        self,
        arena: Arena,
        definitions: Iterable[Definition],
        sealed: Collection[Definition] = (),
        simplify: Callable[[Node], Node] = lambda node: node,
        on_finished: Callable[[Family], None] = lambda family: None,
    ) -> None:
        """`on_finished` is called with each inlined family, before any that reads it."""
        self.arena, self.simplify = arena, simplify
        self._sources: list[tuple[Node, int]] = [(const(0), 0)]
        # One spare entry stands for every cell that is allocated later.
        self._source, self._row = np.zeros((2, arena.size + 1), np.int32)
        ordered: list[Family] = []
        for members, recursive in families(list(definitions)):
            closed = any(member in sealed for member in members)
            layers = _unrolled(members) if recursive and not closed else None
            if recursive and layers is None:
                ordered.append(([p for member in members for p in self.pieces(member)], True))
                on_finished(ordered[-1])
                continue
            for member in layers or members:
                for piece in self.pieces(member):
                    ordered.append(([piece], False))
                    on_finished(ordered[-1])
                    if not closed:
                        self._register(piece)
        self.definitions = Definitions(ordered)

    def pieces(self, definition: Definition) -> Sequence[Definition]:
        if isinstance(definition, Kernel) and definition.effects[0].mode != "need":
            return self.expand(definition)
        return [definition]

    def _register(self, definition: Definition) -> None:
        """Make a definition available for inlining, if it is small and not random."""
        if not isinstance(definition, Kernel) or definition.effects[0].mode != "set":
            return
        nodes = walk(definition.value)
        if len(nodes) <= _LARGEST_SOURCE and not any(node.op in RANDOM for node in nodes):
            (cells,) = definition.writes()
            self._source[cells], self._row[cells] = len(self._sources), np.arange(len(cells))
            self._sources.append((definition.value, len(nodes)))

    def _source_of(self, leaf: Node) -> np.ndarray:
        return self._source.take(leaf.array, mode="clip")

    def expand(self, kernel: Kernel) -> list[Kernel]:
        pieces = split_by(kernel, list(map(self._source_of, kernel.leaves)))
        return [self._written_out(piece) for piece in pieces or [kernel]]

    def _written_out(self, kernel: Kernel) -> Kernel:
        replacements, room = {}, _LARGEST_KERNEL
        for leaf in kernel.leaves:
            sources = self._source_of(leaf)
            value, size = self._sources[sources.flat[0]]
            if self.arena.known[leaf.array].all():
                replacements[leaf] = const(self.arena.values[leaf.array])
            elif 0 < size <= room and sources.min() == sources.max():
                (replacements[leaf],) = take([value], np.atleast_1d(self._row[leaf.array]))
                room -= size
        values = substitute(kernel.values, replacements)
        return kernel.with_values([self.simplify(value) for value in values])


def _unrolled(members: list[Definition]) -> list[Definition] | None:
    """A short recurrence as definitions that each read only earlier ones."""
    if not all(isinstance(m, Kernel) and m.effects[0].mode == "set" for m in members):
        return None
    levels = levels_of(members)
    depth = 1 + max(int(level.max()) for level in levels)
    is_short = sum(member.rows for member in members) <= LONGEST_WRITTEN_OUT
    if depth > (_DEEPEST_UNROLLED if is_short else _DEEPEST_UNROLLED_IF_LONGER):
        return None
    return [
        member.take(np.flatnonzero(level == k))
        for k in range(depth)
        for member, level in zip(members, levels, strict=True)
        if (level == k).any()
    ]
