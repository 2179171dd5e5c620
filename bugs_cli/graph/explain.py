"""Why a node is impossible: which element, with which values, and where they came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.expressions import Evaluator
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.rows import Placed, Rows, place
from bugs_cli.graph.special.observables import Within
from bugs_cli.graph.terms import density_values
from bugs_cli.graph.variables import OBSERVED, Variable
from bugs_cli.jit.interpreter import values_of
from bugs_cli.jit.ir.expressions import compact
from bugs_cli.jit.traced import Traced, Value
from bugs_cli.language.syntax import (
    Call,
    Expression,
    Logical,
    ModelText,
    Range,
    Reference,
    Stochastic,
)
from bugs_cli.library.registry import Rule

if TYPE_CHECKING:
    from bugs_cli.graph.build import Builder
    from bugs_cli.graph.graph import Graph

_MOST_NOTES = 8


def number(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:.8g}"


def listed(values: np.ndarray) -> str:
    shown = ", ".join(map(number, values.ravel()[:6])) + ", ..." * (values.size > 6)
    return shown if values.size == 1 else f"({shown})"


def _references(expression: Expression | None) -> Iterator[Reference]:
    waiting = [expression]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Reference):
            yield item
            waiting += reversed(item.indices or ())
        elif isinstance(item, Call | Range):
            waiting += reversed(item.arguments if isinstance(item, Call) else item[:2])


class Witness:
    """Tells the values behind expressions, following logical nodes back to their sources."""

    def __init__(
        self,
        builder: Builder,
        memory: np.ndarray | None = None,
        origins: Mapping[str, str] | None = None,
    ) -> None:
        """Without a memory only what the data decide is known. `origins` is for unknown nodes."""
        self.builder, self.memory, self.origins = builder, memory, origins or {}

    def numeric(self, value: Value) -> np.ndarray | None:
        if not isinstance(value, Traced):
            return np.asarray(value)
        if self.memory is None:
            return None
        return np.broadcast_to(values_of([value.node], self.memory)[0], value.shape)

    def cells(self, reference: Reference, rows: Rows) -> tuple[Variable, np.ndarray] | None:
        variable = self.builder.variables.get(reference.name)
        if variable is None or reference.name in rows.counters:
            return None
        try:
            cells, choice = Evaluator(self.builder, rows).locate(variable, reference)
            chosen = None if choice is None else self.numeric(choice)
        except (BugsError, IndexError):
            return None
        if choice is None:
            return variable, cells.ravel()
        if chosen is None or not 1 <= chosen.flat[0] <= cells.shape[-1]:
            return None
        return variable, cells[..., int(chosen.flat[0]) - 1].ravel()

    def name(self, expression: Expression, rows: Rows) -> str:
        """The expression as written, with a single element's indices filled in."""
        found = self.cells(expression, rows) if isinstance(expression, Reference) else None
        return (
            found[0].element(found[1][0]) if found and len(found[1]) == 1 else expression.span.text
        )

    def notes(self, expressions: list[Expression], rows: Rows) -> list[str]:
        notes: dict[str, None] = {}
        waiting = [(reference, rows) for root in expressions for reference in _references(root)]
        arena = self.builder.arena
        for reference, at in waiting:
            if len(notes) >= _MOST_NOTES or len(waiting) > 200:
                break
            found = self.cells(reference, at)
            if not found or (self.memory is None and not arena.known[found[1]].all()):
                continue
            variable, cells = found
            values = (arena.values if self.memory is None else self.memory)[cells]
            told = f"{self.name(reference, at)} = {listed(values)}"
            worst = cells[np.isfinite(values).argmin()]
            logical = [
                p for p in variable.pieces_at(worst) if isinstance(p.placed.statement, Logical)
            ]
            if logical:
                statement = logical[0].placed.statement
                assert isinstance(statement, Logical)
                note = f"{told} is computed on line {statement.span.line}"
                if note not in notes:
                    waiting += [(inner, logical[0].rows) for inner in _references(statement.value)]
            elif variable.given is not None and arena.known[worst]:
                note = f"{told} comes from {variable.given.origin}"
            else:
                usual = self.origins.get("", "at this point")
                note = f"{told} {self.origins.get(variable.name, usual)}"
            notes[note] = None
        return list(notes)


def _first(wrong: np.ndarray) -> tuple[int, ...]:
    return tuple(np.argwhere(wrong)[0].tolist())


_HINTS = {
    "dbin": "a binomial count cannot exceed its number of trials; are the two swapped?",
    "dbern": "a Bernoulli node is 0 or 1",
    "dcat": "categories are numbered from 1 up to the number of probabilities",
    "dpois": "a Poisson count is a whole number, zero or more",
}


class _Check:
    def __init__(self, graph: Graph, plate: Plate, witness: Witness) -> None:
        self.graph, self.plate, self.witness = graph, plate, witness
        self.call = plate.statement.distribution
        self.params = [witness.numeric(param) for param in plate.params]
        self.complete = all(param is not None for param in self.params)
        pairs = zip(self.params, plate.params, strict=True)
        self.so_far = [traced if known is None else known for known, traced in pairs]

    def is_decided(self, rule: Rule) -> bool:
        """Whether the parameters that the rule concerns are known, whatever the others are."""
        with self.graph.arena.aside():
            # The first row is a cheap test, but a 0 there can settle what stays open in the others.
            return self.complete or not any(
                isinstance(rule.holds(*(param[rows] for param in self.so_far)), Traced)
                for rows in (slice(1), slice(None))
            )

    def error(self, message: str, row: int, about: list[Expression], hint: str = "") -> BugsError:
        rows = self.plate.rows.one(row)
        return BugsError(
            message, about[0].span, rows.label(), self.witness.notes(about, rows), hint
        )

    def written(self, row: int) -> str:
        rows, bounds = self.plate.rows.one(row), self.plate.statement.bounds
        arguments = ", ".join(self.witness.name(argument, rows) for argument in self.call.arguments)
        stated = f" {bounds.span.text}" if bounds and self.plate.bounding else ""
        return f"{self.call.name}({arguments}){stated}"

    def node(self, row: int) -> str:
        return self.witness.name(self.plate.statement.target, self.plate.rows.one(row))

    def parameters(self) -> None:
        distribution = self.plate.distribution
        if isinstance(distribution, Within):
            return
        for position, (param, values) in enumerate(
            zip(distribution.params, self.params, strict=True)
        ):
            if values is None:
                continue
            domain, few = param.domain, compact(values)
            wrong = ~(
                (few > domain.lower if domain.open_below else few >= domain.lower)
                & (few <= domain.upper)
            )
            wrong |= np.isinf(few) & (domain.words != "a number")
            if domain.whole and self.graph.model.dialect == "jags":
                wrong |= np.abs(few - np.rint(few)) > 1e-8
            if wrong.any():
                place = _first(np.broadcast_to(wrong, values.shape))
                argument = (
                    self.call.arguments[position]
                    if len(self.params) == len(self.call.arguments)
                    else self.call
                )
                name = self.witness.name(argument, self.plate.rows.one(place[0]))
                found = f"{name} {'holds' if values.ndim > 1 else 'is'} {number(values[place])}"
                words = "finite" if np.isinf(values[place]) else domain.words
                message = (
                    f"the {param.name} of {self.call.name} must be {words}, but for "
                    f"{self.node(place[0])} {found}"
                )
                raise self.error(message, place[0], [argument])
        for rule in filter(self.is_decided, distribution.rules):
            holds = np.broadcast_to(rule.holds(*self.so_far), self.plate.count)
            if not holds.all():
                row = int(holds.argmin())
                raise self.error(
                    f"{self.written(row)} is invalid for {self.node(row)}: {rule.words}",
                    row,
                    [self.call],
                )

    def impossible(
        self, x: np.ndarray, place: tuple[int, ...], reason: str, hint: str = ""
    ) -> BugsError:
        statement, row = self.plate.statement, place[0]
        element = (
            self.plate.variable.element(self.plate.cells[place])
            if len(place) == x.ndim
            else self.node(row)
        )
        message = f"{element} = {listed(x[place])} is impossible under {self.written(row)}{reason}"
        about: list[Expression] = [statement.target, self.call]
        about += (
            filter(None, statement.bounds[1:3]) if statement.bounds and self.plate.bounding else ()
        )
        if not self.plate.observed:
            hint = "change or leave out the initial values above: missing ones are generated"
        return self.error(message, row, about, hint)

    def value(self, x: np.ndarray, present: np.ndarray) -> None:
        plate, distribution = self.plate, self.plate.distribution
        hint = _HINTS.get(distribution.names[0], "")
        # OpenBUGS takes fractional counts as data, through the gamma function.
        lenient = (
            plate.observed
            and self.graph.model.dialect != "jags"
            and distribution.names[0] in ("dbin", "dpois")
        )
        if distribution.discrete and not lenient and (wrong := present & (x != np.rint(x))).any():
            raise self.impossible(x, _first(wrong), ", which gives whole numbers", hint)
        for bound, side in zip(
            map(self.witness.numeric, plate.support()), ("least", "most"), strict=True
        ):
            if (
                bound is not None
                and (wrong := present & (x < bound if side == "least" else x > bound)).any()
            ):
                place = _first(wrong)
                confined = " (an observed dinterval or dround bounds it)" * (
                    plate.bounding == "confined"
                )
                raise self.impossible(
                    x, place, f", which gives at {side} {number(bound[place])}{confined}", hint
                )
        if not present.all():
            return
        fault = distribution.fault(x, *self.so_far)
        if fault is not None and np.any(fault[1]):
            raise self.impossible(
                x, _first(np.broadcast_to(fault[1], plate.count)), f": it must {fault[0]}"
            )
        if not self.complete:
            return
        ends = [
            None if end is None else self.witness.numeric(end) for end in (plate.lower, plate.upper)
        ]
        if sum(end is None for end in ends) > (plate.lower is None) + (plate.upper is None):
            return
        numeric = replace(plate, params=tuple(self.params), lower=ends[0], upper=ends[1])
        for values in density_values(numeric, x):
            values = (
                np.broadcast_to(values, (plate.count, *np.shape(values)[1:]))
                .reshape(plate.count, -1)
                .sum(1)
            )
            if not np.isfinite(values).all():
                row = int(np.isfinite(values).argmin())
                reason = ", whose density there is infinite" if values[row] > 0 else ""
                hint = "move the value off the edge of the distribution's range" if reason else ""
                raise self.impossible(x, (row,), reason, hint)


def check_plate(graph: Graph, plate: Plate, witness: Witness | None = None) -> None:
    """Raise the error that explains an invalid parameter or an impossible value, if any."""
    check = _Check(graph, plate, witness or Witness(graph.builder))
    memory = check.witness.memory
    x = (graph.arena.values if memory is None else memory)[plate.cells]
    with np.errstate(all="ignore"):
        check.parameters()
        check.value(x, ~np.isnan(x))


def check_computed(builder: Builder, variable: Variable) -> None:
    """Logical nodes that are also stochastic must follow from the data."""
    if any(isinstance(piece.placed.statement, Logical) for piece in variable.pieces):
        cells = variable.cells.ravel()
        known, values = builder.arena.known[cells], builder.arena.values[cells]
        if (wrong := (variable.roles == OBSERVED) & (~known | np.isnan(values))).any():
            cell = cells[wrong.argmax()]
            first, second = variable.pieces_at(cell)[:2]
            if known[wrong.argmax()]:
                raise undefined_value(Witness(builder), variable, cell)
            raise BugsError(
                f"{variable.element(cell)} is defined both with <- and with ~",
                second.placed.statement.span,
                second.rows.label(),
                [f"the other definition is on line {first.placed.statement.span.line}"],
                "that is allowed only to transform data, where the <- side has no unknown in it",
            )


def undefined_value(witness: Witness, variable: Variable, cell: int) -> BugsError:
    """For a node whose value is NaN."""
    pieces = variable.pieces_at(cell)
    if not pieces:
        return BugsError(f"{variable.name} is undefined at the current values")
    piece = next((p for p in pieces if isinstance(p.placed.statement, Logical)), pieces[0])
    statement = piece.placed.statement
    right = statement.distribution if isinstance(statement, Stochastic) else statement.value
    return BugsError(
        f"{variable.element(cell)} is undefined: {right.span.text} has no value here",
        right.span,
        piece.rows.label(),
        witness.notes([right], piece.rows),
        "look for the logarithm or root of a negative number, 0/0, or an index out of range",
    )


def cycle_error(builder: Builder, cells: list[int], kind: str) -> BugsError:
    steps: list[tuple[str, Placed]] = []
    label = ""
    for cell in cells:
        for variable in builder.variables.values():
            if 0 <= cell - variable.offset < variable.size:
                piece = variable.pieces_at(cell)[0]
                label = label if steps else piece.rows.label()
                steps.append((variable.element(cell), piece.placed))
        if len(steps) > 8:
            break
    if not steps:
        return BugsError("some nodes are defined in terms of each other")
    return cycle_through(builder, steps, label, kind)


def cycle_through(
    builder: Builder, steps: list[tuple[str, Placed]], label: str, kind: str
) -> BugsError:
    names = [name for name, _ in steps]
    path = f"{names[0]} needs " + ", which needs ".join(
        [*names[1:8], *["..."] * (len(names) > 8), names[0]]
    )
    lines = [
        f"{name} is defined on line {placed.statement.span.line}" for name, placed in steps[:8]
    ]
    hint = "one of them needs a prior of its own, given with ~"
    if kind == "stochastic":
        hint = "is an index off by one?" if len(names) < 3 else ""
        if builder.model.dialect == "jags":
            hint = "JAGS allows no cycles; for WinBUGS's reading of them pass --dialect winbugs"
    return BugsError(
        f"{names[0]} depends on itself, in a cycle: {path}",
        steps[0][1].statement.span,
        label,
        lines,
        hint,
    )


def two_readings(model: ModelText, rival: ModelText) -> BugsError:
    pairs = zip(place(model.body), place(rival.body), strict=False)
    spans = (
        first.span
        for a, b in pairs
        for first, second in zip(
            (*(loop.values for loop in a.loops), a.statement),
            (*(loop.values for loop in b.loops), b.statement),
            strict=True,
        )
        if first != second
    )
    return BugsError(
        "a range here means one thing in BUGS and another in JAGS, and nothing tells which is "
        "meant",
        next(spans, None),
        notes=["a+1:b is (a+1):b in BUGS, and a+(1:b) in JAGS"],
        hint="add the brackets, or pass --dialect winbugs or --dialect jags",
    )
