"""Which variables of a model depend on which, judged by their names alone."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from bugs_cli.graph.rows import place
from bugs_cli.language.names import operands, reach, variables
from bugs_cli.language.syntax import Equation, Logical, Loop, ModelText, Stochastic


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


def untransformed(model: ModelText, response: str) -> set[str]:
    """The variables that a response is computed from, and that no distribution reads otherwise."""
    links, read = [], set[str]()
    for statement, loops in definitions(model):
        used = variables(operands(statement)) - {loop.counter for loop in loops}
        if isinstance(statement, Logical):
            links += [(statement.target.name, name) for name in used]
        else:
            read |= used | {statement.target.name}
    sources = grouped(links)
    return reach([response], sources) - reach(read - {response}, sources, [response]) - {response}
