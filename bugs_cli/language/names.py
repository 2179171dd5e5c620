"""Which names a model reads and defines."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bugs_cli.language.syntax import (
    Equation,
    Expression,
    Logical,
    Loop,
    ModelText,
    Reference,
    Statement,
    Stochastic,
    walk,
)


class Names(NamedTuple):
    read: set[str]  # other than by their own definitions; loop counters are left out
    stochastic: set[str]
    logical: set[str]

    @property
    def used(self) -> set[str]:
        return self.read | self.stochastic | self.logical


def statements(body: Iterable[Statement]) -> Iterator[Statement]:
    """Every statement in order, loops and what is inside them."""
    for statement in body:
        yield statement
        if isinstance(statement, Loop):
            yield from statements(statement.body)


def operands(statement: Statement) -> list[Expression | None]:
    """The expressions that a statement evaluates, its target's indices among them."""
    if isinstance(statement, Loop):
        return [statement.values]
    if isinstance(statement, Equation):
        return [statement.value]
    found = list(statement.target.indices or ())
    if isinstance(statement, Logical):
        return [*found, statement.value]
    if statement.bounds:
        found += [statement.bounds.lower, statement.bounds.upper]
    return [*found, *statement.distribution.arguments]


def variables(expressions: Iterable[Expression | None]) -> set[str]:
    return {item.name for tree in expressions for item in walk(tree) if isinstance(item, Reference)}


def names_of(model: ModelText) -> Names:
    names = Names(set(), set(), set())

    def visit(body: Iterable[Statement], counters: set[str]) -> None:
        for statement in body:
            read = variables(operands(statement)) - counters
            if isinstance(statement, Loop):
                visit(statement.body, counters | {statement.counter})
            elif not isinstance(statement, Equation):
                defined = names.stochastic if isinstance(statement, Stochastic) else names.logical
                defined.add(statement.target.name)
                read.discard(statement.target.name)
            names.read.update(read)

    visit(model.data_block + model.body, set())
    names.read.update(variables(size for item in model.declarations for size in item.sizes))
    names.read.update(variables(constant.value for constant in model.constants))
    return names
