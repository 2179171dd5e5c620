"""Stochastic statements as plates: rows of nodes with one distribution and one status."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bugs_cli import library
from bugs_cli.errors import BugsError, nearest
from bugs_cli.graph.conditions import require
from bugs_cli.graph.expressions import Evaluator, squeezed, with_rank
from bugs_cli.graph.rows import Rows, by_shape
from bugs_cli.graph.special.calls import PREDICTIONS
from bugs_cli.graph.variables import OBSERVED, UNKNOWN, Piece, Variable, shape_words
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import groups_of, number_rows
from bugs_cli.jit.traced import Traced, Value, elementwise
from bugs_cli.language.syntax import Stochastic
from bugs_cli.library.registry import Distribution, Misuse

if TYPE_CHECKING:
    from bugs_cli.graph.build import Builder


class CodedEnds(NamedTuple):
    """Whether values near 0, and near 1, are stored as codes for their logarithms."""

    zero: bool = False
    one: bool = False

    def encode(self, x: Value, log_x: Value, log_complement: Value = None) -> Value:
        x = elementwise("near_0", x, log_x) if self.zero else x
        return elementwise("near_1", x, log_complement) if self.one else x

    def from_logs(self, *logs: Value) -> Value:
        return self.encode(ops.exp(logs[0]), *logs)


UNCODED = CodedEnds()


@dataclass(frozen=True, eq=False, repr=False)
class Plate:
    variable: Variable
    statement: Stochastic
    rows: Rows
    distribution: Distribution
    cells: np.ndarray  # (rows, *shape of a node)
    params: tuple[Value, ...]  # each (rows, *its shape)
    unknown: np.ndarray  # which elements of a node are unobserved, the same in every row
    lower: Value | None = None
    upper: Value | None = None
    bounding: str = ""  # "truncated", "censored", or "confined": censored by another observed node
    coded: CodedEnds = UNCODED

    @property
    def count(self) -> int:
        return self.rows.count

    @property
    def heads(self) -> np.ndarray:
        """The cell that stands for each node: its first unobserved one, if it has any."""
        return self.cells.reshape(self.count, -1)[:, self.unknown.argmax()]

    @property
    def observed(self) -> bool:
        return not self.unknown.any()

    @property
    def unknown_cells(self) -> np.ndarray:
        return self.cells.reshape(self.count, -1)[:, self.unknown.ravel()]

    @property
    def inputs(self) -> list[Value]:
        return [value for value in (*self.params, self.lower, self.upper) if value is not None]

    def take(self, rows: np.ndarray) -> Plate:
        if len(rows) == self.count and (np.diff(rows) > 0).all():
            return self
        return replace(
            self,
            rows=self.rows.take(rows),
            cells=self.cells[rows],
            params=tuple(take_rows(param, rows) for param in self.params),
            lower=None if self.lower is None else take_rows(self.lower, rows),
            upper=None if self.upper is None else take_rows(self.upper, rows),
        )

    def where(self, mask: np.ndarray) -> list[Plate]:
        return [self.take(np.flatnonzero(mask))] if mask.any() else []

    def support(self) -> tuple[Value, Value]:
        """Inclusive bounds of each element, from the distribution and any stated bounds."""
        lower, upper = self.distribution.support(*self.params)
        ceiling = (lambda x: -ops.floor(-x)) if self.distribution.discrete else (lambda x: x)
        if self.lower is not None:
            lower = ceiling(self.lower if _is(lower, -math.inf) else ops.maximum(lower, self.lower))
        if self.upper is not None:
            upper = -ceiling(
                -(self.upper if _is(upper, math.inf) else ops.minimum(upper, self.upper))
            )
        return ops.broadcast_to(lower, self.cells.shape), ops.broadcast_to(upper, self.cells.shape)


def _is(value: Value, number: float) -> bool:
    return not isinstance(value, Traced) and bool(np.all(value == number))


def take_rows(value: Value, rows: np.ndarray) -> Value:
    """Chosen rows, without copying what is the same in all of them."""

    def choose(array: np.ndarray) -> np.ndarray:
        same = array.strides[0] == 0
        return np.broadcast_to(array[:1], (len(rows), *array.shape[1:])) if same else array[rows]

    return ops.rearrange(value, choose)


def find_distribution(evaluator: Evaluator, statement: Stochastic) -> Distribution:
    call = statement.distribution
    count, dialect = len(call.arguments), evaluator.builder.model.dialect
    if (found := library.find_distribution(call.name, count, dialect)) is not None:
        return found
    if call.name in PREDICTIONS:
        raise evaluator.error(f"{call.name} is written {call.name}(mu, x, y, S[])", call)
    if known := library.distributions_named(call.name):
        forms = dict.fromkeys(f"{call.name}({', '.join(p.name for p in d.params)})" for d in known)
        message = (
            f"{call.name} has {count} argument{'s' * (count != 1)} here, but it is written "
            f"{' or '.join(forms)}"
        )
        raise evaluator.error(message, call)
    guess = nearest(call.name, library.distribution_names())
    hint = f"did you mean {guess}?" if guess else ""
    if library.functions_named(call.name) and not guess:
        hint = f"{call.name} is a function: define the node with <-"
    raise evaluator.error(f"there is no distribution {call.name}", call, hint=hint)


def _parameters(
    evaluator: Evaluator, statement: Stochastic, sizes: dict[str, int]
) -> tuple[Distribution, list[Value]]:
    """`sizes` holds the length of each lettered axis, and learns those that it lacks."""
    call, values = statement.distribution, []
    borrowed: list[Value] = []
    if call.name in PREDICTIONS and len(call.arguments) == 4:
        from bugs_cli.graph.special.node_functions import prediction

        distribution, borrowed = prediction(evaluator, call)
    else:
        distribution = find_distribution(evaluator, statement)
    for param, argument in zip(distribution.params, call.arguments, strict=False):
        what = f"{call.name}'s {param.name}"
        value = evaluator.shaped(argument, len(param.axes), what)
        if 0 in value.shape:
            raise evaluator.error(f"{what} is empty", argument)
        for letter, size in zip(param.axes, value.shape[1:], strict=True):
            if sizes.setdefault(letter, size) != size:
                message = (
                    f"{what} must have a length of {sizes[letter]} to match the other arguments, "
                    f"but {argument.span.text} is {shape_words(value.shape[1:])}"
                )
                raise evaluator.error(message, argument)
        values.append(evaluator.fixed(value, argument, what) if param.fixed else value)
    return distribution, values + borrowed


def node_shape(evaluator: Evaluator, statement: Stochastic) -> tuple[int, ...]:
    sizes: dict[str, int] = {}
    distribution, _ = _parameters(evaluator, statement, sizes)
    return tuple(sizes.get(letter, 0) for letter in distribution.axes)


def plate_of(evaluator: Evaluator, variable: Variable, piece: Piece) -> Plate:
    """The piece's nodes, as if none were observed."""
    builder, statement = evaluator.builder, piece.placed.statement
    rows, cells = piece.rows, piece.cells
    assert isinstance(statement, Stochastic)
    sizes: dict[str, int] = {}
    distribution, params = _parameters(evaluator, statement, sizes)
    fitted = with_rank(cells, len(distribution.axes))
    if fitted is None or any(
        sizes.setdefault(a, n) != n
        for a, n in zip(distribution.axes, fitted.shape[1:], strict=True)
    ):
        wanted = tuple(sizes.get(letter, 2) for letter in distribution.axes)
        hint = "" if wanted else "put the statement in a loop over the elements"
        message = (
            f"{statement.distribution.name} gives {shape_words(wanted)} here, but "
            f"{statement.target.span.text} is {shape_words(squeezed(cells.shape[1:]))}"
        )
        raise evaluator.error(message, statement.target, hint=hint)

    def every_row(value: Value) -> Value:
        return ops.broadcast_to(value, (rows.count, *value.shape[1:]))

    plate = Plate(
        variable,
        statement,
        rows,
        distribution,
        fitted,
        tuple(map(every_row, params)),
        np.ones(fitted.shape[1:], bool),
    )
    if (bounds := statement.bounds) is None:
        return plate
    truncated = bounds.kind == "T" or (bounds.kind == "I" and builder.model.dialect == "jags")
    if truncated and bounds.kind == "I" and any(isinstance(param, Traced) for param in params):
        hint = (
            "write T(,) to truncate or use dinterval to censor; for WinBUGS's meaning pass "
            "--dialect winbugs"
        )
        raise BugsError(
            "in JAGS, I(,) is only for distributions whose parameters are fixed",
            bounds.span,
            hint=hint,
        )
    if distribution.axes and (truncated or distribution.constraint or distribution.discrete):
        raise BugsError(f"{statement.distribution.name} cannot take {bounds.kind}(,)", bounds.span)
    ends = [
        None if end is None else every_row(evaluator.shaped(end, len(distribution.axes), "a bound"))
        for end in (bounds.lower, bounds.upper)
    ]
    if any(end is not None and end.shape != fitted.shape for end in ends):
        raise BugsError(f"each bound must be {shape_words(fitted.shape[1:])}", bounds.span)
    if all(end is None for end in ends):
        return plate
    return replace(
        plate, lower=ends[0], upper=ends[1], bounding="truncated" if truncated else "censored"
    )


def _by_status(builder: Builder, plate: Plate) -> list[Plate]:
    """Split the rows by which elements are observed, after fixing structural zeros."""
    variable, arena = plate.variable, builder.arena
    try:
        free = np.broadcast_to(plate.distribution.free(*plate.params), plate.cells.shape)
    except Misuse as misuse:
        raise BugsError(str(misuse), plate.statement.distribution.span) from None
    zeros = plate.cells[~free & ~arena.known[plate.cells]]
    arena.fix(zeros, 0.0)
    variable.roles[zeros - variable.offset] = OBSERVED
    unknown = variable.roles[plate.cells - variable.offset] == UNKNOWN
    flat = unknown.reshape(plate.count, -1)
    same = (flat == flat[0]).all()
    plates = []
    for rows in [np.arange(plate.count)] if same else groups_of(number_rows(list(flat.T))[1]):
        part = replace(plate.take(rows), unknown=unknown[rows[0]])
        if part.observed and part.bounding == "censored":
            part = replace(part, lower=None, upper=None, bounding="")
        if (
            part.distribution.constraint
            and not part.observed
            and (free[rows[0]] & ~part.unknown).any()
        ):
            message = (
                f"{variable.element(part.heads[0])} is missing, but other elements of its "
                f"{part.statement.distribution.name} node are given"
            )
            hint = "give all of the node's elements as data, or none"
            raise BugsError(message, part.statement.target.span, part.rows.label(), hint=hint)
        plates.append(part)
    return plates


def _require_rules(builder: Builder, plate: Plate) -> None:
    """Those that the data decide are left to `explain`."""
    call = plate.statement.distribution
    for rule in plate.distribution.rules:
        if rule.broken == "error" and isinstance(holds := rule.holds(*plate.params), Traced):
            message = f"{call.span.text} is invalid for {plate.variable.name}: {rule.words}"
            require(builder, holds, call, plate.rows, message)


def plates_of(builder: Builder, variable: Variable) -> list[Plate]:
    def whole(piece: Piece) -> Plate:
        return plate_of(Evaluator(builder, piece.rows), variable, piece)

    plates = []
    for piece in variable.pieces:
        statement = piece.placed.statement
        if isinstance(statement, Stochastic) and not builder.is_observable(statement):
            for plate in by_shape(builder.arena, piece, whole):
                plates += _by_status(builder, plate)
                _require_rules(builder, plate)
    return plates
