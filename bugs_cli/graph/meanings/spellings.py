"""A model's expressions seen through their logical nodes, so that named and inline are alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from bugs_cli.graph.rows import place
from bugs_cli.language.names import operands, reach, statements, variables
from bugs_cli.language.syntax import Call, Expression, Logical, ModelText, Number, Reference, walk

_TESTS = {"step", "equals", "<", "<=", ">", ">=", "==", "!=", "&&", "||", "!"}
_ORDERING = {"sort", "ranked", "order", "rank", "min", "max"}
_KEEP_TESTS = {"*", "prod", "min", "max"}


class Spellings:
    def __init__(self, model: ModelText) -> None:
        self.logical: dict[str, list[Logical]] = {}
        self._reads: dict[str, set[str]] = {}
        self._body = model.data_block + model.body
        for statement, loops in place(self._body):
            if isinstance(statement, Logical):
                name, counters = statement.target.name, {loop.counter for loop in loops}
                self.logical.setdefault(name, []).append(statement)
                self._reads.setdefault(name, set()).update(
                    variables(operands(statement)) - counters
                )

    @cached_property
    def sorted(self) -> set[str]:
        """The variables that are put in order, or that such variables are computed from."""
        trees = (tree for item in statements(self._body) for tree in operands(item))
        calls = (part for tree in trees for part in walk(tree) if isinstance(part, Call))
        return self.behind(variables(call for call in calls if call.name in _ORDERING))

    def behind(self, names: Iterable[str]) -> set[str]:
        """These variables, and all that they are computed from."""
        return reach(names, self._reads)

    def written_out(self, expression: Expression) -> Iterator[Expression]:
        """Each thing that it may stand for, past names and copies. A link becomes "inverse ..."."""
        waiting, seen = [expression], set()
        while waiting:
            item = waiting.pop()
            if not isinstance(item, Reference) or item.name not in self.logical:
                yield item
            elif item.name not in seen:
                seen.add(item.name)
                waiting += [
                    Call(f"inverse {s.link}", (s.value,), s.span) if s.link else s.value
                    for s in self.logical[item.name]
                ]

    def is_test(self, expression: Expression) -> bool:
        """Whether it is built to be 0 or 1, from comparisons."""
        waiting, seen, compares = [expression], set(), False
        while waiting:
            for item in self.written_out(waiting.pop()):
                if id(item) in seen or _is_bit(item):
                    continue
                seen.add(id(item))
                if not isinstance(item, Call):
                    return False
                if item.name in _TESTS:
                    compares = True
                elif item.name == "ifelse":
                    compares, waiting = True, [*waiting, *item.arguments[1:]]
                elif item.name in _KEEP_TESTS or (item.name == "-" and _is_bit(item.arguments[0])):
                    waiting += item.arguments
                else:
                    return False
        return compares


def _is_bit(expression: Expression) -> bool:
    return isinstance(expression, Number) and expression.value in (0, 1)
