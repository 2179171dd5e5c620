"""Summaries of the fitted data, such as mean(x[]), made to keep their values when the data change.

Inside such an expression each variable is replaced by a copy that holds its fitted values.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.files.values import Given, Values
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.special_forms import ARGUMENTS
from bugs_cli.graph.variables import LOGICAL, UNKNOWN
from bugs_cli.inference.editing import definitions, descendants, edited
from bugs_cli.language.names import variables
from bugs_cli.language.syntax import (
    Call,
    Equation,
    Expression,
    Logical,
    Loop,
    ModelText,
    Number,
    Range,
    Reference,
    Statement,
    Stochastic,
    walk,
)

FITTED = "'"  # ends a copy's name; no name in a model can
_REDUCERS = ("mean", "sd", "sum", "prod", "max", "min", "ranked", "inprod")


class Kind(IntEnum):
    """What an expression is. One of several parts is of the greatest of their kinds."""

    FIXED = 0
    SUMMARY = 1
    CHANGING = 2  # data, or computed from data, that are replaced
    OTHER = 3  # unknown, or belonging to one case


class Freezer:
    """`changed` names the data that are replaced; `over_cases` tells the loops that run over them.

    Without such loops the cases stay as they are, and a summary may belong to a single case.
    """

    def __init__(
        self,
        fitted: Graph,
        model: ModelText,
        changed: Collection[str],
        over_cases: Callable[[Loop], bool] = lambda loop: False,
    ) -> None:
        self.fitted, self.model, self.over_cases = fitted, model, over_cases
        self.changed = {*changed, *descendants(model, changed)}
        self.copies: Values = {}
        self.frozen: dict[str, None] = {}
        self._summaries: set[str] = set()
        self._kinds: dict[int, Kind] = {}
        while (found := self._summary_variables()) != self._summaries:
            self._summaries, self._kinds = found, {}

    def _summary_variables(self) -> set[str]:
        kinds: dict[str, Kind] = {}
        for statement, loops in definitions(self.model):
            logical, name = isinstance(statement, Logical), statement.target.name
            kind = self._kind(statement.value, loops) if logical else Kind.OTHER  # type: ignore[union-attr]
            kinds[name] = max(kind, kinds.get(name, kind))
        return self._summaries | {name for name, kind in kinds.items() if kind == Kind.SUMMARY}

    def _values(self, name: str) -> np.ndarray | None:
        """NaN stands for the missing elements of data. None if it is no function of data alone."""
        variable, tape = self.fitted.variables.get(name), self.fitted.tape
        if variable is None:
            given = self.fitted.builder.data.get(name)
            return None if given is None else given.array
        moving = np.isin(variable.roles, (LOGICAL, UNKNOWN)) & ~tape.known[variable.cells].ravel()
        if moving.any() and (variable.given is None or (variable.roles[moving] == LOGICAL).any()):
            return None
        return np.array(tape.values[variable.cells])

    def _kind(self, tree: Expression, loops: tuple[Loop, ...]) -> Kind:
        if id(tree) not in self._kinds:
            counters = {loop.counter: loop for loop in loops}
            for part in reversed(list(walk(tree))):  # operands before their operators
                self._kinds[id(part)] = self._own_kind(part, counters)
        return self._kinds[id(tree)]

    def _own_kind(self, part: Expression, counters: dict[str, Loop]) -> Kind:
        kind = max((self._kinds[id(p)] for p in _parts(part) if p is not None), default=Kind.FIXED)
        if isinstance(part, Reference):
            if part.name in counters:
                return Kind.OTHER if self.over_cases(counters[part.name]) else Kind.FIXED
            if (values := self._values(part.name)) is None:
                return Kind.OTHER
            if part.name in self._summaries:
                return max(kind, Kind.SUMMARY)
            changing = part.name in self.changed and (values.ndim or np.isnan(values))
            return max(kind, Kind.CHANGING) if changing else kind
        if isinstance(part, Call) and part.name in ARGUMENTS:
            return Kind.OTHER
        if isinstance(part, Call) and part.name in ("length", "dim"):
            return Kind.FIXED if kind <= Kind.CHANGING else kind
        if isinstance(part, Call) and part.name in _REDUCERS and kind == Kind.CHANGING:
            return Kind.SUMMARY if self._spans(part, counters) else kind
        return kind

    def _spans(self, call: Call, counters: Collection[str]) -> bool:
        """Whether it reads whole rows or columns, and not single elements or a running total."""
        arrays = [p for p in walk(call) if isinstance(p, Reference) and p.name in self.changed]
        indices = [index for array in arrays for index in array.indices or [None]]
        return any(index is None or isinstance(index, Range) for index in indices) and not any(
            isinstance(index, Range | Call) and variables([index]) & set(counters)
            for index in indices
        )

    def freeze(self, wanted: Callable[[str], bool] = lambda name: True) -> ModelText:
        """The model with its summaries frozen, in the definitions of the `wanted` variables."""

        def change(statement: Statement, loops: tuple[Loop, ...]) -> Statement:
            def frozen(tree: Any) -> Any:
                return tree if tree is None else self._frozen(tree, loops)

            if isinstance(statement, Loop):
                keep = self.over_cases(statement)
                return statement if keep else statement._replace(values=frozen(statement.values))
            if isinstance(statement, Equation) or not wanted(statement.target.name):
                return statement
            if isinstance(statement, Logical):
                return statement._replace(value=frozen(statement.value))
            call, bounds = statement.distribution, statement.bounds
            if bounds:
                bounds = bounds._replace(lower=frozen(bounds.lower), upper=frozen(bounds.upper))
            call = call._replace(arguments=tuple(map(frozen, call.arguments)))
            return statement._replace(distribution=call, bounds=bounds)

        model = edited(self.model, change)
        return replace(model, body=model.body + tuple(map(self._imputed, self._incomplete())))

    def _frozen(self, tree: Expression, loops: tuple[Loop, ...]) -> Expression:
        self._kind(tree, loops)
        counters = {loop.counter for loop in loops}
        in_a_case = any(map(self.over_cases, loops))
        inside: set[int] = set()
        for part in walk(tree):
            if id(part) in inside:
                continue
            kind = self._kinds[id(part)]
            # In a case, x[1] is no value of that case but an origin for all, as mean(x[]) is.
            origin = in_a_case and kind == Kind.CHANGING and _is_element(part, counters)
            if kind == Kind.SUMMARY or origin:
                inside.update(map(id, walk(part)))
                if not (isinstance(part, Reference) and part.name in self._summaries):
                    self.frozen[part.span.text] = None
        new: dict[int, Expression] = {}
        for part in reversed(list(walk(tree))):
            built = _with_parts(part, [p if p is None else new[id(p)] for p in _parts(part)])
            if id(part) in inside and isinstance(built, Reference) and built.name not in counters:
                built = built._replace(name=self._copy(built.name))
            new[id(part)] = built
        return new[id(tree)]

    def _copy(self, name: str) -> str:
        if name + FITTED not in self.copies:
            values = self._values(name)
            assert values is not None
            self.copies[name + FITTED] = Given(values, "the fitted data")
        return name + FITTED

    def _incomplete(self) -> list[str]:
        copied = (self.fitted.variables.get(name.removesuffix(FITTED)) for name in self.copies)
        return [v.name for v in copied if v and (v.roles == UNKNOWN).any()]

    def _imputed(self, name: str) -> Loop:
        """A statement for the copy's missing elements, so that it can take their draws."""
        variable = self.fitted.variables[name]
        span, places = variable.pieces[0].placed.statement.span, f"missing {name}"
        rows = variable.indices(variable.cells.ravel()[variable.roles == UNKNOWN])
        self.copies[places] = Given(rows.astype(float), "the fitted data")
        counter = Reference(FITTED, None, span)
        indices = tuple(
            Reference(places, (counter, Number(axis + 1, span)), span)
            for axis in range(len(variable.shape))
        )
        target = Reference(name + FITTED, indices or None, span)
        every = Range(Number(1, span), Number(len(rows), span), span)
        return Loop(FITTED, every, (Stochastic(target, Call("dflat", (), span), None, span),), span)

    def notices(self) -> list[Notice]:
        if not self.frozen:
            return []
        return [Notice(f"kept as in the fitted data: {'; '.join(self.frozen)}", severity="note")]


def _is_element(part: Expression, counters: Collection[str]) -> bool:
    if not isinstance(part, Reference) or not part.indices or variables([part]) & set(counters):
        return False
    return all(isinstance(index, Number | Reference) for index in part.indices)


def _parts(tree: Expression) -> tuple[Expression | None, ...]:
    if isinstance(tree, Reference):
        return tree.indices or ()
    if isinstance(tree, Range):
        return tree.first, tree.last
    return tree.arguments if isinstance(tree, Call) else ()


def _with_parts(tree: Expression, parts: list) -> Expression:
    if isinstance(tree, Reference):
        return tree._replace(indices=tuple(parts)) if tree.indices else tree
    if isinstance(tree, Range):
        return Range(parts[0], parts[1], tree.span)
    return tree._replace(arguments=tuple(parts)) if isinstance(tree, Call) else tree
