"""Changing a model's statements, and which variables depend on which by name."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from bugs_cli.graph.rows import place
from bugs_cli.language.names import operands, reach, variables
from bugs_cli.language.syntax import Equation, Logical, Loop, ModelText, Statement, Stochastic

Change = Callable[[Statement, tuple[Loop, ...]], Statement | None]


def edited(model: ModelText, change: Change) -> ModelText:
    """`change` sees each statement and loop with the loops around it, and drops it with None."""

    def block(body: Sequence[Statement], loops: tuple[Loop, ...]) -> Iterator[Statement]:
        for statement in body:
            new = change(statement, loops)
            if isinstance(new, Loop) and isinstance(statement, Loop):
                inside = tuple(block(statement.body, (*loops, statement)))
                new = new._replace(body=inside) if inside else None
            if new is not None:
                yield new

    body, data_block = (tuple(block(part, ())) for part in (model.body, model.data_block))
    return replace(model, body=body, data_block=data_block)


def definitions(model: ModelText) -> Iterator[tuple[Stochastic | Logical, tuple[Loop, ...]]]:
    for statement, loops in place(model.data_block + model.body):
        if not isinstance(statement, Equation):
            yield statement, loops


def grouped(pairs: Iterable[tuple]) -> dict:
    """The set of values that are paired with each key."""
    found: dict = {}
    for key, value in pairs:
        found.setdefault(key, set()).add(value)
    return found


def descendants(model: ModelText, names: Iterable[str], stops: Collection[str] = ()) -> set[str]:
    """The variables that depend on any of these, but not by way of one of `stops`."""
    children = grouped(
        (name, statement.target.name)
        for statement, loops in definitions(model)
        for name in variables(operands(statement)) - {loop.counter for loop in loops}
    )
    return {child for name in reach(names, children, stops) for child in children.get(name, ())}
