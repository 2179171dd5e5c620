"""Which loops and which axes of arrays count the same things, such as a model's cases."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from bugs_cli.inference.editing import definitions
from bugs_cli.language.names import operands, variables
from bugs_cli.language.syntax import Call, Expression, Loop, ModelText, Range, Reference, walk

Axis = tuple[str, int]  # a variable, and one of its axes counting from 0


class Axes:
    """A loop and an axis are of one kind where the counter is the index, as in y[i] or y[i - 1]."""

    def __init__(self, model: ModelText) -> None:
        self._leader: dict[Hashable, Hashable] = {}
        self._ends: list[tuple[str, Hashable]] = []
        for declaration in model.declarations:
            for axis, size in enumerate(declaration.sizes):
                self._note_end(size, (declaration.name, axis))
        for statement, loops in definitions(model):
            for loop in loops:
                if isinstance(loop.values, Range):
                    self._note_end(loop.values.last, loop.span)
            for tree in (statement.target, *operands(statement)):
                self._join_indices(tree, loops)

    def _note_end(self, end: Expression, key: Hashable) -> None:
        if isinstance(end, Reference) and end.indices is None:
            self._ends.append((end.name, key))
            self.join(end.name, key)

    def _join_indices(self, tree: Expression | None, loops: Sequence[Loop]) -> None:
        counters = {loop.counter: loop for loop in loops}
        for part in walk(tree):
            for axis, index in enumerate(part.indices or ()) if isinstance(part, Reference) else ():
                assert isinstance(part, Reference)
                used = counters.keys() & set(_terms(index))
                if len(used) == 1:
                    self.join(counters[used.pop()].span, (part.name, axis))
                elif isinstance(index, Range) and not variables([index]) & counters.keys():
                    self._note_end(index.last, (part.name, axis))

    def kind(self, key: Hashable) -> Hashable:
        """The same for all of one kind. `key` is an `Axis`, or the span of a loop."""
        while key in self._leader:
            key = self._leader[key]
        return key

    def join(self, first: Hashable, second: Hashable) -> None:
        if self.kind(first) != self.kind(second):
            self._leader[self.kind(first)] = self.kind(second)

    def is_alone(self, axis: Axis) -> bool:
        return axis not in self._leader and axis not in self._leader.values()

    def sizes(self, kind: Hashable) -> set[str]:
        """The scalars, such as N, at which loops, ranges and declarations of this kind end."""
        return {name for name, key in self._ends if self.kind(key) == kind}


def _terms(index: Expression | None) -> Iterator[str]:
    """The bare names in an index, other than those that index something else, as in u[group[i]]."""
    waiting = [index]
    while waiting:
        part = waiting.pop()
        if isinstance(part, Call):
            waiting += part.arguments
        elif isinstance(part, Reference) and part.indices is None:
            yield part.name
