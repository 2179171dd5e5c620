"""The dummy variables of `ode`, `integral` and `solution`, and the statements that use them.

`D(C[k], t) <- e` is read as defining element k of a variable named "D(C)", and `F(x) <- e` one
named "F(x)". Such variables, and all that are computed from a dummy, are *inner*: they are no part
of the graph, and are written out inside each call that needs them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from bugs_cli.errors import BugsError
from bugs_cli.graph.rows import Placed
from bugs_cli.language.syntax import Call, Equation, Expression, Logical, Reference, walk


def is_head(expression: Expression) -> bool:
    """Whether this is the likes of `F(x)` or `D(C[1:3], t)`."""
    return (
        isinstance(expression, Call)
        and (expression.name, len(expression.arguments)) in (("D", 2), ("F", 1))
        and all(isinstance(argument, Reference) for argument in expression.arguments)
    )


def dummies_of(head: Call) -> list[Reference]:
    return [argument for argument in head.arguments if isinstance(argument, Reference)]


def head_reference(head: Call) -> Reference:
    dummy = dummies_of(head)[0]
    return Reference(f"{head.name}({dummy.name})", dummy.indices, head.span)


def _uses(expression: Expression) -> Iterator[tuple[str, set[str]]]:
    """Each name that is read, with the dummies that are given values at that place."""
    for item in walk(expression, stop=lambda part: isinstance(part, Call) and is_head(part)):
        if isinstance(item, Call) and is_head(item):
            yield head_reference(item).name, {dummy.name for dummy in dummies_of(item)}
        elif isinstance(item, Reference):
            yield item.name, set()


class Dummies:
    def __init__(self, statements: list[Placed], data: Collection[str]) -> None:
        self.needs: dict[str, set[str]] = {}  # the dummies behind each dummy and inner variable
        self.definers: dict[str, list[Placed]] = {}
        everything: dict[str, list[Placed]] = {}
        dummies: list[Reference] = []
        for statement, loops in statements:
            if isinstance(statement, Equation):
                head, value, span = statement
                dummies += dummies_of(head)
                statement = Logical(head_reference(head), None, value, span)
                self.needs[statement.target.name] = {dummy.name for dummy in dummies_of(head)}
            everything.setdefault(statement.target.name, []).append(Placed(statement, loops))
        for dummy in dummies:
            if dummy.name in data or dummy.name in everything:
                other = "given as data" if dummy.name in data else "defined in the model"
                message = f"{dummy.name} is a dummy variable here, but it is also {other}"
                raise BugsError(message, dummy.span, hint="give the dummy a name of its own")
            self.needs[dummy.name] = {dummy.name}
        if dummies:
            self._spread(everything)
        self.definers = {name: everything[name] for name in self.needs if name in everything}

    def _spread(self, everything: dict[str, list[Placed]]) -> None:
        readers: dict[str, list[tuple[str, set[str]]]] = {}
        for name, statements in everything.items():
            for statement, loops in statements:
                for used, bound in _uses(statement.value) if isinstance(statement, Logical) else ():
                    if all(used != loop.counter for loop in loops):
                        readers.setdefault(used, []).append((name, bound))
        waiting = list(self.needs)
        while waiting:
            used = waiting.pop()
            for name, bound in readers.get(used, ()):
                if new := self.needs[used] - bound - self.needs.get(name, set()):
                    self.needs[name] = self.needs.get(name, set()) | new
                    waiting.append(name)

    def behind(self, expression: Expression, counters: Collection[str]) -> set[str]:
        """The dummies that the expression's value depends on."""
        return {
            dummy
            for name, bound in _uses(expression)
            if name in self.needs and name not in counters
            for dummy in self.needs[name] - bound
        }

    def misplaced(self, reference: Reference) -> BugsError:
        name, dummies = reference.name, sorted(self.needs[reference.name])
        what = "is a dummy variable" if dummies == [name] else f"depends on the dummy {dummies[0]}"
        message = f"{name} {what}, so it has a value only inside ode, integral or solution"
        return BugsError(message, reference.span)
