"""Changing a model's statements, and which variables depend on which by name."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from bugs_cli.graph.rows import Placed, place
from bugs_cli.language.names import operands, variables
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


def read_by(placed: Placed) -> set[str]:
    return variables(operands(placed.statement)) - {loop.counter for loop in placed.loops}


def descendants(model: ModelText, names: Iterable[str], stops: Collection[str] = ()) -> set[str]:
    """The variables that depend on any of these, but not by way of one of `stops`."""
    children: dict[str, set[str]] = {}
    for statement, loops in definitions(model):
        for name in read_by(Placed(statement, loops)):
            children.setdefault(name, set()).add(statement.target.name)
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        new = children.get(waiting.pop(), set()) - found
        found |= new
        waiting += [name for name in new if name not in stops]
    return found
