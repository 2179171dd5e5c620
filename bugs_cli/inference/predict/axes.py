"""Which loops and which axes of arrays count the same things, such as a model's cases."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from bugs_cli.graph.graph import Graph
from bugs_cli.inference.predict.dependence import definitions
from bugs_cli.language.names import operands, outer_references, variables
from bugs_cli.language.syntax import (
    Call,
    Expression,
    Logical,
    Loop,
    Number,
    Range,
    Reference,
    walk,
)
from bugs_cli.library.functions.base import Function
from bugs_cli.library.parameters import Misuse

Axis = tuple[str, int]  # a variable, and one of its axes counting from 0
Shape = tuple[Hashable, ...]  # an expression's axes, with None for one of length 1


class Axes:
    """Sorts loops and axes into kinds, such that all of one kind run over the same things.

    A loop and an axis are of one kind where the counter is the index, as in y[i] or y[i - 1]. So
    are the axes that arithmetic on whole arrays lines up, as in mu <- X %*% b.
    """

    def __init__(self, graph: Graph) -> None:
        self._library = graph.library
        self.shapes = {name: given.array.shape for name, given in graph.builder.data.items()}
        self.shapes |= {name: variable.shape for name, variable in graph.variables.items()}
        # For each nested index such as u[g[i]]: the name g, the loop of i, and the axis of u.
        self.labels: list[tuple[str, Hashable, Axis]] = []
        self._leader: dict[Hashable, Hashable] = {}
        self._ends: list[tuple[Expression, Hashable]] = []
        self._counts: list[tuple[str, Hashable]] = []
        self._loops: list[Hashable] = []
        self._of: dict[int, Shape] = {}
        self._rearranging: set[int] = set()
        for declaration in graph.model.declarations:
            for axis, size in enumerate(declaration.sizes):
                self._note_end(size, (declaration.name, axis))
        statements = list(definitions(graph.model))
        for statement, loops in statements:
            for loop in loops:
                self._loops.append(loop.span)
                values = loop.values
                self._note_end(values.last if isinstance(values, Range) else values, loop.span)
            for tree in (statement.target, *operands(statement)):
                self._join_indices(tree, loops)
        for statement, loops in statements:
            counters = {loop.counter for loop in loops}
            for tree in (statement.target, *operands(statement), *(loop.values for loop in loops)):
                for part in reversed(list(walk(tree))):  # operands before their operators
                    self._of[id(part)] = self._shape(part, counters)
            if isinstance(statement, Logical):
                self._lined_up([self.of(statement.target), self.of(statement.value)])

    def kind(self, key: Hashable) -> Hashable:
        """The key that stands for a whole kind. `key` is an `Axis`, or the span of a loop."""
        while key in self._leader:
            key = self._leader[key]
        return key

    def kinds(self, name: str) -> list[Hashable]:
        return [self.kind((name, axis)) for axis in range(len(self.shapes.get(name, ())))]

    def of(self, part: Expression | None) -> Shape:
        """The kinds of the axes of an expression in the model."""
        return tuple(key and self.kind(key) for key in self._of.get(id(part), ()))

    def rearranges(self, call: Call) -> bool:
        """Whether each element of its result may depend on the whole of a vector, as in a sort."""
        return id(call) in self._rearranging

    def join(self, first: Hashable, second: Hashable) -> None:
        if self.kind(first) != self.kind(second):
            self._leader[self.kind(first)] = self.kind(second)

    def has_loop(self, axis: Axis) -> bool:
        return self.kind(axis) in map(self.kind, self._loops)

    def ends(self, kind: Hashable) -> list[Expression]:
        """Where the loops, ranges and declarations of this kind end."""
        return [end for end, key in self._ends if self.kind(key) == kind]

    def sizes(self, kind: Hashable) -> set[str]:
        """The names, such as N, that those ends are written with."""
        counts = {name for name, key in self._counts if self.kind(key) == kind}
        return counts.union(*map(terms, self.ends(kind)))

    def count(self, name: str, kind: Hashable) -> None:
        """Take this scalar for a size, though no loop ends at it."""
        self._counts.append((name, kind))

    def _note_end(self, end: Expression, key: Hashable) -> None:
        self._ends.append((end, key))
        if isinstance(end, Reference) and end.indices is None:
            self.join(end.name, key)

    def _join_indices(self, tree: Expression | None, loops: Sequence[Loop]) -> None:
        counters = {loop.counter: loop for loop in loops}
        for part in walk(tree):
            for axis, index in enumerate(part.indices or ()) if isinstance(part, Reference) else ():
                assert isinstance(part, Reference)
                used = set() if isinstance(index, Range) else counters.keys() & set(terms(index))
                within = counters.keys() & variables([index])
                if len(used) == 1:
                    self.join(counters[used.pop()].span, (part.name, axis))
                elif isinstance(index, Range) and not within:
                    self._note_end(index.last, (part.name, axis))
                elif isinstance(index, Reference):
                    self.labels += [
                        (index.name, counters[c].span, (part.name, axis)) for c in within
                    ]

    def _shape(self, part: Expression, counters: set[str]) -> Shape:
        if isinstance(part, Reference):
            return () if part.name in counters else tuple(self._selected(part, counters))
        if isinstance(part, Range):
            return ((part.span, 0),)
        if isinstance(part, Call):
            return self._result(part, [self.of(argument) for argument in part.arguments])
        return ()

    def _selected(self, part: Reference, counters: set[str]) -> Iterator[Hashable]:
        sizes = self.shapes.get(part.name, ())
        indices = part.indices or (None,) * len(sizes)
        for axis, (index, size) in enumerate(zip(indices, sizes, strict=False)):
            key = part.name, axis
            if index is None or (isinstance(index, Range) and _spans(index, size, counters)):
                yield key if size > 1 or self.has_loop(key) else None
                continue
            for other in filter(None, self.of(index)):
                if isinstance(index, Reference):
                    self.labels.append((index.name, other, key))
                yield other

    def _lined_up(self, shapes: Sequence[Shape]) -> Shape:
        longest = max(shapes, key=lambda shape: sum(map(bool, shape)), default=())
        for shape in shapes:
            for pair in zip(filter(None, shape), filter(None, longest), strict=False):
                self.join(*pair)
        return longest

    def _result(self, call: Call, shapes: list[Shape]) -> Shape:
        function = self._library.find_function(call.name, len(shapes))
        arrays = [shape for shape in shapes if any(shape)]
        if function is None:
            return self._lined_up(shapes) if call.name == "cut" else ((call.span, 0),)
        if function.is_elementwise:
            return self._lined_up(shapes)
        if call.name == "%*%":
            left, right = shapes
            outer = (len(left), right[:1]) == (1, (None,)) or (left[1:], len(right)) == ((None,), 1)
            return (*left[:1], *right[-1:]) if outer and len(arrays) == 2 else left[:-1] + right[1:]
        if call.name == "t":
            return shapes[0][::-1] if len(shapes[0]) > 1 else (None, *shapes[0])
        if call.name in ("c", "rep"):
            return arrays[0] if [len(shape) for shape in arrays] == [1] else ((call.span, 0),)
        rank = _rank_of_result(function, tuple(map(len, shapes)))
        if rank == 2 and [len(shape) for shape in arrays] == [2]:
            return arrays[0]  # a function of a square matrix
        if rank and call.name != "dim":
            self._rearranging.add(id(call))
        return tuple((call.span, axis) for axis in range(rank))


def _rank_of_result(function: Function, ranks: tuple[int, ...]) -> int:
    """The number of axes of a function's result, found by calling it on small arrays."""
    samples = {0: np.array(1.0), 1: np.array([1.0, 2.0]), 2: np.array([[2.0, 1.0], [1.0, 2.0]])}
    wanted = [*function.axes, *[None] * len(ranks)]
    ranks = tuple(own if rank is None else rank for own, rank in zip(ranks, wanted, strict=False))
    try:
        with np.errstate(all="ignore"):
            arguments = (samples.get(rank, np.ones((2,) * rank))[None] for rank in ranks)
            return function.compute(*arguments).ndim - 1
    except Misuse:
        return 1


def _spans(index: Range, size: int, counters: set[str]) -> bool:
    """Whether a range stands for its axis, as 2:N does, and not for a few elements of it."""
    few = isinstance(index.last, Number) and index.last.value < size
    return not few and not variables([index]) & counters


def terms(index: Expression | None) -> Iterator[str]:
    """The bare names in an index, other than those that index something else, as in u[group[i]]."""
    return (part.name for part in outer_references(index) if part.indices is None)
