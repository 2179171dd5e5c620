"""Interval arithmetic (Moore 1966) at run time: bounds on a program's values over input ranges.

The bounds are themselves definitions, so they compile to native code. They are not rounded
outwards. The same code counts the switches within the ranges, which are the places where a value
jumps, has a corner or may peak, so that a solver does not step over them unawares.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial, reduce
from itertools import product

import numpy as np

from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import INFINITY, ZERO, Node, apply, cell, select, total, walk
from bugs_cli.jit.ir.programs import Call, Definition, Effect, Kernel, Program, accumulate
from bugs_cli.jit.ir.schedule import Dependence, schedule

Bounds = tuple[Node, Node]
# Bits for what a value depends on: a solver's time, its state, or an operation without bounds.
TIME, STATE, OPAQUE = 1, 2, 4

_ANYWHERE = (-math.inf, math.inf)
_ROUNDINGS = ("floor", "trunc", "rint")
_SIGMOIDS = ("ilogit", "tanh", "phi", "log_phi", "atan", "softplus")
# The increasing functions, with their domains.
_INCREASING = {
    **dict.fromkeys((*_ROUNDINGS, *_SIGMOIDS, "abrupt"), _ANYWHERE),
    **dict.fromkeys(("exp", "expm1", "sinh", "asinh", "opaque", "seam", "ndtri_exp"), _ANYWHERE),
    **dict.fromkeys(("log", "sqrt", "digamma"), (0, math.inf)),
    **dict.fromkeys(("asin", "atanh"), (-1, 1)),
    **{"log1p": (-1, math.inf), "acosh": (1, math.inf), "ndtri": (0, 1)},
}
# These are monotonic in each argument, so that their extremes lie at corners.
_MONOTONIC = (
    *("acos", "mills", "gammainc", "gammaincc", "betainc", "stdtr", "stdtrit"),
    *("gammaincinv", "gammainccinv", "betaincinv", "kv", "kve"),
)
_TURN = 10.0  # the width over which an exponential goes from negligible to its full size
_LEAST_GAMMA = 1.4616321449683623  # where the gamma function is lowest
_least, _most = partial(apply, "min"), partial(apply, "max")


def _defined(value: Node, otherwise: Node) -> Node:
    return select(apply("eq", value, value), value, otherwise)


def _hull(values: Sequence[Node]) -> Bounds:
    """The least and the greatest of the values that are defined."""
    low, high = values[0], values[0]
    for value in dict.fromkeys(values[1:]):
        low = select(value < low, value, _defined(low, value))
        high = select(value > high, value, _defined(high, value))
    return low, high


def _nearest(x: Bounds, point: float) -> Node:
    return _least(_most(x[0], point), x[1])


def _size(x: Bounds) -> Bounds:
    return _most(_most(x[0], -x[1]), 0), _most(-x[0], x[1])


def _product(a: Bounds, b: Bounds) -> Bounds:
    corners = [apply("zmul", x, y) for x, y in dict.fromkeys(product(a, b))]
    return reduce(_least, corners), reduce(_most, corners)


def _quotient(a: Bounds, b: Bounds) -> Bounds:
    if b[0] is b[1]:
        return _least(a[0] / b[0], a[1] / b[0]), _most(a[0] / b[0], a[1] / b[0])
    low = select((b[0] < 0) & (b[1] >= 0), -INFINITY, 1 / b[1])
    return _product(a, (low, select((b[0] <= 0) & (b[1] > 0), INFINITY, 1 / b[0])))


def _reaches(x: Bounds, point: float, period: float) -> Node:
    """Whether the range holds the point, or one a whole number of periods from it."""
    return apply("floor", (x[0] - point) / period) < apply("floor", (x[1] - point) / period)


def _truth(x: Bounds) -> Bounds:
    return (x[0] > 0) | (x[1] < 0), (x[0] < 0) | (x[1] > 0)


def _step(node: Node, args: list[Bounds]) -> Bounds | None:
    op, a, b = node.op, args[0], args[-1]
    same = node.args[0] is node.args[-1]
    if op in _INCREASING:
        lower, upper = _INCREASING[op]
        low = a[0] if lower == -math.inf else _most(a[0], lower)
        return apply(op, low), apply(op, a[1] if upper == math.inf else _least(a[1], upper))
    if op in _MONOTONIC:
        return _hull([apply(op, *corner) for corner in product(*args)])
    match op:
        case "add" | "min" | "max":
            return apply(op, a[0], b[0]), apply(op, a[1], b[1])
        case "sub":
            return a[0] - b[1], a[1] - b[0]
        case "neg":
            return -a[1], -a[0]
        case "abs":
            return _size(a)
        case "mul" | "zmul" if same:
            low, high = _size(a)
            return low * low, high * high
        case "mul" | "zmul":
            return _product(a, b)
        case "div":
            return _quotient(a, b)
        case "pow":
            return _hull([apply(op, x, y) for x, y in product((*a, _nearest(a, 0)), b)])
        case "cosh" | "lgamma":
            lowest = _nearest(a, 0 if op == "cosh" else _LEAST_GAMMA)
            return _hull([apply(op, x) for x in (*a, lowest)])
        case "sin" | "cos":
            top, (low, high) = 0.5 * math.pi * (op == "sin"), _hull([apply(op, x) for x in a])
            low = select(_reaches(a, top + math.pi, math.tau), -1, low)
            return low, select(_reaches(a, top, math.tau), 1, high)
        case "tan":
            pole = _reaches(a, 0.5 * math.pi, math.pi)
            return select(pole, -INFINITY, apply(op, a[0])), select(pole, INFINITY, apply(op, a[1]))
        case "lt" | "le":
            return apply(op, a[1], b[0]), apply(op, a[0], b[1])
        case "eq" if same:  # the test for NaN
            return (a[0] <= a[1],) * 2
        case "eq":
            return (a[1] <= b[0]) & (b[1] <= a[0]), (a[0] <= b[1]) & (b[0] <= a[1])
        case "and" | "or":
            low, high = map(partial(apply, op), _truth(a), _truth(b))
            return low, high
        case "not":
            return 1 - _truth(a)[1], 1 - _truth(a)[0]
        case "select":
            (surely, possibly), yes = _truth(a), args[1]
            either = _hull([yes[0], b[0]])[0], _hull([yes[1], b[1]])[1]
            low, high = (
                select(surely, yes[k], select(possibly, either[k], b[k])) for k in range(2)
            )
            return low, high
        case "pick" if b[0] is b[1]:
            settled, value = apply("eq", *a), apply(op, a[0], b[0])
            return select(settled, value, -INFINITY), select(settled, value, INFINITY)
    return None


def _crosses(a: Bounds, b: Bounds = (ZERO, ZERO)) -> Node:
    """Whether `a` may pass `b`. A crossing on the border of two ranges counts for one of them."""
    return (a[0] < b[1]) & (b[0] <= a[1])


def _is_swept(x: Bounds) -> Node:
    """Whether a wide range reaches the part near 0 in which an exponential or a sigmoid turns."""
    return (x[1] - x[0] > _TURN) & (x[0] < _TURN) & (x[1] > -_TURN)


def _is_square(node: Node) -> bool:
    return node.op in ("mul", "zmul") and node.args[0] is node.args[1]


def _dips(node: Node, x: Bounds) -> Node:
    """Whether a value with a sum and a power in it may fall to a small share of its size."""
    ops = {"pow" if _is_square(part) else part.op for part in walk(node)}
    if not {"add", "pow"} <= ops:
        return ZERO
    return (x[0] > 0) & (x[1] > _TURN * x[0])


def _turns_sharply(node: Node, args: list[Bounds]) -> Node:
    """Whether the node may peak or turn in a small part of the range. In a narrow one none does."""
    if node.op == "div":
        return _dips(node.args[1], args[1])
    if node.op == "pow":  # a high power of x is about exp(power * (x - 1))
        power, (low, high) = _size(args[1])[1], _size(args[0])
        swept = _is_swept((power * (low - 1), power * (high - 1)))
        return select(power > _TURN, swept, ZERO) + _dips(node.args[0], args[0])
    return _is_swept(args[0]) if node.op in (*_SIGMOIDS, "exp", "expm1", "cosh", "sinh") else ZERO


def _switch(node: Node, args: list[Bounds], own: Bounds, peaks: bool) -> Node:
    """Whether the node may jump or have a corner in the range or, with `peaks`, form a peak."""
    op = node.op
    if op in ("lt", "le", "eq", *_ROUNDINGS):
        return own[0] < own[1]
    if op in ("abs", "min", "max"):
        return _crosses(*args)
    may_peak = _is_square(node) or op in (*_SIGMOIDS, "pow", "cosh")
    return _crosses(args[0]) if peaks and may_peak else ZERO


class Enclosure:
    """Builds bounds for definitions. Cells that do not range must already hold their values."""

    def __init__(self, arena: Arena, switches: dict[int, int]) -> None:
        """`switches` maps TIME and STATE to the cells that count each kind of switch.

        A sharp turn has no exact place to stop at, so it counts as a switch of the state.
        """
        self.arena, self.switches = arena, switches
        self.lows, self.highs = np.tile(np.arange(arena.size, dtype=np.int32), (2, 1))
        self.kinds = np.zeros(arena.size, np.uint8)
        self.definitions: list[Definition] = []

    def place(self, cells: np.ndarray, lows: np.ndarray, highs: np.ndarray, kind: int = 0) -> None:
        """Say where the bounds of some cells are kept."""
        self.lows[cells], self.highs[cells], self.kinds[cells] = lows, highs, kind

    def kind(self, cells: np.ndarray) -> int:
        return int(np.bitwise_or.reduce(self.kinds[cells], axis=None))

    def add(self, definition: Definition) -> None:
        """Definitions must come after those that they read."""
        if not isinstance(definition, Call):
            for effect in definition.effects:
                self._add_effect(definition.rows, effect)
        elif kind := self.kind(join(definition.reads())):
            ends = self.arena.constants(np.array(_ANYWHERE))
            self.place(join(definition.writes()), ends[0], ends[1], kind | OPAQUE)

    def _add_effect(self, rows: int, effect: Effect) -> None:
        bounds: dict[Node, Bounds] = {}
        kinds: dict[Node, int] = {}
        switches: dict[tuple[int, int], list[Node]] = {}
        for node in walk(effect.value):
            kind = reduce(int.__or__, (kinds[arg] for arg in node.args), 0)
            kinds[node] = kind = self.kind(node.array) if node.op == "cell" else kind
            args = [bounds[arg] for arg in node.args]
            if not kind:
                bounds[node] = node, node
            elif not args:
                bounds[node] = cell(self.lows[node.array]), cell(self.highs[node.array])
            elif (own := _step(node, args)) is None:
                bounds[node], kinds[node] = (-INFINITY, INFINITY), kind | OPAQUE
            else:
                bounds[node] = own
                if not kind & OPAQUE:
                    count, switch = (
                        rows if node.shape else 1,
                        _switch(node, args, own, kind == TIME),
                    )
                    for counter, test in (
                        (min(kind, STATE), switch),
                        (STATE, _turns_sharply(node, args)),
                    ):
                        switches.setdefault((self.switches[counter], count), []).append(test)
        for (counter, count), tests in switches.items():
            if (number := total(tests)) is not ZERO:
                self.definitions.append(accumulate(count, cell(counter), number))
        targets, kind = effect.target.array, kinds[effect.value]
        if kind and (fresh := np.unique(targets[self.lows[targets] == targets])).size:
            self.place(fresh, *self.arena.allocate(2, len(fresh)))
        self.kinds[targets] |= kind
        if effect.mode != "need" and (self.lows[targets] != targets).all():
            for places, value in zip((self.lows, self.highs), bounds[effect.value], strict=True):
                bound = Effect(effect.mode, cell(places[targets]), value)
                self.definitions.append(Kernel(rows, [bound]))

    def program(self, wanted: np.ndarray) -> Program:
        """Steps that compute some of the bounds and counts. A count with no switch needs none."""
        return schedule(Dependence(self.definitions, self.arena.size).needed_for(wanted))
