"""JAGS's functions that may be observed: `dinterval`, `dround` and `dsum`.

An observed one confines its argument to an interval. Where that is a bare unobserved node, the
interval becomes the node's bounds, so that censoring is one thing in every dialect.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.evaluation.conditions import require
from bugs_cli.graph.evaluation.evaluator import Evaluator, Scope
from bugs_cli.graph.plates import Plate, is_node, take_rows
from bugs_cli.graph.rows import by_shape
from bugs_cli.graph.variables import OBSERVED, Piece
from bugs_cli.jit import ops
from bugs_cli.jit.traced import Traced, Value
from bugs_cli.language.syntax import Call, Logical, Stochastic
from bugs_cli.library.distributions.base import Distribution
from bugs_cli.library.functions.scalar import dround
from bugs_cli.library.parameters import Domain, Param

_ANY = Domain("a number")
_DOUBLES_NEAR_A_TIE = 12


class Within(Distribution):
    """Likelihood 1 if lower < value <= upper, and 0 if not."""

    names = ("dinterval", "dround")
    params = (Param("value", _ANY), Param("lower", _ANY), Param("upper", _ANY))

    def log_density(self, x: Any, *params: Any) -> Value:
        value, lower, upper = params
        return ops.where((value > lower) & (value <= upper), 0.0, -math.inf)


class Total(Within):
    """`Within` for a sum, whose unknown terms can only move together."""

    names = ("dsum", "sum")


def _last_rounded_down(tie: Value, digits: Value) -> Value:
    """The largest double that rounds to less than the tie, which may itself go either way."""
    last = tie - 4 * sys.float_info.epsilon * ops.absolute(tie)
    for _ in range(_DOUBLES_NEAR_A_TIE):
        following = last + 0.501 * sys.float_info.epsilon * ops.absolute(last)
        last = ops.where(dround(following, digits) < tie, following, last)
    return last


def _rounding_to(seen: np.ndarray, digits: Value) -> tuple[Value, Value, Value]:
    """The interval, open below, of the numbers that round to `seen`, and whether there are any."""
    half, rounded = 0.5 * ops.power(10.0, -digits), dround(seen, digits)
    lower, upper = (_last_rounded_down(rounded + side * half, digits) for side in (-1, 1))
    # Data that have passed through single precision are a little off their decimals.
    possible = ops.absolute(rounded - seen) <= 0.01 * half + 1e-15 * np.abs(seen)
    return lower, ops.where(possible, upper, lower), possible


def _sorted_cells(scope: Scope) -> Iterator[np.ndarray]:
    """The results of `sort`, a row each."""
    for piece in (piece for variable in scope.variables.values() for piece in variable.pieces):
        match piece.statement:
            case Logical(value=Call(name="sort")):
                yield piece.cells.reshape(piece.count, -1)


def _may_cross(scope: Scope, cuts: Traced, seen: np.ndarray) -> np.ndarray:
    """Whether each cut point may pass the next, with no `sort` or observation to stop it."""
    shape = (len(seen), cuts.shape[1])
    held = cuts.node.op == "cell"
    names = cuts.node.array if held else np.arange(math.prod(cuts.shape)).reshape(cuts.shape)

    def pairs(rows: np.ndarray) -> np.ndarray:
        return rows[:, :-1] + 1j * rows[:, 1:]

    neighbours = pairs(np.broadcast_to(names, shape))
    ordered = [neighbours[seen[:, None] == np.arange(1, shape[1])]]
    ordered += [pairs(cells).ravel() for cells in _sorted_cells(scope) if held]
    return np.asarray(~np.isin(neighbours, np.concatenate(ordered)).all(axis=0))


def _between(scope: Scope, cuts: Value, seen: np.ndarray) -> tuple[Value, Value]:
    """The interval of each category. It is empty where unknown cut points are out of order."""
    ends = np.array([[math.inf]])
    points = ops.concatenate([-ends, cuts, ends])
    lower, upper = (ops.take(points, seen + k) for k in (1, 2))
    if isinstance(cuts, Traced):
        # The test is a wall that NUTS cannot take, so it is made only where it can fail.
        for k in np.flatnonzero(_may_cross(scope, cuts, seen)).tolist():
            upper = ops.where(cuts[:, k + 1] < cuts[:, k], lower, upper)
    return lower, upper


def _plate(scope: Scope, piece: Piece) -> Plate:
    variable, statement, evaluator = piece.variable, piece.statement, Evaluator(scope, piece.rows)
    assert isinstance(statement, Stochastic)
    call, cells, rows = statement.distribution, piece.cells, piece.rows
    value = evaluator.value(call)
    if math.prod(value.shape[1:]) != math.prod(cells.shape[1:]):
        raise evaluator.rows.error(f"{call.name} does not have the shape of its left side", call)
    seen = scope.arena.values[cells].reshape(piece.count, -1)
    if call.name == "dinterval":
        value = evaluator.shaped(call.arguments[0], 0, "dinterval's first argument")
        cuts = evaluator.shaped(call.arguments[1], 1, "the cut points")
        if not isinstance(cuts, Traced):
            ascending = ~(cuts[:, 1:] < cuts[:, :-1]).any(axis=1)
            require(scope, ascending, call, rows, "dinterval: the cut points must not decrease")
        lower, upper = (end[:, None] for end in _between(scope, cuts, seen[:, 0]))
    elif call.name == "dround":
        value = evaluator.value(call.arguments[0])
        digits = evaluator.shaped(call.arguments[1], 0, "the digits")[:, None]
        lower, upper, possible = _rounding_to(seen, digits)
        if not isinstance(possible, Traced) and not possible.all():
            row, column = np.argwhere(~possible)[0]
            raise BugsError(
                f"{variable.name} is observed as {seen[row, column]:.15g}, which {call.span.text} "
                "cannot give: it has too many digits",
                statement.span,
                rows.label(row),
            )
    else:
        # Samplers keep a total far more closely than this; see `sampling.ties`.
        terms = (ops.absolute(evaluator.value(term)) for term in call.arguments)
        size: Value = sum(ops.sum(term, len(term.shape) - 1) for term in terms)
        half = 1e-9 * (size[:, None] + np.abs(seen)) + sys.float_info.min
        lower, upper = seen - half, seen + half
    value = value.reshape((value.shape[0], seen.shape[1]))
    params = tuple(
        ops.broadcast_to(v, seen.shape).reshape((seen.size,)) for v in (value, lower, upper)
    )
    rows = rows.take(np.arange(rows.count).repeat(seen.shape[1]))
    distribution = Total() if call.name in Total.names else Within()
    return Plate(variable, statement, rows, distribution, cells.ravel(), params, np.zeros((), bool))


def observed_plates(scope: Scope, piece: Piece) -> list[Plate]:
    """The rows of an observable function's statement for which the data give a value."""
    observed = piece.where((piece.roles == OBSERVED).any(1))
    return by_shape(scope.arena, observed, partial(_plate, scope))


def _confine(plates: list[Plate], within: Plate) -> list[Plate]:
    value, lower, upper = within.params
    targets = np.broadcast_to(value.node.array, within.count)
    order = np.argsort(targets, kind="stable")
    absorbed = np.zeros(within.count, bool)
    result, is_target = [], value.arena.mask(targets)
    for plate in plates:
        is_apart = plate.bounding or plate.distribution.axes or not is_target[plate.cells].any()
        if is_apart or plate.observed:
            result.append(plate)
            continue
        rows = order[np.searchsorted(targets[order], plate.cells) % len(order)]
        hit = targets[rows] == plate.cells
        result += plate.where(~hit)
        for part in plate.where(hit):
            low, high = take_rows(lower, rows[hit]), take_rows(upper, rows[hit])
            if part.distribution.discrete:
                low, high = ops.floor(low) + 1, ops.floor(high)
            result.append(
                replace(part, lower=_stated(low), upper=_stated(high), bounding="confined")
            )
            absorbed[rows[hit]] = True
    return result + within.where(~absorbed)


def _stated(bound: Value) -> Value | None:
    return None if not isinstance(bound, Traced) and np.isinf(bound).all() else bound


def absorb_intervals(plates: list[Plate]) -> list[Plate]:
    for within in [plate for plate in plates if type(plate.distribution) is Within]:
        fixed_ends = (end for end in within.params[1:] if not isinstance(end, Traced))
        if is_node(within.params[0]) and not any(np.isnan(end).any() for end in fixed_ends):
            plates = _confine([plate for plate in plates if plate is not within], within)
    return plates
