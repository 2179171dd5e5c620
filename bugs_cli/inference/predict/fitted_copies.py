"""Copies of variables that stay as they were fitted, beside the ones that new inputs replace."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from bugs_cli.files.values import Given, Values
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.variables import LOGICAL, UNKNOWN, Variable
from bugs_cli.language.syntax import (
    Call,
    Expression,
    Logical,
    Loop,
    Number,
    Range,
    Reference,
    Statement,
    Stochastic,
    walk,
)

FITTED = "'"  # ends a copy's name; no name in a model can


class FittedCopies:
    """Makes the copies, as data and as statements to add to the model.

    An element that the fitted data decide becomes data. An unknown one takes its posterior draws,
    and the others are computed from those. `differing` names the variables that need a copy, since
    the new inputs may change them.
    """

    def __init__(self, fitted: Graph, differing: Collection[str]) -> None:
        self.fitted, self.differing = fitted, differing
        self.data: Values = {}
        self.statements: list[Statement] = []
        self._made: set[str] = set()
        self._waiting: list[Variable] = []

    def name(self, name: str) -> str:
        """The name of the variable that holds this one's fitted values. It may be a new copy."""
        variable, given = self.fitted.variables.get(name), self.fitted.builder.data.get(name)
        if name not in self.differing or not (variable or given):
            return name
        if name not in self._made:
            self._made.add(name)
            if variable:
                self._waiting.append(variable)
            elif given:
                self.data[name + FITTED] = Given(given.array, "the fitted data")
        return name + FITTED

    def expression(self, tree: Any, counters: Collection[str]) -> Any:
        """The expression as it was in the fit."""

        def renamed(_: Expression, part: Expression) -> Expression:
            if isinstance(part, Reference) and part.name not in counters:
                return part._replace(name=self.name(part.name))
            return part

        return tree and rebuilt(tree, renamed)

    def finish(self) -> None:
        """Make the copies that were asked for, and those that they need in turn."""
        while self._waiting:
            self._copy(self._waiting.pop())

    def _copy(self, variable: Variable) -> None:
        arena, cells = self.fitted.arena, variable.cells
        known = np.array(arena.known[cells])
        logical = variable.roles.reshape(variable.shape) == LOGICAL
        if (logical & ~known).any():
            known &= ~logical
            for statement, loops in self.fitted.builder.definers[variable.name]:
                if isinstance(statement, Logical):
                    self.statements.append(self._computed(statement, loops))
        if known.any() or not logical.any():
            values = np.where(known, arena.values[cells], np.nan)
            self.data[variable.name + FITTED] = Given(values, "the fitted data")
        if (variable.roles == UNKNOWN).any():
            self.statements.append(self._drawn(variable))

    def _computed(self, statement: Logical, loops: Sequence[Loop]) -> Statement:
        counters = {loop.counter for loop in loops}
        target, value = (self.expression(t, counters) for t in (statement.target, statement.value))
        fitted = [loop._replace(values=self.expression(loop.values, counters)) for loop in loops]
        return nested(statement._replace(target=target, value=value), fitted)

    def _drawn(self, variable: Variable) -> Statement:
        """A statement for the copy's unknown elements, so that it can take their draws."""
        span, places = variable.pieces[0].statement.span, f"unknown {variable.name}"
        rows = variable.indices(variable.cells.ravel()[variable.roles == UNKNOWN])
        self.data[places] = Given(rows.astype(float), "the fitted data")
        counter = Reference(FITTED, None, span)
        indices = tuple(
            Reference(places, (counter, Number(axis + 1, span)), span)
            for axis in range(len(variable.shape))
        )
        target = Reference(variable.name + FITTED, indices or None, span)
        every = Range(Number(1, span), Number(len(rows), span), span)
        return Loop(FITTED, every, (Stochastic(target, Call("dflat", (), span), None, span),), span)


def nested(statement: Statement, loops: Sequence[Loop]) -> Statement:
    for loop in reversed(loops):
        statement = loop._replace(body=(statement,))
    return statement


def rebuilt(tree: Expression, change: Callable[[Expression, Expression], Expression]) -> Expression:
    """Rebuild an expression from its leaves up.

    `change` is given each original part, and the same part with its operands already changed.
    """
    new: dict[int, Any] = {id(None): None}
    for part in reversed(list(walk(tree))):  # a long sum is too deep for recursion
        built = part
        if isinstance(part, Reference) and part.indices:
            built = part._replace(indices=tuple(new[id(index)] for index in part.indices))
        elif isinstance(part, Range):
            built = Range(new[id(part.first)], new[id(part.last)], part.span)
        elif isinstance(part, Call):
            built = part._replace(arguments=tuple(new[id(each)] for each in part.arguments))
        new[id(part)] = change(part, built)
    return new[id(tree)]
